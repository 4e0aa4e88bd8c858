"""The sessions that a search covers, and the index databases that hold them."""

from collections.abc import Collection, Iterable, Iterator, Mapping, Set
from contextlib import ExitStack, contextmanager
from typing import Any

from ..cancel import Cancel
from ..catalog.catalog import ListedSession
from ..catalog.summary import SessionInfo
from ..index.backlog import TrackedLog
from ..index.database import IndexDatabase

HIDDEN, WITHOUT_CLOSERS, WHOLE = range(3)
"""How much of a session a search looks at."""


def in_scope(column: str, above: str = f"x'{HIDDEN:02}'") -> str:
    """SQL that tests the session number in this column, for `Scope.select`."""
    return f"{column} >= :first AND substr(:shown, {column} - :first + 1, 1) > {above}"


class Scope:
    """The sessions to search in one database."""

    def __init__(self, database: IndexDatabase, sessions: dict[int, ListedSession]) -> None:
        self.database, self.sessions = database, sessions
        """By their numbers in the database."""
        self._first = min(sessions)
        self._shown = bytearray(max(sessions) - self._first + 1)
        """A byte for each number from the first on, which SQL tests faster than a list."""
        self.is_single = len(sessions) == 1
        for number, session in sessions.items():
            is_running = session.info.state == "running"
            self._shown[number - self._first] = WITHOUT_CLOSERS if is_running else WHOLE

    def select(
        self, sql: str, values: Mapping[str, Any], without: Collection[int] = ()
    ) -> list[Any]:
        """The SQL may use `:shown` and `:first` and, in a single session, `:low` and `:high`."""
        shown = self._shown.copy()
        for number in without:
            shown[number - self._first] = HIDDEN
        low, high = self.database.id_range(self._first) if self.is_single else (0, 2**62)
        own = {"shown": bytes(shown), "first": self._first, "low": low, "high": high}
        return self.database.select(sql, own | dict(values))


class Selection:
    def __init__(self, sessions: Iterable[ListedSession], logs: Mapping[str, TrackedLog]) -> None:
        self._sessions = {session.entry.key: session for session in sessions}
        self._damaged = set()
        by_database: dict[IndexDatabase, dict[int, ListedSession]] = {}
        for key, session in self._sessions.items():
            if (summary := session.info.summary) and (row := logs[key].row):
                by_database.setdefault(logs[key].database, {})[row.number] = session
                if summary.garbled or (summary.damage and session.info.state != "running"):
                    self._damaged.add(key)
        self.scopes = [Scope(database, some) for database, some in by_database.items()]

    def incomplete(self, behind: Set[str]) -> tuple[SessionInfo, ...]:
        """The damaged sessions, and those among the keys `behind`."""
        keys = self._damaged | (self._sessions.keys() & behind)
        return tuple(self._sessions[key].info for key in sorted(keys))

    @contextmanager
    def reading(self, cancel: Cancel) -> Iterator[None]:
        """Holds one state of each database. A cancel interrupts its SQL."""
        with ExitStack() as stack:
            for scope in self.scopes:
                if not (db := scope.database.db).in_transaction:
                    db.execute("BEGIN")
                    stack.callback(db.execute, "ROLLBACK")
                    stack.enter_context(cancel.calling(db.interrupt))
            yield
