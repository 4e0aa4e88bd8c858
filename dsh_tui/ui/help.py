"""The keys of the current screen, taken from its bindings."""

import re
from collections.abc import Iterator
from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from ..core.language import tr
from .keys import is_typed

_LEGEND = (
    ("current", "The model sees this event"),
    ("shadowed", "A compaction replaced it; the model no longer sees it"),
    ("log-only", "Recorded, and never sent to the model"),
    ("● running", "A harness is writing this session"),
    ("▲ interrupted", "It stopped in mid-turn; i says what resuming will do"),
    ("▲ torn  ✗ corrupt", "The log is damaged; what came before is still shown"),
)


def own_bindings(node: DOMNode) -> Iterator[Binding]:
    """The described bindings of our own classes, without those that Textual's add."""
    for cls in type(node).__mro__:
        if cls.__module__.startswith("dsh_tui."):
            for binding in vars(cls).get("BINDINGS", ()):
                if isinstance(binding, Binding) and binding.description:
                    yield binding


def key_names(node: DOMNode, binding: Binding) -> str:
    keys = (binding.with_key(key.strip()) for key in binding.key.split(","))
    return binding.key_display or " ".join(map(node.app.get_key_display, keys))


class HelpScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q,question_mark,f1", "dismiss", tr("Close")),
        Binding("j", "scroll(1)", show=False),
        Binding("k", "scroll(-1)", show=False),
    ]

    def __init__(self, about: Screen[Any]) -> None:
        super().__init__()
        self._about = about

    def compose(self) -> ComposeResult:
        table = Table.grid(padding=(0, 2))
        table.add_column(no_wrap=True, justify="right")
        table.add_column()
        for title, rows in (*self._sections().items(), ("Words and marks", dict(_LEGEND))):
            if table.row_count:
                table.add_row()
            table.add_row("", Text(title, "bold underline"))
            for keys, meaning in rows.items():
                table.add_row(Text(keys, "bold"), Text(meaning))
        with VerticalScroll(id="help") as box:
            box.border_title, box.border_subtitle = "Help", "Esc closes"
            yield Static(table)

    def action_scroll(self, by: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=by, animate=False)

    def _sections(self) -> dict[str, dict[str, str]]:
        """A section for each pane, the focused one first."""
        focused = self._about.focused.ancestors_with_self if self._about.focused else []
        sections: dict[str, dict[str, str]] = {}
        for node in (*focused[:-2], *self._about.walk_children(), self._about, self.app):
            bound = [one for one in node.ancestors_with_self[:-2] if any(own_bindings(one))]
            title = _title(bound[-1] if bound else node) if node is not self.app else "Everywhere"
            for binding in own_bindings(node):
                meaning = binding.tooltip or binding.description
                names = key_names(node, binding).split()
                if node is self.app:
                    names = [name for name in names if not is_typed(self._about, name)]
                if names:
                    sections.setdefault(title, {}).setdefault(" ".join(names), meaning)
        return sections


def _title(node: DOMNode) -> str:
    if isinstance(node, Screen):
        return "This screen"
    return " ".join(
        re.findall("[A-Z][a-z]*", type(node).__name__.removesuffix("Pane"))
    ).capitalize()
