"""Keeps the reader's views showing the latest moment of a session."""

import time
from collections.abc import Generator, Hashable
from functools import partial

from msgspec import Struct
from textual import work
from textual.app import ComposeResult
from textual.containers import Vertical
from textual.widget import Widget

from ...core.log.surface import Surface
from ...core.transcript.events import EventList
from ...core.transcript.overview import overview_of
from ...core.transcript.session import Moment, OpenSession
from ...render.cards import DETAILS, SHORT
from ...render.overview_cards import overview_rows
from ...render.units import clock
from ..host import host
from ..widgets.card_view import CardView
from ..widgets.question import Question
from ..widgets.viewport import Spot
from . import frame
from .sources import Context, Conversation, Events, Outline, Source, View, event_detail

_LOADING_REDRAW_SECONDS = 0.5
_GROWING: tuple[View, ...] = ("conversation", "events")


class Lens(Struct, frozen=True):
    """A view, with its options."""

    view: View = "conversation"
    before: int | None = None
    types: str = ""
    surface: Surface | None = None


class Landing(Struct, frozen=True):
    """Where the cursor goes, once that is loaded."""

    seq: int
    unfold: bool = False
    follow: bool = False
    """To the end instead, and stay there."""
    exactly: tuple[Spot, int] | None = None
    """The top row and the cursor, when coming back."""


def _build(lens: Lens, now: Moment, width: int) -> Generator[None, None, Source]:
    if lens.view == "context":
        return Context(now, lens.before)
    if lens.view == "overview":
        overview = yield from overview_of(now)
        return Outline(now, list(overview_rows(overview, now, width)))
    events = EventList(now, lens.types, lens.surface)
    yield from events.fill()
    return Events(events, width)


class Stage(Widget):
    def __init__(self, preview: bool = False) -> None:
        super().__init__()
        self.session: OpenSession | None = None
        self.lens = Lens()
        self.main, self.detail = CardView("main"), CardView("detail")
        self.main.can_focus = self.detail.can_focus = not preview
        self.question = Question(self.main)
        self.preview = preview
        self._landing: Landing | None = None
        self._shown: tuple[OpenSession, Lens] | None = None
        self._now: Moment | None = None
        """The moment that is on screen."""
        self._detailed: object = None
        self._landed: Landing | None = None
        """Until the user moves. The pane often gets its size only after a landing."""
        self._before_overview: Landing | None = None
        self._width = self._height = 0
        self._presented_at = 0.0
        self._building = False
        self._untouched = True
        """Nobody has chosen a place, so a running session is followed."""
        self._seen = 0
        """How many cards there were when the end was last in view."""

    def compose(self) -> ComposeResult:
        with Vertical(id="views"):
            yield self.main
            if not self.preview:
                yield self.detail
        if not self.preview:
            yield self.question

    def on_mount(self) -> None:
        host(self).session_changed.subscribe(self, self._session_changed, immediate=True)

    def _session_changed(self, session: OpenSession) -> None:
        if session is not self.session or session.now is self._now:
            return
        # Drawing after each slice would take half the time that loading needs.
        if not session.loading or time.monotonic() - self._presented_at > _LOADING_REDRAW_SECONDS:
            self.present()

    @property
    def tools(self) -> int:
        saved = host(self).preferences.get("tools")
        return DETAILS.index(saved) if saved in DETAILS else SHORT

    def open(
        self,
        session: OpenSession | None,
        lens: Lens,
        landing: Landing | None = None,
        details: dict[Hashable, int] | None = None,
    ) -> None:
        if (session, lens.view) != (self.session, self.lens.view):
            self.main.details = {}
            self.main.reset(Source())
        self.main.details = self.main.details if details is None else details
        if self.detail.has_focus:
            self.screen.set_focus(self.main)
        self.session, self.lens, self._landing = session, lens, landing
        self._untouched, self._landed, self._before_overview = landing is None, None, None
        self.set_class(lens.view == "events" and session is not None, "-events")
        self.present()

    def change_lens(self, lens: Lens) -> None:
        """Keeps the place in the log. The overview is read from its top, and hands it on."""
        # The place that was asked for, since this view may have had only something near it.
        landing, seq, following = self._landing or self._landed, self.main.seq, self.main.following
        if landing:
            landing = Landing(landing.seq, follow=landing.follow)
        elif seq is not None and (following or not self._untouched):
            landing = Landing(seq, follow=following)
        else:
            landing = self._before_overview
        in_overview = lens.view == "overview"
        self.open(self.session, lens, None if in_overview else landing)
        self._before_overview = landing if in_overview else None

    def present(self) -> None:
        self._presented_at = time.monotonic()
        if self.session is None:
            self._shown = self._now = None
        elif self.lens.view == "conversation":
            now, reasoning = self.session.now, host(self).preferences.get("reasoning") is True
            self._take(Conversation(now, self.tools, reasoning), now)
        elif not self._building:
            self._building = True
            self._build_aside()

    @work(group="build")
    async def _build_aside(self) -> None:
        """One build at a time, so that a busy log cannot keep each from finishing."""
        built = None
        try:
            while self.session and self.lens.view != "conversation":
                session, wanted = self.session, (self.lens, self.session.now, self.main.text_width)
                if wanted == built:
                    break
                source: Source = await host(self).ask(partial(_build, *wanted))
                if (session, wanted[0]) == (self.session, self.lens):
                    self._take(source, wanted[1])
                built = wanted
        finally:
            self._building = False

    def _take(self, source: Source, now: Moment) -> None:
        assert self.session
        main, before, is_new = self.main, self._now, self._shown != (self.session, self.lens)
        self._shown, self._now = (self.session, self.lens), now
        settling = is_new or not main.source or before is None or before.loading
        if is_new:
            main.reset(source)
        else:
            main.update(source)
        if settling:
            self._seen = len(source)
        if self._landing:
            self._land(self._landing, now)
        elif self._untouched and now.running and self.lens.view in _GROWING:
            main.follow()

    def _land(self, landing: Landing, now: Moment) -> None:
        loaded = landing.seq < now.events + len(now.closers)
        if landing.follow:
            self.main.follow()
        elif landing.exactly and not now.loading:
            self.main.port.top, self.main.port.cursor = landing.exactly
            self.main.port.visible()
            self.main.redraw()
        elif loaded or not now.loading:
            self.main.land(landing.seq, landing.unfold)
        # Until the log is read to its end, the item may still grow or prove to be another.
        if loaded and not now.loading:
            self._landing, self._landed = None, landing

    def on_scroller_changed(self, event: CardView.Changed) -> None:
        event.stop()
        if event.by_user and self.main.source:
            self._landing, self._landed, self._untouched = None, None, False
        if (self._width, self._height) != (self.main.text_width, self.main.port.height):
            self._height = self.main.port.height
            if self._landed and self._now:
                self.main.port.top = Spot(0)
                self._land(self._landed, self._now)
        if self.main.port.at_end:
            self._seen = len(self.main.source)
        if self._width != self.main.text_width:
            self._width = self.main.text_width
            if self.lens.view in ("events", "overview"):  # their columns follow the width
                self.present()
        self._show_detail()
        self._label()

    def _show_detail(self) -> None:
        source, now = self.main.source, self._now
        rows = source.events[self.main.port.cursor] if isinstance(source, Events) and source else []
        shown = rows and now and (rows[0], len(rows), now.log.replaced_by.get(rows[0].seq))
        if (shown, self.main.marks) != (self._detailed, self.detail.marks):
            self._detailed, self.detail.marks = shown, self.main.marks
            width = self.main.text_width
            self.detail.reset(event_detail(rows, now, width) if rows and now else Source())

    def _label(self) -> None:
        width, now = self.outer_size.width, self.session.now if self.session else None
        self.border_title = frame.title(now, width) if now else ""
        view = None if self.preview else self.lens.view
        self.border_subtitle = frame.footer(view, self._status(now), width) if now else ""

    def _status(self, now: Moment) -> list[tuple[str, str]]:
        main, lens = self.main, self.lens
        status = [(main.status, "$text-warning")]
        if lens.view == "events":
            status.append((lens.types[:20], "$text-accent"))
            surface = lens.surface or "any surface"
            status.append((f"{surface} (s)", "$text-accent" if lens.surface else ""))
        if isinstance(main.source, Context):
            status.append((f"{main.source.when} ([ ])", "$text-accent"))
        if not main.source and not now.loading and not self._building:
            status.append(("nothing to show", ""))
        if main.card and main.card.shadowed:
            status.append(("┆ shadowed", ""))
        event = None if main.seq is None else now.event(main.seq)
        if event and lens.view in ("conversation", "context"):
            status.append((f"#{event.seq} {clock(event.time, '%H:%M:%S')}", ""))
        if (new := len(main.source) - self._seen) > 0 and lens.view in _GROWING:
            status.append((f"↓ {new:,} new (G)", "bold $text-success"))
        elif now.running and lens.view in _GROWING:
            status.append(("following", "$text-success") if main.following else ("paused (G)", ""))
        return [one for one in status if one[0]]
