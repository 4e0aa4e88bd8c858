"""The stretch of a document around its first match."""

from .patterns import Finders, Pattern, Span
from .tokens import flatten

_FIRST_LOOK_CHARS = 2048
_SLACK_CHARS = 48
"""Flattening shortens a text, so a little more is taken than a snippet can show."""


def snippet_of(text: str, pattern: Pattern, size: int) -> tuple[str, tuple[Span, ...]]:
    """The snippet, and the spans of the matches in it."""
    finders = pattern.finders(whole=True)
    if len(text) <= size and not pattern.words:
        text = flatten(text)
        return text, _marks(finders, pattern.fold(text), 0, len(text), 0)
    if not (first := _first_match(text, pattern, finders)):
        finders = pattern.finders(whole=False)
        first = _first_match(text, pattern, finders) or (0, 0)
    text, match = _surroundings(text, first, size + len(pattern.text))
    start, stop = _window(len(text), match, size)
    lead = "…" * (start > 0)
    tail = "…" * (len(lead) + stop - start < size and stop < len(text))
    marks = _marks(finders, pattern.fold(text), match, stop, len(lead) - start)
    return f"{lead}{text[start:stop]}{tail}", marks


def _marks(finders: Finders, folded: str, start: int, stop: int, shift: int) -> tuple[Span, ...]:
    spans = []
    for finder in finders:
        at = start
        while (span := finder.find(folded, at)) and span[0] < stop:
            spans.append(span)
            at = span[0] + 1 if finder.can_overlap else span[1]
    spans.sort()
    marks: list[Span] = []
    for low, high in spans:
        low, high = low + shift, (high if high < stop else stop) + shift
        if marks and low < marks[-1][1]:
            low, high = marks[-1][0], max(high, marks.pop()[1])
        marks.append((low, high))
    return tuple(marks)


def _first_match(text: str, pattern: Pattern, finders: Finders) -> Span | None:
    """Folds little more of a long text than lies before the match."""
    folded = pattern.fold(text[:_FIRST_LOOK_CHARS])
    while True:
        first = None
        for finder in finders:
            found = finder.find(folded, 0)
            if found and (first is None or found < first):
                first = found
        if len(folded) == len(text) or (first and first[1] + len(pattern.text) < len(folded)):
            return first
        folded += pattern.fold(text[len(folded) : 3 * len(folded)])


def _surroundings(text: str, match: Span, size: int) -> tuple[str, int]:
    """Flattened, with more on each side than a snippet can show; and where the match starts."""
    (start, end), reach = match, size + _SLACK_CHARS
    while True:
        before = flatten(text[max(start - reach, 0) : start] + ".")[:-1]
        rest = flatten(text[start : end + reach])
        if (reach >= start or len(before) > size) and (
            end + reach >= len(text) or len(rest) > size
        ):
            return before + rest, len(before)
        reach *= 4


def _window(length: int, match: int, size: int) -> Span:
    """What is shown between the ellipses, by the harness's rules."""
    if length <= size:
        return 0, length
    if size == 1 or match <= size // 3:
        return 0, size - 1
    if size == 2:
        return match, match + 1
    start = match if size == 3 else match - size // 3
    return (length - size + 1, length) if start + size - 2 >= length else (start, start + size - 2)
