"""A card as whole lines without styles, for a pipe. Several times as fast as `Layout`."""

from rich.cells import set_cell_size

from .cards import FULL, SHORT, Card, Part
from .folding import head_spans, margin, shortened, shown_parts, speaker
from .parts import plain_part_lines
from .safe import safe_line


def plain_rows(card: Card, detail: int) -> list[str]:
    """The text of the rows of `Layout(card, detail, width=None)`."""
    parts = shown_parts(card)
    unfolded = detail == FULL or card.role == "assistant"
    body: list[str] = []
    folded = False
    for part in parts:
        if unfolded:
            body += plain_part_lines(part)
        elif detail == SHORT and part.brief:
            lines, was_cut = _short_lines(part)
            body += lines
            folded |= was_cut
        else:
            folded = True
    lead = margin(card)[0]
    if name := speaker(card)[0]:
        facts = "  ".join(safe_line(fact) for fact, _ in card.facts if fact)
        first, *rest = (body or [""]) + ([facts] if card.facts else [])
        return [
            (set_cell_size(name, len(lead)) + first).rstrip(),
            *((lead + one).rstrip() for one in rest),
        ]
    rows = [(lead + line).rstrip() for line in body]
    if card.label or card.cells or not (unfolded and parts):
        head = head_spans(card, bool(parts), folded, in_pipe=True)
        arrow, left, right = ("".join(text for text, _ in spans) for spans in head)
        rows.insert(0, f"{arrow}{left}  {right}".rstrip())
    return rows


def _short_lines(part: Part) -> tuple[list[str], bool]:
    lines, notice = shortened(part, plain_part_lines)
    if not notice:
        return lines, False
    return [notice, *lines] if part.brief < 0 else [*lines, notice], True
