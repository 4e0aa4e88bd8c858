"""A short list to choose from."""

from collections.abc import Sequence
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen
from textual.widgets import OptionList

from ...core.language import tr


class Picker(ModalScreen[int]):
    """Is dismissed with the index of the choice, or with None."""

    BINDINGS: ClassVar[list[BindingType]] = [Binding("escape", "dismiss", tr("Cancel"))]

    def __init__(self, title: str, choices: Sequence[Text]) -> None:
        super().__init__()
        self._options = OptionList(*choices)
        self._options.border_title = Text(title)

    def compose(self) -> ComposeResult:
        yield self._options

    def on_option_list_option_selected(self, event: OptionList.OptionSelected) -> None:
        self.dismiss(event.option_index)
