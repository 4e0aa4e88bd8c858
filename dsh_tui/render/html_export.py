"""A conversation as one page that needs, runs and fetches nothing."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from html import escape
from typing import TYPE_CHECKING, Any

from rich.style import Style
from rich.text import Text

from .cards import Card, Part
from .code import code_lines
from .parts import part_lines, trimmed
from .prose import is_too_large, markdown_parser
from .safe import safe_line, safe_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_POLICY = "default-src 'none'; style-src 'unsafe-inline'; base-uri 'none'; form-action 'none'"
_ANSI_INKS = ("faint", "bad", "good", "warn", "accent", "keyword", "literal", "muted")


def _line(text: str) -> str:
    return escape(safe_line(text))


def _attributes(style: str | Style) -> str:
    if isinstance(style, str):
        return f'class="{style}"'
    # The sixteen terminal colours follow the page's theme, so that they stay readable.
    if style.color and not style.bgcolor and (number := style.color.number or 0) in range(1, 16):
        return f'class="{_ANSI_INKS[number % 8]}{" tool" * bool(style.bold)}"'
    return f'style="{escape(style.get_html_style())}"'


def _styled(text: Text) -> str:
    """Highlighting gives spans in order, and none inside another."""
    html, at, plain = [], 0, text.plain
    for start, end, style in text.spans:
        if style and start >= at:
            inner = escape(plain[start:end])
            html += [escape(plain[at:start]), f"<span {_attributes(style)}>{inner}</span>"]
            at = end
    return "".join(html) + escape(plain[at:])


@cache
def _parser() -> "MarkdownIt":
    def highlight(code: str, language: str, _: str) -> str:
        return "\n".join(map(_styled, code_lines(code.removesuffix("\n"), language)))

    def image(_: Any, tokens: Any, index: int, *__: Any) -> str:
        return _line(f"▣ {tokens[index].content} ({tokens[index].attrs['src']})")

    parser = markdown_parser()
    parser.options["highlight"] = highlight
    parser.add_render_rule("image", image)
    # Other schemes can start programs, and a relative link would point into the reader's disk.
    parser.validateLink = lambda url: url.startswith(("https://", "http://"))  # type: ignore[method-assign]
    return parser


def _part(part: Part) -> str:
    if part.form == "markdown" and not is_too_large(part.text):
        return f'<div class="prose">{safe_text(_parser().render(part.plain()))}</div>'
    if part.form in ("markdown", "text"):
        return f'<div class="text {part.style}">{escape(part.plain())}</div>'
    rows = (
        f'<div class="{line.fill} {line.text.style}">'
        + (f"<u>{_styled(line.lead)}</u>" if line.lead else "")
        + f"{_styled(line.text) or '<br>'}</div>"
        for line in part_lines(part)
    )
    return f'<div class="lines">{"".join(rows)}</div>'


def _card(card: Card) -> str:
    facts = "".join(f'<i class="{style}">{_line(fact)}</i>' for fact, style in card.marked_facts())
    label = f'<b class="{card.style}">{_line(card.label)}</b>'
    head = f'{label}<span class="gist">{_line(card.summary)}</span>{facts}'
    body = "".join(_part(trimmed(part)) for part in card.parts if part.text.strip())
    classes = f"card is-{card.role}" + " nested" * card.nested + " shadowed" * card.shadowed
    if card.role in ("tool", "aside") and body:
        shown = " open" * any(part.form in ("diff", "todos") for part in card.parts)
        return f'<details class="{classes}"{shown}><summary>{head}</summary>{body}</details>\n'
    tag = "h2" if card.role == "rule" else "header"
    head = f"<{tag}>{head}</{tag}>" if card.label or facts else ""
    return f'<section class="{classes}">{head}{body}</section>\n'


def html_document(title: str, facts: list[str], cards: Iterable[Card]) -> Iterator[str]:
    with open(os.path.join(os.path.dirname(__file__), "page.css"), encoding="utf-8") as file:
        css = file.read()
    yield (
        '<!doctype html>\n<html><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n'
        f"<title>{_line(title)}</title>\n<style>\n{css}</style></head><body>\n"
        f'<h1>{_line(title)}</h1>\n<p class="muted">{_line(" · ".join(facts))}</p>\n'
    )
    yield from map(_card, cards)
    yield "</body></html>\n"
