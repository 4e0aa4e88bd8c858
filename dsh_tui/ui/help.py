"""The keys of the current screen, taken from its bindings."""

from typing import Any, ClassVar

from rich.table import Table
from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.dom import DOMNode
from textual.screen import ModalScreen, Screen
from textual.widgets import Static

from ..core.catalog.condition import Condition
from ..core.language import tr
from ..render.states import mark_of
from .keys import is_typed, key_names, own_bindings


def _legend() -> dict[str, str]:
    marks: dict[Condition, str] = {
        "running": tr("A harness is writing this session"),
        "needs-approval": tr("It waits for you in the harness"),
        "failed": tr("Its last turn ended in an error"),
        "interrupted": tr("It stopped in mid-turn; i says what resuming will do"),
        "torn": tr("The log's last write was cut short"),
        "corrupt": tr("The log is damaged; what can be read is still shown"),
    }
    return {
        tr("current"): tr("The model sees this event"),
        tr("shadowed"): tr("A compaction replaced it; the model no longer sees it"),
        tr("log-only"): tr("Recorded, and never sent to the model"),
        **{str(mark_of(condition)): meaning for condition, meaning in marks.items()},
    }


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
        for title, rows in (*self._sections().items(), (tr("Words and marks"), _legend())):
            if table.row_count:
                table.add_row()
            table.add_row("", Text(title, "bold underline"))
            for keys, meaning in rows.items():
                table.add_row(Text(keys, "bold"), Text(meaning))
        with VerticalScroll(id="help") as box:
            box.border_title, box.border_subtitle = tr("Help"), tr("Esc closes")
            yield Static(table)

    def action_scroll(self, by: int) -> None:
        self.query_one(VerticalScroll).scroll_relative(y=by, animate=False)

    def _sections(self) -> dict[str, dict[str, str]]:
        """A section for each pane, the focused one first."""
        focused = self._about.focused.ancestors_with_self if self._about.focused else []
        sections: dict[str, dict[str, str]] = {}
        for node in (*focused[:-2], *self._about.walk_children(), self._about, self.app):
            bound = [one for one in node.ancestors_with_self[:-2] if any(own_bindings(one))]
            title = (
                _title(bound[-1] if bound else node) if node is not self.app else tr("Everywhere")
            )
            for binding in own_bindings(node):
                meaning = binding.tooltip or binding.description
                names = key_names(node, binding)
                if node is self.app:
                    names = [name for name in names if not is_typed(self._about, name)]
                if names:
                    sections.setdefault(title, {}).setdefault(" ".join(names), meaning)
        return sections


def _title(node: DOMNode) -> str:
    """A pane names its section with a `HELP_TITLE`."""
    return str(getattr(node, "HELP_TITLE", None) or tr("This screen"))
