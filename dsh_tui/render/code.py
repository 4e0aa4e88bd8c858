"""Highlighted code, and the colours of a command's output."""

import re
from functools import cache, lru_cache
from itertools import cycle, groupby
from typing import Any

from rich.ansi import AnsiDecoder
from rich.style import Style
from rich.text import Text

from ..core.log.text import without_escapes
from .cards import StyledText
from .safe import safe_text

_TOKEN_STYLES = (
    ("Token.Comment", "comment"),
    ("Token.Keyword", "keyword"),
    ("Token.Operator.Word", "keyword"),
    ("Token.Literal.String", "string"),
    ("Token.Literal.Number", "number"),
    *((f"Token.Name.{name}", "function") for name in ("Function", "Class", "Tag", "Decorator")),
    ("Token.Name.Builtin", "literal"),
    ("Token.Generic.Inserted", "good"),
    ("Token.Generic.Deleted", "bad"),
    *((f"Token.Generic.{name}", "heading") for name in ("Heading", "Subheading")),
)
_LONGEST_LEXED_LINE = 2_000
"""Some lexers take quadratic time in the length of a line."""
_QUOTED = re.compile(r"""((?<!\\)(?:'[^']*'|"(?:[^"\\]|\\.)*+"))""")
_COLOUR = re.compile(r"(\x1b\[[0-9;]{0,64}m)")


def safe_lines(text: str) -> list[str]:
    return safe_text(text).expandtabs(4).split("\n")


def plain_lines(text: str, style: str = "") -> list[Text]:
    return [Text(line, style) for line in safe_lines(text)]


@lru_cache(maxsize=64)
def _lexer(language: str) -> Any:
    from pygments.lexers import get_lexer_by_name
    from pygments.util import ClassNotFound

    try:
        return get_lexer_by_name(language)
    except ClassNotFound:
        return None


@cache
def _token_style(token: Any) -> str:
    return next((style for name, style in _TOKEN_STYLES if str(token).startswith(name)), "")


def code_spans(code: str, language: str) -> list[list[StyledText]]:
    """Each line as safe stretches of text with their styles."""
    lines = safe_lines(code)
    if language == "bash" and len(lines) == 1:
        return [_command_spans(lines[0])]
    lexer = _lexer(language) if language else None
    if lexer is None or max(map(len, lines)) > _LONGEST_LEXED_LINE:
        return [[(line, "")] for line in lines]
    source = "\n".join(lines) + "\n"
    tokens = lexer.get_tokens_unprocessed(source)
    styled: list[list[StyledText]] = [[]]
    for style, run in groupby(tokens, key=lambda token: _token_style(token[1])):
        first, *rest = "".join([token[2] for token in run]).split("\n")
        styled[-1].append((first, style))
        styled += ([(text, style)] for text in rest)
    # A few lexers drop or repeat text.
    if ["".join([text for text, _ in line]) for line in styled[:-1]] != lines:
        return [[(line, "")] for line in lines]
    return [[span for span in line if span[0]] for line in styled[:-1]]


def _command_spans(line: str) -> list[StyledText]:
    """Most code in a log is one-line commands, for which a lexer is slow and finds little more."""
    stretches = zip(_QUOTED.split(line), cycle(("", "string")))
    return [span for span in stretches if span[0]]


def code_lines(code: str, language: str) -> list[Text]:
    return [Text.assemble(*line) for line in code_spans(code, language)]


def unrolled(output: str) -> str:
    """What a carriage return hid gets its own line."""
    return output.replace("\r\n", "\n").replace("\r", "\n")


def output_lines(output: str, style: str = "") -> list[Text]:
    """Colours stay and other escape sequences go."""
    output = unrolled(output)
    if "\x1b" not in output:
        return plain_lines(output, style)
    decoder, whole = AnsiDecoder(), Text(style=style, tab_size=4)
    for index, piece in enumerate(_COLOUR.split(output)):
        if index % 2:
            decoder.decode_line(piece)
        else:
            whole.append(safe_text(without_escapes(piece)), _visible(decoder.style))
    whole.expand_tabs()
    return list(whole.split(allow_blank=True))


def _visible(style: Style) -> Style:
    """Without blinking and concealment."""
    kept = {name: getattr(style, name) for name in ("bold", "dim", "italic", "underline")}
    return Style(color=style.color, bgcolor=style.bgcolor, **kept)
