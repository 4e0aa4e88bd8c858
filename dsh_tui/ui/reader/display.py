"""Keeps the latest moment of a session on screen, in the view that the navigation asks for."""

import asyncio
import time
from collections.abc import Callable, Hashable
from functools import partial

from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from ...core.engine.engine import EngineSnapshot
from ...core.errors import DshError
from ...core.language import tr, tr_count
from ...core.transcript.session import Moment, OpenSession
from ...render.cards import DETAILS, SHORT, Card
from ...render.event_cards import surface_name
from ...render.units import clock
from ..host import host
from ..refresher import Refresher
from ..widgets.card_source import CardList, CardSource
from ..widgets.card_view import CardView
from ..widgets.question import Question
from ..widgets.viewport import ScrollPosition
from . import frame
from .navigation import Navigation, ScrollTarget, ViewOptions
from .sources import Events, event_detail
from .views import VIEWS, ReaderView, ViewInput

_LOADING_REDRAW_SECONDS = 0.5
_LARGE_EVENT_BYTES = 100_000
"""Formatting more JSON than this would hold up the screen."""


class SessionDisplay(Widget):
    def __init__(self, preview: bool = False) -> None:
        super().__init__()
        self.navigation = Navigation()
        self.main, self.detail = CardView("main"), CardView("detail")
        self.main.can_focus = self.detail.can_focus = not preview
        self.question = Question(self.main)
        self.preview = preview
        self._builder = Refresher(self, self._build)
        self._opened: tuple[OpenSession | None, str] | None = None
        """The session and the view that `main` belongs to."""
        self._shown: ViewInput | None = None
        """What the cards in `main` were built from."""
        self._subagents: list[str] = []
        self._detail_of: object = None
        self._text_size = (0, 0)
        self._presented_at = 0.0

    def compose(self) -> ComposeResult:
        with Vertical(id="views"):
            yield self.main
            if not self.preview:
                yield self.detail
        if not self.preview:
            yield self.question

    def on_mount(self) -> None:
        host(self).session_changed.subscribe(self, self._session_changed, immediate=True)
        host(self).snapshot_changed.subscribe(self, self._listing_changed)

    @property
    def session(self) -> OpenSession | None:
        return self.navigation.session

    @property
    def options(self) -> ViewOptions:
        return self.navigation.options

    @property
    def view(self) -> ReaderView:
        return VIEWS[self.options.view]

    @property
    def tools(self) -> int:
        """How much of a tool's output shows."""
        saved = host(self).preferences.get("tools")
        return DETAILS.index(saved) if saved in DETAILS else SHORT

    def _session_changed(self, session: OpenSession) -> None:
        if session is not self.session:
            if self.main.source.depends_on(session):
                self.present()
            return
        if self._shown and self._shown.now is session.now:
            return
        # Drawing after each slice would take half the time that loading needs.
        if not session.loading or time.monotonic() - self._presented_at > _LOADING_REDRAW_SECONDS:
            self.present()

    def _listing_changed(self, snapshot: EngineSnapshot) -> None:
        """A subagent can be listed after its parent's last event, and some views count it."""
        if self.session and not self.view.is_instant:
            keys = list(snapshot.families.descendants(self.session.info.key, subagents_only=True))
            if keys != self._subagents:
                self._subagents = keys
                self.present()

    def navigated(self, details: dict[Hashable, int] | None = None) -> None:
        """Call this after changing the navigation. `details` restores what was folded."""
        if (opened := (self.session, self.options.view)) != self._opened:
            self._opened, self._shown, self.main.details = opened, None, {}
            self._builder.cancel()
            self.main.reset(CardSource())
        if details is not None:
            self.main.details = details
        if self.detail.has_focus:
            self.screen.set_focus(self.main)
        self.set_class(self.options.view == "events" and self.session is not None, "-events")
        self.present()

    def present(self) -> None:
        """Build the view again, and show it."""
        self._presented_at = time.monotonic()
        if self.session and self.view.is_instant:
            given = self._view_input(self.session)
            source = self.view.build(given)
            assert isinstance(source, CardSource)
            self._show(source, given)
        elif self.session:
            self._builder.request()

    def _view_input(self, session: OpenSession) -> ViewInput:
        app = host(self)
        reasoning = app.preferences.get("reasoning") is True
        width = self.main.text_width
        return ViewInput(session.now, self.options, width, self.tools, reasoning, app.engine)

    async def _build(self) -> None:
        assert self.session
        given = self._view_input(self.session)
        try:
            source: CardSource = await host(self).ask(partial(self.view.build, given))
        except DshError as error:
            source = CardList([(Card("row", str(error)), None)])
        if given.options == self.options:
            self._show(source, given)

    def _show(self, source: CardSource, given: ViewInput) -> None:
        before, self._shown = self._shown, given
        is_new = before is None or before.options != given.options
        if is_new or not self.main.source or (before and before.now.loading):
            self.navigation.saw_all(len(source))  # what was there already is not news
        if is_new:
            self.main.reset(source)
        else:
            self.main.update(source)
        if target := self.navigation.next_scroll(given.now, view_grows=self.view.grows):
            self._scroll_to_target(target)

    def _scroll_to_target(self, target: ScrollTarget) -> None:
        if target.follow:
            self.main.follow()
        elif target.position:
            self.main.restore(target.position)
        else:
            self.main.go_to_event(target.seq, target.unfold)

    def on_scroller_changed(self, event: CardView.Changed) -> None:
        event.stop()
        main = self.main
        if event.by_user and main.source:
            self.navigation.user_moved()
        if (size := (main.text_width, main.port.height)) != self._text_size:
            is_new_width, self._text_size = size[0] != self._text_size[0], size
            if target := self.navigation.reached:  # the pane often gets its size only afterwards
                main.restore(ScrollPosition())
                self._scroll_to_target(target)
            if is_new_width and self.view.has_columns:
                self.present()
        if main.port.at_end:
            self.navigation.saw_all(len(main.source))
        self._show_detail()
        self._label_border()

    def _show_detail(self) -> None:
        source, now = self.main.source, self._shown.now if self._shown else None
        rows = source.events[self.main.port.cursor] if isinstance(source, Events) and source else []
        shown = rows and now and (rows[0], len(rows), now.replaced_by(rows[0].seq))
        if (shown, self.main.marks) != (self._detail_of, self.detail.marks):
            self._detail_of, self.detail.marks = shown, self.main.marks
            self.workers.cancel_group(self, "detail")
            self.detail.reset(CardSource())
            if rows and now:
                build = partial(event_detail, rows, now, self.main.text_width)
                if sum(len(row.raw) for row in rows) < _LARGE_EVENT_BYTES:
                    self.detail.reset(build())
                else:
                    self._show_large_detail(build)

    @work(group="detail")
    async def _show_large_detail(self, build: Callable[[], CardSource]) -> None:
        self.detail.reset(await asyncio.to_thread(build))

    def _label_border(self) -> None:
        width, now = self.outer_size.width, self.session.now if self.session else None
        self.border_title = frame.title(now, width) if now else ""
        view = None if self.preview else self.options.view
        self.border_subtitle = frame.footer(view, self._status(now), width) if now else ""

    def _status(self, now: Moment) -> list[tuple[str, str]]:
        """The texts at the right of the lower border, each with its style."""
        main, options = self.main, self.options
        status = [(main.status, "$text-warning"), (main.source.status(), "$text-accent")]
        if options.view == "events":
            status.append((options.types[:20], "$text-accent"))
            surface = surface_name(options.surface) if options.surface else tr("any surface")
            status.append((f"{surface} (s)", "$text-accent" if options.surface else ""))
        if self._shown and not main.source and not now.loading:
            status.append((tr("nothing to show"), ""))
        if main.card and main.card.shadowed:
            status.append((tr("┆ shadowed"), ""))
        if self.view.shows_time and main.seq is not None and (event := now.event(main.seq)):
            status.append((f"#{event.seq} {clock(event.time, '%H:%M:%S')}", ""))
        if self.view.grows:
            status.append(self._following_status(now))
        return [one for one in status if one[0]]

    def _following_status(self, now: Moment) -> tuple[str, str]:
        if new := self.navigation.unseen(len(self.main.source)):
            return tr_count("↓ {count:,} new (G)", "↓ {count:,} new (G)", new), "bold $text-success"
        if not now.running:
            return "", ""
        return (tr("following"), "$text-success") if self.main.following else (tr("paused (G)"), "")
