"""What may go into a text box. The app applies it to every box, the command palette's included."""

from rich.cells import cell_len
from textual.events import Key, Paste
from textual.geometry import Region
from textual.widgets import Input

from ..core.language import tr
from ..render.safe import safe_line

MAX_BOX_CHARS = 1_000
_UNDECODABLE = "\N{REPLACEMENT CHARACTER}"


def fit_to_box(event: Key | Paste, box: Input, clipboard: str) -> tuple[Key | Paste, str]:
    """The event to deliver in place of this one, and a warning for the user, if one is due."""
    if isinstance(event, Paste):
        text = _one_line(event.text)
    elif event.key == "ctrl+v":
        text = _one_line(clipboard)
    elif event.is_printable:
        text = event.character or ""
    else:
        return event, ""
    room = max(MAX_BOX_CHARS - len(box.value) + len(box.selected_text), 0)
    warning = ""
    if len(text) > room:
        warning = tr(
            "A box holds up to {limit:,} characters. The rest was left out.", limit=MAX_BOX_CHARS
        )
    elif _UNDECODABLE in text:
        warning = tr("Some of that text was not UTF-8. Set your terminal's encoding to UTF-8.")
    if isinstance(event, Key) and event.is_printable and room:
        return event, warning
    return Paste(text[:room]), warning


def reveal_cursor(box: Input) -> None:
    """After a paste, a box scrolls before it knows its new width, and so not far enough."""
    cursor = Region(cell_len(box.value[: box.cursor_position]), 0, 1, 1)
    box.scroll_to_region(cursor, force=True, animate=False)


def _one_line(text: str) -> str:
    """A box would keep only the first line, and would pass escape sequences to the terminal."""
    lines = (line for line in text[: 100 * MAX_BOX_CHARS].splitlines() if line)
    return safe_line("|" + " ".join(lines) + "|")[1:-1]  # the bars keep spaces at the ends
