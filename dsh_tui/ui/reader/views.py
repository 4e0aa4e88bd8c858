"""The views of a session. To add one, write a `CardSource` and add an entry to `VIEWS`.

Its number key, its tab, its place in the round of `v`, its help and its command follow from that.
A card leads somewhere, in this session or another, through the source's `target`.
"""

from collections.abc import Callable, Generator

from msgspec import Struct

from ...core.engine.engine import Engine
from ...core.language import tr
from ...core.transcript.events import EventList
from ...core.transcript.overview import overview_of
from ...core.transcript.session import Moment
from ...render.overview_cards import overview_rows
from ..widgets.card_source import CardSource
from .navigation import ViewOptions
from .sources import Conversation, Events, ModelContext, Outline

SlicedBuild = Generator[None, None, CardSource]
"""Long work yields now and then, so that the engine can answer others in between."""


class ViewInput(Struct, frozen=True):
    """All that a view is built from."""

    now: Moment
    options: ViewOptions
    width: int
    tools: int
    """How much of a tool's output shows."""
    reasoning: bool
    engine: Engine
    """For a view that needs other sessions too."""


class ReaderView(Struct, frozen=True):
    name: str
    """As it is saved in the preferences."""
    label: str
    purpose: str
    build: Callable[[ViewInput], CardSource | SlicedBuild]
    """Runs on the engine's thread, and again whenever the session changes."""
    is_instant: bool = False
    """`build` takes no time and reads only the moment, so it runs on the UI thread."""
    grows: bool = False
    """New events come at its end, which can be followed."""
    has_columns: bool = False
    """It is built again when the width changes."""
    read_from_top: bool = False
    """It opens at its top, and not at the place in the log that the view before it showed."""
    shows_time: bool = False
    """The border tells the seq and the time of the event at the cursor."""


def _events(given: ViewInput) -> SlicedBuild:
    events = EventList(given.now, given.options.types, given.options.surface)
    yield from events.fill()
    return Events(events, given.width)


def _overview(given: ViewInput) -> SlicedBuild:
    # On first use, which keeps start-up short.
    from ...core.reports.changes import changes_of
    from ..usage.overview import gather_cost_rows

    overview = yield from overview_of(given.now)
    changes = yield from changes_of(given.now)
    listed = given.engine.snapshot
    keys = list(listed.families.descendants(given.now.info.key, subagents_only=True))
    subagents = [listed.sessions[key] for key in keys if key in listed.sessions]
    costs = yield from gather_cost_rows(given.now, keys, given.engine)
    rows = overview_rows(overview, changes.files, given.now, given.width, subagents, costs)
    return Outline(given.now, list(rows))


def _changes(given: ViewInput) -> SlicedBuild:
    from .changes import changes_view  # on first use, which keeps start-up short

    return changes_view(given.now, given.engine)


VIEWS = {
    view.name: view
    for view in (
        ReaderView(
            "conversation",
            tr("conversation"),
            tr("What was said and done"),
            lambda given: Conversation(given.now, given.tools, given.reasoning),
            is_instant=True,
            grows=True,
            shows_time=True,
        ),
        ReaderView(
            "context",
            tr("context"),
            tr("What the model sees"),
            lambda given: ModelContext(given.now, given.options.before),
            shows_time=True,
        ),
        ReaderView(
            "events",
            tr("events"),
            tr("Every stored event"),
            _events,
            grows=True,
            has_columns=True,
        ),
        ReaderView(
            "overview",
            tr("overview"),
            tr("Totals, cost, files and turns"),
            _overview,
            has_columns=True,
            read_from_top=True,
        ),
        ReaderView(
            "changes",
            tr("changes"),
            tr("Net diffs, commands, and the final plan"),
            _changes,
            read_from_top=True,
        ),
    )
}
