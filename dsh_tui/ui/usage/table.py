"""The table of the Usage screen."""

from collections.abc import Hashable, Sequence

from rich.cells import cell_len
from rich.text import Text
from textual.message import Message

from ...core.language import tr
from ...render.safe import safe_line
from ...render.usage import bar, cost_text, size_of, token_texts
from ..widgets.row_list import RowList, left_and_right
from .rows import UsageRow

_COLUMN_CELLS = (9, 9, 8, 8, 11)
_REQUESTS_FROM_CELLS = 90
"""A narrower table leaves out the count of requests, if it has bars."""
_PERIODS_CELLS = 76
"""Periods have short names, and their numbers should stay near them."""


class UsageTable(RowList[UsageRow]):
    class Resized(Message):
        """The columns have moved, as they do when the chart comes or goes."""

    def __init__(self) -> None:
        super().__init__()
        self._currency = ""
        self._by_cost = self._has_bars = False
        self._largest = 1.0

    def show(
        self, rows: Sequence[UsageRow], currency: str, *, by_cost: bool, bars: bool, from_top: bool
    ) -> None:
        self._currency, self._by_cost, self._has_bars = currency, by_cost, bars
        self._largest = max((size_of(row.spend, by_cost=by_cost) for row in rows), default=0) or 1
        self.set_rows(rows, from_top=from_top)
        self.redraw()

    def on_resize(self) -> None:
        self.post_message(self.Resized())

    def row_key(self, row: UsageRow) -> Hashable:
        return row.key

    def row_height(self, row: UsageRow) -> int:
        return 1

    def headings(self) -> Text:
        """A line to stand above the rows."""
        width = self._used(self.scrollable_content_region.width - 2)
        names = tr("requests"), tr("uncached"), tr("cached"), tr("output"), tr("est. cost")
        return Text(" ") + left_and_right(Text(), Text("".join(self._columns(names, width))), width)

    def draw(self, row: UsageRow, width: int) -> list[Text]:
        spend, muted, width = row.spend, self.ink("muted"), self._used(width)
        texts = f"{spend.requests:,}", *token_texts(spend.usage), cost_text(spend, self._currency)
        *counts, cost = self._columns(texts, width)
        right = Text()
        if self._has_bars:
            cells, share = width // 8, size_of(spend, by_cost=self._by_cost) / self._largest
            right.append(bar(share, cells).ljust(cells), self.ink("bar"))
        right.append("".join(counts), muted)
        right.append(cost, self.ink("warn") if spend.unpriced_tokens else "")
        left = Text.assemble(safe_line(row.label), "  ", (safe_line(row.note), muted))
        left.rstrip()
        return [left_and_right(left, right, width)]

    def _used(self, width: int) -> int:
        return width if self._has_bars else min(width, _PERIODS_CELLS)

    def _columns(self, texts: Sequence[str], width: int) -> list[str]:
        padded = [
            " " * max(cells - cell_len(text), 1) + text
            for text, cells in zip(texts, _COLUMN_CELLS, strict=True)
        ]
        return padded[1:] if self._has_bars and width < _REQUESTS_FROM_CELLS else padded
