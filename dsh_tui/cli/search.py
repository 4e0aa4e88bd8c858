"""`dsh-tui search`."""

import sys
from argparse import Namespace

from ..core.catalog.lookup import find_session, short_ids
from ..core.catalog.summary import SessionInfo
from ..core.index.documents import TYPES
from ..core.language import listed, tr, tr_count
from ..core.log.versions import current_type
from ..core.query.service import SessionQuery
from ..core.reports import search as searching
from ..core.reports.search import Search
from ..core.search.results import EventPage, Hit, SessionPage
from ..core.slices import finish
from ..render.hits import correction_note, hit_place, shortfall_note, snippet_pieces
from ..render.safe import safe_line
from ..render.units import clock
from .filters import scope_of, warn_of_unknown_project
from .indexing import ALL, synced_query
from .output import NOTHING_FOUND, print_json, warn
from .styles import BOLD, DIM, MATCH, NAME, styled

_INCOMPLETE_NAMED = 3

Hits = list[tuple[Hit, int | None]]
"""Each with how many its session has, if it stands for them all."""


def run(args: Namespace) -> int:
    scope, limit = scope_of(args), min(args.limit or ALL, ALL)
    _warn_of_unknown_types(args.type or [])
    with synced_query(args) as (store, query):
        sessions = query.listing().everything
        warn_of_unknown_project(scope, sessions.values())
        search = Search(
            " ".join(args.query),
            args.mode,
            args.sort,
            surfaces=tuple(args.surface or ()),
            types=tuple(args.type or ()),
            reasoning=args.reasoning,
            projects=scope.projects(sessions.values()),
            since=scope.since,
            until=scope.until,
        )
        page: SessionPage | EventPage
        if args.session:
            key = find_session(store, args.session)[1].key
            page = searching.session_hits(query, search, key, limit)
            hits: Hits = [(hit, None) for hit in page.items]
            if hits and not scope.in_projects([sessions[key]]):
                warn(tr("that session was not started in {folder}", folder=scope.cwd))
                return NOTHING_FOUND
        else:
            page = searching.best_hits(query, search, limit)
            is_counted = all(item.hits is not None for item in page.items)
            counts = {} if is_counted else searching.count_hits(query, search).by_session
            hits = [(item.best_match, item.hits or counts.get(item.key)) for item in page.items]
        if not hits and not args.session and sys.stderr.isatty():
            _advise(query, search)
    if args.json:
        for hit, count in hits:
            print_json(searching.hit_record(hit, sessions[hit.key], count))
    else:
        _print_hits(hits, sessions)
    _warn_of_gaps(page)
    if page.next_cursor and not args.json:
        warn(tr("these are the first {count:,}; --limit 0 shows all", count=limit))
    return 0 if hits else NOTHING_FOUND


def _advise(query: SessionQuery, search: Search) -> None:
    advice = {
        "filters": tr("nothing matches, but something does without the filters"),
        "best": tr("nothing matches, but something does with --mode best"),
        "substring": tr("nothing matches, but something does with --mode substring"),
        "reasoning": tr("nothing matches, but something does with --reasoning"),
    }
    for change in finish(searching.helpful_changes(query, search)):
        warn(advice[change])
    for info in searching.sessions_by_id(query.sessions(), search.text):
        warn(
            tr(
                "no text matches, but the id {id} does: {title}",
                id=info.id,
                title=safe_line(info.label),
            )
        )


def _warn_of_unknown_types(types: list[str]) -> None:
    known = dict.fromkeys(map(current_type, TYPES))
    for name in types:
        if current_type(name) not in known:
            warn(
                tr(
                    "no event of type {name!r} has text; these do: {types}",
                    name=name,
                    types=listed(known),
                )
            )


def _warn_of_gaps(page: SessionPage | EventPage) -> None:
    for hint in page.hints:
        warn(hint)
    if ids := [info.id for info in page.incomplete]:
        named = listed(ids if len(ids) <= _INCOMPLETE_NAMED else [*ids[:_INCOMPLETE_NAMED], "…"])
        message = tr_count(
            "{count:,} session could not be fully searched ({ids}); `{program} inspect` says why",
            "{count:,} sessions could not be fully searched ({ids}); `{program} inspect` says why",
            len(ids),
            ids=named,
        )
        warn(message)


def _print_hits(hits: Hits, sessions: dict[str, SessionInfo]) -> None:
    ids, last_key = short_ids(info.id for info in sessions.values()), None
    for hit, count in hits:
        if hit.key != last_key:
            info = sessions[hit.key]
            print(("\n" if last_key else "") + _heading(info, ids[info.id], count))
            if note := " · ".join(
                filter(None, (correction_note([hit.fit]), shortfall_note(hit.fit)))
            ):
                print(f"  ≈ {note}")
        last_key = hit.key
        place = (hit_place(hit), tr("seq {seq}", seq=hit.seq), clock(hit.time))
        print(styled("  " + " · ".join(place), DIM))
        pieces = (styled(text, MATCH) if marked else text for text, marked in snippet_pieces(hit))
        print("  " + "".join(pieces))


def _heading(info: SessionInfo, id: str, count: int | None) -> str:
    hits = tr_count("{count:,} hit", "{count:,} hits", count) if count else ""
    facts = " · ".join(filter(None, (safe_line(info.project), hits)))
    return "  ".join(
        (styled(safe_line(id), NAME), styled(safe_line(info.label), BOLD), styled(facts, DIM))
    )
