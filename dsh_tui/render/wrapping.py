"""Lines of text, and how they break into the rows of a terminal."""

from collections.abc import Iterator

from msgspec import Struct, field
from rich.text import Text

from .line_breaks import breaks


class Line(Struct):
    """Safe text without a newline. After wrapping, one row."""

    text: Text
    lead: Text = field(default_factory=Text)
    """Decoration to its left, which is neither searched nor copied."""
    hang: Text | None = None
    """The lead of the rows after the first; by default, blank."""
    fill: str = ""
    """A style for the whole width, right of the lead."""
    indent: int = 0
    """How much further in its later rows begin. In a row: how much of the lead that is."""
    continues: bool = False
    """It goes on in the next row."""
    marked: bool = False

    @property
    def hanging(self) -> Text:
        return Text(" " * self.lead.cell_len) if self.hang is None else self.hang

    def behind(self, lead: Text, hang: Text | None = None) -> "Line":
        """The same line, further in."""
        if not self.lead and self.hang is None:
            return Line(self.text, lead, hang or lead, self.fill, self.indent)
        return Line(
            self.text, lead + self.lead, (hang or lead) + self.hanging, self.fill, self.indent
        )


def code_line(text: Text, lead: Text | None = None, fill: str = "") -> Line:
    """A line that, when it wraps, goes on a little to the right of where it began."""
    indent = len(text) - len(text.plain[1:].lstrip(" ")) + 1
    return Line(text, lead or Text(), None, fill, indent)


def wrap(line: Line, width: int | None) -> Iterator[Line]:
    """With no width, the line stays whole."""
    room = max(width - line.lead.cell_len, 2) if width else 0
    offsets = breaks(line.text.plain, room) if room else []
    if not offsets:
        yield Line(line.text, line.lead, None, line.fill)
        return
    if indent := min(line.indent, room // 2):
        first = offsets[0]
        offsets[1:] = [first + at for at in breaks(line.text.plain[first:], room - indent)]
    hang = line.hanging + " " * indent
    for index, text in enumerate(line.text.divide(offsets)):
        lead, inset = (hang, indent) if index else (line.lead, 0)
        yield Line(text, lead, None, line.fill, inset, continues=index < len(offsets))
