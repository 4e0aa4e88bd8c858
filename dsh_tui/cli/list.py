"""`dsh-tui list`."""

import shutil
import sys
from argparse import Namespace
from typing import Any

from rich.cells import cell_len, set_cell_size

from ..core.catalog.lookup import short_ids
from ..core.catalog.summary import SessionInfo, Summary
from ..core.reports.listing import Row, View, arrange
from ..render.safe import safe_line
from ..render.units import clock
from .indexing import synced_query
from .output import print_json
from .styles import BOLD, DAMAGED, DIM, NAME, STATE_STYLES, styled

_HEADINGS = ("ID", "ACTIVE", "STATE", "TURNS", "PROJECT", "TITLE")
_PROJECT_CELLS = 20


def run(args: Namespace) -> int:
    with synced_query(args) as (_, query):
        rows = arrange(query.sessions(), View(archived=True, unfolded=None))
    if args.json:
        for row in rows:
            print_json(_record(row.info))
    elif rows:
        _print_table(rows)
    return 0


def _record(info: SessionInfo) -> dict[str, Any]:
    summary, header = info.summary or Summary(), info.header
    return {
        "id": info.id,
        "path": info.entry.path,
        "title": summary.title,
        "cwd": info.cwd,
        "createdAt": header.created_at if header else None,
        "updatedAt": info.updated_at,
        "version": header.version if header else None,
        "state": info.state,
        "events": summary.events,
        "turns": summary.turns,
        "tokens": summary.usage.total_tokens,
        "model": summary.model or None,
        "parentSession": header.parent_session if header else None,
        "origin": header.origin if header else None,
        "archived": info.archived,
        "pinned": info.pinned,
    }


def _print_table(rows: list[Row]) -> None:
    ids = short_ids(row.info.id for row in rows)
    table = [_cells(row, ids[row.info.id]) for row in rows]
    widths = [max(map(cell_len, column)) for column in zip(_HEADINGS, *table, strict=True)][:-1]
    room = shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths)
    for cells in (_HEADINGS, *table):
        *fixed, title = cells
        padded = [*map(set_cell_size, fixed, widths)]
        padded[3] = fixed[3].rjust(widths[3])
        padded.append(_cropped(title, max(room, 20)) if sys.stdout.isatty() else title)
        if cells is _HEADINGS:
            print(styled("  ".join(padded), BOLD))
            continue
        for column, style in enumerate((NAME, DIM, STATE_STYLES.get(cells[2], DAMAGED))):
            padded[column] = styled(padded[column], style)
        print("  ".join(padded))


def _cells(row: Row, id: str) -> tuple[str, ...]:
    info = row.info
    branch = "  " * (row.depth - 1) + "└ " if row.depth else ""
    marks = " (pinned)" * info.pinned + " (archived)" * info.archived
    return (
        safe_line(id),
        clock(info.updated_at),
        info.state,
        str(info.summary.turns if info.summary else 0),
        _cropped(safe_line(info.project), _PROJECT_CELLS),
        branch + safe_line(info.label) + marks,
    )


def _cropped(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"
