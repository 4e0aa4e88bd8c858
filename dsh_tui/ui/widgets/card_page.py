"""The base of the screens whose cards lead into sessions, and that follow a running harness."""

from typing import ClassVar

from textual.binding import BindingType

from ...core.errors import DshError
from ...core.language import tr
from ..host import host
from ..keys import key
from ..refresher import Refresher
from .card_view import CardView
from .page import Page


class CardPage(Page):
    DEFAULT_CSS = """
    CardPage CardView {
        height: 1fr;
        border: round $border-blurred;
        border-title-color: $text;
        border-subtitle-color: $foreground-muted;
        border-subtitle-align: left;
        background: $background;

        &:focus { border: round $primary; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "dismiss", tr("Back"), tr("Leave this screen"), show=True),
        key("l,right", "follow", tr("Go there"), tr("To its place in the conversation"), show=True),
    ]
    AUTO_FOCUS = "CardView"

    def __init__(self) -> None:
        super().__init__()
        self.refresher = Refresher(self, self._update_or_explain, rests=True)

    async def update_cards(self) -> None:
        raise NotImplementedError

    def show_problem(self, message: str) -> None:
        raise NotImplementedError

    def on_screen_resume(self) -> None:
        self.refresher.request()

    def on_screen_suspend(self) -> None:
        self.refresher.cancel()

    async def _update_or_explain(self) -> None:
        try:
            await self.update_cards()
        except DshError as error:
            self.show_problem(str(error))

    def on_card_view_chosen(self) -> None:
        self.action_follow()

    def action_follow(self) -> None:
        view = self.focused
        target = isinstance(view, CardView) and view.source and view.source.target(view.port.cursor)
        if target and target.session:
            host(self).go_to(target.session, target.seq)
