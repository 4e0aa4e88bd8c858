"""The inspector: one session's report, or what needs attention in the whole store."""

from collections.abc import Generator
from typing import ClassVar

from rich.text import Text
from textual import work
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical

from ...core.errors import DshError
from ...core.language import tr
from ...core.query.service import SessionQuery
from ...core.recovery.report import RecoveryReport, build_report
from ...core.recovery.survey import survey_of
from ...core.transcript.saving import FileExists, file_stem, save
from ...core.transcript.session import Moment, OpenSession
from ...render.recovery.records import stranded_lines
from ...render.recovery.session import report_sheet
from ...render.recovery.sheet import Sheet
from ...render.recovery.store import survey_sheet
from ...render.safe import safe_line
from ..history.opening import open_history
from ..host import host
from ..keys import key
from ..reader.json_screen import JsonScreen
from ..refresher import Refresher
from ..widgets.key_hints import KeyHints
from ..widgets.page import Page
from ..widgets.question import Question
from .view import SheetView


def _report_on(now: Moment, query: SessionQuery) -> Generator[None, None, RecoveryReport]:
    survey = yield from survey_of(query)
    return (yield from build_report(now, query.listing(), survey))


def _store_sheet(query: SessionQuery) -> Generator[None, None, Sheet]:
    survey = yield from survey_of(query)
    return survey_sheet(survey, query.listing().everything.values())


class InspectorScreen(Page):
    CSS_PATH = "inspector.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "dismiss", tr("Back"), tr("Leave this report"), show=True),
        key(
            "l,right",
            "follow",
            tr("Go there"),
            tr("To this place in the timeline, or session"),
            show=True,
        ),
        key("J", "json", tr("JSON"), tr("The JSON of this event or closer"), show=True),
        key("H", "history", tr("File history"), tr("Every change to this file, across sessions")),
        key("right_square_bracket", "section(1)", tr("Next section"), tr("Next section")),
        key("left_square_bracket", "section(-1)", tr("Previous section"), tr("Previous section")),
        key("e", "export", tr("Export"), tr("Save the stranded events as JSON Lines"), show=True),
        key("s", "store", tr("Store"), tr("What needs attention in the whole store"), show=True),
    ]

    def __init__(self, key: str | None) -> None:
        super().__init__()
        self.key = key
        self.report: RecoveryReport | None = None
        self.view = SheetView()
        self._box = Vertical(id="report")
        self._question = Question(self.view)
        self._session: OpenSession | None = None
        """Held, so that the engine keeps following it."""
        self._refresher = Refresher(self, self._update_or_explain, rests=True)
        self._resizer = Refresher(self, self._show_report)

    def compose(self) -> ComposeResult:
        with self._box:
            yield self.view
            yield self._question
        yield KeyHints()

    def on_mount(self) -> None:
        self._say(tr("Reading…"))
        self.view.focus()
        host(self).sessions_changed.subscribe(self, self._changed)
        host(self).session_changed.subscribe(self, self._changed)
        self._changed()

    def on_resize(self) -> None:
        self.call_after_refresh(self._resizer.request)

    def _changed(self, what: object = None) -> None:
        if isinstance(what, OpenSession) and what is not self._session:
            return
        self._refresher.request()

    async def _update_or_explain(self) -> None:
        try:
            await self._update()
        except DshError as error:
            self.report = None
            self._say(tr("There is nothing to inspect. {why}", why=error))

    async def _update(self) -> None:
        app = host(self)
        if self.key:
            if self.key not in app.sessions:
                raise DshError(tr("That session is no longer in the store."))
            self._session = session = self._session or await app.open(self.key)
            self._title(tr("Inspect · {label}", label=session.info.label[:200]), session.info.id)
            if session.loading:
                return
            self.report = await app.report(lambda query, _: _report_on(session.now, query))
            await self._show_report()
        else:
            sheet: Sheet = await app.report(lambda query, _: _store_sheet(query))
            sessions = app.sessions.values()
            waiting = sum(info.refused is None and info.activity is None for info in sessions)
            subtitle = tr("{count:,} not checked yet", count=waiting) if waiting else ""
            self._title(tr("Inspect the store"), subtitle)
            self.view.show(sheet)

    def _title(self, title: str, subtitle: str) -> None:
        self._box.border_title = Text(safe_line(title), "bold")
        self._box.border_subtitle = Text(safe_line(subtitle))

    def _say(self, text: str) -> None:
        sheet = Sheet()
        sheet.say(text, "muted")
        self.view.show(sheet)

    async def _show_report(self) -> None:
        """On the engine's thread, since a suggested command depends on the stores on disk."""
        report, width = self.report, self.view.text_width
        if report is None:
            return
        sheet: Sheet = await host(self).ask(lambda: report_sheet(report, width))
        if report is self.report:
            self.view.show(sheet)
            self.refresh_bindings()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "export":
            return bool(self.report and self.report.findings.stranded)
        if action == "follow":
            entry = self.view.entry
            return bool(entry and (entry.key or entry.seq is not None))
        return self.key is not None or action not in ("json", "store")

    def on_scroller_changed(self) -> None:
        self.refresh_bindings()

    def on_card_view_chosen(self) -> None:
        entry = self.view.entry
        if entry and entry.key and entry.key != self.key:
            self.app.push_screen(InspectorScreen(entry.key))
        elif entry and entry.events:
            self.action_json()
        else:
            self.action_follow()

    def action_follow(self) -> None:
        entry = self.view.entry
        if entry and (key := entry.key or (entry.seq is not None and self.key)):
            host(self).go_to(key, entry.seq)

    def action_json(self) -> None:
        if (entry := self.view.entry) and entry.events:
            first = entry.events[0]
            is_closer = self.report is not None and first in self.report.closers
            title = f"#{first.seq} {first.type}"
            if is_closer:
                title = tr("{event} · not on disk", event=title)
            self.app.push_screen(JsonScreen(title, entry.events))

    def action_history(self) -> None:
        entry, now = self.view.entry, self.report.now if self.report else None
        open_history(self.view, now, entry.seq if entry else None, self._question)

    def action_section(self, direction: int) -> None:
        self.view.to_section(direction)

    def action_store(self) -> None:
        self.app.push_screen(InspectorScreen(None))

    def action_export(self) -> None:
        if self.report:
            stem = file_stem(self.report.info.id)
            self._ask_path(tr("Save stranded events as"), f"{stem}.stranded.jsonl")

    def _ask_path(self, label: str, path: str) -> None:
        self._question.ask(label, tr("a file"), self._export, path, live=False)

    @work
    async def _export(self, path: str) -> None:
        app, path = host(self), path.strip()
        if not (self.report and path):
            return
        lines = stranded_lines(self.report)
        try:
            written: str = await app.ask(lambda: save(lines, path, app.store, overwrite=False))
        except FileExists:
            self._ask_path(tr("That file exists. Another name:"), path)
        except DshError as error:
            app.say(str(error), "error")
        else:
            app.say(tr("Exported to {path}", path=written))
