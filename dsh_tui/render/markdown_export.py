"""A conversation as Markdown that holds no HTML, no image and no unclosed fence."""

import re
from collections.abc import Iterator
from functools import cache
from typing import Any

from ..core.language import tr
from .cards import TODO_MARKS, Card, Part
from .document import Chapter, ExportDocument, Heading
from .parts import trimmed
from .prose import is_plain, is_too_large, markdown_parser
from .safe import safe_line, safe_text

_END = "end of the reply"
_LIVE_TEXT = re.compile(r"!\[|\]\(|\]:|<[A-Za-z/!?]")
_strict_parser = cache(lambda: markdown_parser(html=True))


def _escaped(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>&|~#$]", r"\\\g<0>", safe_line(text))


def _fenced(text: str, language: str = "") -> str:
    fence = "`" * max(3, 1 + max(map(len, re.findall("`+", text)), default=0))
    return f"{fence}{re.sub(r'[^a-zA-Z0-9+#-]', '', language) or 'text'}\n{text}\n{fence}"


def _is_inert(source: str) -> bool:
    """Whether a viewer would run nothing, fetch nothing, and end it where it ends."""
    if is_too_large(source):
        return False
    found: dict[str, Any] = {}
    blocks = _strict_parser().parse(f"{source}\n\n{_END}", found)
    tokens = [token for block in blocks for token in (block, *(block.children or ()))]
    return (
        not found.get("references")
        and [(one.content, one.level) for one in blocks[-2:-1]] == [(_END, 1)]
        and not any(token.type in ("html_block", "html_inline", "image") for token in tokens)
        # What this parser took for text, a laxer one may not.
        and not any(token.type == "text" and _LIVE_TEXT.search(token.content) for token in tokens)
    )


def _part(part: Part, card: Card) -> str:
    text = part.plain()
    if part.form == "markdown":
        return text if is_plain(text) or _is_inert(text) else _fenced(text, "markdown")
    if part.form == "todos":
        done = TODO_MARKS["completed"]
        lines = (line.replace("☐ ", "", 1).removeprefix(done) for line in text.split("\n"))
        marks = ("x" if line.startswith(done) else " " for line in text.split("\n"))
        return "\n".join(f"- [{x}] {_escaped(line)}" for x, line in zip(marks, lines, strict=True))
    if (card.role == "user" or part.style == "thought") and is_plain(text):
        return "  \n".join(f"> {line}" for line in text.split("\n"))
    return _fenced(text, "diff" if part.form == "diff" else part.language)


def _head(card: Card) -> str:
    facts = " · ".join(_escaped(fact) for fact, _ in card.marked_facts())
    label = _escaped(card.label or tr("Assistant"))
    if card.role == "rule":
        return f"## {label}\n\n*{facts}*" if facts else f"## {label}"
    name = f"↳ **{label}**" if card.nested else f"**{label}**"
    summary = "" if card.summary_repeats else _escaped(card.summary)
    return " · ".join(filter(None, (name, summary, facts)))


def _link(heading: Heading) -> str:
    return f"[{_escaped(heading.text)}](#{heading.anchor})"


def _card(card: Card, target: Heading | None) -> str:
    blocks = [_head(card)]
    blocks += (_part(trimmed(part), card) for part in card.parts if part.text.strip())
    if target:
        blocks.append(f"→ {_link(target)}")
    return safe_text("\n" + "\n\n".join(blocks) + "\n")


def _chapter(chapter: Chapter, note: str) -> Iterator[str]:
    yield f"# {_escaped(chapter.heading.text)}\n\n{' · '.join(map(_escaped, chapter.facts))}\n"
    yield note
    yield from chapter.written(_card)


def markdown_document(document: ExportDocument) -> Iterator[str]:
    note = f"\n*{_escaped(document.note)}*\n" if document.note else ""
    if document.contents:
        yield f"# {_escaped(document.title)}\n{note}\n"
        for heading in document.contents:
            yield f"{'  -' if heading.is_subagent else '-'} {_link(heading)}\n"
    for number, chapter in enumerate(document.chapters):
        opens_it = not number and not document.contents
        yield "" if opens_it else "\n"
        yield from _chapter(chapter, note if opens_it else "")
