"""The named styles of a transcript, from a few inks and background fills."""

from collections.abc import Mapping

from rich.color import ColorSystem
from rich.console import Console
from rich.style import Style
from rich.text import Text
from rich.theme import Theme

TERMINAL_INKS = {
    "muted": Style(dim=True),
    "faint": Style(dim=True),
    "accent": Style(color="blue"),
    "good": Style(color="green"),
    "warn": Style(color="yellow"),
    "bad": Style(color="red"),
    "keyword": Style(color="magenta"),
    "literal": Style(color="cyan"),
}
TERMINAL_FILLS = {name: Style() for name in ("prompt", "listing", "added", "removed", "cursor")}


def painter(
    inks: Mapping[str, Style] = TERMINAL_INKS, fills: Mapping[str, Style] = TERMINAL_FILLS
) -> Console:
    """A console that only resolves style names. By default, to a terminal's own colours."""
    bold, italic = Style(bold=True), Style(italic=True)
    derived = {
        "user": inks["accent"] + bold,
        "heading": inks["accent"] + bold,
        "tool": bold,
        "failed": inks["bad"] + bold,
        "thought": inks["muted"] + italic,
        "comment": inks["faint"] + italic,
        "string": inks["good"],
        "number": inks["warn"],
        "function": inks["accent"],
        "mark": inks["warn"] + Style(reverse=True, dim=False),
        "match": inks["accent"] + Style(bold=True, underline=True),
    }
    return Console(theme=Theme({**inks, **fills, **derived}, inherit=False), color_system=None)


def painted(text: Text, paints: Console | None) -> str:
    """A row to print, with escape sequences for its styles unless `paints` is None."""
    text.rstrip()
    if paints is None:
        return text.plain
    return "".join(
        style.render(piece, color_system=ColorSystem.TRUECOLOR) if style else piece
        for piece, style, _ in text.render(paints)
    )
