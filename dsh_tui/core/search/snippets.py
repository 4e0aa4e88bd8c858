"""The stretch of a document around its first match."""

from ..index.packing import LazyText
from .patterns import Finders, Pattern, TextSpan

_FIRST_LOOK_CHARS = 2048
_SLACK_CHARS = 48
"""For a match that begins in the snippet, and has more between its words than the query has."""


def snippet_of(document: LazyText, pattern: Pattern, size: int) -> tuple[str, tuple[TextSpan, ...]]:
    """The snippet, and the spans of the matches in it. Little more is read than lies before it."""
    text, rest = document
    folded, look, reach = "", _FIRST_LOOK_CHARS, size + len(pattern.text) + _SLACK_CHARS
    while True:
        while len(text) < look and (part := next(rest, "")):
            text += part
        folded += pattern.fold(text[len(folded) : look])
        spans = _spans(pattern.finders, folded, reach)
        if len(folded) < look or (spans and spans[0][1] + reach < look):
            break
        look *= 3
    spans = spans or _spans(pattern.words, folded, reach)
    start, stop = _window(len(text), spans[0][0] if spans else 0, size)
    lead = "…" if start else ""
    tail = "…" if len(lead) + stop - start < size and stop < len(text) else ""
    return f"{lead}{text[start:stop]}{tail}", highlights_in(spans, stop, len(lead) - start)


def _spans(finders: Finders, folded: str, reach: int) -> list[TextSpan]:
    spans = []
    for finder in finders:
        spans += finder.spans(folded, reach)
    spans.sort()
    return spans


def highlights_in(spans: list[TextSpan], stop: int, shift: int) -> tuple[TextSpan, ...]:
    """Cut off at `stop`, and joined where they overlap."""
    marks: list[TextSpan] = []
    for low, high in spans:
        if low >= stop:
            break
        low, high = low + shift, (high if high < stop else stop) + shift
        if marks and low < marks[-1][1]:
            low, high = marks[-1][0], max(high, marks.pop()[1])
        marks.append((low, high))
    return tuple(marks)


def _window(length: int, match: int, size: int) -> TextSpan:
    """What is shown between the ellipses, by the harness's rules."""
    if length <= size:
        return 0, length
    if size == 1 or match <= size // 3:
        return 0, size - 1
    if size == 2:
        return match, match + 1
    start = match if size == 3 else match - size // 3
    return (length - size + 1, length) if start + size - 2 >= length else (start, start + size - 2)
