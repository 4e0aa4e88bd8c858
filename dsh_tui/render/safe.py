"""The one gate between a log's text and a terminal."""

import re

# Controls, bidi overrides and isolates, the line and paragraph separators, surrogates.
_UNSAFE = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\u2028\u2029\ud800-\udfff]"
_ASCII_CONTROLS = bytes([*range(0x09), *range(0x0B, 0x20), 0x7F])


def _visible(found: re.Match[str]) -> str:
    code = ord(found[0])
    if code < 0x20:
        return chr(0x2400 + code)  # its picture, such as ␛
    if code in (0x2028, 0x2029):
        return "\n"
    return "␡" if code == 0x7F else "\ufffd"


def safe_text(text: str) -> str:
    """`text` with a visible stand-in for all that could steer a terminal. Keeps tab and newline.

    The result is still plain text: put it in a `Text`, never where markup is parsed.
    """
    # Deleting bytes is many times as fast as a search, and nearly all text is safe as it is.
    if text.isascii() and len(text.encode().translate(None, _ASCII_CONTROLS)) == len(text):
        return text
    return re.sub(_UNSAFE, _visible, text.replace("\r\n", "\n"))


def safe_line(text: str) -> str:
    """`text` as one safe line, with each run of whitespace made one space."""
    return " ".join((text if text.isprintable() else safe_text(text)).split())


def safe_json(text: str) -> str:
    """The same JSON value, with every unsafe character written as an escape."""
    if text.isprintable():
        return text
    return re.sub(_UNSAFE, lambda found: f"\\u{ord(found[0]):04x}", text)
