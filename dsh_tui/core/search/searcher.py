"""Answers a search from the index as it stands."""

from collections.abc import Iterator, Set
from contextlib import contextmanager
from typing import Any, Protocol

from msgspec.structs import asdict

from ..cancel import Cancel
from ..catalog.catalog import ListedSession
from ..index.documents import IDENTIFIERS, DocumentRow
from ..index.packing import LazyText
from ..language import listed, tr
from ..log.surface import SURFACES
from .cursors import Paging
from .hits import FoundDocument, hits_of
from .matches import Matches, Target
from .patterns import TextSpan
from .ranking import LiteralMethod
from .request import SearchRequest
from .results import Counts, EventPage, SessionMatch, SessionPage
from .selection import Selection

_TOOLS_NAMED = 5


class Method(Protocol):
    """What differs between `best` and the modes that take a query literally."""

    def sessions(self, count: int) -> list[FoundDocument]:
        """The first so many sessions, each by its best document."""

    def documents(self, session: ListedSession, count: int) -> list[FoundDocument]: ...

    def counted(self) -> Iterator[tuple[Target, Matches]]:
        """All the documents that are hits."""

    def snip(
        self, row: DocumentRow, text: LazyText, size: int
    ) -> tuple[str, tuple[TextSpan, ...]]: ...


class Searcher:
    """For one search. `behind` has the keys of the sessions whose text the index may lack."""

    def __init__(
        self, request: SearchRequest, selection: Selection, behind: Set[str], cancel: Cancel
    ) -> None:
        self._request, self._selection, self._cancel = request, selection, cancel
        self._about: dict[str, Any] = {
            "mode": request.pattern.mode,
            "incomplete": selection.incomplete(behind),
            "hints": (*request.typed.hints, *selection.hints),
        }

    def sessions(self, paging: Paging, size: int) -> SessionPage:
        """`size` is that of a snippet."""
        with self._method(self._request) as method:
            found, cursor = paging.cut(method.sessions(paging.wanted))
            hits = hits_of(found, lambda row, text: method.snip(row, text, size))
            if not found and (tools := self._request.typed.values.get("tool")):
                self._about["hints"] += tuple(self._unknown_tool_hints(tools))
        items = [
            SessionMatch(
                **asdict(one.session.record(one.session.info.header)), best_match=hit, hits=one.hits
            )
            for one, hit in zip(found, hits, strict=True)
        ]
        return SessionPage(items, next_cursor=cursor, **self._about)

    def events(self, session: ListedSession, paging: Paging, size: int) -> EventPage:
        with self._method(self._request) as method:
            is_wanted = session.entry.key in self._selection
            found, cursor = paging.cut(
                method.documents(session, paging.wanted) if is_wanted else []
            )
            hits = hits_of(found, lambda row, text: method.snip(row, text, size))
        header = session.record(session.info.header).header
        return EventPage(header, hits, next_cursor=cursor, **self._about)

    def counts(self) -> Counts:
        shown, wider = self._hits_by_session(self._request), self._request.on_every_surface()
        tallies = [shown] if wider == self._request else [shown, self._hits_by_session(wider)]
        by_surface = {
            surface: max(sum(hits[at] for hits in tally.values()) for tally in tallies)
            for at, surface in enumerate(SURFACES)
        }
        by_session = {key: sum(hits) for key, hits in shown.items()}
        return Counts(len(by_session), sum(by_session.values()), by_surface, by_session)

    def _unknown_tool_hints(self, names: list[str]) -> Iterator[str]:
        from .facts import Facts

        used = Facts(self._selection).tools()
        for name in names:
            if used and name.lower() not in map(str.lower, used):
                yield tr(
                    "No tool named {name} was called; the most used are {tools}.",
                    name=name,
                    tools=listed(used[:_TOOLS_NAMED]),
                )

    def _hits_by_session(self, request: SearchRequest) -> dict[str, list[int]]:
        """On each surface."""
        with self._method(request) as method:
            return {
                target.scope.sessions[number].entry.key: hits
                for target, matches in method.counted()
                for number, *hits in self._tally(matches, target)
            }

    @contextmanager
    def _method(self, request: SearchRequest) -> Iterator[Method]:
        selection = self._selection
        with selection.reading(self._cancel):
            if request.pattern.is_ranked_loosely:
                from .best_method import best_method

                yield best_method(request, selection)
            else:
                targets = [] if self._request.is_empty else request.targets(selection)
                yield LiteralMethod(request, targets, self._cancel)

    def _tally(self, matches: Matches, target: Target) -> list[tuple[int, ...]]:
        """Each session's number, and its hits on each surface."""
        hits = [f"sum(surface = {code})" for code in range(len(SURFACES))]
        if IDENTIFIERS in target.conditions.layers:  # they count as the document before them
            document = f"d.id - (layer = {IDENTIFIERS})"
            hits = [
                f"count(DISTINCT {document}) FILTER (WHERE surface = {code})"
                for code in range(len(SURFACES))
            ]
        return matches.select(target, f"d.session, {', '.join(hits)}", "GROUP BY 1")
