"""The shape in which an item is presented: alike on screen, in Markdown and in HTML."""

from typing import Any, Literal

from msgspec import Struct, field
from rich.cells import cell_len, set_cell_size

from ..core.language import tr
from ..core.log import jsontext
from ..core.log.text import without_escapes
from ..core.transcript.attachments import Attachment
from .safe import safe_json, safe_line, safe_text

CardRole = Literal["rule", "user", "assistant", "tool", "aside", "row"]
Form = Literal["text", "markdown", "code", "output", "diff", "todos"]
StyledText = tuple[str, str]
"""Text, and the name of its style in the palette."""

HIDDEN, SHORT, FULL = range(3)
"""A card's `detail`: its head alone, a few rows of its parts too, or all of them."""
DETAILS = ("hidden", "short", "full")
TODO_MARKS = {"completed": "✓", "in_progress": "◐", "pending": "☐"}


class Part(Struct, frozen=True):
    """A stretch of log text, not yet made safe."""

    form: Form
    text: str
    brief: int = 0
    """How many rows the short form shows: from the end if negative."""
    language: str = ""
    first_line: int = 0
    """The number of its first line, if lines are numbered."""
    style: str = ""
    is_result: bool = False
    attachment: Attachment | None = None
    """What its text describes."""

    def plain(self) -> str:
        """Safe, and without a command's escape sequences."""
        return safe_text(without_escapes(self.text) if self.form == "output" else self.text)


class Card(Struct):
    role: CardRole
    label: str = ""
    summary: str = ""
    parts: list[Part] = field(default_factory=list)
    facts: list[StyledText] = field(default_factory=list)
    style: str = ""
    """Of the label."""
    nested: bool = False
    shadowed: bool = False
    stranded: bool = False
    link: str = ""
    """Where it leads, in a few words."""
    leads_to: Literal["parent", "agent", None] = None
    """Set if the link leaves the session."""
    cells: list[StyledText] = field(default_factory=list)
    """For a row of a table, in place of label and summary. Their spacing is kept."""

    @property
    def summary_repeats(self) -> bool:
        """The summary is only the start of the first part."""
        start = gist(self.parts[0].text) if self.parts else None
        return start is not None and self.summary in (start, start.replace("**", ""))

    def marked_facts(self) -> list[StyledText]:
        """For a document, which has no margin to mark a shadowed card in."""
        facts = [fact for fact in self.facts if fact[0]]
        return [*facts, (tr("shadowed"), "faint")] if self.shadowed else facts

    def text(self) -> str:
        """Everything that it can show, for finding."""
        facts = (fact for fact, _ in self.cells + self.facts)
        return "\n".join((self.label, self.summary, *facts, *(part.text for part in self.parts)))

    def content(self) -> str:
        """For the clipboard or a pager. It is safe, since it may be pasted into a terminal."""
        texts = [part.plain().rstrip("\n") for part in self.parts]
        if not texts or (self.role == "tool" and self.parts[0].brief):
            texts.insert(0, self.summary or self.label or "".join(cell for cell, _ in self.cells))
        return safe_text("\n\n".join(filter(None, texts)))


def json_part(value: Any, brief: int = 0) -> Part:
    import json

    try:
        text = json.dumps(value, ensure_ascii=False, indent=2)
    except RecursionError:
        text = jsontext.dumps(value).decode()
    return Part("code", safe_json(text), brief, "json")


def gist(text: str) -> str:
    """The start of `text`, on one line."""
    return " ".join(text[:400].split())


def not_on_disk() -> StyledText:
    return tr("not on disk"), "warn"


def cell(text: str, width: int, style: str = "") -> StyledText:
    """`text` fitted to a column, with a gap after it. A negative width aligns it right."""
    text, size = safe_line(text), abs(width)
    if cell_len(text) > size:
        text = set_cell_size(text, size - 1) + "…"
    padding = " " * (size - cell_len(text))
    return (text + padding if width > 0 else padding + text) + "  ", style
