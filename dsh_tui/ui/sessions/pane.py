"""The left pane: the session list, with its filter, order and folds."""

import os
from typing import Any, ClassVar

from msgspec.structs import replace
from rich.text import Text
from textual import on
from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import Vertical
from textual.widgets import Input

from ...core.catalog.summary import SessionInfo
from ...core.engine.engine import Snapshot
from ...core.reports.listing import ORDERS, View, arrange, lineage, parents_of
from ...render.safe import safe_line
from ..host import host
from ..refresher import Refresher
from .session_list import SessionList

_AGE_REDRAW_SECONDS = 30


class SessionsPane(Vertical):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("f", "filter", "Filter", tooltip="Filter by title, project, state or id"),
        Binding("p", "project", "Project", tooltip="This project only, or all"),
        Binding("s", "sort", "Sort", tooltip=f"Sort by {', '.join(ORDERS)}"),
        Binding("a", "archived", "Archived", tooltip="Show or hide archived sessions"),
        Binding("escape", "clear", "Clear filter", show=False, tooltip="Drop the filter text"),
        Binding("down", "step(1)", show=False),
        Binding("up", "step(-1)", show=False),
    ]

    def __init__(self) -> None:
        super().__init__()
        self.view = View()
        self.list = SessionList()
        self._box = Input(placeholder="title, project, state or id", compact=True)
        self._wanted: str | None = None
        self._from_top = False
        self._rearrange = Refresher(self, self._arrange).request

    def compose(self) -> ComposeResult:
        self._box.display = False
        yield self._box
        yield self.list

    def on_mount(self) -> None:
        if (order := host(self).preferences.get("order")) in ORDERS:
            self.view = replace(self.view, order=order)
        host(self).sessions_changed.subscribe(self, lambda _: self.catch_up())
        host(self).snapshot_changed.subscribe(self, self._mark_refused)
        self.set_interval(_AGE_REDRAW_SECONDS, self.list.redraw)
        # So that the first frame has rows, if the store is listed already.
        if not self.list.rows:
            self.list.set_rows(arrange(host(self).engine.snapshot.sessions.values(), self.view))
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
        self.list.focus()

    def action_step(self, by: int) -> None:
        self.list.action_move(by)

    def action_project(self) -> None:
        self._change(project=None if self.view.project else self._this_project())

    def action_sort(self) -> None:
        order = ORDERS[(ORDERS.index(self.view.order) + 1) % len(ORDERS)]
        host(self).preferences["order"] = order
        self._from_top = True
        self._change(order=order)

    def action_archived(self) -> None:
        self._change(archived=not self.view.archived)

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
        here = os.path.realpath(os.curdir)
        if any(info.cwd == here for info in host(self).sessions.values()):
            return here
        return self.selected.cwd if self.selected else None

    def _change(self, **changes: Any) -> None:
        self.view = replace(self.view, **changes)
        self._rearrange()

    def _mark_refused(self, snapshot: Snapshot) -> None:
        if self.list.refused != snapshot.refused:
            self.list.refused = snapshot.refused
            self.list.redraw()

    async def _arrange(self) -> None:
        app = host(self)
        view, snapshot = self.view, app.snapshot
        if not snapshot.listed:
            return
        from_top, self._from_top = self._from_top, False
        rows = await app.ask(lambda: arrange(snapshot.sessions.values(), view))
        # While the first reading reorders the list, an untouched cursor stays at the top.
        unsettled = self.selected is not None and self.selected.summary is None
        if self.selected and unsettled and self.list.moved:
            self._wanted = self._wanted or self.selected.key  # it may turn out to be a child
        self.list.placeholder = self._why_empty()
        self.list.set_rows(rows, from_top=from_top or (unsettled and not self.list.moved))
        self._label()
        if self._wanted in snapshot.sessions:
            self._reach(snapshot.sessions[self._wanted])
        elif snapshot is app.snapshot:
            self._wanted = None

    def _reach(self, info: SessionInfo) -> None:
        if (index := self.list.index_of(info.key)) is not None:
            self._wanted = None
            self.list.move_to(index)
            return
        sessions = host(self).sessions
        keys = lineage(info.key, parents_of(sessions.values()))
        self._box.value, self._box.display = "", False
        self._change(
            text="",
            project=self.view.project if self.view.project == info.cwd else None,
            archived=self.view.archived
            or any(sessions[key].archived for key in keys if key in sessions),
            unfolded=(self.view.unfolded or frozenset()) | set(keys[1:]),
        )

    def _label(self) -> None:
        view = self.view
        project = os.path.basename(view.project.replace("\\", "/")) if view.project else ""
        self.border_title = Text(" · ".join(filter(None, ("Sessions", safe_line(project)))))
        hidden = sum(info.archived for info in host(self).sessions.values())
        archived = f"{hidden} archived {'shown' if view.archived else 'hidden'}" if hidden else ""
        self.border_subtitle = Text(" · ".join(filter(None, (archived, f"by {view.order}"))))

    def _why_empty(self) -> list[Text]:
        sessions = host(self).sessions.values()
        if not sessions:
            problems = (Text(safe_line(problem)) for problem in host(self).snapshot.problems)
            return [Text("No sessions. New ones show by themselves."), *problems]
        hints = {
            "Esc clears the filter.": self.view.text,
            "p shows all projects.": self.view.project,
            "a shows archived ones.": not self.view.archived and any(s.archived for s in sessions),
        }
        return [Text("No session matches."), *(Text(hint, "dim") for hint in hints if hints[hint])]
