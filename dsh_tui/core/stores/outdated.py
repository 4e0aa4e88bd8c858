"""Tells which of the logs that were read earlier have been deleted or rewritten since."""

import os
from collections.abc import Callable, Sequence
from contextlib import closing, suppress

from ..errors import StoreError
from .jsonl.reader import file_revision, read_file
from .protocol import Position
from .sqlite.store import SqliteStore

PositionOf = Callable[[str], Position | None]


def outdated_keys(
    location: str, sessions: Sequence[tuple[str, str, str]], position_of: PositionOf
) -> list[str]:
    """Of these sessions (key, path, revision), those whose text is no longer all on disk.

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
            if path == location:
                databases.setdefault(path, {})[key] = revision
            elif revision != file_revision(stat) and next(read_file(path, position_of(key))).fresh:
                outdated.append(key)
    for path, revisions in databases.items():
        with suppress(StoreError), closing(SqliteStore(path)) as store:
            listed = {entry.key: entry for entry in store.entries()}
            outdated += [
                key
                for key, revision in revisions.items()
                if not (entry := listed.get(key))
                or (entry.revision != revision and next(store.read(entry, position_of(key))).fresh)
            ]
    return outdated
