"""The stretch of a document around its first match."""

from itertools import takewhile

from .patterns import Pattern, Span

_FIRST_LOOK_CHARS = 2048


def snippet_of(text: str, pattern: Pattern, size: int) -> tuple[str, tuple[Span, ...]]:
    """The snippet of flattened text, and the spans of the matches in it."""
    folded, first = _first_match(text, pattern, size, whole=True)
    finders = pattern.finders(whole=first is not None)
    if first is None:
        folded, first = _first_match(text, pattern, size, whole=False)
    start, stop = _window(len(text), first or 0, size)
    lead = "…" * (start > 0)
    tail = "…" * (len(lead) + stop - start < size and stop < len(text))
    shift = len(lead) - start
    marks: list[Span] = []
    spans = (
        span
        for finder in finders
        for span in takewhile(lambda span: span[0] < stop, finder.spans(folded, start))
    )
    for low, high in sorted(spans):
        low, high = low + shift, min(high, stop) + shift
        if marks and low < marks[-1][1]:
            low, high = marks[-1][0], max(high, marks.pop()[1])
        marks.append((low, high))
    return f"{lead}{text[start:stop]}{tail}", tuple(marks)


def _first_match(text: str, pattern: Pattern, size: int, *, whole: bool) -> tuple[str, int | None]:
    """Folds no more of a long text than the snippet needs."""
    folded, finders = "", pattern.finders(whole=whole)
    while True:
        folded += pattern.fold(text[len(folded) : max(_FIRST_LOOK_CHARS, 4 * len(folded))])
        first = min(filter(None, (next(one.spans(folded), None) for one in finders)), default=None)
        if len(folded) == len(text) or (first and first[1] + size < len(folded)):
            return folded, first[0] if first else None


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
