"""A part of a card as styled lines, and long parts as pieces that are laid out one at a time."""

import re
from collections.abc import Iterator

from msgspec.structs import replace
from rich.text import Text

from ..core.log.hunks import HUNK_BREAK
from ..core.log.text import without_escapes
from .cards import TODO_MARKS, Part
from .code import code_lines, output_lines, plain_lines, safe_lines, unrolled
from .prose import plain_prose, prose_lines
from .wrapping import Line, code_line

_PIECE_CHARS = 4_000
_PIECE_LINES = 200
_LONGEST_PROSE_BLOCK = 20_000
_FENCE = re.compile(r"\s*(```+|~~~+)\s*(\S*)")
_DIFF_STYLES = {"+": ("good", "added"), "-": ("bad", "removed")}
_TODO_STYLES = {TODO_MARKS["completed"]: "muted", TODO_MARKS["in_progress"]: "bold"}


def trimmed(part: Part) -> Part:
    text = part.text.rstrip("\r\n")
    text = text if part.first_line else text.lstrip("\n")
    return part if text is part.text else replace(part, text=text)


def pieces(part: Part) -> Iterator[Part]:
    """`part` cut between lines, or inside a line that is very long."""
    text, start, number = part.text, 0, part.first_line
    if part.form == "markdown" and len(text) > _PIECE_CHARS:
        yield from _prose_pieces(part)
        return
    while True:
        window = text[start : start + _PIECE_CHARS]
        lines = window.split("\n", _PIECE_LINES)
        is_last = start + len(window) == len(text) and len(lines) <= _PIECE_LINES
        if is_last or part.form == "markdown":
            yield replace(part, text=window, first_line=number)
            return
        if len(lines) > 1:
            size = len(window) - len(lines[-1])
            yield replace(part, text=window[: size - 1].removesuffix("\r"), first_line=number)
            number += len(lines) - 1 if number else 0
        else:
            size = window.rfind(" ", _PIECE_CHARS // 2) + 1 or len(window)
            yield replace(part, text=window[:size], first_line=number)
        start += size


def _prose_pieces(part: Part) -> Iterator[Part]:
    """Cut before top-level blocks. A block that is too long to parse shows as it was written."""
    held: list[str] = []
    size, fence = 0, ""
    for line in [*part.text.split("\n"), None]:
        at_block = line and not fence and not line[0].isspace() and held and not held[-1].strip()
        if line is None or (at_block and size > _PIECE_CHARS):
            text = "\n".join(held).rstrip()
            if size > _LONGEST_PROSE_BLOCK:
                yield from pieces(replace(part, form="text", text=text))
            else:
                yield replace(part, text=text)
            if line is None:
                return
            yield Part("text", "")
            held, size = [], 0
        if found := _FENCE.match(line):
            closes = fence and found[1].startswith(fence) and not found[2]
            fence = "" if closes else fence or found[1]
        held.append(line)
        size += len(line) + 1


def part_lines(part: Part, width: int | None = None) -> list[Line]:
    match part.form:
        case "markdown":
            return prose_lines(part.text, width)
        case "output":
            return [Line(text) for text in output_lines(part.text, part.style)]
        case "diff":
            return [_diff_line(text.plain) for text in plain_lines(part.text)]
        case "todos":
            return [_todo_line(text.plain) for text in plain_lines(part.text)]
        case "code" if part.first_line:
            numbered = enumerate(code_lines(part.text, part.language), part.first_line)
            return [code_line(text, Text.assemble((f"{at:>4} ", "faint"))) for at, text in numbered]
        case "code" if part.style == "command":
            texts = enumerate(code_lines(part.text, part.language))
            return [
                Line(text, Text.assemble(("  " if at else "$ ", "accent"))) for at, text in texts
            ]
        case "code":
            return [code_line(text) for text in code_lines(part.text, part.language)]
    return [Line(text) for text in plain_lines(part.text, part.style)]


def plain_part_lines(part: Part) -> list[str]:
    """The text of `part_lines`, with short cuts for the common parts."""
    if part.form == "output":
        return safe_lines(without_escapes(unrolled(part.text)))
    if part.form == "markdown":
        return plain_prose(part.text)
    if part.form == "text":
        return safe_lines(part.text)
    if part.form == "code" and part.first_line:
        return [f"{at:>4} {line}" for at, line in enumerate(safe_lines(part.text), part.first_line)]
    lines = part_lines(replace(part, language=""))
    return [line.lead.plain + line.text.plain for line in lines]


def _diff_line(line: str) -> Line:
    if line == HUNK_BREAK:
        return Line(Text("⋯", "faint"))
    style, fill = _DIFF_STYLES.get(line[:1], ("muted", ""))
    return code_line(Text(line, style), fill=fill)


def _todo_line(line: str) -> Line:
    mark, _, content = line.partition(" ")
    if mark not in TODO_MARKS.values():
        return Line(Text(line), Text("  "))
    lead = Text.assemble((f"{mark} ", "good" if mark == TODO_MARKS["completed"] else "accent"))
    return Line(Text(content, _TODO_STYLES.get(mark, "")), lead)
