"""The stretch of a document around its first match."""

from .patterns import Finders, Pattern, Span
from .tokens import flatten

_FIRST_LOOK_CHARS = 2048


def snippet_of(text: str, pattern: Pattern, size: int) -> tuple[str, tuple[Span, ...]]:
    """The snippet, and the spans of the matches in it."""
    if len(text) <= size and not pattern.words:
        text = flatten(text)
        return text, _marks(pattern.finders(whole=True), pattern.fold(text), (0, len(text)), 0)
    first = _first_match(text, pattern, whole=True)
    finders = pattern.finders(whole=first is not None)
    text, match = _surroundings(text, first or _first_match(text, pattern, whole=False), size)
    start, stop = _window(len(text), match, size)
    lead = "…" * (start > 0)
    tail = "…" * (len(lead) + stop - start < size and stop < len(text))
    marks = _marks(finders, pattern.fold(text), (start, stop), len(lead) - start)
    return f"{lead}{text[start:stop]}{tail}", marks


def _marks(finders: Finders, folded: str, window: Span, shift: int) -> tuple[Span, ...]:
    spans, (start, stop) = [], window
    for finder in finders:
        for span in finder.spans(folded, start):
            if span[0] >= stop:
                break
            spans.append(span)
    marks: list[Span] = []
    for low, high in sorted(spans):
        low, high = low + shift, min(high, stop) + shift
        if marks and low < marks[-1][1]:
            low, high = marks[-1][0], max(high, marks.pop()[1])
        marks.append((low, high))
    return tuple(marks)


def _first_match(text: str, pattern: Pattern, *, whole: bool) -> Span | None:
    """Folds little more of a long text than lies before the match."""
    folded, finders = "", pattern.finders(whole=whole)
    while True:
        folded += pattern.fold(text[len(folded) : max(_FIRST_LOOK_CHARS, 4 * len(folded))])
        first = min(filter(None, (next(one.spans(folded), None) for one in finders)), default=None)
        if len(folded) == len(text) or (first and first[1] + len(pattern.text) < len(folded)):
            return first


def _surroundings(text: str, match: Span | None, size: int) -> tuple[str, int]:
    """Flattened, with more on each side than a snippet can show; and where the match starts."""
    (start, end), reach = match or (0, 0), 2 * size
    while True:
        before = flatten(text[max(start - reach, 0) : start] + ".")[:-1]
        after = flatten("." + text[end : end + reach])[1:]
        if (reach >= start or len(before) > size) and (
            end + reach >= len(text) or len(after) > size
        ):
            return before + flatten(text[start:end]) + after, len(before)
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
