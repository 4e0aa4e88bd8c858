"""Tells which of the logs that were read earlier have been deleted or rewritten since."""

import os
from collections.abc import Callable, Generator, Iterator, Mapping, Sequence
from contextlib import closing, suppress
from functools import partial

from msgspec.structs import replace

from ..errors import StoreError
from .discovery import open_store
from .jsonl.folder import read_file
from .jsonl.naming import SEGMENTS_DATABASE
from .protocol import Batch, Position
from .stamps import file_revision


def outdated_keys(
    location: str,
    sessions: Sequence[tuple[str, str, str]],
    position_of: Callable[[str], Position | None],
) -> list[str]:
    """Of these sessions (key, path, revision), those whose text may no longer all be on disk.

    One that merely grew is not among them, and neither is one that cannot be looked at now.
    """
    outdated = []
    databases: dict[str, dict[str, str]] = {}
    for key, path, revision in sessions:
        try:
            stat = os.stat(path)
        except (FileNotFoundError, NotADirectoryError):
            outdated.append(key)
        except OSError:
            continue
        else:
            if path == location or os.path.basename(path) == SEGMENTS_DATABASE:
                databases.setdefault(path, {})[key] = revision
            elif revision != file_revision(stat):
                with suppress(StoreError):
                    outdated += (
                        [key] if _is_rewritten(position_of(key), partial(read_file, path)) else []
                    )
    for path, revisions in databases.items():
        with suppress(StoreError), closing(open_store(path)) as store:
            listed = {entry.key: entry for entry in store.entries()}
            outdated += [
                key
                for key, revision in revisions.items()
                if not (entry := listed.get(key))
                or (
                    entry.revision != revision
                    and _is_rewritten(position_of(key), partial(store.read, entry))
                )
            ]
    return outdated


def edited_keys(
    path: str, revisions: Mapping[str, str], position_of: Callable[[str], Position | None]
) -> Generator[None, None, list[str] | None]:
    """Of a database's sessions, by key, those whose rows differ though their revision does not.

    It compares every row, a session to a slice. None if a harness has written since they were read,
    which is the likelier reason for a change, or if the database cannot be looked at now.
    """
    with suppress(StoreError), closing(open_store(path)) as store:
        listed = {entry.key: entry for entry in store.entries()}
        if any(key not in listed or listed[key].revision != old for key, old in revisions.items()):
            return None
        edited = []
        for key in revisions:
            # Without a revision to go by, a read compares the checksums.
            position = (known := position_of(key)) and replace(known, revision="")
            if _is_rewritten(position, partial(store.read, listed[key])):
                edited.append(key)
            yield
        return edited
    return None


def _is_rewritten(position: Position | None, read: Callable[[Position], Iterator[Batch]]) -> bool:
    if position is None or position.damaged:
        return True  # no checksum covers all that was read
    first = next(read(position))
    damage = first.findings and first.findings.damage
    return first.fresh and not (damage and damage.kind == "unreadable")
