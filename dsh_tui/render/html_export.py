"""A conversation as one page that needs, runs and fetches nothing."""

import os
import re
from collections.abc import Iterator
from functools import cache, lru_cache, partial
from html import escape
from typing import TYPE_CHECKING, Any

from msgspec import Struct
from rich.style import Style
from rich.text import Text

from ..core.language import tr_as
from ..core.transcript.attachments import Attachment
from .cards import Card, Part, StyledText
from .code import code_spans, unrolled
from .document import Chapter, ExportDocument, Heading
from .parts import part_lines, trimmed
from .prose import markdown_parser, needs_parsing
from .safe import safe_line, safe_text

if TYPE_CHECKING:
    from markdown_it import MarkdownIt

_POLICY = (
    "default-src 'none'; style-src 'unsafe-inline'; img-src data:; base-uri 'none'; "
    "form-action 'none'"
)
_PLACEHOLDER = re.compile(r"‹masked-[a-z-]+[0-9]+›")
_ANSI_INKS = ("faint", "bad", "good", "warn", "accent", "keyword", "literal", "muted")
_MOST_CARDS_IN_COLOUR = 10_000
"""Highlighting takes a third of the time, and makes a page of more cards heavy for a browser."""


class _Page(Struct, frozen=True):
    pictures: dict[Attachment, str]
    highlights: bool


def _content(text: str) -> str:
    """For the inside of an element. An attribute needs its quotes escaped too."""
    return escape(text, quote=False)


@lru_cache(maxsize=1024)  # labels and facts repeat from card to card
def _line(text: str) -> str:
    return escape(safe_line(text))


def _attributes(style: str | Style) -> str:
    if isinstance(style, str):
        return f'class="{style}"'
    # The sixteen terminal colours follow the page's theme, so that they stay readable.
    if style.color and not style.bgcolor and (number := style.color.number or 0) in range(1, 16):
        ink = _ANSI_INKS[number % 8]
        return f'class="{ink} bold"' if style.bold else f'class="{ink}"'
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
def _parser(highlights: bool) -> "MarkdownIt":
    def highlight(code: str, language: str, _: str) -> str:
        return "\n".join(map(_spans, code_spans(code.removesuffix("\n"), language)))

    def image(_: Any, tokens: Any, index: int, *__: Any) -> str:
        return _line(f"▣ {tokens[index].content} ({tokens[index].attrs['src']})")

    parser = markdown_parser()
    parser.options["highlight"] = highlight if highlights else None
    parser.add_render_rule("image", image)
    # Other schemes can start programs, and a relative link would point into the reader's disk.
    parser.validateLink = lambda url: url.startswith(("https://", "http://"))  # type: ignore[method-assign]
    return parser


def _spans(spans: list[StyledText]) -> str:
    return "".join(
        [
            f'<span class="{style}">{_content(text)}</span>' if style else _content(text)
            for text, style in spans
        ]
    )


def _lines(part: Part, page: _Page) -> str:
    """The commonest parts go straight to HTML, which is several times as fast as through Rich."""
    if part.form == "output" and "\x1b" not in part.text:
        return f'<div class="{part.style}">{_content(safe_text(unrolled(part.text)))}</div>'
    if part.form == "code":
        lines = map(_spans, code_spans(part.text, part.language if page.highlights else ""))
        if part.first_line:
            numbered = enumerate(lines, part.first_line)
            return "\n".join([f'<u class="faint">{at:>4} </u>{line}' for at, line in numbered])
        prompt = '<u class="accent">$ </u>' if part.style == "command" else ""
        return prompt + ("\n<u>  </u>" if prompt else "\n").join(lines)
    return "".join(
        f'<div class="{line.fill} {line.text.style}">'
        + (f"<u>{_styled(line.lead)}</u>" if line.lead else "")
        + f"{_styled(line.text) or '<br>'}</div>"
        for line in part_lines(part)
    )


def _part(part: Part, page: _Page) -> str:
    if part.form == "markdown" and needs_parsing(part.text):
        prose = _parser(page.highlights).render(part.plain())
        return f'<div class="prose">{safe_text(prose)}</div>'
    if part.form in ("markdown", "text"):
        picture = part.attachment and page.pictures.get(part.attachment)
        image = f'<img src="{escape(picture)}" alt="">' if picture else ""
        return f'<div class="text {part.style}">{_content(part.plain())}{image}</div>'
    return f'<div class="lines">{_lines(part, page)}</div>'


def _link(heading: Heading) -> str:
    return f'<a href="#{_line(heading.anchor)}">{_line(heading.text)}</a>'


@cache
def _classes(role: str, nested: bool, shadowed: bool, stranded: bool) -> str:
    marks = {"nested": nested, "shadowed": shadowed, "stranded": stranded}
    return " ".join([f"card is-{role}", *(name for name in marks if marks[name])])


def _card(card: Card, target: Heading | None, page: _Page) -> str:
    facts = "".join([f'<i class="{ink}">{_line(fact)}</i>' for fact, ink in card.marked_facts()])
    label = f'<b class="{card.style}">{_line(card.label)}</b>'
    head = f'{label}<span class="gist">{_line(card.summary)}</span>{facts}'
    body = "".join([_part(trimmed(part), page) for part in card.parts if part.text.strip()])
    classes = _classes(card.role, card.nested, card.shadowed, card.stranded)
    link = f'<p class="leads-to">→ {_link(target)}</p>' if target else ""
    if card.role in ("tool", "aside") and body:
        shown = " open" if any(part.form in ("diff", "todos") for part in card.parts) else ""
        html = f'<details class="{classes}"{shown}><summary>{head}</summary>{body}</details>'
    else:
        tag = "h2" if card.role == "rule" else "header"
        head = f"<{tag}>{head}</{tag}>" if card.label or facts else ""
        html = f'<section class="{classes}">{head}{body}</section>'
    return _PLACEHOLDER.sub(lambda found: f"<mark>{found[0]}</mark>", html) + link + "\n"


def _chapter(chapter: Chapter, note: str) -> Iterator[str]:
    heading = chapter.heading
    yield f'<h1 id="{_line(heading.anchor)}">{_line(heading.text)}</h1>\n'
    yield f'<p class="muted">{_line(" · ".join(chapter.facts))}</p>\n{note}'
    page = _Page(chapter.pictures(), len(chapter.now.timeline) <= _MOST_CARDS_IN_COLOUR)
    yield from chapter.written(partial(_card, page=page))


def html_document(document: ExportDocument) -> Iterator[str]:
    with open(os.path.join(os.path.dirname(__file__), "page.css"), encoding="utf-8") as file:
        css = file.read()
    language = tr_as("this language's tag in HTML", "en")
    yield (
        f'<!doctype html>\n<html lang="{language}"><head><meta charset="utf-8">\n'
        f'<meta http-equiv="Content-Security-Policy" content="{_POLICY}">\n'
        '<meta name="viewport" content="width=device-width, initial-scale=1">\n'
        '<meta name="referrer" content="no-referrer">\n'
        f"<title>{_line(document.title)}</title>\n<style>\n{css}</style></head><body>\n"
    )
    note = f'<p class="note">{_line(document.note)}</p>\n' if document.note else ""
    if document.contents:
        yield f"<h1>{_line(document.title)}</h1>\n{note}<nav>\n"
        for heading in document.contents:
            style = ' class="nested"' if heading.is_subagent else ""
            yield f"<div{style}>{_link(heading)}</div>\n"
        yield "</nav>\n"
    for number, chapter in enumerate(document.chapters):
        yield from _chapter(chapter, "" if number or document.contents else note)
    yield "</body></html>\n"
