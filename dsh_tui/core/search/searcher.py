"""Answers a search from the index as it stands."""

from collections.abc import Set
from operator import attrgetter

from msgspec.structs import asdict

from ..cancel import Cancel
from ..catalog.catalog import ListedSession
from ..log.surface import SURFACES
from .cursors import Paging
from .hits import hits_of
from .matches import Conditions, Matches, matches_of
from .ranking import Ranked, Ranking
from .request import SearchRequest
from .results import Counts, EventPage, SessionMatch, SessionPage
from .selection import Scope, Selection


class Searcher:
    """For one search. `behind` has the keys of the sessions whose text the index may lack."""

    def __init__(
        self, request: SearchRequest, selection: Selection, behind: Set[str], cancel: Cancel
    ) -> None:
        self._request, self._selection, self._cancel = request, selection, cancel
        self._incomplete = selection.incomplete(behind)

    def sessions(self, paging: Paging, snippet_chars: int) -> SessionPage:
        pattern = self._request.pattern
        with self._selection.reading(self._cancel):
            found, cursor = paging.cut(self._ranked(paging.wanted, per_session=True))
            hits = hits_of(found, pattern, snippet_chars)
        records = (one.session.record(one.session.info.header) for one in found)
        items = [
            SessionMatch(**asdict(one), best_match=hit)
            for one, hit in zip(records, hits, strict=True)
        ]
        return SessionPage(
            items, next_cursor=cursor, mode=pattern.mode, incomplete=self._incomplete
        )

    def events(self, session: ListedSession, paging: Paging, snippet_chars: int) -> EventPage:
        pattern, header = self._request.pattern, session.record(session.info.header).header
        with self._selection.reading(self._cancel):
            found, cursor = paging.cut(self._ranked(paging.wanted, per_session=False))
            hits = hits_of(found, pattern, snippet_chars)
        return EventPage(
            header, hits, next_cursor=cursor, mode=pattern.mode, incomplete=self._incomplete
        )

    def counts(self) -> Counts:
        request, by_session, by_surface = (
            self._request,
            dict[str, int](),
            dict.fromkeys(SURFACES, 0),
        )
        filtered = request.conditions()
        has_surface_filter = any(clause.kind == "surface" for clause in request.event_clauses)
        with self._selection.reading(self._cancel):
            for scope in self._selection.scopes:
                for matches in matches_of(scope, request.pattern, self._cancel)[-1:]:
                    tallies = [shown := _tally(matches, scope, filtered)]
                    by_session |= {scope.sessions[row[0]].entry.key: sum(row[1:]) for row in shown}
                    if has_surface_filter:
                        tallies.append(_tally(matches, scope, request.conditions("surface")))
                    for column, surface in enumerate(SURFACES, 1):
                        sums = (sum(row[column] for row in rows) for rows in tallies)
                        by_surface[surface] += max(sums)
        return Counts(len(by_session), sum(by_session.values()), by_surface, by_session)

    def _ranked(self, count: int, *, per_session: bool) -> list[Ranked]:
        """The first `count` hits, or sessions by their best hit."""
        request, found = self._request, []
        by_time, conditions = request.order == "newest", request.conditions()
        for scope in self._selection.scopes:
            ranking = Ranking(scope, conditions, per_session=per_session, by_time=by_time)
            found += ranking.first(matches_of(scope, request.pattern, self._cancel), count)
        return sorted(found, key=attrgetter("rank"))[:count]


def _tally(matches: Matches, scope: Scope, conditions: Conditions) -> list[tuple[int, ...]]:
    """Each session's number, and its hits on each surface."""
    hits = ", ".join(f"sum(surface = {code})" for code in range(len(SURFACES)))
    return matches.select(scope, f"d.session, {hits}", conditions, "GROUP BY 1")
