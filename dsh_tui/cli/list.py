"""`dsh-tui list`."""

from argparse import Namespace
from functools import reduce

from ..core.catalog.condition import condition_of
from ..core.catalog.lookup import short_ids
from ..core.language import tr, with_remark
from ..core.reports.listing import ListRow, names_of_homes
from ..core.reports.sessions import session_record
from ..render.states import detail_of, mark_of
from ..render.units import clock
from .choosing import chosen_rows
from .filters import scope_of
from .indexing import synced_query
from .output import NOTHING_FOUND, print_json
from .styles import DIM, NAME
from .table import INK_STYLES, TableCell, cropped, print_table

_NAME_CELLS = 20
_DEEPEST_INDENT = 8
_TURNS_COLUMN = 3


def run(args: Namespace) -> int:
    scope = scope_of(args)
    with synced_query(args) as (_, query):
        rows = chosen_rows(query, scope, args)
        sessions, families = query.sessions(), query.families()
    if args.json:
        for row in rows:
            print_json(session_record(row.info, families))
    elif rows:
        _print_rows(rows, short_ids(info.id for info in sessions), names_of_homes(sessions))
    is_filtered = any((args.cwd, args.since, args.until, args.state, args.attention))
    return NOTHING_FOUND if is_filtered and not rows else 0


def _print_rows(rows: list[ListRow], ids: dict[str, str], homes: dict[str | None, str]) -> None:
    headings = [tr("ID"), tr("ACTIVE"), tr("STATE"), tr("TURNS"), tr("PROJECT"), tr("TITLE")]
    table = [_cells(row, ids[row.info.id]) for row in rows]
    if homes:
        headings.insert(-1, tr("HOME"))
        for cells, row in zip(table, rows, strict=True):
            cells.insert(-1, (homes.get(row.info.entry.home, ""), DIM))
    print_table(headings, table, right=[_TURNS_COLUMN])


def _cells(row: ListRow, id: str) -> list[TableCell]:
    info, condition = row.info, condition_of(row.info)
    mark = mark_of(condition)
    branch = "  " * (min(row.depth, _DEEPEST_INDENT) - 1) + "└ " if row.depth else ""
    notes = (
        tr("pinned") if info.pinned else "",
        tr("archived") if info.archived else "",
        tr("may be out of date") if info.entry.superseded else "",
        detail_of(info),
    )
    title = reduce(with_remark, filter(None, notes), info.label)
    return [
        (id, NAME),
        (clock(info.updated_at), DIM),
        (mark.words, DIM if condition == "ok" else INK_STYLES[mark.ink]),
        (str(info.summary.turns if info.summary else 0), ""),
        (cropped(info.project, _NAME_CELLS), ""),
        (branch + title, ""),
    ]
