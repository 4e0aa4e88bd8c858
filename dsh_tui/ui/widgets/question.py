"""One line at the foot of a pane, to type an answer in."""

from collections.abc import Callable
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.widget import Widget
from textual.widgets import Input, Label

from ...core.language import tr

Handler = Callable[[str], object]


class Question(Horizontal):
    DEFAULT_CSS = """
    Question {
        display: none;
        height: 1;
        padding: 0 1;
        background: $surface;

        Label { color: $text-primary; text-style: bold; margin-right: 1; }
        Input { width: 1fr; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "cancel", tr("Cancel"), tooltip=tr("Close the box"))
    ]

    def __init__(self, returns_to: Widget) -> None:
        super().__init__()
        self._returns_to = returns_to
        self._label, self._input = Label(markup=False), Input(compact=True)
        self._input.cursor_blink = False
        self._answer: Handler = len
        self._live = False

    def compose(self) -> ComposeResult:
        yield self._label
        yield self._input

    def ask(
        self, label: str, hint: str, answer: Handler, value: str = "", live: bool = True
    ) -> None:
        """A live question answers at each keystroke, and with nothing when it is cancelled."""
        self._answer, self._live, self.display = answer, live, True
        self._label.update(label)
        with self._input.prevent(Input.Changed):
            self._input.value, self._input.placeholder = value, hint
        # At once, so that keys typed ahead reach the box.
        self.screen.set_focus(self._input)

    def on_input_changed(self, event: Input.Changed) -> None:
        event.stop()
        if self._live:
            self._answer(event.value)

    def on_input_submitted(self, event: Input.Submitted) -> None:
        event.stop()
        self._close()
        if not self._live:
            self._answer(event.value)

    def action_cancel(self) -> None:
        self._close()
        if self._live:
            self._answer("")

    def on_descendant_blur(self) -> None:
        if self.screen.focused not in (self._input, None):
            self.display = False

    def _close(self) -> None:
        self.screen.set_focus(self._returns_to)
        self.display = False
