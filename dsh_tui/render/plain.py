"""A card as whole lines without styles, for a pipe. Several times as fast as `Layout`."""

from .cards import FULL, SHORT, Card, Part
from .folding import head_spans, joined, margin, shortened, shown_parts, speaker
from .parts import plain_part_lines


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
    if card.role in ("user", "assistant"):
        if card.facts:
            body = [*(body or [""]), "".join([text for text, _ in joined(card.facts)])]
        rows = [(lead + line).rstrip() for line in body[1:]]
        return [(speaker(card)[0] + "".join(body[:1])).rstrip(), *rows]
    rows = [(lead + line).rstrip() for line in body]
    if card.label or card.cells or not (unfolded and parts):
        arrow, left, right = head_spans(card, bool(parts), folded, in_pipe=True)
        rows.insert(0, "".join([text for text, _ in (*arrow, *left, ("  ", ""), *right)]).rstrip())
    return rows


def _short_lines(part: Part) -> tuple[list[str], bool]:
    lines, notice = shortened(part, plain_part_lines)
    if not notice:
        return lines, False
    return [notice, *lines] if part.brief < 0 else [*lines, notice], True
