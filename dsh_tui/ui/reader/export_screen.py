"""Asks where to export a session, shows what will be masked, and writes it."""

import os
from collections.abc import Generator
from contextlib import suppress
from typing import ClassVar

from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal, Vertical, VerticalScroll
from textual.content import Content
from textual.screen import ModalScreen
from textual.widgets import Checkbox, Input, Label, Static
from textual.worker import Worker, WorkerError

from ...core.errors import DshError
from ...core.language import tr, tr_count
from ...core.sharing.bundle import Bundle
from ...core.transcript.saving import FileExists, file_stem
from ...core.transcript.session import OpenSession
from ...render.export import (
    FORMATS,
    ExportFormat,
    format_of,
    masked_counts,
    omissions,
    saving_export,
)
from ...render.safe import safe_line
from ..host import host

_VALUES_SHOWN = 200
_VALUE_CHARS = 100


class _TickBox(Checkbox):
    """Textual's own tells on from off by colour alone."""

    def render(self) -> Content:
        return Content(f"[{'x' if self.value else ' '}] {self.label.plain}")


class ExportScreen(ModalScreen[None]):
    DEFAULT_CSS = """
    ExportScreen {
        align: center middle;

        #export {
            width: 76; max-width: 100%; height: auto; max-height: 100%; padding: 1 2;
            background: $background; border: round $primary;
            border-title-color: $text; border-subtitle-color: $foreground-muted;
        }
        #path, #choices, #counts { margin-top: 1; }
        Horizontal { height: 1; }
        Checkbox { margin-right: 3; background: $background; }
        Checkbox:focus { text-style: reverse; }
        #word { width: 1fr; margin-left: 1; }
        #values { height: auto; max-height: 7; scrollbar-size-vertical: 1; }
        #values Static { text-wrap: nowrap; text-overflow: ellipsis; }
        #values:focus { background: $boost; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("escape", "dismiss", tr("Cancel"), tooltip=tr("Close without writing")),
        Binding("tab", "format(1)", tr("Format"), tooltip=tr("Next format")),
        Binding("shift+tab", "format(-1)", show=False),
        Binding("down", "app.focus_next", tr("Next"), tooltip=tr("Go to the next choice")),
        Binding("up", "app.focus_previous", show=False, priority=True),
    ]

    def __init__(self, session: OpenSession) -> None:
        super().__init__()
        self._info = session.info
        self._formats, self._notice = Static(), Static()
        self._path = Input(id="path", compact=True, select_on_focus=False)
        self._word = Input(id="word", placeholder=tr("a word, then Enter"), compact=True)
        self._path.cursor_blink = self._word.cursor_blink = False
        self._masks = _TickBox(tr("Mask secrets"), True, compact=True)
        self._subagents = _TickBox(tr("Subagents"), compact=True)
        self._images = _TickBox(tr("Images (not scanned)"), compact=True)
        self._counts, self._values = Static(id="counts"), Static()
        self._words: list[str] = []
        self._format = FORMATS[0]
        self._offered_stem = file_stem("")  # the title may hold a secret, so it waits for the scan
        self._may_overwrite = ""
        self._scanning: Worker[Bundle | None]

    def compose(self) -> ComposeResult:
        with Vertical(id="export") as box:
            box.border_title = tr("Export")
            box.border_subtitle = tr("Tab: format · ↑↓ choices · Enter saves · Esc cancels")
            yield from (self._formats, self._path, self._notice)
            yield Horizontal(self._masks, self._subagents, self._images, id="choices")
            yield Horizontal(Label(tr("Also mask:")), self._word, id="words")
            yield self._counts
            yield VerticalScroll(self._values, id="values")

    def on_mount(self) -> None:
        saved = host(self).preferences.get("export")
        self._format = next((format for format in FORMATS if format == saved), FORMATS[0])
        self._rename(self._offered_stem)
        self._scanning = self._scan()

    def _rename(self, stem: str) -> None:
        self._path.value = f"{stem}.{self._format}"
        self._path.cursor_position = len(stem)

    def action_format(self, by: int) -> None:
        stem = self._path.value.removesuffix(f".{self._format}")
        self._format = FORMATS[(FORMATS.index(self._format) + by) % len(FORMATS)]
        self._rename(stem)

    @on(Input.Changed, "#path")
    def _follow_the_suffix(self) -> None:
        typed, offered = os.path.splitext(self._path.value)
        if offered[1:] in FORMATS and os.path.splitext(typed)[1][1:].lower() in FORMATS:
            self._path.value = typed  # a suffix typed before the offered one replaces it
        with suppress(DshError):
            self._format = self._typed_format()
        names = (tr("Markdown"), tr("HTML page"), tr("JSON Lines"), tr("ZIP"))
        choices = (
            Text(f"● {name}", "bold") if format == self._format else Text(f"○ {name}", "dim")
            for format, name in zip(FORMATS, names, strict=True)
        )
        self._formats.update(Text("   ").join(choices))
        self._may_overwrite = ""
        with suppress(OSError):  # the working folder may have been deleted
            path = os.path.abspath(os.path.expanduser(self._path.value.replace("\0", "")))
            self._tell(tr("in {folder}", folder=os.path.dirname(path)), "dim")

    def _typed_format(self) -> ExportFormat:
        path = self._path.value.strip()
        return format_of(path) if os.path.splitext(path)[1] else self._format

    def _tell(self, notice: str, style: str = "bold") -> None:
        self._notice.update(Text(safe_line(notice), style))

    @on(Input.Submitted, "#word")
    def _add_word(self) -> None:
        if word := self._word.value.strip():
            self._words.append(word)
            self._word.value = ""
            self._scanning = self._scan()
        else:
            self._path.focus()

    @on(Checkbox.Changed)
    def _scan_again(self) -> None:
        self.query_one("#words").display = self._masks.value
        self._images.disabled = not self._masks.value  # an exact export holds them anyway
        self._scanning = self._scan()

    @work(exclusive=True, group="scan")
    async def _scan(self) -> Bundle | None:
        app, info, words = host(self), self._info, tuple(self._words)
        exact, subagents, images = not self._masks.value, self._subagents.value, self._images.value

        def scanned() -> Generator[None, None, tuple[Bundle, str]]:
            bundle = Bundle(
                app.store, [info.key], subagents=subagents, exact=exact, images=images, words=words
            )
            yield from bundle.scan()
            return bundle, bundle.mask(info.label, may_be_cut=True)

        self._counts.update(Text(tr("Looking for secrets…"), "dim"))
        try:
            found: tuple[Bundle, str] = await app.ask(scanned)
        except DshError as error:
            self._counts.update(Text(safe_line(str(error)), "bold"))
            return None
        bundle, title = found
        self._show_masked(bundle)
        if self._path.value == f"{self._offered_stem}.{self._format}":
            self._offered_stem = file_stem(title.lower())
            self._rename(self._offered_stem)
        return bundle

    def _show_masked(self, bundle: Bundle) -> None:
        if bundle.exact:
            lines = [Text(tr("Nothing is masked: keys and passwords stay in the file."), "bold")]
        else:
            counts = masked_counts(bundle)
            found = tr("Will mask {counts}.", counts=counts) if counts else tr("Nothing to mask.")
            caveat = tr("No scan is complete, so read the export before you share it.")
            lines = [Text(found, "bold"), Text(caveat, "dim")]
            known = {one.value.casefold() for one in bundle.masked}
            absent = (word for word in self._words if word.casefold() not in known)
            lines += (Text(safe_line(tr("“{word}” does not occur.", word=one))) for one in absent)
        self._counts.update(Text("\n").join(lines))
        shown = bundle.masked[:_VALUES_SHOWN]
        width = max((len(one.placeholder) for one in shown), default=0) + 2
        rows = [
            Text.assemble(
                (one.placeholder.ljust(width), "dim"), safe_line(one.value[:_VALUE_CHARS])
            )
            for one in shown
        ]
        if more := len(bundle.masked) - len(shown):
            rows.append(Text(tr_count("and {count:,} more", "and {count:,} more", more), "dim"))
        self._values.update(Text("\n").join(rows))
        self.query_one("#values").display = bool(rows)

    @on(Input.Submitted, "#path")
    @work(exclusive=True, group="write")
    async def _write(self) -> None:
        if self._word.value.strip():  # typed, but never entered: it was still meant to be masked
            self._add_word()
        try:
            bundle = await self._scanning.wait()
        except WorkerError:  # a choice has changed since
            return
        if bundle is None:
            return
        app, path = host(self), self._path.value.strip()
        overwrite = path == self._may_overwrite
        self._tell(tr("Writing…"), "dim")
        try:
            format = self._typed_format()
            written: str = await app.ask(
                lambda: saving_export(path, bundle, format, overwrite=overwrite)
            )
        except FileExists as error:
            self._may_overwrite = path
            self._tell(tr("{problem}. Enter again overwrites it.", problem=error))
        except DshError as error:
            self._tell(str(error))
        else:
            app.preferences["export"] = format
            app.say(tr("Exported to {path}", path=written))
            for note in omissions(bundle):
                app.say(note, "warning", seconds=8)
            if self.is_active:
                self.dismiss()
