"""The words inside identifiers such as `getUserName`, which the tokenizer takes for one word."""

import re
from functools import lru_cache
from itertools import pairwise

_SHAPES = bytes(
    ord("A" if char.isupper() else "a" if char.isalnum() else " ") if char.isascii() else 32
    for char in map(chr, range(256))
)
"""For `bytes.translate`. A search for one letter is faster than one for any capital."""
_humps = re.compile(rb"A(?:(?<=aA)|Aaa)[aA]*").finditer
"""In shapes: from `aA` or `AAaa` to the end of the word."""
_LONGEST_IDENTIFIER = 64
"""Anything longer is encoded data."""
_words = re.compile(r"[A-Z]+(?![a-z])[0-9]*|[A-Z]?[a-z0-9]+").findall


def words_of(identifier: str) -> list[str]:
    """`parseHTTPHeader` has `parse`, `http` and `header`."""
    return [word.lower() for word in _words(identifier)]


def identifier_words(text: str) -> str:
    """Each identifier of the text once, in parts. Empty if it has none."""
    raw = text.encode()
    shapes = raw.translate(_SHAPES)
    found = {
        raw[shapes.rfind(b" ", 0, hump.start()) + 1 : hump.end()]: None for hump in _humps(shapes)
    }
    identifiers = [one for one in found if len(one) <= _LONGEST_IDENTIFIER]
    # The zero keeps a phrase from running on into the next identifier.
    return " 0 ".join(map(_spelled_out, identifiers))


@lru_cache(maxsize=2**14)
def _spelled_out(identifier: bytes) -> str:
    """With neighbours joined too, so that `username` finds `getUserName`."""
    words = words_of(identifier.decode())
    joined = map("".join, pairwise(words)) if len(words) > 2 else ()
    return " ".join((*words, *joined))
