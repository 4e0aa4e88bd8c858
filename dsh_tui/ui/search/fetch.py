"""Gathers what the search screen shows. All of this runs on the engine's thread."""

import time
from collections.abc import Mapping
from contextlib import suppress

from msgspec import Struct, field

from ...core.cancel import Cancel
from ...core.catalog.summary import SessionInfo
from ...core.engine.engine import Engine
from ...core.errors import QueryError
from ...core.reports.search import Search, best_hits, offered_sessions, session_hits
from .results import Result


class Found(Struct, frozen=True):
    rows: list[Result] = field(default_factory=list)
    groups: int = 0
    more: bool = False
    mode: str = ""
    incomplete: list[SessionInfo] = field(default_factory=list)
    ms: float = 0


def fetch(
    engine: Engine, search: Search, groups: int, unfolded: Mapping[str, int], cancel: Cancel
) -> Found:
    """The first `groups` sessions, and that many hits of each unfolded one.

    Every page is asked for again from the start, so no cursor can go stale under a writer.
    """
    started, sessions = time.perf_counter(), engine.snapshot.sessions
    page = best_hits(engine.query, search, groups, cancel)
    rows = [Result("offer", info) for info in offered_sessions(sessions.values(), search)]
    for item in page.items:
        if (info := sessions.get(item.key)) is None:
            continue  # indexed a moment ago: the next snapshot brings it
        hits = None
        if limit := unfolded.get(item.key):
            with suppress(QueryError):  # deleted meanwhile
                hits = session_hits(engine.query, search, item.key, limit, cancel)
        rows.append(Result("group", info, item.best_match, unfolded=bool(hits and hits.items)))
        if hits:
            rows += [Result("hit", info, hit) for hit in hits.items]
            rows += [Result("more", info, shown=len(hits.items))] * bool(hits.next_cursor)
    ms = (time.perf_counter() - started) * 1000
    return Found(
        rows, len(page.items), page.next_cursor is not None, page.mode, list(page.incomplete), ms
    )
