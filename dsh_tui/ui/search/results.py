"""The rows of the search results."""

import re
from collections.abc import Hashable, Mapping, Sequence

from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.message import Message

from ...core.language import tr, tr_count
from ...core.reports.search import ResultRow
from ...core.search.results import Hit
from ...render.hits import hit_place, shortfall_note, snippet_pieces
from ...render.safe import safe_line
from ...render.units import age
from ..widgets.row_list import RowList, left_and_right

_TALL_LINES = 30
"""A pane this tall has room for a second line of each snippet."""
_WORD_CELLS = 12
_CUT_WORD = re.compile(r"\A[A-Za-z0-9]* ?")


class ResultList(RowList[ResultRow], can_focus=False):
    class Folded(Message):
        pass

    def __init__(self) -> None:
        super().__init__()
        self._counts: Mapping[str, int] = {}
        self._seen: set[Hashable] = set()
        self._snippet_lines = 1

    @property
    def rows_on_screen(self) -> int:
        return self.size.height // (self._snippet_lines + 2) + 1

    def show(self, rows: Sequence[ResultRow], *, is_new_query: bool) -> None:
        """A user who has not moved stays at the top. Any other keeps their place."""
        if is_new_query:
            self._counts, self._seen = {}, set()
            self.redraw()
        self.set_rows(rows, from_top=is_new_query or not (self.moved or self.scroll_offset.y))
        self._seen.update(map(_news_key, rows[self.first_visible :]))

    def show_counts(self, by_session: Mapping[str, int]) -> None:
        if by_session != self._counts:
            self._counts = by_session
            self.redraw()

    def new_above(self) -> int:
        """How many results have come in above the top, where the user has not seen them."""
        self._seen.update(map(_news_key, self.rows[self.first_visible : self.last_visible + 1]))
        return sum(_news_key(row) not in self._seen for row in self.rows[: self.first_visible])

    def hits_of(self, row: ResultRow) -> int:
        return row.hits or self._counts.get(row.info.key, 0)

    def row_key(self, row: ResultRow) -> Hashable:
        hit = row.hit if row.kind == "hit" else None
        return row.kind, row.info.key, (hit.seq, hit.role, hit.snippet) if hit else None

    def row_height(self, row: ResultRow) -> int:
        if row.unfolded:
            return 1
        return 1 + self._snippet_lines + 1 if row.hit else 2

    def row_gap(self, row: ResultRow) -> int:
        return 0 if row.unfolded else 1

    def on_resize(self) -> None:
        if self._snippet_lines != (lines := 2 if self.size.height >= _TALL_LINES else 1):
            self._snippet_lines = lines
            self.set_rows(self.rows)

    def clicked(self, x: int, times: int) -> None:
        if x <= 2:
            self.post_message(self.Folded())
        else:
            super().clicked(x, times)

    def draw(self, row: ResultRow, width: int) -> list[Text]:
        muted = self.ink("muted")
        if row.kind == "more":
            return [Text.assemble("  ", (tr("… more hits"), muted))]
        if row.hit is None or row.unfolded:
            return [self._heading(row, width)]
        place = Text.assemble((hit_place(row.hit), self.ink("bar")))
        if row.kind == "hit":
            first = left_and_right(
                Text("  ") + place, Text.assemble((age(row.hit.time), muted)), width
            )
            lead = Text()
        else:
            first, lead = self._heading(row, width), place + "  "
            lead.truncate(width // 2, overflow="ellipsis")
        return [
            first,
            *(Text("  ") + line for line in self._snippet(lead, row.hit, max(2, width - 2))),
        ]

    def _heading(self, row: ResultRow, width: int) -> Text:
        count, muted = self.hits_of(row), self.ink("muted")
        fold = "→" if row.kind == "offer" else "▾" if row.unfolded else " " if count == 1 else "▸"
        title = Text.assemble(
            (fold, self.ink("bar")), " ", (safe_line(row.info.label[:200]), "bold")
        )
        hits = tr_count("{count:,} hit", "{count:,} hits", count) if count > 1 else ""
        facts = [
            safe_line(row.info.project[:24]),
            hits,
            age(row.hit.time) if row.hit else tr("by its id"),
        ]
        right = Text.assemble((" · ".join(filter(None, facts)), muted))
        if note := row.hit and shortfall_note(row.hit.fit):
            loose = Text.assemble((f"≈ {note}", self.ink("warn")))
            loose.truncate(width // 3, overflow="ellipsis")
            right = Text.assemble(loose, (f"  {facts[0]} · {facts[2]}", muted))
        return left_and_right(title, right, width)

    def _snippet(self, lead: Text, hit: Hit, width: int) -> list[Text]:
        """As much as fits after `lead`, starting late enough for the first match to show."""
        pieces, room = snippet_pieces(hit), width * self._snippet_lines - lead.cell_len
        before = pieces[0][0]
        if len(pieces) > 1 and cell_len(hit.snippet) > room and cell_len(before) > room // 3:
            kept = chop_cells(before[::-1], max(2, room // 3))[0][::-1]
            pieces[0] = "…" + _CUT_WORD.sub("", kept), False
        match = self.ink("match")
        text = Text.assemble(
            lead, *((part, match if is_match else "") for part, is_match in pieces)
        )
        lines = []
        for number in range(self._snippet_lines, 0, -1):
            end = _line_end(text.plain, width - (number == 1))
            is_cut = number == 1 and end < len(text)
            lines.append(text[:end] + "…" if is_cut else text[:end])
            text = text[end + text.plain.startswith(" ", end) :]
        return lines


def _line_end(text: str, cells: int) -> int:
    """At a space, unless there is none near: Chinese and long paths have none."""
    end = len(next(iter(chop_cells(text[: cells + 1], max(cells, 2))), ""))
    gap = text.rfind(" ", max(end - _WORD_CELLS, 0), end + 1)
    return end if end == len(text) or gap < 0 else gap


def _news_key(row: ResultRow) -> Hashable:
    return row.kind, row.info.key, row.hit.address if row.hit else None
