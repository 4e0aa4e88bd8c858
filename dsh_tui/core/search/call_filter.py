"""Picks rows of the index's `calls` table."""

from collections.abc import Callable, Collection
from typing import Any

from msgspec import Struct

from ..log import jsontext
from ..log.paths import ends_with, is_absolute, last_part, path_key
from .selection import DatabaseScope, in_scope

EVER = 2**62


class CallFilter(Struct, frozen=True, kw_only=True):
    tools: Collection[str] = ()
    """Any of these, in any case."""
    files: Collection[str] = ()
    """Any of these: whole paths, or their last parts, such as `src/cart.py`."""
    failed: bool = False
    since: int | None = None
    until: int | None = None
    """In Unix ms, and inclusive."""
    inherited: bool = False
    """Also the calls that a fork copied from its source."""


def select_calls(scope: DatabaseScope, columns: str, only: CallFilter, rest: str = "") -> list[Any]:
    tests = [in_scope("session"), "time BETWEEN :since AND :until"]
    if scope.is_single:
        tests.append("session = :first")
    if not only.inherited:
        tests.append("NOT inherited")
    if only.failed:
        tests.append("failed")
    if only.tools:
        tests.append("lower(tool) IN (SELECT lower(value) FROM json_each(:tools))")
    if only.files:
        scope.database.db.create_scalar_function("has_file", _file_test(only.files), 1)
        tests.append("paths NOT NULL AND has_file(paths)")
    values = period_values(only.since, only.until) | {
        "tools": jsontext.dumps([*only.tools]).decode()
    }
    return scope.select(f"SELECT {columns} FROM calls WHERE {' AND '.join(tests)} {rest}", values)


def is_named(path: str, typed: str) -> bool:
    """Whether `typed` is this whole path or, if it is relative, its last parts."""
    return path_key(path) == path_key(typed) if is_absolute(typed) else ends_with(path, typed)


def _file_test(files: Collection[str]) -> Callable[..., bool]:
    names = [last_part(typed).lower() for typed in files]

    def has_file(paths: str) -> bool:
        may_have = any(name in paths.lower() for name in names)  # far quicker than `is_named`
        return may_have and any(is_named(path, one) for path in paths.split("\n") for one in files)

    return has_file


def period_values(since: int | None, until: int | None) -> dict[str, object]:
    return {"since": -EVER if since is None else since, "until": EVER if until is None else until}
