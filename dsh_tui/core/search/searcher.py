"""Answers a search from the indexes as they stand."""

from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.catalog import Corpus, Session
from ..catalog.summary import SessionInfo
from ..index.database import Index
from ..log.surface import SURFACES
from .filters import Clause, admits_session
from .matches import Conditions, Scope, Source, sources_of
from .patterns import Pattern
from .ranking import Ranked, Ranking
from .results import Counts

Order = Literal["relevance", "newest"]


class Request(Struct, frozen=True):
    pattern: Pattern
    session_clauses: list[Clause]
    event_clauses: list[Clause]
    extended: bool
    reasoning: bool
    order: Order = "relevance"

    def conditions(self, without: str = "") -> Conditions:
        clauses = [clause for clause in self.event_clauses if clause.kind != without]
        return Conditions(clauses, extended=self.extended, reasoning=self.reasoning)

    def canonical(self) -> object:
        lists = (self.session_clauses, self.event_clauses)
        filters = [sorted(clause.canonical() for clause in clauses) for clauses in lists]
        pattern = self.pattern
        terms = pattern.text, pattern.mode, [one.prefix for one in pattern.phrases]
        return terms, filters, self.extended, self.reasoning, self.order


class Selection:
    """The sessions that a search covers, by the index that holds them."""

    def __init__(self, sessions: Iterable[Session]) -> None:
        self._sessions = set(sessions)
        by_index: dict[Index, list[Session]] = {}
        self._damaged = set()
        for session in self._sessions:
            if session.index and session.row:
                by_index.setdefault(session.index, []).append(session)
                summary, running = session.row.summary, session.info.state == "running"
                if summary.garbled or (summary.damage and not running):
                    self._damaged.add(session)
        self.scopes = [Scope(index, some) for index, some in by_index.items()]

    @classmethod
    def of(cls, corpus: Corpus, clauses: list[Clause]) -> "Selection":
        sessions: Iterable[Session] = corpus.sessions.values()
        if clauses:
            sessions = (s for s in sessions if admits_session(clauses, s.record(s.info.header)))
        return cls(sessions)

    def incomplete(self, lagging: set[Session]) -> tuple[SessionInfo, ...]:
        sessions = self._damaged | (lagging & self._sessions)
        return tuple(sorted((one.info for one in sessions), key=attrgetter("key")))

    @contextmanager
    def reading(self, cancel: Cancel) -> Iterator[None]:
        """One state of each index. A cancel interrupts its SQL."""
        with ExitStack() as stack:
            for scope in self.scopes:
                if not (db := scope.index.db).in_transaction:
                    db.execute("BEGIN")
                    stack.callback(db.execute, "ROLLBACK")
                    stack.enter_context(cancel.calling(db.interrupt))
            yield

    def ranked(
        self, request: Request, count: int, cancel: Cancel, *, per_session: bool
    ) -> list[Ranked]:
        """The first `count` hits, or sessions by their best hit."""
        by_time, conditions, found = request.order == "newest", request.conditions(), []
        for scope in self.scopes:
            ranking = Ranking(scope, conditions, per_session=per_session, by_time=by_time)
            found += ranking.first(sources_of(scope, request.pattern, cancel), count)
        return sorted(found, key=attrgetter("rank"))[:count]

    def scan(self, needle: str, cancel: Cancel) -> Iterator[None]:
        for scope in self.scopes:
            yield from scope.index.scanner.catch_up(needle, scope.sessions, cancel)

    def counts(self, request: Request, cancel: Cancel) -> Counts:
        by_session: dict[str, int] = {}
        by_surface = dict.fromkeys(SURFACES, 0)
        conditions, wider = request.conditions(), request.conditions(without="surface")
        for scope in self.scopes:
            for source in sources_of(scope, request.pattern, cancel)[-1:]:
                shown = _tally(source, scope, conditions)
                by_session |= {scope.sessions[row[0]].entry.key: sum(row[1:]) for row in shown}
                tallies = (
                    [shown]
                    if wider.sql == conditions.sql
                    else [shown, _tally(source, scope, wider)]
                )
                for column, surface in enumerate(SURFACES, 1):
                    by_surface[surface] += max(sum(row[column] for row in rows) for rows in tallies)
        return Counts(len(by_session), sum(by_session.values()), by_surface, by_session)


def _tally(source: Source, scope: Scope, conditions: Conditions) -> list[tuple[int, ...]]:
    """Each session's number, and its hits on each surface."""
    hits = ", ".join(f"sum(surface = {code})" for code in range(len(SURFACES)))
    return source.select(scope, f"session, {hits}", conditions, "GROUP BY session")
