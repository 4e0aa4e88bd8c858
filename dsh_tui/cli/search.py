"""`dsh-tui search`."""

import os
import sys
from argparse import Namespace
from collections.abc import Iterable
from typing import Any

from ..core.catalog.lookup import find_session, short_ids
from ..core.catalog.summary import SessionInfo
from ..core.errors import DshError
from ..core.index.documents import TYPES
from ..core.log.surface import SURFACES
from ..core.log.versions import current_type
from ..core.query.service import SessionQuery
from ..core.reports.search import (
    Search,
    best_hits,
    count_hits,
    helpful_changes,
    offered_sessions,
    session_hits,
)
from ..core.search.results import EventPage, Hit, SessionPage
from ..core.slices import finish
from ..render.hits import hit_place, snippet_pieces
from ..render.safe import safe_line
from ..render.units import clock, counted
from .indexing import ALL, synced_query
from .output import print_json, warn
from .styles import BOLD, DIM, MATCH, NAME, styled

_NOTHING_FOUND = 1
_INCOMPLETE_NAMED = 3
_WIDER = {
    "filters": "without the filters",
    "words": "with --mode words",
    "substring": "with --mode substring",
    "reasoning": "with --reasoning",
    "spaces": "with spaces between the words: {}",
}


def run(args: Namespace) -> int:
    since, until = _period(args)
    limit = min(args.limit or ALL, ALL)
    with synced_query(args) as (store, query):
        sessions = {info.key: info for info in query.sessions()}
        search = Search(
            " ".join(args.query),
            args.mode,
            args.sort,
            surfaces=tuple(args.surface or SURFACES),
            types=tuple(args.type or ()),
            reasoning=args.reasoning,
            projects=_projects_in(args.cwd, sessions.values()) if args.cwd else None,
            since=since,
            until=until,
        )
        _warn_of_void_filters(search, args.cwd)
        page: SessionPage | EventPage
        if args.session:
            page = session_hits(query, search, find_session(store, args.session)[1].key, limit)
            hits: list[tuple[Hit, int | None]] = [(hit, None) for hit in page.items]
        else:
            page = best_hits(query, search, limit)
            counts = count_hits(query, search).by_session if page.items else {}
            hits = [(item.best_match, counts.get(item.key)) for item in page.items]
        if not hits and not args.session and sys.stderr.isatty():
            _advise(query, search)
    ids = {} if args.json else short_ids(info.id for info in sessions.values())
    for number, (hit, count) in enumerate(hits):
        info = sessions[hit.key]
        if args.json:
            print_json(_record(hit, info, count))
            continue
        if not args.session or number == 0:
            print("\n" * (number > 0) + _heading(info, ids[info.id], count))
        _print_hit(hit)
    if page.incomplete:
        named = ", ".join(info.id for info in page.incomplete[:_INCOMPLETE_NAMED])
        more = ", …" * (len(page.incomplete) > _INCOMPLETE_NAMED)
        warn(
            f"{counted(len(page.incomplete), 'session')} could not be fully searched "
            f"({named}{more}); `dsh-tui inspect` says why"
        )
    if page.next_cursor and not args.json:
        warn(f"these are the first {limit:,}; --limit 0 shows all")
    return 0 if hits else _NOTHING_FOUND


def _advise(query: SessionQuery, search: Search) -> None:
    for change, other in finish(helpful_changes(query, search)).items():
        warn(f"nothing matches, but something does {_WIDER[change].format(other.text)}")
    for info in offered_sessions(query.sessions(), search):
        warn(f"no event matches, but the title or id of {info.id} does: {safe_line(info.label)}")


def _warn_of_void_filters(search: Search, folder: str) -> None:
    if search.projects == ():
        warn(f"no session was started in {folder}; `dsh-tui list` shows the projects")
    known = dict.fromkeys(map(current_type, TYPES))
    for name in search.types:
        if current_type(name) not in known:
            warn(f"no event of type {name!r} has text; these do: {', '.join(known)}")


def _period(args: Namespace) -> tuple[int | None, int | None]:
    if args.since is None and args.until is None:
        return None, None
    from .when import parse_when

    since = None if args.since is None else parse_when(args.since)
    until = None if args.until is None else parse_when(args.until, end_of_day=True)
    if since is not None and until is not None and since > until:
        raise DshError("--since is later than --until; swap them")
    return since, until


def _projects_in(folder: str, sessions: Iterable[SessionInfo]) -> tuple[str, ...]:
    """The logs may come from another system, so `folder` also counts as it was typed."""

    def as_prefix(path: str) -> str:
        return path.replace("\\", "/").rstrip("/") + "/"

    local = os.path.abspath(os.path.expanduser(folder))
    prefixes = tuple(map(as_prefix, (folder, local, os.path.realpath(local))))
    names = {info.cwd: info.project for info in sessions if info.cwd}
    below = tuple(cwd for cwd in names if as_prefix(cwd).startswith(prefixes))
    return below or tuple(cwd for cwd, name in names.items() if name == folder)


def _record(hit: Hit, info: SessionInfo, count: int | None) -> dict[str, Any]:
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
        **({} if count is None else {"hits": count}),
    }


def _heading(info: SessionInfo, id: str, count: int | None) -> str:
    facts = [safe_line(info.project), counted(count, "hit") if count else ""]
    parts = [styled(safe_line(id), NAME), styled(safe_line(info.label), BOLD)]
    return "  ".join([*parts, styled(" · ".join(filter(None, facts)), DIM)])


def _print_hit(hit: Hit) -> None:
    print(styled(f"  {hit_place(hit)} · seq {hit.seq} · {clock(hit.time)}", DIM))
    pieces = (styled(text, MATCH) if marked else text for text, marked in snippet_pieces(hit))
    print("  " + "".join(pieces))
