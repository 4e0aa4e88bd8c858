"""What shows of a card in a terminal, folded or not, whether or not it is styled."""

from collections.abc import Callable, Iterable
from typing import TypeVar

from msgspec.structs import replace
from rich.cells import set_cell_size

from ..core.language import tr, tr_count
from .cards import Card, Part, StyledText
from .parts import pieces, trimmed
from .safe import safe_line, safe_text

T = TypeVar("T")

_GIST_CHARS_IN_A_PIPE = 100
_SAMPLE_CHARS_PER_ROW = 400


def shown_parts(card: Card) -> list[Part]:
    return [trimmed(part) for part in card.parts if part.text and not part.text.isspace()]


def speaker(card: Card) -> StyledText:
    """What stands in the margin of the first row of a prompt or a reply."""
    if card.role == "user":
        return f" {set_cell_size(safe_line(card.label), 4)} ", "user"
    return "● ", "accent"


def margin(card: Card) -> StyledText:
    """What stands to the left of each row of the body."""
    if card.role in ("tool", "aside"):
        return "    │ " if card.nested else "  │ ", "faint"
    if card.role == "row":
        return "  " if card.nested else "", ""
    return "      " if card.role == "user" else "  ", ""


def joined(spans: Iterable[StyledText], gap: str = "  ") -> list[StyledText]:
    """Those that are not empty, made safe, with `gap` between them."""
    row: list[StyledText] = []
    for text, style in spans:
        if text:
            row += (gap, "faint"), (safe_line(text), style)
    return row[1:]


def head_spans(
    card: Card, has_body: bool, folded: bool, in_pipe: bool
) -> tuple[list[StyledText], list[StyledText], list[StyledText]]:
    """The first row: its arrow, what stands on the left, and what on the right."""
    is_rule, is_aside = card.role == "rule", card.role == "aside"
    mark = "· " if not has_body else "▸ " if folded else "▾ "
    arrow = [("  " + mark if card.nested else mark, "faint")]
    if card.role == "row" or (is_rule and not has_body):
        arrow = []
    left = [(safe_line(card.label), card.style or ("muted" if is_aside else ""))]
    for text, style in card.cells:
        left.append((safe_text(text).replace("\n", " ").replace("\t", " "), style))
    # Unfolded, an aside would say the same thing twice.
    if card.summary and not (is_aside and not folded and card.summary_repeats):
        summary = safe_line(card.summary)
        if is_aside and in_pipe and len(summary) > _GIST_CHARS_IN_A_PIPE:
            summary = summary[:_GIST_CHARS_IN_A_PIPE] + "…"
        left += [("  ", ""), (summary, "faint" if is_aside else "")]
    link = [(f"→ {card.link}", "accent")] if card.link and not in_pipe else []
    if is_rule:
        return arrow, left, joined([*link, *card.marked_facts()], " · ")
    return arrow, left, joined([*link, *card.facts])


def shortened(
    part: Part, rows_of: Callable[[Part], list[T]], count_lines: Callable[[list[T]], int] = len
) -> tuple[list[T], str]:
    """The rows of the short form and, if it leaves anything out, the words that say so."""
    size, from_end = abs(part.brief), part.brief < 0
    sample = _sample(part, size + 2, from_end)
    rows = rows_of(sample)
    # Saying that one row is left out takes as much room as showing it.
    if len(rows) <= size + 1 and sample.text == part.text:
        return rows, ""
    rows = rows[-size:] if from_end else rows[:size]
    rest = part.text.count("\n") + 1 - count_lines(rows)
    if rest <= 0 or part.form == "markdown":  # whose rows are not its lines
        return rows, tr("… more")
    if from_end:
        return rows, tr_count("… {count:,} earlier line", "… {count:,} earlier lines", rest)
    return rows, tr_count("… {count:,} more line", "… {count:,} more lines", rest)


def _sample(part: Part, lines: int, from_end: bool) -> Part:
    """Enough of one end of `part` to fill this many rows."""
    if part.form == "markdown":
        return next(pieces(part))
    size = lines * _SAMPLE_CHARS_PER_ROW
    if from_end:
        return replace(part, text="\n".join(part.text[-size:].rsplit("\n", lines)[-lines:]))
    return replace(part, text="\n".join(part.text[:size].split("\n", lines)[:lines]))
