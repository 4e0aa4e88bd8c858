"""The search screen. The box keeps the focus, and every other key is one that it does not use."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import Any, ClassVar, TypeVar

from msgspec.structs import replace
from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Horizontal
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Input, Static

from ...core.errors import DshError
from ...core.log.surface import SURFACES
from ...core.search.patterns import MODES
from ...render.safe import safe_line
from ..host import host
from ..keys import key
from ..reader.pane import ReaderPane
from ..sessions.status_bar import shortened_home
from ..widgets.key_hints import KeyHints
from .chips import PERIODS, ROLES, Chips, period_start
from .finder import Finder
from .picker import Picker
from .results import Result, ResultList
from .status import position, status_line

T = TypeVar("T")
_FRAME_SECONDS, _TYPING_SECONDS = 0.02, 0.2


_hidden = partial(key, priority=True)


class SearchScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("enter", "open", "Go to hit", tooltip="Read it in its session", priority=True),
        Binding("tab", "fold", "All hits", tooltip="Unfold a session's hits", priority=True),
        Binding("f5", "preview", "Preview", tooltip="The preview, on a narrow screen"),
        Binding("escape", "app.pop_screen", "Back", tooltip="Leave the search as it is"),
        Binding("f1", "app.help", "Help", tooltip="This list of keys"),
        _hidden("down", "results('move(1)')", "Next result", "Next result"),
        _hidden("up", "results('move(-1)')", "Previous result", "Previous result"),
        _hidden("pagedown", "results('page(1)')", "Next page", "A screen further"),
        _hidden("pageup", "results('page(-1)')", "Previous page", "A screen back"),
        _hidden("f2", "surface(0)", "Current", "Events that the model sees"),
        _hidden("f3", "surface(1)", "Shadowed", "Events that a compaction replaced"),
        _hidden("f4", "surface(2)", "Log-only", "Events that were never sent to the model"),
        _hidden("ctrl+r", "mode", "Mode", "Words, phrase or substring"),
        _hidden("ctrl+o", "order", "Order", "By relevance, or newest first"),
        _hidden("ctrl+n", "role", "Kind", "Prompts, replies, tool calls, results or reasoning"),
        _hidden("ctrl+g", "project", "Project", "One project, or all"),
        _hidden("ctrl+t", "period", "Time", "The past hour, day, week or month"),
        _hidden("ctrl+s", "scope", "Session", "The session that you came from, or all"),
        _hidden("ctrl+l", "unfilter", "Drop filters", "Drop every filter"),
    ]
    AUTO_FOCUS = "#query"

    def __init__(self) -> None:
        super().__init__()
        self.finder = Finder()
        self.preview = ReaderPane(preview=True)
        self._box = Input(placeholder="Search all sessions", id="query")
        self._box.cursor_blink = False
        self._chips = Chips()
        self._status = Static(id="status")
        self._origin: str | None = None
        self._period = next(iter(PERIODS))
        self._project = ""
        self._previewed: object = None
        self._open_when_found = False
        self._asked_at = 0.0

    def compose(self) -> ComposeResult:
        yield self._box
        yield self._chips
        with Horizontal():
            yield self.finder
            yield self.preview
        yield self._status
        yield KeyHints()

    def come_from(self, key: str | None) -> None:
        self._origin = key

    def on_mount(self) -> None:
        host(self).snapshot_changed.subscribe(self, lambda _: self._catch_up())

    def on_screen_resume(self) -> None:
        self._box.select_all()
        if self.finder.search.session not in (None, self._origin):
            self._change(session=self._origin)
        self._catch_up()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "preview" or self.has_class("-narrow")

    async def action_results(self, action: str) -> None:
        await self.finder.results.run_action(action)

    def action_fold(self) -> None:
        self.finder.fold()

    def action_preview(self) -> None:
        self.toggle_class("-previewing")

    def action_surface(self, number: int) -> None:
        chosen = set(self.finder.search.surfaces) ^ {SURFACES[number]}
        self._change(surfaces=tuple(surface for surface in SURFACES if surface in chosen))

    def action_mode(self) -> None:
        self._change(mode=_after(self.finder.search.mode, MODES))

    def action_order(self) -> None:
        self._change(order=_after(self.finder.search.order, ("relevance", "newest")))

    def action_role(self) -> None:
        self._change(role=_after(self.finder.search.role, list(ROLES)))

    def action_period(self) -> None:
        self._period = _after(self._period, list(PERIODS))
        self._change(since=period_start(self._period))

    def action_scope(self) -> None:
        self._change(session=None if self.finder.search.session else self._origin)

    def action_unfilter(self) -> None:
        self._period, self._project = next(iter(PERIODS)), ""
        self.finder.ask(self.finder.search.unfiltered())
        self._describe()

    @work(exclusive=True, group="project")
    async def action_project(self) -> None:
        newest_first = sorted(host(self).sessions.values(), key=lambda info: -info.updated_at)
        projects = [*{info.cwd: info.project for info in newest_first if info.cwd}.items()]
        choices = [
            Text.assemble(safe_line(name), (f"  {safe_line(shortened_home(cwd))}", "dim"))
            for cwd, name in projects
        ]
        choice = await self.app.push_screen_wait(Picker("Project", [Text("All"), *choices]))
        if choice is not None:
            cwd, self._project = projects[choice - 1] if choice else (None, "")
            self._change(projects=(cwd,) if cwd else None)

    @on(ResultList.Chosen)
    def action_open(self) -> None:
        self._sync_text()
        self._open_when_found = not self.finder.is_current
        if self.finder.is_current and (row := self.finder.results.current):
            host(self).go_to(row.info.key, *_landing(row))

    @on(Input.Changed, "#query")
    def _sync_text(self) -> None:
        if self._box.value != self.finder.search.text:
            self._change(text=self._box.value)

    def _change(self, **changes: Any) -> None:
        self._asked_at = time.monotonic()
        self.finder.ask(replace(self.finder.search, **changes))
        self._describe()

    def _catch_up(self) -> None:
        if self.is_current:
            self.finder.catch_up()
            self._describe()

    @on(Finder.Updated)
    @on(ResultList.Highlighted)
    def _results_changed(self) -> None:
        self._describe()
        if self._open_when_found:
            self.action_open()
        row = self.finder.results.current
        target = row and (row.info.key, *_landing(row))
        if target != self._previewed and not (row and row.kind == "more"):
            self._previewed = target
            self._show_preview(row)

    @work(exclusive=True, group="preview")
    async def _show_preview(self, row: Result | None) -> None:
        # The results are painted first, and a preview would delay the next keystroke's.
        await asyncio.sleep(_FRAME_SECONDS)
        while (typing := self._asked_at + _TYPING_SECONDS - time.monotonic()) > 0:
            await asyncio.sleep(typing)
        try:
            session = await host(self).open(row.info.key) if row else None
        except DshError:
            session = None
        self.preview.show(session, *(_landing(row) if row else (None, ())))

    def _describe(self) -> None:
        finder = self.finder
        counts = dict.fromkeys(SURFACES, 0) | finder.counts.by_surface if finder.counts else {}
        self._chips.show(finder.search, self._period, self._project, counts)
        # Setting either repaints it, changed or not.
        if (line := status_line(finder, host(self).snapshot)) != self._status.content:
            self._status.update(line, layout=False)
        if (place := position(finder)) != (finder.border_subtitle or ""):
            finder.border_subtitle = Content(place)


def _after(value: T, values: Sequence[T]) -> T:
    return values[(values.index(value) + 1) % len(values)]


def _landing(row: Result) -> tuple[int | None, tuple[str, ...]]:
    """The seq to show, and the words to mark there."""
    if row.hit is None:
        return None, ()
    matched = (row.hit.snippet[start:end] for start, end in row.hit.highlights)
    return row.hit.seq, tuple(dict.fromkeys(matched))
