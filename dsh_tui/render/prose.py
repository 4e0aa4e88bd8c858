"""Markdown as lines for a terminal."""

import re
from collections.abc import Iterator
from functools import cache
from typing import TYPE_CHECKING

from rich.text import Text

from .code import code_lines, plain_lines
from .safe import safe_line, safe_text
from .wrapping import Line, code_line, wrap

if TYPE_CHECKING:
    from markdown_it import MarkdownIt
    from markdown_it.token import Token
    from markdown_it.tree import SyntaxTreeNode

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
_INLINE_STYLES = {"strong": "bold", "em": "italic", "s": "strike", "link": "underline"}
_NARROWEST_COLUMN = 6
_LONGEST_PROSE = 200_000
_MOST_COLUMNS = 64


def markdown_parser(html: bool = False) -> "MarkdownIt":
    """With `html`, it reads the text as other programs would: plain CommonMark with tables."""
    from markdown_it import MarkdownIt

    from .markdown_rules import add_rules

    parser = MarkdownIt("js-default", {"html": html, "breaks": True, "maxNesting": 40})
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


def prose_lines(source: str, width: int | None, highlight: bool = True) -> list[Line]:
    """`width` lays out tables. The other lines are left to be wrapped."""
    if not needs_parsing(source):
        return [Line(text) for text in plain_lines(source)]
    from markdown_it.tree import SyntaxTreeNode

    tokens = _parser().parse(source)
    for token in tokens:
        # Emphasis can nest without limit, so it stays out of the tree, which is built recursively.
        token.meta["inline"], token.children = token.children, None
        if not highlight:
            token.info = ""  # the language of a fence
    root = SyntaxTreeNode(tokens)
    return list(_blocks(root, width)) or [Line(text) for text in plain_lines(source)]


def _blocks(parent: "SyntaxTreeNode", width: int | None) -> Iterator[Line]:
    for index, node in enumerate(parent.children):
        if index and not parent.children[0].hidden:  # paragraphs are hidden in a tight list
            yield Line(Text())
        yield from _block(node, width)


def _block(node: "SyntaxTreeNode", width: int | None) -> Iterator[Line]:
    match node.type:
        case "fence" | "code_block":
            language = (node.info.split() or [""])[0]
            for text in code_lines(node.content.removesuffix("\n"), language):
                yield code_line(text, Text("  "), "listing")
        case "blockquote":
            for line in _blocks(node, width and width - 2):
                yield line.behind(Text.assemble(("▎ ", "faint")))
        case "bullet_list" | "ordered_list":
            for number, item in enumerate(node.children, int(node.attrs.get("start", 1))):
                bullet = "• " if node.type == "bullet_list" else f"{number}. "
                blank = Text(" " * len(bullet))
                lines = list(_blocks(item, width and width - len(bullet))) or [Line(Text())]
                yield lines[0].behind(Text.assemble((bullet, "muted")), blank)
                yield from (line.behind(blank) for line in lines[1:])
        case "table":
            yield from _table(node, width)
        case "hr":
            yield Line(Text("─" * 12, "faint"))
        case _:
            text = _inline(node)
            text.style = "heading" if node.type == "heading" else ""
            yield from map(Line, text.split(allow_blank=True))


def _inline(node: "SyntaxTreeNode") -> Text:
    text = Text()
    opened: list[tuple[int, Token]] = []
    for token in node.children[0].meta["inline"] if node.children else ():
        if token.nesting > 0:
            opened.append((len(text), token))
        elif token.nesting < 0 and opened:
            start, opener = opened.pop()
            text.stylize(_INLINE_STYLES[token.type.removesuffix("_close")], start)
            if (address := opener.attrs.get("href")) and opener.markup != "autolink":
                text.append(f" ({safe_line(str(address))})", "muted")
        elif token.type.endswith("break"):
            text.append("\n")
        elif token.type == "image":
            text.append(safe_line(f"▣ {token.content} ({token.attrs['src']})"), "muted")
        else:
            # Cleaned after parsing, because an entity can spell any character.
            content = safe_text(token.content).replace("\t", " ")
            text.append(content, "literal" if token.type == "code_inline" else None)
    return text


def _table(node: "SyntaxTreeNode", width: int | None) -> Iterator[Line]:
    rows = [
        [_inline(cell) for cell in row.children] for part in node.children for row in part.children
    ]
    for cell in (cell for row in rows for cell in row):
        cell.plain = cell.plain.replace("\n", " ")
    widths = [max(cell.cell_len for cell in column) for column in zip(*rows, strict=False)]
    # The widest columns give way first, and their cells wrap.
    limit = min(max(widths), width) if width else max(widths)
    while (
        width and limit > _NARROWEST_COLUMN and sum(min(w, limit) + 2 for w in widths) > width + 2
    ):
        limit -= 1
    widths = [max(min(one, limit), 2) for one in widths]
    heads = node.children[0].children[0].children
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
