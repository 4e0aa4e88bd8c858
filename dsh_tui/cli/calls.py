"""`dsh-tui calls`."""

import sys
from argparse import Namespace
from functools import cache

from ..core.catalog.lookup import find_session, short_ids
from ..core.language import tr, with_remark
from ..core.log.calls import CallFacts
from ..core.log.outcomes import Ending, Outcome
from ..core.reports.calls import FoundCall, call_record, find_calls
from ..render.units import clock, part_read
from .filters import scope_of, warn_of_unknown_project
from .indexing import synced_query
from .output import NOTHING_FOUND, print_json, warn
from .styles import BOLD, DIM, NAME
from .table import INK_STYLES, TableCell, cropped, print_table

_TERMINAL_LIMIT, _PIPE_LIMIT = 40, 2_000
_NAME_CELLS = 24
_SEQ_COLUMN = 2
_MINUTE_MS = 60_000
_MARKS: dict[Outcome, tuple[str, str]] = {
    "ok": ("✓", "good"),
    "failed": ("✗", "bad"),
    "running": ("●", "good"),
    "unknown": ("?", "warn"),
    "never-started": ("○", "warn"),
}


def run(args: Namespace) -> int:
    scope, limit = scope_of(args), args.limit
    if limit is None:
        limit = _TERMINAL_LIMIT if sys.stdout.isatty() and not args.json else _PIPE_LIMIT
    with synced_query(args) as (store, query):
        sessions = query.sessions()
        found = find_calls(
            query,
            scope,
            session=None if args.session is None else find_session(store, args.session)[1].key,
            tools=args.tool or (),
            files=args.file or (),
            failed=args.failed,
            limit=limit + 1 if limit else None,
            wait=False,
        )
    warn_of_unknown_project(scope, sessions)
    shown = found[: limit or None]
    if args.json:
        for one in shown:
            print_json(call_record(one))
    elif shown:
        ids = short_ids(info.id for info in sessions)
        headings = [tr("TIME"), tr("SESSION"), tr("SEQ"), tr("OUTCOME"), tr("TOOL"), tr("CALL")]
        print_table(headings, [_cells(one, ids) for one in shown], right=[_SEQ_COLUMN])
    if len(found) > len(shown) and not (args.json and args.limit):
        warn(tr("these are the newest {count:,}; --limit 0 shows all", count=limit))
    return 0 if shown else NOTHING_FOUND


def _cells(found: FoundCall, ids: dict[str, str]) -> tuple[TableCell, ...]:
    call, id = found.call, found.session.id
    return (
        _time_cell(call.time // _MINUTE_MS),
        (ids.get(id, id), NAME),
        (str(call.seq), DIM),
        *_outcome_and_tool(call.ending, call.tool),
        (_summary(call), ""),
    )


@cache
def _time_cell(minute: int) -> TableCell:
    return clock(minute * _MINUTE_MS), DIM


@cache
def _outcome_and_tool(ending: Ending, tool: str) -> tuple[TableCell, TableCell]:
    symbol, ink = _MARKS[ending.outcome]
    if ending.outcome == "running" and ending.detail:
        symbol, ink = ("○", "muted") if ending.detail == "start" else ("◆", "accent")
    outcome = cropped(f"{symbol} {ending.describe()}".rstrip(), _NAME_CELLS)
    return (outcome, INK_STYLES[ink]), (cropped(tool, _NAME_CELLS), BOLD)


def _summary(call: CallFacts) -> str:
    """With the lines that it changed, or the part of a file that it read."""
    changed = [file for file in call.files if file.change != "read"]
    if call.files and not changed and (lines := call.files[0].partial):
        return with_remark(call.summary, part_read(lines))
    if not changed or any(file.added is None for file in changed):
        return call.summary
    added = sum(file.added or 0 for file in changed)
    return f"{call.summary}  +{added} −{sum(file.removed or 0 for file in changed)}"
