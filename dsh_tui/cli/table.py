"""Prints rows of text in aligned columns."""

import shutil
import sys
from collections.abc import Collection, Iterable, Sequence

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
    *fixed, last = zip([(heading, BOLD) for heading in headings], *rows, strict=True)
    is_coloured, room = has_colour(), shutil.get_terminal_size().columns
    columns: list[Iterable[str]] = []
    for number, cells in enumerate(fixed):
        # A long table has few different cells in these columns, so each is laid out once.
        texts = {cell: _one_line(cell[0]) for cell in set(cells)}
        sizes = {cell: cell_len(text) for cell, text in texts.items()}
        width = max(sizes.values())
        room -= width + 2
        for cell, text in texts.items():
            padding = " " * (width - sizes[cell])
            text = styled(text, cell[1]) if is_coloured and cell[1] else text
            texts[cell] = padding + text if number in right else text + padding
        columns.append(map(texts.__getitem__, cells))
    ends = [_one_line(text) for text, _ in last]
    if sys.stdout.isatty():
        ends = [cropped(text, max(room, _LEAST_LAST_CELLS)) for text in ends]
    if is_coloured:
        pairs = zip(ends, last, strict=True)
        ends = [styled(text, style) if style else text for text, (_, style) in pairs]
    print("\n".join(["  ".join(row).rstrip() for row in zip(*columns, ends, strict=True)]))


def _one_line(text: str) -> str:
    return text if text.isprintable() else safe_text(text).replace("\n", " ").replace("\t", " ")


def cropped(text: str, cells: int) -> str:
    return text if cell_len(text) <= cells else set_cell_size(text, cells - 1) + "…"
