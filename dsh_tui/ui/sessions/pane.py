"""The left pane: the session list, with its filter, order and folds."""

import os
from contextlib import suppress
from typing import Any, ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from ...core.catalog.summary import SessionInfo
from ...core.engine.engine import EngineSnapshot
from ...core.language import tr
from ...core.log.paths import last_part, path_key
from ...core.reports.listing import (
    LIST_ORDERS,
    ListOptions,
    ListOrder,
    ListRow,
    arrange,
    hidden_sessions,
    names_of_homes,
)
from ...render.safe import safe_line
from ..host import host
from ..refresher import Refresher
from .session_list import SessionList

_AGE_REDRAW_SECONDS = 30


class SessionsPane(Vertical):
    HELP_TITLE = tr("Sessions")
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "exclamation_mark",
            "attention",
            tr("Needs me"),
            tooltip=tr("Only the sessions that need attention, or all"),
        ),
        Binding("f", "filter", tr("Filter"), tooltip=tr("Filter by title, project, state or id")),
        Binding("p", "project", tr("Project"), tooltip=tr("This project only, or all")),
        Binding(
            "s", "sort", tr("Sort"), tooltip=tr("Sort by recent, created, turns, title, project")
        ),
        Binding(
            "a", "archived", tr("Archived"), tooltip=tr("Show or hide archived and empty sessions")
        ),
        Binding("escape", "clear", tr("Clear filter"), show=False, tooltip=tr("Drop the filter")),
        Binding("down", "step(1)", show=False),
        Binding("up", "step(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.view = ListOptions()
        self.list = SessionList()
        self._box = Input(placeholder=tr("title, project, state or id"), compact=True)
        self._wanted: str | None = None
        self._from_top = self._offers_attention = False
        self._is_first_reading = True
        self._rearrange = Refresher(self, self._arrange).request

    def compose(self) -> ComposeResult:
        self._box.display = False
        yield self._box
        yield self.list

    def on_mount(self) -> None:
        if (order := host(self).preferences.get("order")) in LIST_ORDERS:
            self.view = replace(self.view, order=order)
        host(self).sessions_changed.subscribe(self, lambda _: self.catch_up())
        self.set_interval(_AGE_REDRAW_SECONDS, self.list.redraw)
        # So that the first frame has rows, if the store is listed already.
        if not self.list.rows:
            self.list.set_rows(_rows_of(host(self).engine.snapshot, self.view))
        self._rearrange()

    @property
    def selected(self) -> SessionInfo | None:
        return self.list.current.info if self.list.current else None

    @property
    def is_seeking(self) -> bool:
        """Whether the cursor is still on its way to a session given to `select`."""
        return self._wanted is not None

    def catch_up(self) -> None:
        """Sorting a list that nobody sees would hold back the search in front of it."""
        if self.screen.is_current:
            self._rearrange()

    def select(self, key: str) -> None:
        """Put the cursor on a session, undoing whatever hides it."""
        self._wanted = key
        self._rearrange()

    def action_filter(self) -> None:
        self._box.display = True
        self._box.focus()

    def action_clear(self) -> None:
        self._box.value, self._box.display = "", False
        if self.view.attention:
            self._change(attention=False)
        self.list.focus()

    def action_attention(self) -> None:
        self._from_top = not self.view.attention
        self._change(attention=not self.view.attention)

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "attention" or self.view.attention or host(self).snapshot.attention > 0

    def action_step(self, by: int) -> None:
        self.list.action_move(by)

    def action_project(self) -> None:
        self._change(project=None if self.view.project else self._this_project())

    def action_sort(self) -> None:
        order = LIST_ORDERS[(LIST_ORDERS.index(self.view.order) + 1) % len(LIST_ORDERS)]
        host(self).preferences["order"] = order
        self._from_top = True
        self._change(order=order)

    def action_archived(self) -> None:
        self._change(hidden=not self.view.hidden)

    @on(Input.Changed)
    def _filter(self, event: Input.Changed) -> None:
        self._from_top = bool(event.value)
        self._change(text=event.value)

    @on(Input.Submitted)
    def _keep_filter(self) -> None:
        self._box.display = bool(self._box.value)
        self.list.focus()

    @on(SessionList.Folded)
    def _fold(self) -> None:
        if self.selected:
            self._change(unfolded=(self.view.unfolded or frozenset()) ^ {self.selected.key})

    def _this_project(self) -> str | None:
        """The one that the app was started in or, failing that, the selected session's."""
        projects = {path_key(info.cwd) for info in host(self).sessions.values() if info.cwd}
        with suppress(OSError):  # the working folder may have been deleted
            if path_key(here := os.path.realpath(os.curdir)) in projects:
                return here
        return self.selected.cwd if self.selected else None

    def _change(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self._rearrange()

    async def _arrange(self) -> None:
        app = host(self)
        view, snapshot = self.view, app.snapshot
        if not snapshot.listed:
            return
        from_top, self._from_top = self._from_top, False
        rows, homes = await app.ask(
            lambda: (_rows_of(snapshot, view), names_of_homes(snapshot.sessions.values()))
        )
        if homes != self.list.homes:
            self.list.homes = homes
            self.list.redraw()
        # While the first reading reorders the list, an untouched cursor stays at the top.
        unsettled = self.selected is not None and self.selected.summary is None
        if self.selected and unsettled and self.list.moved:
            self._wanted = self._wanted or self.selected.key  # it may turn out to be a child
        self.list.placeholder = self._why_empty()
        stays_at_top = (unsettled or self._is_first_reading) and not self.list.moved
        self._is_first_reading = self._is_first_reading and snapshot.indexing
        self.list.set_rows(rows, from_top=from_top or stays_at_top)
        self._label()
        if self._offers_attention != (offers := self.check_action("attention", ())):
            self._offers_attention = offers
            self.refresh_bindings()
        if self._wanted in snapshot.sessions:
            self._reach(snapshot.sessions[self._wanted])
        elif snapshot is app.snapshot:
            self._wanted = None

    def _reach(self, info: SessionInfo) -> None:
        if (index := self.list.index_of(info.key)) is not None:
            self._wanted = None
            self.list.move_to(index)
            return
        snapshot, view = host(self).snapshot, self.view
        hidden = hidden_sessions(list(snapshot.sessions.values()), snapshot.families)
        in_project = path_key(view.project or "") == path_key(info.cwd or "")
        self._box.value, self._box.display = "", False
        self._change(
            text="",
            attention=False,
            project=view.project if in_project else None,
            hidden=view.hidden or info.key in hidden,
            unfolded=(view.unfolded or frozenset()).union(snapshot.families.ancestors(info.key)),
        )

    def _label(self) -> None:
        view, sessions = self.view, host(self).sessions.values()
        heading = tr("Needs attention") if view.attention else tr("Sessions")
        self.border_title = _dotted(heading, safe_line(last_part(view.project or "")))
        archived = sum(info.archived for info in sessions)
        empty = sum(info.is_empty and not info.archived for info in sessions)
        hidden = "" if view.attention else _hidden_words(archived, empty, view.hidden)
        self.border_subtitle = _dotted(hidden, _order_words(view.order))

    def _why_empty(self) -> list[Text]:
        sessions, view = host(self).sessions.values(), self.view
        if not sessions:
            problems = (Text(safe_line(problem)) for problem in host(self).snapshot.problems)
            return [Text(tr("No sessions. New ones show by themselves.")), *problems]
        any_hidden = any(info.archived or info.is_empty for info in sessions)
        hints = {
            tr("Esc clears the filter."): view.text or view.attention,
            tr("p shows all projects."): view.project,
            tr("a shows archived and empty ones."): any_hidden
            and not (view.hidden or view.attention),
        }
        only_attention = view.attention and not view.text
        verdict = tr("Nothing needs attention.") if only_attention else tr("No session matches.")
        return [Text(verdict), *(Text(hint, "dim") for hint in hints if hints[hint])]


def _rows_of(snapshot: EngineSnapshot, view: ListOptions) -> list[ListRow]:
    return arrange(snapshot.sessions.values(), snapshot.families, view)


def _dotted(*parts: str) -> Text:
    return Text(" · ".join(filter(None, parts)))


def _hidden_words(archived: int, empty: int, shown: bool) -> str:
    if archived and empty:
        count = archived + empty
        return tr("{count:,} hidden", count=count) if not shown else tr("all shown")
    if archived:
        return (
            tr("{count:,} archived shown", count=archived)
            if shown
            else tr("{count:,} archived hidden", count=archived)
        )
    if empty:
        return (
            tr("{count:,} empty shown", count=empty)
            if shown
            else tr("{count:,} empty hidden", count=empty)
        )
    return ""


def _order_words(order: ListOrder) -> str:
    return {
        "recent": tr("by recent"),
        "created": tr("by created"),
        "turns": tr("by turns"),
        "title": tr("by title"),
        "project": tr("by project"),
    }[order]
