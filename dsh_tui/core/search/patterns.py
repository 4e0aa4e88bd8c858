"""A user's query as tokens to look up in the index, and as spans to find in a text."""

import re
from functools import cached_property
from itertools import pairwise
from typing import Literal, get_args

from ..errors import QueryError
from ..index.tokens import (
    ACCENT,
    BREAK,
    flatten,
    fold_case,
    fold_tokens,
    is_unspaced,
    tokens_of,
    without_reserved,
)
from ..language import tr
from ..limits import MAX_QUERY_CHARS

Mode = Literal["best", "words", "phrase", "substring"]
MODES: tuple[Mode, ...] = get_args(Mode)
TextSpan = tuple[int, int]

MOST_PHRASE_TOKENS = 64
"""FTS needs memory for each token of a query, so it is asked for no more than these."""
_PREFIX_CHARS = 3


class Phrase:
    """Tokens that follow one another. With `prefix`, the last may go on."""

    def __init__(self, tokens: list[str], prefix: bool) -> None:
        self.tokens, self.prefix = tokens, prefix
        # Tokens hold neither quotes nor spaces, so nothing in them is syntax.
        self.expression = f'"{" ".join(tokens)}"{" *" if prefix else ""}'
        self.can_overlap = any(tokens[0].startswith(token) for token in tokens[1:])
        """Whether one occurrence might begin inside another."""

    @property
    def is_unspaced(self) -> bool:
        return is_unspaced(self.tokens[-1][0])

    def spans(self, folded: str, reach: int) -> list[TextSpan]:
        """The first match, and those that end within `reach` of its start."""
        spans: list[TextSpan] = []
        at, limit, accented = 0, len(folded), ACCENT in folded
        while letters := self._letters(folded, at, limit, accented):
            start, end = letters
            is_parted = folded[start - 1 : start] == folded[end : end + 1] == " "  # the usual case
            if match := letters if is_parted else self._match(folded, start, end):
                limit = limit if spans else start + reach
                spans.append(match)
            at = match[1] if match and not self.can_overlap else start + 1
        return spans

    def _letters(self, folded: str, start: int, limit: int, accented: bool) -> TextSpan | None:
        """The next place that spells the tokens, though perhaps inside longer ones."""
        if accented:
            found = self._accented.search(folded, start, limit)
        elif len(self.tokens) > 1:
            found = self._plain.search(folded, start, limit)
        else:  # compiling a pattern would take a quarter of a rare word's search
            start = folded.find(token := self.tokens[0], start, limit)
            return None if start < 0 else (start, start + len(token))
        return found.span() if found else None

    def _match(self, folded: str, start: int, end: int) -> TextSpan | None:
        """The match that these letters begin, if any."""
        if _goes_on(folded, start):
            return None
        while _goes_on(folded, end):
            if not self.prefix:
                return None
            end += 1
        return start, end

    @cached_property
    def _plain(self) -> re.Pattern[str]:
        return self._compile("")

    @cached_property
    def _accented(self) -> re.Pattern[str]:
        return self._compile(f"{ACCENT}*+")

    def _compile(self, accents: str) -> re.Pattern[str]:
        parts = []
        for before, token in pairwise(["", *self.tokens]):
            if token == BREAK:
                continue
            unspaced = sum(is_unspaced(one[0]) for one in (before, token) if one)
            if before and unspaced < 2:
                parts.append(f"[ {ACCENT}]{'*' if unspaced and before != BREAK else '+'}")
            parts += (re.escape(character) + accents for character in token)
        return re.compile("".join(parts))


def _goes_on(folded: str, at: int) -> bool:
    """Whether one token holds the characters on both sides of this offset."""
    before = at - 1
    while before > 0 and folded[before] == ACCENT:
        before -= 1
    if before < 0 or at >= len(folded) or folded[before] in (" ", ACCENT) or folded[at] == " ":
        return False
    return not (is_unspaced(folded[before]) or is_unspaced(folded[at]))


class Pattern:
    def __init__(self, text: str, mode: Mode, *, prefix: bool, lenient: bool) -> None:
        """With `lenient`, text without any token is taken as a substring. It may be empty."""
        self.text, self.prefix = text, False
        if mode not in MODES:
            raise QueryError("INVALID_QUERY", f"mode must be one of {MODES}, not {mode!r}")
        tokens = [] if mode == "substring" else tokens_of(self.text)
        self.mode: Mode = "substring" if lenient and text and not tokens else mode
        self.needle = fold_case(self.text)
        self.fold = fold_case if self.mode == "substring" else fold_tokens
        self.phrases: list[Phrase] = []
        """Spellings of the whole query. A space between Chinese words may be in the text or not."""
        self.words: list[Phrase] = []
        if not tokens:
            return
        prefix = prefix and len(tokens[-1]) >= _PREFIX_CHARS and fold_tokens(self.text[-1]) != " "
        self.prefix = prefix
        pieces = list(filter(None, map(tokens_of, self.text.split(" "))))
        closed_up = [token for piece in pieces for token in piece]
        self.phrases = [Phrase(tokens, prefix)]
        if closed_up != tokens:
            self.phrases.append(Phrase(closed_up, prefix))
        if mode == "words" and len(pieces) > 1:
            words = [Phrase(piece, prefix and piece is pieces[-1]) for piece in pieces]
            self.words = list({word.expression: word for word in words}.values())

    @property
    def is_ranked_loosely(self) -> bool:
        return self.mode == "best" and bool(self.text)

    @cached_property
    def finders(self) -> "Finders":
        """What locates the whole query in folded text."""
        return [Substring(self.needle)] if self.mode == "substring" else self.phrases


class Substring:
    def __init__(self, needle: str) -> None:
        self._needle = needle

    def spans(self, folded: str, reach: int) -> list[TextSpan]:
        needle, spans = self._needle, []
        start = folded.find(needle)
        limit = start + reach
        while start >= 0:
            spans.append((start, end := start + len(needle)))
            start = folded.find(needle, end, limit)
        return spans


Finders = list[Phrase] | list[Substring]


def checked_query(query: object) -> str:
    """Trimmed, and with single spaces."""
    if not isinstance(query, str) or "\0" in query:
        raise QueryError("INVALID_QUERY", tr("the query must be text without a NUL character"))
    if len(query) > MAX_QUERY_CHARS:
        message = tr(
            "the query is longer than the limit of {limit:,} characters; shorten it",
            limit=MAX_QUERY_CHARS,
        )
        raise QueryError("INVALID_QUERY", message)
    whole = query if query.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", query)
    if not (text := flatten(without_reserved(whole))):
        raise QueryError("INVALID_QUERY", tr("the query is blank; give a word to search for"))
    return text
