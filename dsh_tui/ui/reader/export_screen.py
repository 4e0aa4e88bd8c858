"""Asks where to export a session, and writes it there."""

import os
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.screen import ModalScreen
from textual.widgets import Input, Static

from ...core.errors import DshError
from ...core.transcript.saving import FileExists, file_stem, save
from ...core.transcript.session import OpenSession
from ...render.export import FORMATS, export
from ...render.safe import safe_line
from ..host import host

_NAMES = ("Markdown", "HTML page", "JSON Lines")


class ExportScreen(ModalScreen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", "Cancel", tooltip="Close without writing"),
        Binding("tab,down", "format(1)", "Format", tooltip="Next format"),
        Binding("shift+tab,up", "format(-1)", show=False),
    ]

    def __init__(self, session: OpenSession) -> None:
        super().__init__()
        self._session = session
        self._formats, self._notice = Static(), Static()
        self._path = Input(compact=True, select_on_focus=False)
        self._path.cursor_blink = False
        self._format = FORMATS[0]
        self._may_overwrite = ""

    def compose(self) -> ComposeResult:
        with Vertical(id="export") as box:
            box.border_title = "Export"
            box.border_subtitle = "Tab: format · Enter saves · Esc cancels"
            yield from (self._formats, self._path, self._notice)

    def on_mount(self) -> None:
        stem = file_stem(self._session.info.label.lower())
        saved = host(self).preferences.get("export")
        self._rename(stem, saved if saved in FORMATS else FORMATS[0])

    def _rename(self, stem: str, format: str) -> None:
        self._path.value = f"{stem}.{format}"
        self._path.cursor_position = len(stem)

    def action_format(self, by: int) -> None:
        following = FORMATS[(FORMATS.index(self._format) + by) % len(FORMATS)]
        self._rename(self._path.value.removesuffix(f".{self._format}"), following)
        self._format = following

    def on_input_changed(self) -> None:
        typed, offered = os.path.splitext(self._path.value)
        if offered[1:] in FORMATS and os.path.splitext(typed)[1][1:].lower() in FORMATS:
            self._path.value = typed  # a suffix typed before the offered one replaces it
        suffix = self._path.value.strip().rpartition(".")[2].lower()
        self._format = suffix if suffix in FORMATS else self._format
        choices = (
            Text(f"● {name}", "bold") if format == self._format else Text(f"○ {name}", "dim")
            for format, name in zip(FORMATS, _NAMES, strict=True)
        )
        self._formats.update(Text("   ").join(choices))
        self._may_overwrite = ""
        path = os.path.abspath(os.path.expanduser(self._path.value.replace("\0", "")))
        self._tell(f"in {os.path.dirname(path)}", "dim")

    def _tell(self, notice: str, style: str = "bold") -> None:
        self._notice.update(Text(safe_line(notice), style))

    @work(exclusive=True)
    async def on_input_submitted(self, event: Input.Submitted) -> None:
        app, path, now = host(self), event.value.strip(), self._session.now
        if now.loading:
            self._tell("The session is still loading. Try again in a moment.")
            return
        content, overwrite = export(now, self._format), path == self._may_overwrite
        self._tell("Writing…", "dim")
        try:
            written: str = await app.ask(
                lambda: save(content, path, app.store, overwrite=overwrite)
            )
        except FileExists as error:
            self._may_overwrite = path
            self._tell(f"{error}. Enter again overwrites it.")
        except DshError as error:
            self._tell(str(error))
        else:
            app.preferences["export"] = self._format
            app.say(f"Exported to {written}")
            if self.is_active:
                self.dismiss()
