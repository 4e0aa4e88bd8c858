"""What a token is: `unicode61`, but in scripts without spaces each character is one."""

import re
from bisect import bisect_right
from collections.abc import Callable
from contextlib import closing
from functools import cache

import apsw

from ..log.text import WHITESPACE

BREAK = "\ufdd0"
"""A token that stands for whatever parts two unspaced characters. No document holds it."""
ACCENT = "\x01"
"""In folded text, a combining accent: part of its word, and ignored."""

_UNSPACED = (
    (0x0E01, 0x0E3A),  # Thai
    (0x0E40, 0x0E4E),
    (0x1100, 0x11FF),  # Hangul jamo
    (0x3005, 0x3007),
    (0x3041, 0x3096),  # kana
    (0x3099, 0x309A),
    (0x309D, 0x309F),
    (0x30A1, 0x30FA),
    (0x30FC, 0x30FF),
    (0x3131, 0x318E),
    (0x31F0, 0x31FF),
    (0x3400, 0x4DBF),  # Han
    (0x4E00, 0x9FFF),
    (0xAC00, 0xD7FF),  # Hangul
    (0xF900, 0xFAFF),
    (0xFF66, 0xFFDC),  # half-width kana and Hangul
    (0x20000, 0x3FFFD),
)
_OTHER_BYTES = bytes((*range(0xE0), 0xE2))
_EDGES = [edge for low, high in _UNSPACED for edge in (low, high + 1)]
# Spelled out, since `\W` moves with Python's version and every process must cut text alike.
_PUNCTUATION = (
    r"\x00-/:-@\[-`{-\xbf\xd7\xf7\u0300-\u036f\u0e3f\u0e4f\u0e5a\u0e5b\u2000-\u2bff\u2e00-\u3004"
    r"\u3008-\u303f\u309b\u309c\u30a0\u30fb\ufe00-\ufe6f\uff01-\uff0f\uff1a-\uff20\uff3b-\uff40"
    r"\uff5b-\uff65\uffe0-\ufffd\U0001f000-\U0001faff"
)
MARKS = "".join(map(chr, (0x0E31, *range(0x0E34, 0x0E3B), *range(0x0E47, 0x0E4F), 0x3099, 0x309A)))
"""Thai vowels and tones, and kana voicing, which `unicode61` would drop."""

_SPACES_IN_DISPUTE = "\x1c\x1d\x1e\x1f\x85\ufeff"
"""Whitespace to only one of Python and JavaScript."""


def without_reserved(text: str) -> str:
    return text.replace("\0", "\ufffd").replace(BREAK, "\ufffd").replace("\ufdd1", "\ufffd")


def flatten(text: str) -> str:
    """Trimmed, with each whitespace run as one space."""
    for character in _SPACES_IN_DISPUTE:
        if character in text:
            return re.sub(f"[{WHITESPACE}]+", " ", text).strip(" ")
    return " ".join(text.split())


def is_unspaced(character: str) -> bool:
    return bisect_right(_EDGES, ord(character)) % 2 == 1


def may_be_unspaced(text: bytes) -> bool:
    """A quick look at UTF-8's lead bytes. Accents, quotes and box drawing do not count."""
    return not text.isascii() and bool(text.translate(None, _OTHER_BYTES))


@cache
def _unspaced_runs() -> re.Pattern[str]:
    unspaced = "".join(f"{chr(low)}-{chr(high)}" for low, high in _UNSPACED)
    return re.compile(f"([{unspaced}]+)([{_PUNCTUATION}]++(?=[{unspaced}]))?")


def _spread(run: re.Match[str]) -> str:
    return f" {' '.join(run[1])} {BREAK} {run[2]} " if run[2] else f" {' '.join(run[1])} "


def segment(text: str) -> str:
    """Text that `unicode61` cuts into our tokens."""
    return text if text.isascii() else _unspaced_runs().sub(_spread, text)


class _Folding(dict[int, str]):
    """A table for `str.translate` that works each character out on first use."""

    def __init__(self, fold: Callable[[str], str]) -> None:
        self._fold = fold

    def __missing__(self, point: int) -> str:
        folded = self[point] = self._fold(chr(point))
        return folded


def _as_tokenized(character: str) -> str:
    if character.isascii():
        return character.lower() if character.isalnum() else " "
    if is_unspaced(character):
        return character
    with closing(apsw.Connection(":memory:")) as db:
        tokenize = db.fts5_tokenizer("unicode61")
        text = f"a{character}a".encode()
        first, *rest = tokenize(text, apsw.FTS5_TOKENIZE_DOCUMENT, None)
    return " " if rest else str(first[-1])[1:-1] or ACCENT


def _simple_case(character: str) -> str:
    return next(one for one in (character.casefold(), character.lower(), character) if not one[1:])


_TOKENIZED, _CASELESS = _Folding(_as_tokenized), _Folding(_simple_case)
_TOKENIZED_ASCII = "".join(map(_as_tokenized, map(chr, range(128)))).encode().ljust(256)


def fold_tokens(text: str) -> str:
    """One character for each: as the index folds it, or a space for a separator."""
    if text.isascii():  # bytes are three times as fast
        return text.encode().translate(_TOKENIZED_ASCII).decode()
    return text.translate(_TOKENIZED)


def fold_case(text: str) -> str:
    """Unicode simple case folding, which keeps every offset."""
    folded = text.casefold()
    return folded if len(folded) == len(text) else text.translate(_CASELESS)


def tokens_of(text: str) -> list[str]:
    return [token for token in fold_tokens(segment(text)).replace(ACCENT, "").split(" ") if token]
