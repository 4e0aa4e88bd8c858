"""Markdown as lines for a terminal."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from msgspec import Struct
from rich.text import Span as StyledRange
from rich.text import Text

from .cards import StyledText
from .code import code_lines, plain_lines, safe_lines
from .safe import safe_line, safe_text
from .wrapping import Line, code_line, wrap

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token

_MAY_BE_MARKUP = re.compile(r"[*`\[|\\&~<]|\b_|^(?:[-+#>=\s]|\d+[.)])", re.M)
_BLOCK_START = re.compile(r"\n(?:[-+*#>=|:\s]|\d+[.)])")
_INLINE_MARKUP = {
    "*": re.compile(r"\*.*\*", re.S),
    "`": re.compile(r"`.*`", re.S),
    "_": re.compile(r"_(?<![^\W_]_)"),
    "]": re.compile(r"\][(:]"),
    "\\": re.compile(r"\\(?![^\W_])"),
    "&": re.compile(r"&#?\w+;"),
    "~": re.compile("~~"),
    "<": re.compile(r"<[^\s<>]+>"),
    "$": re.compile(r"\$\$"),
}
"""What our parser needs to find, to make anything of each of these characters."""
_INLINE_STYLES = {
    "strong_close": "bold",
    "em_close": "italic",
    "s_close": "strike",
    "link_close": "underline",
}
_CODE_BLOCKS = ("fence", "code_block")
_NARROWEST_COLUMN = 6
_LONGEST_PROSE = 200_000
_MOST_COLUMNS = 64
_MAX_NESTING = 40


def markdown_parser(html: bool = False) -> "MarkdownIt":
    """With `html`, it reads the text as other programs would: plain CommonMark with tables."""
    from markdown_it import MarkdownIt

    from .markdown_rules import add_rules

    parser = MarkdownIt("js-default", {"html": html, "breaks": True, "maxNesting": _MAX_NESTING})
    return parser if html else parser.use(add_rules)


_parser = cache(markdown_parser)


@cache
def load_renderers() -> None:
    """Importing them takes long enough to be worth doing on another thread than the screen's."""
    prose_lines("```bash\nls\n```", None)


def is_plain(source: str) -> bool:
    """Whether it reads the same as text and in any program's Markdown."""
    return not _MAY_BE_MARKUP.search(source)


def needs_parsing(source: str) -> bool:
    """False if our parser would leave it as it is, or if it is too large to parse."""
    has_markup = _BLOCK_START.search(f"\n{source}") or any(
        pattern.search(source) for mark, pattern in _INLINE_MARKUP.items() if mark in source
    )
    return bool(has_markup) and not is_too_large(source)


def is_too_large(source: str) -> bool:
    """Such Markdown would take too long to parse, and is shown as it was written."""
    widest = max(line.count("|") for line in source.split("\n"))
    return len(source) > _LONGEST_PROSE or widest > _MOST_COLUMNS + 1


def prose_lines(source: str, width: int | None) -> list[Line]:
    """`width` lays out tables. The other lines are left to be wrapped."""
    lines: list[Line] = []
    for first, later, tokens in _blocks(source):
        lead, hang = Text.assemble(*first), Text.assemble(*later)
        for line in _block_lines(tokens, width and width - len(hang)):
            lines.append(line.behind(lead, hang) if first else line)
            lead = hang
    return lines or [Line(text) for text in plain_lines(source)]


def plain_prose(source: str) -> list[str]:
    """The text of `prose_lines` with no width, in half the time."""
    lines: list[str] = []
    for first, later, tokens in _blocks(source):
        if not tokens:
            texts = [""]
        elif tokens[0].type in ("paragraph_open", "heading_open"):
            texts = _inline(tokens[1])[0].split("\n")
        elif tokens[0].type in _CODE_BLOCKS:
            texts = [f"  {text}" for text in safe_lines(tokens[0].content.removesuffix("\n"))]
        else:
            texts = [line.text.plain for line in _block_lines(tokens, None)]
        lead, hang = ("".join([text for text, _ in spans]) for spans in (first, later))
        lines += [lead + texts[0], *(hang + text for text in texts[1:])]
    return lines or safe_lines(source)


class _Container(Struct):
    """The document, a quote, a list or one of its items."""

    lead: StyledText = ("", "")
    """What stands before its next line."""
    hang: StyledText = ("", "")
    """The same, once it has had a line."""
    blocks: int = 0
    is_tight: bool = False
    """No blank lines go between its blocks."""
    first_number: int | None = None


def _blocks(source: str) -> Iterator[tuple[list[StyledText], list[StyledText], "list[Token]"]]:
    """Each block that holds no other, with the margins of its first and of its later lines.

    A block without tokens is a blank line. There are none if the text shows as it was written.
    """
    parsed = _parser().parse(source) if needs_parsing(source) else []
    if any(token.level >= _MAX_NESTING - 1 for token in parsed):
        return  # the parser has dropped what lay deeper
    around, tokens = [_Container()], iter(parsed)

    def margins() -> tuple[list[StyledText], list[StyledText]]:
        first = [container.lead for container in around[1:]]
        for container in around:
            container.lead = container.hang
        return first, [container.hang for container in around[1:]]

    for token in tokens:
        parent = around[-1]
        if token.nesting < 0:
            if not parent.blocks:
                yield *margins(), []
            around.pop()
            continue
        if not parent.blocks:
            parent.is_tight |= token.hidden  # paragraphs are hidden in a tight list
        elif not parent.is_tight:
            yield *margins(), []
        parent.blocks += 1
        if container := _container(token, parent):
            around.append(container)
            continue
        block = [token]
        while token.nesting and (block[-1].nesting >= 0 or block[-1].level > token.level):
            block.append(next(tokens))
        yield *margins(), block


def _container(token: "Token", parent: _Container) -> _Container | None:
    match token.type:
        case "blockquote_open":
            return _Container(("▎ ", "faint"), ("▎ ", "faint"))
        case "bullet_list_open":
            return _Container(is_tight=True)
        case "ordered_list_open":
            return _Container(is_tight=True, first_number=int(token.attrs.get("start", 1)))
        case "list_item_open":
            start = parent.first_number
            bullet = "• " if start is None else f"{start + parent.blocks - 1}. "
            return _Container((bullet, "muted"), (" " * len(bullet), ""))
    return None


def _block_lines(tokens: "list[Token]", width: int | None) -> Iterator[Line]:
    if not tokens:
        yield Line(Text())
    elif (token := tokens[0]).type in _CODE_BLOCKS:
        language = (token.info.split() or [""])[0]
        for text in code_lines(token.content.removesuffix("\n"), language):
            yield code_line(text, Text("  "), "listing")
    elif token.type == "table_open":
        yield from _table(tokens, width)
    elif token.type == "hr":
        yield Line(Text("─" * 12, "faint"))
    else:
        plain, spans = _inline(tokens[1])
        text = Text(plain, "heading" if token.type == "heading_open" else "", spans=spans)
        yield from map(Line, text.split(allow_blank=True) if "\n" in plain else [text])


def _inline(inline: "Token") -> tuple[str, list[StyledRange]]:
    pieces: list[str] = []
    ranges: list[StyledRange] = []
    opened: list[tuple[int, Token]] = []
    size = 0
    for token in inline.children or ():
        piece = style = ""
        if token.nesting > 0:
            opened.append((size, token))
        elif token.nesting < 0 and opened:
            start, opener = opened.pop()
            ranges.append(StyledRange(start, size, _INLINE_STYLES[token.type]))
            if (address := opener.attrs.get("href")) and opener.markup != "autolink":
                piece, style = f" ({safe_line(str(address))})", "muted"
        elif token.type.endswith("break"):
            piece = "\n"
        elif token.type == "image":
            piece, style = safe_line(f"▣ {token.content} ({token.attrs['src']})"), "muted"
        else:
            # Cleaned after parsing, because an entity can spell any character.
            piece = safe_text(token.content).replace("\t", " ")
            style = "literal" if token.type == "code_inline" else ""
        if style:
            ranges.append(StyledRange(size, size + len(piece), style))
        pieces.append(piece)
        size += len(piece)
    return "".join(pieces), ranges


def _table(tokens: "list[Token]", width: int | None) -> Iterator[Line]:
    rows: list[list[Text]] = []
    for token in tokens:
        if token.type == "tr_open":
            rows.append([])
        elif token.type == "inline":
            plain, spans = _inline(token)
            rows[-1].append(Text(plain.replace("\n", " "), spans=spans))
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=False)]
    # The widest columns give way first, and their cells wrap.
    limit = min(max(widths), width) if width else max(widths)
    while (
        width and limit > _NARROWEST_COLUMN and sum(min(w, limit) + 2 for w in widths) > width + 2
    ):
        limit -= 1
    widths = [max(min(one, limit), 2) for one in widths]
    heads = (token for token in tokens if token.type == "th_open")
    right = ["right" in str(head.attrs.get("style")) for head in heads]
    for index, row in enumerate(rows):
        cells = [list(wrap(Line(cell), size)) for cell, size in zip(row, widths, strict=False)]
        for depth in range(max(map(len, cells))):
            texts = [cell[depth].text if depth < len(cell) else Text() for cell in cells]
            for text, size, is_right in zip(texts, widths, right, strict=False):
                text.rstrip()
                text.align("right" if is_right else "left", size)
            joined = Text("  ", "" if index else "bold").join(texts)
            joined.rstrip()
            yield Line(joined)
        if not index:
            yield Line(Text("  ".join("─" * size for size in widths), "faint"))
