"""Calls and requests, looked up in the index."""

from collections import Counter
from collections.abc import Callable, Collection, Iterator
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..catalog.summary import SessionInfo
from ..index.facts import RequestRow, decode_call
from ..log import jsontext
from ..log.calls import CallFacts
from ..log.outcomes import RUNNING
from ..log.paths import ends_with, is_absolute, last_part, path_key
from ..log.payloads import Usage
from .selection import DatabaseScope, Selection, in_scope

_EVER = 2**62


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


class RequestSum(Struct, frozen=True, gc=False):
    """Requests that one session made to one model within a short time."""

    time: int
    """Of the first."""
    provider: str
    model: str
    requests: int
    usage: Usage


class Facts:
    """The facts of some sessions."""

    def __init__(self, selection: Selection) -> None:
        self._scopes = selection.scopes

    def calls(
        self, only: CallFilter, limit: int | None = None
    ) -> list[tuple[SessionInfo, CallFacts]]:
        """The newest first."""
        found = []
        for scope in self._scopes:
            rest = f"ORDER BY time DESC, seq DESC LIMIT {min(limit or _EVER, _EVER):d}"
            for number, provisional, facts in select_calls(
                scope, "session, provisional, facts", only, rest
            ):
                info, call = scope.sessions[number].info, decode_call(facts)
                is_running = provisional and (info.state == "running" or info.idle)
                found.append((info, replace(call, ending=RUNNING) if is_running else call))
        found.sort(key=lambda one: (-one[1].time, -one[1].seq, -one[1].part, one[0].key))
        return found[: limit or None]

    def tools(self) -> list[str]:
        """Their names, the most used first."""
        uses = Counter[str]()
        for scope in self._scopes:
            uses.update(dict(select_calls(scope, "tool, count(*)", CallFilter(), "GROUP BY tool")))
        return [name for name, _ in uses.most_common() if name]

    def paths(self) -> Iterator[str]:
        """The `path_key` of a file, once for each call that touched it."""
        for scope in self._scopes:
            for (paths,) in select_calls(scope, "paths", CallFilter(), "AND paths NOT NULL"):
                yield from paths.split("\n")

    def requests(
        self, since: int | None = None, until: int | None = None
    ) -> Iterator[tuple[SessionInfo, RequestRow]]:
        """Each session's own, in the order in which it made them."""
        sql = (
            f"SELECT * FROM requests WHERE {in_scope('session')} AND time BETWEEN :since AND :until"
        )
        for scope in self._scopes:
            for number, *row in scope.select(sql, _period(since, until)):
                yield scope.sessions[number].info, RequestRow(*row)

    def request_sums(
        self, span_ms: int, since: int | None = None, until: int | None = None
    ) -> Iterator[tuple[SessionInfo, RequestSum]]:
        """`requests`, added up between one multiple of `span_ms` and the next."""
        sql = f"""
            SELECT session, min(time), provider, model, count(*),
                sum(input), sum(output), sum(cache_read), sum(cache_write)
            FROM requests WHERE {in_scope("session")} AND time BETWEEN :since AND :until
            GROUP BY session, time / :span, provider, model"""
        for scope in self._scopes:
            rows = scope.select(sql, _period(since, until) | {"span": span_ms})
            for number, time, provider, model, count, *tokens in rows:
                summed = RequestSum(time, provider, model, count, Usage(*tokens))
                yield scope.sessions[number].info, summed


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
    values = _period(only.since, only.until) | {"tools": jsontext.dumps([*only.tools]).decode()}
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


def _period(since: int | None, until: int | None) -> dict[str, object]:
    return {"since": -_EVER if since is None else since, "until": _EVER if until is None else until}
