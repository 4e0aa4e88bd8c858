"""Prints rows of text in aligned columns."""

import shutil
import sys
from collections.abc import Collection, Sequence

from rich.cells import cell_len, set_cell_size

from ..render.safe import safe_text
from .styles import BOLD, DIM, has_colour, styled

TableCell = tuple[str, str]
"""Its text, which may be a log's, and its style, which may be empty."""
INK_STYLES = {"good": "32", "warn": "33", "bad": "31", "accent": "1;35", "muted": DIM}
_LEAST_LAST_CELLS = 20


def print_table(
    headings: Sequence[str], rows: Sequence[Sequence[TableCell]], right: Collection[int] = ()
) -> None:
    """The columns in `right` align to the right. On a terminal, the last is cut to fit."""
    table = [[(heading, BOLD) for heading in headings]]
    table += [[(_one_line(text), style) for text, style in row] for row in rows]
    widths = [max(cell_len(text) for text, _ in column) for column in zip(*table, strict=True)][:-1]
    room = max(
        shutil.get_terminal_size().columns - sum(widths) - 2 * len(widths), _LEAST_LAST_CELLS
    )
    is_terminal, is_coloured = sys.stdout.isatty(), has_colour()
    lines = []
    for *fixed, (last, last_style) in table:
        cells = []
        for column, (text, style) in enumerate(fixed):
            padding = " " * (widths[column] - cell_len(text))
            text = styled(text, style) if is_coloured and style else text
            cells.append(padding + text if column in right else text + padding)
        last = cropped(last, room) if is_terminal else last
        cells.append(styled(last, last_style) if is_coloured and last_style else last)
        lines.append("  ".join(cells).rstrip())
    print("\n".join(lines))


def _one_line(text: str) -> str:
    return text if text.isprintable() else safe_text(text).replace("\n", " ").replace("\t", " ")


def cropped(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"
