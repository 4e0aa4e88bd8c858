"""Cards in a dialog."""

from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.screen import ModalScreen

from ...core.language import tr
from ...render.safe import safe_line
from ..widgets.card_source import CardSource
from ..widgets.card_view import CardView
from .sources import Outline


class CardScreen(ModalScreen[int | None]):
    """Its result is the seq of the chosen row."""

    DEFAULT_CSS = """
    CardScreen {
        align: center middle;

        & > CardView {
            width: 110;
            max-width: 100%;
            height: 90%;
            border: round $primary;
            border-title-color: $text;
            border-subtitle-color: $foreground-muted;
        }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape,q", "dismiss", tr("Close"), tooltip=tr("Close this dialog")),
    ]

    def __init__(self, title: str, source: CardSource, hint: str, seq: int | None = None) -> None:
        super().__init__()
        self.view = CardView(source=source)
        self.view.border_title = Text(safe_line(title))
        self.view.border_subtitle = Text(" · ".join([hint, tr("Esc closes")]))
        if isinstance(source, Outline):
            self.view.styles.max_height = max(len(source), 1) + 2
        if seq is not None and (near := source.locate(seq)):
            self.view.port.cursor = near[0]

    def compose(self) -> ComposeResult:
        yield self.view

    def on_card_view_chosen(self) -> None:
        if self.view.seq is not None and self.is_active:
            self.dismiss(self.view.seq)
