"""The rows of the search results."""

from collections.abc import Hashable, Mapping
from typing import Literal

from msgspec import Struct
from rich.cells import cell_len, chop_cells
from rich.text import Text
from textual.message import Message

from ...core.catalog.summary import SessionInfo
from ...core.search.results import Hit
from ...render.hits import hit_place, snippet_pieces
from ...render.safe import safe_line
from ...render.units import age, counted
from ..widgets.row_list import RowList, spread

_SNIPPET_LINES = 2


class Result(Struct, frozen=True):
    kind: Literal["offer", "group", "hit", "more"]
    """A session named by the query; a session with its best hit; one hit; the rest of them."""
    info: SessionInfo
    hit: Hit | None = None
    unfolded: bool = False
    shown: int = 0


class ResultList(RowList[Result], can_focus=False):
    class Folded(Message):
        pass

    hit_counts: Mapping[str, int] = {}
    """By session. They follow the rows."""

    def hits_of(self, row: Result) -> int:
        return self.hit_counts.get(row.info.key, 0)

    def row_key(self, row: Result) -> Hashable:
        hit = row.hit if row.kind == "hit" else None
        return row.kind, row.info.key, (hit.seq, hit.role, hit.snippet) if hit else None

    def row_height(self, row: Result) -> int:
        if row.kind in ("offer", "more") or row.unfolded:
            return 1
        return 1 + (row.kind == "group") + _SNIPPET_LINES

    def clicked(self, x: int, times: int) -> None:
        if x <= 2:
            self.post_message(self.Folded())
        else:
            super().clicked(x, times)

    def draw(self, row: Result, width: int) -> list[Text]:
        muted = self.ink("muted")
        if row.kind == "more":
            return [Text.assemble(("  … more hits", muted))]
        lines = [] if row.kind == "hit" else [self._heading(row, width)]
        if row.hit and not row.unfolded:
            place = Text.assemble("  ", (hit_place(row.hit), self.ink("bar")))
            lines.append(spread(place, Text.assemble((age(row.hit.time), muted)), width))
            lines += [Text("  ") + line for line in self._snippet(row.hit, max(2, width - 2))]
        return lines

    def _heading(self, row: Result, width: int) -> Text:
        count = self.hits_of(row)
        fold = "→" if row.kind == "offer" else "▾" if row.unfolded else " " if count == 1 else "▸"
        title = Text.assemble(
            (fold, self.ink("bar")),
            " ",
            (safe_line(row.info.label[:200]), "bold"),
            (f"  {safe_line(row.info.project)}", self.ink("muted")),
        )
        note = "session" if row.kind == "offer" else counted(count, "hit") if count else ""
        return spread(title, Text.assemble((note, self.ink("muted"))), width)

    def _snippet(self, hit: Hit, width: int) -> list[Text]:
        """As much as fits, starting late enough for the first match to show."""
        pieces = snippet_pieces(hit)
        lead, room = pieces[0][0], width * _SNIPPET_LINES
        if len(pieces) > 1 and cell_len(hit.snippet) > room and cell_len(lead) > room // 3:
            pieces[0] = ("…" + chop_cells(lead[::-1], max(2, room // 3))[0][::-1], False)
        text = Text.assemble(*((part, self.ink("match") if hot else "") for part, hot in pieces))
        lines = list(text.wrap(self.app.console, width, overflow="fold"))
        # Wrapping at spaces can push a match in a long unspaced run out of sight.
        if len(lines) > _SNIPPET_LINES and not any(line.spans for line in lines[:_SNIPPET_LINES]):
            cut = len(chop_cells(text.plain, width)[0])
            lines = [text[:cut], text[cut:]]
        elif len(lines) > _SNIPPET_LINES:
            lines[_SNIPPET_LINES - 1].rstrip()
            lines[_SNIPPET_LINES - 1].append(" …")
        for line in lines:
            line.truncate(width, overflow="ellipsis")
        return lines[:_SNIPPET_LINES]
