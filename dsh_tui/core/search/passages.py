"""Snippets for the mode `best`: the passage that has the most of the query, cut between words."""

import re
from collections.abc import Iterator, Sequence
from itertools import chain, islice

from ..index.documents import ROLE_CODES, DocumentRow
from ..index.packing import LazyText
from ..index.tokens import ACCENT, BREAK, fold_case, fold_tokens, is_unspaced
from .call_text import readable_call
from .patterns import Phrase, TextSpan
from .snippets import highlights_in

_PLACES_TRIED = 3
_WORD_CHARS = 24
"""A cut moves at most this far to fall between two words."""


class TermFinder:
    """Finds a term in text, also inside an identifier."""

    def __init__(self, phrases: list[Phrase]) -> None:
        spellings = [
            f"[ {ACCENT}]*".join(re.escape(token) for token in phrase.tokens if token != BREAK)
            + ("[^ ]*" if phrase.prefix and not phrase.is_unspaced else "")
            for phrase in phrases
        ]
        self._find = re.compile("|".join(sorted(spellings, key=len, reverse=True))).finditer

    def spans(self, text: str, folded: str, start: int, stop: int) -> Iterator[TextSpan]:
        for found in self._find(folded, start, stop):
            if _is_edge(text, folded, found.start()) and _is_edge(text, folded, found.end()):
                yield found.span()


class VerbatimFinder:
    """Finds a text with its punctuation, in any case."""

    def __init__(self, folded_text: str) -> None:
        self._find = re.compile(re.escape(folded_text)).finditer

    def spans(self, text: str, folded: str, start: int, stop: int) -> Iterator[TextSpan]:
        for found in self._find(fold_case(text[start:stop])):
            yield start + found.start(), start + found.end()


def passage_of(
    row: DocumentRow, document: LazyText, finders: Sequence[TermFinder | VerbatimFinder], size: int
) -> tuple[str, tuple[TextSpan, ...]]:
    """The snippet and its highlights. `finders` has the most telling term first."""
    head, rest = document
    if row.role == ROLE_CODES["tool-call"]:
        head = readable_call(head)
    has_more_before = False
    for part in chain([head], rest if finders else ()):
        text, folded = part, fold_tokens(part)
        anchors = (islice(one.spans(text, folded, 0, len(text)), _PLACES_TRIED) for one in finders)
        if starts := next(filter(None, ([span[0] for span in some] for some in anchors)), []):
            break
        has_more_before = True
    else:
        text, folded, starts, has_more_before = head, fold_tokens(head), [0], False

    tried = []
    for window in dict.fromkeys(_window(text, start, size) for start in starts):
        tried.append(([list(finder.spans(text, folded, *window)) for finder in finders], window))
        if all(tried[-1][0]):
            break
    spans, (start, stop) = max(tried, key=lambda one: sum(map(bool, one[0])))
    lead = "…" if start or has_more_before else ""
    tail = "…" if stop < len(text) or next(rest, "") else ""
    snippet = f"{lead}{text[start:stop]}{tail}"[:size]
    return snippet, highlights_in(sorted(chain(*spans)), stop, len(lead) - start)


def _window(text: str, match: int, size: int) -> TextSpan:
    room = max(size - 2, 1)  # for the ellipses
    start = max(min(match - room // 4, len(text) - room), 0)
    if start and (gap := text.find(" ", start - 1, min(start + _WORD_CHARS, match))) >= 0:
        start = gap + 1
    elif start:
        start = next((at for at in range(start, match) if not _is_inside_word(text, at)), match)
    stop = start + room
    if stop >= len(text):
        return start, len(text)
    if (gap := text.rfind(" ", max(stop - _WORD_CHARS, match + 1), stop + 1)) >= 0:
        return start, gap
    return start, next((at for at in range(stop, match, -1) if not _is_inside_word(text, at)), stop)


def _is_inside_word(text: str, at: int) -> bool:
    pair = text[at - 1 : at + 1]
    return pair.isalnum() and not any(map(is_unspaced, pair))


def _is_edge(text: str, folded: str, at: int) -> bool:
    """Whether a word, or a word inside an identifier, begins or ends here."""
    if at in (0, len(text)) or " " in folded[at - 1 : at + 1] or not _is_inside_word(text, at):
        return True
    return text[at].isupper() and (not text[at - 1].isupper() or text[at + 1 : at + 2].islower())
