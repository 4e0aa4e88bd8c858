"""Takes text that no longer exists on disk out of the index, down to the bytes of its file."""

import time
from collections.abc import Callable, Container, Generator
from contextlib import suppress

import apsw

from ..stores.protocol import Position
from .database import IndexDatabase, path_text

_RETRY_SECONDS = 2.0
_FREE_SECONDS, _CHECKING_SHARE = 0.002, 0.003
"""A check of the stores that are not open is repeated freely if it is this quick. Otherwise it may
take this share of a core."""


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
                if keys := self._outdated_keys(database):
                    with database.transaction():
                        for key in keys:
                            yield from database.remove(key, database.rows[key])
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

        def position_of(key: str) -> Position | None:
            from .updater import Checkpoint

            return Checkpoint.load(database.checkpoint(database.rows[key])).position

        started, by_store = time.thread_time(), dict[bytes, list[tuple[str, str, str]]]()
        for key in untracked:
            row = database.rows[key]
            by_store.setdefault(row.store, []).append((key, path_text(row.path), row.revision))
        keys = [
            key
            for store, sessions in by_store.items()
            for key in outdated_keys(path_text(store), sessions, position_of)
        ]
        excess = time.thread_time() - started - _FREE_SECONDS
        self._next_check = time.monotonic() + excess / _CHECKING_SHARE
        return keys
