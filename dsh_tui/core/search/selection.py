"""The sessions that a search covers, and the index databases that hold them."""

from collections import defaultdict
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping, Sequence, Set
from contextlib import ExitStack, contextmanager
from typing import Any, TypeVar

from ..cancel import Cancel
from ..catalog.catalog import Catalog, ListedSession
from ..catalog.lookup import id_starts_with
from ..catalog.scope import Scope
from ..catalog.summary import SessionInfo
from ..index.backlog import TrackedLog
from ..index.database import IndexDatabase
from ..language import tr
from .filters import Clause, admits_session

T = TypeVar("T")

HIDDEN, WITHOUT_CLOSERS, WHOLE = range(3)
"""How much of a session a search looks at."""


def in_scope(column: str, above: str = f"x'{HIDDEN:02}'") -> str:
    """SQL that tests the session number in this column, for `DatabaseScope.select`."""
    return f"{column} >= :first AND substr(:shown, {column} - :first + 1, 1) > {above}"


def chosen_by_fields(
    infos: list[SessionInfo], projects: Sequence[str], ids: Sequence[str]
) -> tuple[list[SessionInfo], list[str]]:
    """Those that the values of `project:` and `session:` take in, and hints on the others."""
    hints = []
    if projects:
        found = {name: Scope(name).in_projects(infos) for name in projects}
        infos = [info for some in found.values() for info in some]
        for name in (name for name, some in found.items() if not some):
            hints.append(tr("No session was started in the project {name}.", name=name))
    if ids:
        infos = [one for one in infos if one.id in ids] or [
            one for one in infos if any(id_starts_with(one.id, id) for id in ids)
        ]
        if not infos:
            hints.append(tr("No session has the id {id}.", id=ids[0]))
    return infos, hints


class DatabaseScope:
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

    def only(self, numbers: Iterable[int]) -> "DatabaseScope | None":
        """None if no session is left."""
        sessions = {number: self.sessions[number] for number in numbers}
        return DatabaseScope(self.database, sessions) if sessions else None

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
    def __init__(
        self,
        sessions: Iterable[ListedSession],
        logs: Mapping[str, TrackedLog],
        hints: Sequence[str] = (),
    ) -> None:
        self.hints = hints
        self._remembered: dict[str, tuple[object, Any]] = {}
        self._sessions = {session.entry.key: session for session in sessions}
        self._damaged = set()
        by_database = defaultdict[IndexDatabase, dict[int, ListedSession]](dict)
        for key, session in self._sessions.items():
            if (summary := session.info.summary) and (row := (log := logs[key]).row):
                by_database[log.database][row.number] = session
                if summary.garbled or (summary.damage and session.info.state != "running"):
                    self._damaged.add(key)
        self.scopes = [DatabaseScope(database, some) for database, some in by_database.items()]

    @classmethod
    def of(
        cls,
        catalog: Catalog,
        logs: Mapping[str, TrackedLog],
        clauses: list[Clause],
        projects: Sequence[str],
        ids: Sequence[str],
    ) -> "Selection":
        """`projects` and `ids` are the values of `project:` and `session:`."""
        listing = catalog.listing()
        names_keys = any(clause.kind == "key" for clause in clauses)
        listed = (listing.everything if names_keys else listing.sessions).values()
        infos, hints = chosen_by_fields(list(listed), projects, ids)
        sessions = [catalog.sessions[info.entry.key] for info in infos]
        if clauses:
            sessions = [s for s in sessions if admits_session(clauses, s.record(s.info.header))]
        return cls(sessions, logs, hints)

    def remembered(self, name: str, inputs: object, make: Callable[[], T]) -> T:
        """What `make` returned the last time for this name, if the inputs are still equal."""
        if name not in self._remembered or self._remembered[name][0] != inputs:
            self._remembered[name] = inputs, make()
        value: T = self._remembered[name][1]
        return value

    def __contains__(self, key: str) -> bool:
        return key in self._sessions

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
