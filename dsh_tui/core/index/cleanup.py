"""Takes text that no longer exists on disk out of the index, down to the bytes of its file."""

import time
from collections.abc import Callable, Container, Generator
from contextlib import suppress
from functools import partial

import apsw

from ..stores.protocol import Position
from .database import IndexDatabase, path_bytes, path_text

_RETRY_SECONDS = 2.0
_FREE_SECONDS, _CHECKING_SHARE = 0.002, 0.003
"""A check of the stores is repeated freely if it is this quick. Otherwise it may take this share of
a core."""


class Cleanup:
    def __init__(self, tracked: Container[str]) -> None:
        """`tracked` holds the keys of the sessions that the indexer itself keeps current."""
        self._tracked = tracked
        self._due_at: dict[IndexDatabase, float] = {}
        self._next_check = 0.0

    @property
    def is_due(self) -> bool:
        return any(at <= time.monotonic() for at in self._due_at.values())

    def request(self, database: IndexDatabase, *, unless_recent: bool = False) -> None:
        if not unless_recent or time.monotonic() >= self._next_check:
            self._due_at.setdefault(database, 0)

    def notice_removals(self, database: IndexDatabase) -> None:
        if database.needs_scrub():
            self.request(database)

    def run(self, should_pause: Callable[[], bool]) -> Generator[None, None, list[str]]:
        """Returns the keys it removed. It gives way to other work, and then goes on later."""
        database = min(self._due_at, key=self._due_at.__getitem__)
        del self._due_at[database]
        is_done, keys = False, []
        try:
            with suppress(apsw.BusyError):
                started = time.thread_time()
                keys = self._outdated_keys(database)
                edited, compared = yield from _edited_by_hand(database)
                keys = [key for key in dict.fromkeys(keys + edited) if key in database.rows]
                excess = time.thread_time() - started - _FREE_SECONDS
                self._next_check = time.monotonic() + excess / _CHECKING_SHARE
                if keys or compared:
                    with database.transaction():
                        for key in keys:
                            yield from database.remove(key, database.rows[key])
                        for path, revision in compared.items():
                            database.note_compared(path, revision)
                for _ in database.scrub() if database.needs_scrub() else ():
                    yield
                    if should_pause():
                        self.request(database)
                        break
                is_done = True
        finally:
            if not is_done:
                self._due_at.setdefault(database, time.monotonic() + _RETRY_SECONDS)
        return keys

    def _outdated_keys(self, database: IndexDatabase) -> list[str]:
        untracked = [key for key in database.rows if key not in self._tracked]
        if database.is_in_memory or not untracked:
            return untracked
        from ..stores.outdated import outdated_keys

        position_of = partial(_position, database)
        by_store = dict[bytes, list[tuple[str, str, str]]]()
        for key in untracked:
            row = database.rows[key]
            by_store.setdefault(row.store, []).append((key, path_text(row.path), row.revision))
        return [
            key
            for store, sessions in by_store.items()
            for key in outdated_keys(path_text(store), sessions, position_of)
        ]


def _edited_by_hand(
    database: IndexDatabase,
) -> Generator[None, None, tuple[list[str], dict[str, str]]]:
    """The keys of such sessions, and by path the revisions of the databases that were compared.

    An UPDATE in the sqlite3 shell changes a store's file, but not the revision of any session.
    """
    keys, compared = [], {}
    for path, revision in database.changed_databases().items():
        from ..stores.outdated import edited_keys

        stored = path_bytes(path)
        sessions = {key: row.revision for key, row in database.rows.items() if row.path == stored}
        found = (
            (yield from edited_keys(path, sessions, partial(_position, database)))
            if sessions
            else []
        )
        if found is not None:
            keys += found
            compared[path] = revision
    return keys, compared


def _position(database: IndexDatabase, key: str) -> Position | None:
    from .updater import Checkpoint

    return Checkpoint.load(database.checkpoint(database.rows[key])).position
