"""A search as people put it, for the search screen and the command line."""

import time
from collections.abc import Generator, Iterable, Mapping
from contextlib import suppress
from typing import Any, Literal

from msgspec import Struct, field
from msgspec.structs import replace

from ..cancel import Cancel
from ..catalog.lookup import id_starts_with
from ..catalog.summary import SessionInfo
from ..errors import QueryError
from ..query.service import SessionQuery
from ..search.fields import TypedQuery, with_field
from ..search.patterns import Mode
from ..search.request import SearchOrder
from ..search.results import Counts, EventPage, Hit, SessionPage

Widening = Literal["filters", "best", "reasoning", "substring"]

_OFFERS, _SHORTEST_ID = 3, 4
_SCAN_SECONDS = 0.015


class Search(Struct, frozen=True):
    """The browser sets only `text` and `typing`. The rest are the command line's options."""

    text: str = ""
    """In the mode `best` it may have fields, and `mode:` is one of them."""
    mode: Mode = "best"
    order: SearchOrder = "relevance"
    typing: bool = False
    """The last word may be unfinished."""
    surfaces: tuple[str, ...] | None = None
    types: tuple[str, ...] | None = None
    reasoning: bool = False
    projects: tuple[str, ...] | None = None
    since: int | None = None
    until: int | None = None

    @property
    def typed(self) -> TypedQuery:
        return TypedQuery.parse(self.text) if self.mode == "best" else TypedQuery(self.text)

    def in_mode(self, mode: Mode) -> "Search":
        if self.mode != "best":
            return replace(self, mode=mode)
        return replace(self, text=with_field(self.text, "mode", [] if mode == "best" else [mode]))

    def unfiltered(self) -> "Search":
        text, typed = self.text, self.typed
        for name in typed.values.keys() - {"mode", "sort"}:
            text = with_field(text, name, [])
        return Search(text, self.mode, self.order, self.typing, reasoning=self.reasoning)

    def event_filters(self) -> list[dict[str, Any]]:
        lists = {"surface": self.surfaces, "type": self.types}
        filters: list[dict[str, Any]] = [
            {"kind": kind, "values": list(values)} for kind, values in lists.items() if values
        ]
        bounds = {"from": self.since, "to": self.until}
        if bounds := {end: at for end, at in bounds.items() if at is not None}:
            filters.append({"kind": "time", **bounds})
        return filters

    def session_filters(self) -> list[dict[str, Any]]:
        return [] if self.projects is None else [{"kind": "cwd", "values": list(self.projects)}]

    def options(self, cancel: Cancel | None) -> dict[str, Any]:
        """For every call to `SessionQuery`. The caller has brought the index up to date."""
        return {
            "mode": self.mode,
            "order": self.order,
            "prefix": self.typing and not self.text[-1:].isspace(),
            "extended": True,
            "reasoning": self.reasoning,
            "wait": False,
            "cancel": cancel,
        }


def best_hits(
    query: SessionQuery, search: Search, limit: int, cancel: Cancel | None = None
) -> SessionPage:
    """A page of sessions, each with its best hit."""
    return query.search_sessions(
        search.text,
        session_filters=search.session_filters(),
        event_filters=search.event_filters(),
        limit=limit,
        **search.options(cancel),
    )


def session_hits(
    query: SessionQuery, search: Search, key: str, limit: int, cancel: Cancel | None = None
) -> EventPage:
    filters, options = search.event_filters(), search.options(cancel)
    return query.search_events(key, search.text, filters=filters, limit=limit, **options)


def count_hits(query: SessionQuery, search: Search, cancel: Cancel | None = None) -> Counts:
    return query.count_matches(
        search.text,
        session_filters=search.session_filters(),
        event_filters=search.event_filters(),
        **search.options(cancel),
    )


def hit_record(hit: Hit, info: SessionInfo, hits: int | None) -> dict[str, Any]:
    """For `search --json`. `hits` is how many its session has."""
    return {
        "sessionId": hit.session_id,
        "path": hit.path,
        "seq": hit.seq,
        "type": hit.type,
        "time": hit.time,
        "surface": hit.surface,
        "snippet": hit.snippet,
        "highlights": hit.highlights,
        "title": info.summary.title if info.summary else None,
        "cwd": info.cwd,
        "turn": hit.turn,
        "inherited": hit.inherited,
        "synthetic": hit.synthetic,
        "stranded": hit.stranded,
        "match": hit.fit.match,
        "missing": hit.fit.missing,
        "corrections": dict(hit.fit.corrections),
        **({} if hits is None else {"hits": hits}),
    }


class ResultRow(Struct, frozen=True):
    kind: Literal["offer", "session", "hit", "more"]
    """A session named by the query; a session with its best hit; one hit; the rest of them."""
    info: SessionInfo
    hit: Hit | None = None
    hits: int | None = None
    """How many the session has, if that is known yet."""
    unfolded: bool = False


class SearchResults(Struct, frozen=True):
    rows: list[ResultRow] = field(default_factory=list)
    page: SessionPage | None = None
    ms: float = 0


def search_results(
    query: SessionQuery, search: Search, limit: int, unfolded: Mapping[str, int], cancel: Cancel
) -> SearchResults:
    """The first `limit` sessions. `unfolded` has, by key, how many hits to list under some.

    Every page is asked for again from the start, so no cursor can go stale under a writer.
    """
    started = time.perf_counter()
    page, sessions = best_hits(query, search, limit, cancel), query.listing().sessions
    rows = [ResultRow("offer", info) for info in sessions_by_id(sessions.values(), search.text)]
    for item in page.items:
        info, hits = sessions[item.key], None
        if count := unfolded.get(item.key):
            with suppress(QueryError):  # deleted meanwhile
                hits = session_hits(query, search, item.key, count, cancel)
        rows.append(
            ResultRow("session", info, item.best_match, item.hits, bool(hits and hits.items))
        )
        rows += [ResultRow("hit", info, hit) for hit in (hits.items if hits else ())]
        if hits and hits.next_cursor:
            rows.append(ResultRow("more", info))
    return SearchResults(rows, page, (time.perf_counter() - started) * 1000)


def sessions_by_id(sessions: Iterable[SessionInfo], text: str) -> list[SessionInfo]:
    """The newest few whose id starts with this text."""
    if (
        len(text := text.strip().casefold()) < _SHORTEST_ID
        or " " in text
        or "session".startswith(text)
    ):
        return []
    found = [info for info in sessions if id_starts_with(info.id.casefold(), text)]
    return sorted(found, key=lambda info: -info.updated_at)[:_OFFERS]


def helpful_changes(
    query: SessionQuery, search: Search, cancel: Cancel | None = None
) -> Generator[None, None, list[Widening]]:
    """Which changes would make a search that finds nothing find something. Works in slices."""
    if not (words := search.typed.text.strip()):
        return []
    wider: dict[Widening, Search] = {
        "filters": search.unfiltered(),
        "best": search.in_mode("best"),
        "reasoning": replace(search, reasoning=True),
        "substring": search.in_mode("substring"),
    }
    helpful: list[Widening] = []
    for change, other in wider.items():
        while change == "substring" and query.scan(
            words, _SCAN_SECONDS, other.session_filters(), cancel
        ):
            yield
        if other != search and best_hits(query, other, 1, cancel).items:
            helpful.append(change)
        yield
    return helpful
