"""The search screen. The text in its box is the whole query: filter keys only edit that text."""

import asyncio
import time
from collections.abc import Sequence
from functools import partial
from typing import ClassVar

from rich.cells import set_cell_size
from rich.text import Text
from textual import on, work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal, HorizontalGroup
from textual.content import Content
from textual.widgets import Input, Static

from ...core.errors import DshError
from ...core.language import tr
from ...core.log.paths import path_key
from ...core.log.surface import SURFACES
from ...core.reports.completions import field_values
from ...core.reports.search import ResultRow, Search
from ...core.search.fields import with_field
from ...render.safe import safe_line
from ..host import host
from ..keys import key
from ..reader.pane import ReaderPane
from ..sessions.status_bar import shortened_home
from ..widgets.key_hints import KeyHints
from ..widgets.page import Page
from ..widgets.picker import Picker
from .advice import field_examples
from .chips import FilterRow
from .completion import FieldSuggester, open_field
from .finder import Finder
from .results import ResultList
from .status import position, totals

_FRAME_SECONDS, _TYPING_SECONDS = 0.02, 0.2
_CYCLES = {
    "mode": ("words", "phrase", "substring"),
    "sort": ("newest",),
    "in": ("prompt", "reply", "call", "output", "reasoning"),
    "since": ("1h", "1d", "1w", "30d"),
}
"""The values that a filter key goes through, before it drops its field again."""

_key = partial(key, priority=True)


class QueryBox(Input):
    @property
    def content_width(self) -> int:
        """The same while the text fits, or each key would have the whole screen laid out again."""
        return max(super().content_width, self.size.width)


class SearchScreen(Page):
    BINDINGS: ClassVar[list[BindingType]] = [
        _key("enter", "open", tr("Go to hit"), tr("Read it in its session"), show=True),
        _key(
            "tab",
            "tab",
            tr("All hits"),
            tr("Unfold a session's hits, or complete a field"),
            show=True,
        ),
        _key("shift+tab", "filters", tr("Filters"), tr("Add a field to the query"), show=True),
        key("f5", "preview", tr("Preview"), tr("The preview, on a narrow screen"), show=True),
        key("f6", "history", tr("File history"), tr("Every change to this file, across sessions")),
        key("escape", "app.pop_screen", tr("Back"), tr("Leave the search as it is"), show=True),
        key("f1", "app.help", tr("Help"), tr("This list of keys"), show=True),
        _key("down", "results('move(1)')", tr("Next result"), tr("Next result")),
        _key("up", "results('move(-1)')", tr("Previous result"), tr("Previous result")),
        _key("pagedown", "results('page(1)')", tr("Next page"), tr("A screen further")),
        _key("pageup", "results('page(-1)')", tr("Previous page"), tr("A screen back")),
        _key("f2", "surface(0)", tr("Current"), tr("Events that the model sees")),
        _key("f3", "surface(1)", tr("Shadowed"), tr("Events that a compaction replaced")),
        _key("f4", "surface(2)", tr("Log-only"), tr("Events that were never sent to the model")),
        _key("ctrl+r", "cycle('mode')", tr("Mode"), tr("Best, words, phrase or substring")),
        _key("ctrl+o", "cycle('sort')", tr("Order"), tr("By relevance, or newest first")),
        _key(
            "ctrl+n", "cycle('in')", tr("Kind"), tr("Prompts, replies, calls, output or reasoning")
        ),
        _key("ctrl+g", "project", tr("Project"), tr("One project, or all")),
        _key("ctrl+t", "cycle('since')", tr("Time"), tr("The past hour, day, week or month")),
        _key("ctrl+s", "session", tr("Session"), tr("The session that you came from, or all")),
        _key("ctrl+l", "unfilter", tr("Drop filters"), tr("Drop every filter")),
    ]
    AUTO_FOCUS = "#query"

    def __init__(self) -> None:
        super().__init__()
        self.finder = Finder()
        self.preview = ReaderPane(preview=True)
        self._suggester = FieldSuggester(self._field_values, self._offer)
        self._box = QueryBox(
            placeholder=tr("Search all sessions"),
            id="query",
            select_on_focus=False,
            suggester=self._suggester,
        )
        self._box.cursor_blink = False
        self._filters = FilterRow()
        self._offered: list[str] = []
        self._came_from: str | None = None
        self._previewed: object = None
        self._border: tuple[Content, Content] | None = None
        self._open_when_found = False
        self._asked_at = 0.0

    def compose(self) -> ComposeResult:
        yield HorizontalGroup(Static("/", id="slash"), self._box)
        yield self._filters
        with Horizontal():
            yield self.finder
            yield self.preview
        yield KeyHints()

    def come_from(self, key: str | None) -> None:
        """The user is opening the screen, so typing replaces the last query."""
        self._came_from = key
        self._box.select_all()

    def on_mount(self) -> None:
        host(self).snapshot_changed.subscribe(self, lambda _: self._catch_up())

    def on_screen_resume(self) -> None:
        self._catch_up()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "preview" or self.has_class("-narrow")

    async def action_results(self, action: str) -> None:
        await self.finder.results.run_action(action)

    async def action_tab(self) -> None:
        text = self._box.value
        if open_field(text) and (whole := await self._suggester.get_suggestion(text)):
            self._set_text(f"{whole} ")
        else:
            self.finder.fold()

    def action_preview(self) -> None:
        self.toggle_class("-previewing")

    def action_surface(self, number: int) -> None:
        chosen = set(self._values("surface") or SURFACES) ^ {SURFACES[number]}
        kept = [surface for surface in SURFACES if surface in chosen]
        self._set_field("surface", [] if len(kept) == len(SURFACES) else kept)

    def action_cycle(self, name: str) -> None:
        cycle, now = _CYCLES[name], self._values(name)
        at = cycle.index(now[-1]) + 1 if now and now[-1] in cycle else 0
        self._set_field(name, cycle[at : at + 1])

    def action_session(self) -> None:
        info = host(self).sessions.get(self._came_from or "")
        self._set_field("session", [info.id] if info and not self._values("session") else [])

    def action_unfilter(self) -> None:
        self._set_text(Search(self._box.value).unfiltered().text)

    @work(exclusive=True, group="menu")
    async def action_filters(self) -> None:
        examples = field_examples()
        choices = [
            Text.assemble(set_cell_size(it, 18), (what, "dim")) for it, what in examples.items()
        ]
        choices += [Text(tr("Only the session that you came from")), Text(tr("Drop every filter"))]
        choice = await self.app.push_screen_wait(Picker(tr("Filters"), choices))
        if choice is not None and choice < len(examples):
            name = list(examples)[choice].partition(":")[0]
            self._set_text(f"{self._box.value.rstrip()} {name}:".lstrip())
        elif choice is not None:
            (self.action_session, self.action_unfilter)[choice - len(examples)]()

    @work(exclusive=True, group="menu")
    async def action_project(self) -> None:
        newest_first = sorted(host(self).sessions.values(), key=lambda info: -info.updated_at)
        projects = list({path_key(one.cwd): one for one in newest_first if one.cwd}.values())
        choices = [
            Text.assemble(
                safe_line(one.project), (f"  {safe_line(shortened_home(one.cwd or ''))}", "dim")
            )
            for one in projects
        ]
        choice = await self.app.push_screen_wait(
            Picker(tr("Project"), [Text(tr("All projects")), *choices])
        )
        if choice == 0:
            self._set_field("project", [])
        elif choice:
            chosen = projects[choice - 1]
            is_ambiguous = sum(one.project == chosen.project for one in projects) > 1
            self._set_field(
                "project", [chosen.cwd if is_ambiguous and chosen.cwd else chosen.project]
            )

    @work(exclusive=True, group="menu")
    async def action_history(self) -> None:
        from ..history.opening import offer_history, paths_at

        app, row = host(self), self.finder.results.current
        if not (row and row.hit):
            return
        try:
            session = await app.open(row.info.key)
        except DshError as error:
            app.say(str(error), "error")
            return
        none = partial(app.say, tr("This hit names no file that a session read or changed."))
        offer_history(self, paths_at(session.now, row.hit.address), row.hit.snippet, none)

    @on(ResultList.Chosen)
    def action_open(self) -> None:
        self._search_for_text()
        self._open_when_found = not self.finder.is_current
        if self.finder.is_current and (row := self.finder.results.current):
            host(self).go_to(row.info.key, *_landing(row))

    @on(Input.Changed, "#query")
    def _search_for_text(self) -> None:
        text = self._box.value
        if (field := open_field(text)) and text.endswith((":", "：")):  # its value is yet to come
            text = text[:-1].removesuffix(field[0])
        if text != self.finder.search.text:
            self._asked_at = time.monotonic()
            self.finder.ask(Search(text, typing=True))
            self._describe()
        if not self._box.value:  # the suggester is not asked about an empty box
            self._offer([])

    def _values(self, name: str) -> list[str]:
        return Search(self._box.value).typed.values.get(name, [])

    def _set_field(self, name: str, values: Sequence[str]) -> None:
        self._set_text(with_field(self._box.value, name, values))

    def _set_text(self, text: str) -> None:
        self._box.value = text
        self._box.cursor_position = len(text)
        self._search_for_text()

    async def _field_values(self, name: str) -> list[str]:
        try:
            return await host(self).report(lambda query, stop: field_values(query, name, stop))
        except DshError:  # the search meets it too, and shows it
            return []

    def _offer(self, values: list[str]) -> None:
        if values != self._offered:
            self._offered = values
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
    async def _show_preview(self, row: ResultRow | None) -> None:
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
        finder, page = self.finder, self.finder.found.page
        counts = finder.counts.by_surface if finder.counts else {}
        self._filters.show_surfaces(self._values("surface") or SURFACES, counts)
        self._filters.show_help(self._offered, page.hints[0] if page and page.hints else "")
        # Setting either repaints the border, changed or not.
        if (border := (totals(finder, host(self).snapshot), position(finder))) != self._border:
            self._border = finder.border_title, finder.border_subtitle = border


def _landing(row: ResultRow) -> tuple[int | None, tuple[str, ...]]:
    """The event to show, and the words to mark there."""
    if row.hit is None or row.hit.role == "title":
        return None, ()
    matched = (row.hit.snippet[start:end] for start, end in row.hit.highlights)
    return row.hit.address, tuple(dict.fromkeys(matched))
