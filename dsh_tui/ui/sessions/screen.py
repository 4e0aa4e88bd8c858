"""The main screen: the session list beside the reader, or one of them if it is narrow."""

from collections.abc import Sequence
from typing import ClassVar

from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal

from ...core.errors import DshError
from ...core.language import tr
from ..host import host
from ..reader.pane import ReaderPane
from ..widgets.key_hints import KeyHints
from ..widgets.page import Page
from .pane import SessionsPane
from .session_list import SessionList
from .status_bar import StatusBar

WIDE_CELLS = 110


class MainScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "to_list", tr("Back"), tooltip=tr("Back to the session list")),
        Binding(
            "tab,shift+tab",
            "other_pane",
            tr("Other pane"),
            show=False,
            tooltip=tr("List or reader"),
        ),
        Binding("z", "zoom", tr("Zoom"), show=False, tooltip=tr("Give the reader the whole width")),
    ]
    AUTO_FOCUS = "SessionList"

    def __init__(self, store_name: str) -> None:
        super().__init__()
        self._store_name = store_name
        self.sessions = SessionsPane()
        self.reader = ReaderPane()
        self.shown: str | None = None
        """The key of the session that the reader shows, or is about to."""

    def compose(self) -> ComposeResult:
        yield StatusBar(self._store_name)
        with Horizontal(id="panes"):
            yield self.sessions
            yield self.reader
        yield KeyHints()

    def on_mount(self) -> None:
        # Textual sets it only at the first resize, which comes after the first frame.
        self.set_class(self.app.size.width < WIDE_CELLS, "-narrow")
        self.call_after_refresh(self._follow_cursor)

    def on_screen_resume(self) -> None:
        self.sessions.catch_up()

    def go_to(self, key: str, seq: int | None, marks: Sequence[str]) -> None:
        self._show(key, seq, marks)
        self.sessions.select(key)
        self._read()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "to_list" or self.has_class("-reading")

    def action_to_list(self) -> None:
        self.remove_class("-reading", "-zoomed")
        self.sessions.list.focus()

    def action_attention(self) -> None:
        self.action_to_list()
        self.sessions.action_attention()

    def action_other_pane(self) -> None:
        if self.has_class("-reading"):
            self.action_to_list()
        else:
            self._read()

    def action_zoom(self) -> None:
        self.toggle_class("-zoomed")
        self._read()

    def on_descendant_focus(self) -> None:
        if self.focused:
            self.set_class(self.reader in self.focused.ancestors_with_self, "-reading")

    @on(SessionList.Chosen)
    def _read(self) -> None:
        self.sessions.list.moved = True
        self.add_class("-reading")
        self.reader.focus()

    @on(SessionList.Highlighted)
    def _follow_cursor(self) -> None:
        selected = self.sessions.selected
        if self.sessions.is_seeking:
            return
        if selected is None:
            self.shown = None
            self.workers.cancel_group(self, "open")
            self.reader.show(None)
        elif selected.key != self.shown:
            self._show(selected.key)

    @on(ReaderPane.Moved)
    def _follow_reader(self, event: ReaderPane.Moved) -> None:
        self.shown = event.key
        self.sessions.select(event.key)

    def _show(self, key: str, seq: int | None = None, marks: Sequence[str] = ()) -> None:
        self.shown = key
        self._open(key, seq, marks)

    @work(exclusive=True, group="open")
    async def _open(self, key: str, seq: int | None, marks: Sequence[str]) -> None:
        try:
            self.reader.show(await host(self).open(key), seq, marks)
        except DshError as error:
            host(self).say(str(error), "warning")
