"""A card as rows of a terminal. Only the pieces that someone looks at are laid out."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace
from rich.cells import set_cell_size
from rich.text import Text

from ..core.log.text import without_escapes
from ..core.transcript.items import Item
from .cards import FULL, HIDDEN, Card, Part, Span
from .parts import part_lines, pieces, trimmed
from .safe import safe_line, safe_text
from .units import counted
from .wrapping import Line, wrap

_KEPT_PIECES = 8
_NARROWEST_SUMMARY = 12
_UNBOUNDED_GIST = 100
_SPEECH = ("prompt", "queued", "reply", "stream", "damage", "replacement")


def mark_pattern(marks: Iterable[str]) -> re.Pattern[str] | None:
    """Finds any of these literal strings, in any case and however it is spaced."""
    words = sorted((mark.split() for mark in marks if mark.strip()), key=len, reverse=True)
    source = "|".join(r"\s+".join(map(re.escape, mark)) for mark in words)
    return re.compile(source, re.I) if source else None


def holds(text: str, pattern: re.Pattern[str]) -> bool:
    return bool(pattern.search(without_escapes(text)))


def spans(facts: Iterable[Span], gap: str = "  ") -> Text:
    joint = Text.assemble((gap, "faint"))
    return joint.join(Text(safe_line(text), style) for text, style in facts if text)


class Layout:
    """Piece 0 is the card's head. With no width, nothing is wrapped or cut."""

    def __init__(
        self, card: Card, detail: int, width: int | None, marks: re.Pattern[str] | None = None
    ) -> None:
        self.card, self.width, self.marks = card, width, marks
        self.detail = FULL if card.role == "assistant" else detail
        self._parts = [trimmed(part) for part in card.parts if part.text.strip()]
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
            speaker = (
                (" " + set_cell_size(safe_line(self.card.label), 4), "user")
                if role == "user"
                else ("● ", "accent")
            )
            first = rows[0]
            first.lead = Text.assemble(speaker, first.lead[len(speaker[0]) :])
        if role == "user":
            for row in rows:
                row.fill = "prompt"
        for row in rows if self.marks else ():
            row.marked = any(span.style == "mark" for span in row.text.spans)
        return rows

    @property
    def _lead(self) -> Text:
        match self.card.role:
            case "user":
                return Text("      ")
            case "assistant" | "rule":
                return Text("  ")
            case "row":
                return Text()
        return Text.assemble("  " * self.card.nested, ("  │ ", "faint"))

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
            size, from_end = abs(part.brief), part.brief < 0
            sample = _sample(part, size + 2, from_end)
            rows = self._body(sample)
            # Saying that one row is left out takes as much room as showing it.
            if len(rows) <= size + 1 and sample.text == part.text:
                self._short += rows
                continue
            self.folded = True
            rows = rows[-size:] if from_end else rows[:size]
            rest = part.text.count("\n") + 1 - sum(not row.continues for row in rows)
            words = (
                counted(rest, "earlier line" if from_end else "more line") if rest > 0 else "more"
            )
            more = Line(Text(f"… {words}", "faint"), self._lead)
            self._short += [more, *rows] if from_end else [*rows, more]

    def _head(self) -> Line:
        card, is_rule = self.card, self.card.role == "rule"
        arrow = "" if not self.foldable else "▸" if self.folded else "▾"
        lead = Text.assemble("  " * card.nested, (f"{arrow or '·'} ", "faint"))
        if card.role == "row" or (is_rule and not arrow):
            lead = Text()
        quiet = "muted" if card.role == "aside" else ""
        left = spans([(card.label, card.style or quiet)])
        for text, style in card.cells:
            left.append(safe_text(text).replace("\n", " ").replace("\t", " "), style)
        # Unfolded, an aside would say the same thing twice.
        if card.summary and not (quiet and self._pieces and card.summary_repeats):
            summary = safe_line(card.summary)
            if quiet and not self.width and len(summary) > _UNBOUNDED_GIST:
                summary = summary[:_UNBOUNDED_GIST] + "…"
            left.append_text(Text.assemble("  ", (summary, quiet and "faint")))
        link = [(f"→ {card.link}", "accent")] if card.link and self.width else []
        right = spans(
            [*link, *(card.marked_facts() if is_rule else card.facts)], " · " if is_rule else "  "
        )
        self._mark(left)
        self._mark(right)
        return Line(spread(left, right, self.width and self.width - len(lead), is_rule), lead)


def spread(left: Text, right: Text, width: int | None, rule: bool = False) -> Text:
    """`left` and `right` at the two ends of one row. `left` gives way first."""
    if width is None:
        return Text.assemble(left, "  " * bool(right), right)
    least = min(left.cell_len, _NARROWEST_SUMMARY)
    right.truncate(max(width - least - 2, 1), overflow="ellipsis")
    left.truncate(max(width - right.cell_len - 2 * bool(right), 1), overflow="ellipsis")
    gap = width - left.cell_len - right.cell_len
    if rule and gap > 2:
        return Text.assemble(
            left, (" " + "─" * (gap - 2) + (" " if right else "─"), "faint"), right
        )
    return Text.assemble(left, " " * gap * bool(right), right)


def _sample(part: Part, lines: int, from_end: bool) -> Part:
    """Enough of one end of `part` to fill this many rows."""
    if part.form == "markdown":
        return next(pieces(part))
    size = lines * 400
    if from_end:
        return replace(part, text="\n".join(part.text[-size:].split("\n")[-lines:]))
    return replace(part, text="\n".join(part.text[:size].split("\n")[:lines]))


def stands_apart(before: Item, item: Item) -> bool:
    """Whether a blank row goes between these two."""
    if item.kind == "turn" or before.kind == "turn":
        return item.kind == "turn"
    if item.kind == "closer":
        return before.kind != "closer"
    if before.kind == "reply" and item.kind == "call":
        return False  # what it says, and then does
    return before.kind in _SPEECH or item.kind in _SPEECH
