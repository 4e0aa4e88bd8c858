"""A search as people put it, for the search screen and the command line."""

from collections.abc import Generator, Iterable, Iterator
from itertools import combinations, pairwise
from typing import Any

from msgspec import Struct
from msgspec.structs import replace

from ..cancel import Cancel
from ..catalog.summary import SessionInfo
from ..index.tokens import is_unspaced
from ..log.surface import SURFACES, Surface
from ..query.service import SessionQuery
from ..search.patterns import Mode
from ..search.request import SearchOrder
from ..search.results import Counts, EventPage, SessionPage
from .listing import matches

_OFFERS = 3
_SCAN_SECONDS = 0.015
_MOST_CHARS_TO_PART = 12


class Search(Struct, frozen=True):
    text: str = ""
    mode: Mode = "words"
    order: SearchOrder = "relevance"
    typing: bool = False
    """The last word may be unfinished."""
    surfaces: tuple[Surface, ...] = SURFACES
    role: str | None = None
    types: tuple[str, ...] = ()
    reasoning: bool = False
    projects: tuple[str, ...] | None = None
    since: int | None = None
    until: int | None = None
    session: str | None = None
    """The key of the only session to search."""

    def unfiltered(self) -> "Search":
        return Search(self.text, self.mode, self.order, self.typing, reasoning=self.reasoning)

    def event_filters(self) -> list[dict[str, Any]]:
        lists = {
            "surface": None if set(self.surfaces) == set(SURFACES) else self.surfaces,
            "role": (self.role,) if self.role else None,
            "type": self.types or None,
        }
        filters = _list_filters(lists)
        bounds = {"from": self.since, "to": self.until}
        if bounds := {end: at for end, at in bounds.items() if at is not None}:
            filters.append({"kind": "time", **bounds})
        return filters

    def session_filters(self) -> list[dict[str, Any]]:
        keys = (self.session,) if self.session else None
        return _list_filters({"cwd": self.projects, "key": keys})

    def options(self, cancel: Cancel | None) -> dict[str, Any]:
        """For every call to the query service. The caller has brought the index up to date."""
        return {
            "mode": self.mode,
            "prefix": self.typing and not self.text[-1:].isspace(),
            "extended": True,
            "reasoning": self.reasoning,
            "wait": False,
            "cancel": cancel,
        }


def _list_filters(lists: dict[str, Any]) -> list[dict[str, Any]]:
    return [{"kind": kind, "values": list(one)} for kind, one in lists.items() if one is not None]


def best_hits(
    query: SessionQuery, search: Search, limit: int, cancel: Cancel | None = None
) -> SessionPage:
    """A page of sessions, each with its best hit."""
    return query.search_sessions(
        search.text,
        session_filters=search.session_filters(),
        event_filters=search.event_filters(),
        limit=limit,
        order=search.order,
        **search.options(cancel),
    )


def session_hits(
    query: SessionQuery, search: Search, key: str, limit: int, cancel: Cancel | None = None
) -> EventPage:
    return query.search_events(
        key,
        search.text,
        filters=search.event_filters(),
        limit=limit,
        order=search.order,
        **search.options(cancel),
    )


def count_hits(query: SessionQuery, search: Search, cancel: Cancel | None = None) -> Counts:
    return query.count_matches(
        search.text,
        session_filters=search.session_filters(),
        event_filters=search.event_filters(),
        **search.options(cancel),
    )


def offered_sessions(sessions: Iterable[SessionInfo], search: Search) -> list[SessionInfo]:
    """The newest sessions whose id or title the text names."""
    words = search.text.casefold().split()
    if search.session or not words or (search.text.isascii() and len(search.text.strip()) < 3):
        return []
    found = [
        info
        for info in sessions
        if matches(info, words, info.summary.label if info.summary else "")
        and (search.projects is None or info.cwd in search.projects)
    ]
    return sorted(found, key=lambda info: -info.updated_at)[:_OFFERS]


def helpful_changes(
    query: SessionQuery, search: Search, cancel: Cancel | None = None
) -> Generator[None, None, dict[str, Search]]:
    """Which changes would make a search that finds nothing find something. Works in slices."""
    wider = [
        ("filters", search.unfiltered()),
        ("words", replace(search, mode="words")),
        ("reasoning", replace(search, role=search.role or "reasoning")),
        ("substring", replace(search, mode="substring")),
        *(("spaces", replace(search, mode="words", text=text)) for text in _spacings(search.text)),
    ]
    helpful: dict[str, Search] = {}
    for change, other in wider:
        if other == search or change in helpful:
            continue
        while other.mode == "substring" and query.scan(
            other.text, _SCAN_SECONDS, other.session_filters(), cancel
        ):
            yield
        if best_hits(query, other, 1, cancel).items:
            helpful[change] = other
        yield
    return helpful


def _spacings(text: str) -> Iterator[str]:
    """Ways to part Chinese that was typed without spaces: once, then twice, into likely words."""
    if len(text) > _MOST_CHARS_TO_PART:
        return
    gaps = [at for at in range(2, len(text) - 1) if any(map(is_unspaced, text[at - 1 : at + 1]))]
    for cuts in (*combinations(gaps, 1), *combinations(gaps, 2)):
        words = [text[start:end].strip() for start, end in pairwise((0, *cuts, len(text)))]
        if min(map(len, words)) > 1:
            yield " ".join(words)
