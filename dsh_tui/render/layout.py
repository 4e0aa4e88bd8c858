"""A card as rows of a terminal. Only the pieces that someone looks at are laid out."""

import re
from collections.abc import Iterable, Iterator

from rich.text import Text

from ..core.log.text import without_escapes
from ..core.transcript.items import Item
from .cards import FULL, HIDDEN, Card, Part, StyledText
from .folding import head_spans, joined, margin, shortened, shown_parts, speaker
from .parts import part_lines, pieces
from .wrapping import Line, wrap

_KEPT_PIECES = 8
_NARROWEST_SUMMARY = 12
_SPEECH = ("prompt", "queued", "reply", "report", "stream", "damage", "stranded", "replacement")


def mark_pattern(marks: Iterable[str]) -> re.Pattern[str] | None:
    """Finds any of these literal strings, in any case and however it is spaced."""
    # The longest first, or `cache` would leave the end of `caches` unmarked.
    words = [mark.split() for mark in sorted(marks, key=len, reverse=True) if mark.strip()]
    source = "|".join(r"\s+".join(map(re.escape, mark)) for mark in words)
    return re.compile(source, re.I) if source else None


def holds(text: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(without_escapes(text)))


def spans(facts: Iterable[StyledText], gap: str = "  ") -> Text:
    return Text.assemble(*joined(facts, gap))


class Layout:
    """Piece 0 is the card's head. With no width, nothing is wrapped or cut."""

    def __init__(
        self, card: Card, detail: int, width: int | None, marks: re.Pattern[str] | None = None
    ) -> None:
        self.card, self.width, self.marks = card, width, marks
        self.detail = FULL if card.role == "assistant" else detail
        self._parts = shown_parts(card)
        self._lead = Text.assemble(margin(card))
        self._pieces: list[Part] = []
        self._rows: dict[int, list[Line]] = {}
        self._short: list[Line] = []
        self.folded = self.detail != FULL and bool(self._parts)
        """There is more than it shows."""
        if self.detail == FULL:
            self._pieces = [p for part in self._parts for p in (pieces(part) if width else [part])]
        elif self.detail != HIDDEN:
            self._shorten()

    def __len__(self) -> int:
        return 1 + len(self._pieces) if self._has_head else len(self._pieces)

    @property
    def _has_head(self) -> bool:
        card = self.card
        return (bool(card.label or card.cells) and card.role != "user") or not self._pieces

    @property
    def foldable(self) -> bool:
        return bool(self._parts) and self.card.role != "assistant"

    @property
    def result_piece(self) -> int:
        """Where a call's result starts."""
        numbered = enumerate(self._pieces, self._has_head)
        return next((piece for piece, part in numbered if part.is_result), 0)

    def rows(self, piece: int) -> list[Line]:
        """At least one."""
        if piece not in self._rows:
            if len(self._rows) >= _KEPT_PIECES:
                del self._rows[next(iter(self._rows))]
            self._rows[piece] = self._lay_out(piece)
        return self._rows[piece]

    def may_match(self, piece: int) -> bool:
        """Cheap, and never false for a piece that has a marked row."""
        if self.marks is None:
            return False
        index = piece - self._has_head
        part = self._pieces[index] if index >= 0 else None
        return part is None or part.form == "markdown" or holds(part.text, self.marks)

    def __iter__(self) -> Iterator[Line]:
        return (row for piece in range(len(self)) for row in self.rows(piece))

    def _lay_out(self, piece: int) -> list[Line]:
        index, role = piece - self._has_head, self.card.role
        speech = role in ("user", "assistant")
        rows = self._body(self._pieces[index]) if index >= 0 else list(self._short)
        if index < 0 and not speech:
            rows.insert(0, self._head())
        rows = rows or [Line(Text(), self._lead)]
        if speech and piece == len(self) - 1 and self.card.facts:
            rows.append(Line(spans(self.card.facts), self._lead))
        if speech and piece == 0:
            rows[0].lead = Text.assemble(speaker(self.card), rows[0].lead[len(self._lead) :])
        if role == "user":
            for row in rows:
                row.fill = "prompt"
        for row in rows if self.marks else ():
            row.marked = any(span.style == "mark" for span in row.text.spans)
        return rows

    def _body(self, part: Part) -> list[Line]:
        lead = self._lead
        lines = part_lines(part, self.width and self.width - len(lead))
        for line in lines:
            self._mark(line.text)
        return [row for line in lines for row in wrap(line.behind(lead), self.width)]

    def _mark(self, text: Text) -> Text:
        for found in self.marks.finditer(text.plain) if self.marks else ():
            text.stylize("mark", *found.span())
        return text

    def _shorten(self) -> None:
        shown = [part for part in self._parts if part.brief]
        self.folded = len(shown) < len(self._parts)
        for part in shown:
            rows, notice = shortened(part, self._body, _whole_lines)
            if notice:
                self.folded = True
                at = 0 if part.brief < 0 else len(rows)
                rows.insert(at, Line(Text(notice, "faint"), self._lead))
            self._short += rows

    def _head(self) -> Line:
        head = head_spans(self.card, self.foldable, self.folded, in_pipe=not self.width)
        lead, left, right = (Text.assemble(*spans) for spans in head)
        room = self.width and self.width - len(lead)
        return Line(
            spread(self._mark(left), self._mark(right), room, self.card.role == "rule"), lead
        )


def _whole_lines(rows: list[Line]) -> int:
    return sum(not row.continues for row in rows)


def spread(left: Text, right: Text, width: int | None, rule: bool = False) -> Text:
    """`left` and `right` at the two ends of one row. `left` gives way first."""
    if width is None:
        return Text.assemble(left, "  ", right) if right else left
    least = min(left.cell_len, _NARROWEST_SUMMARY)
    right.truncate(max(width - least - 2, 1), overflow="ellipsis")
    left.truncate(max(width - right.cell_len - (2 if right else 0), 1), overflow="ellipsis")
    gap = width - left.cell_len - right.cell_len
    if rule and gap > 2:
        return Text.assemble(
            left, (" " + "─" * (gap - 2) + (" " if right else "─"), "faint"), right
        )
    return Text.assemble(left, " " * gap, right) if right else left


def stands_apart(before: Item, item: Item) -> bool:
    """Whether a blank row goes between these two."""
    if item.kind == "turn" or before.kind == "turn":
        return item.kind == "turn"
    if item.kind == "closer":
        return before.kind != "closer"
    if before.kind == "reply" and item.kind == "call":
        return False  # what it says, and then does
    return before.kind in _SPEECH or item.kind in _SPEECH
