"""The screen that shows a fork beside its source, from the point where they part."""

from collections.abc import Generator
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Horizontal
from textual.widgets import Static

from ...core.engine.engine import Engine
from ...core.language import tr
from ...core.reports.forks import ForkComparison, comparison_of
from ...core.reports.prices import Prices
from ...core.transcript.session import OpenSession
from ...render.changes import parting_note, side_cards
from ...render.safe import safe_line
from ..history.opening import offer_history
from ..host import host
from ..keys import key
from ..reader.changes import PlacedCards, loaded
from ..widgets.card_page import CardPage
from ..widgets.card_view import CardView
from ..widgets.key_hints import KeyHints

_Sides = tuple[ForkComparison, list[PlacedCards]]


def _compare(source_key: str, fork_key: str, engine: Engine) -> Generator[None, None, _Sides]:
    source = yield from loaded(source_key, engine)
    fork = yield from loaded(fork_key, engine)
    both = yield from comparison_of(fork.now, source.now, Prices())
    return both, [
        PlacedCards(list(side_cards(side, both.prices)), side.session.key, [session])
        for side, session in ((both.source, source), (both.fork, fork))
    ]


class ForkScreen(CardPage):
    DEFAULT_CSS = """
    ForkScreen {
        & > Horizontal { height: 1fr; }
        CardView { width: 1fr; }
        #parting { padding: 0 1; color: $foreground-muted; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("tab", "app.focus_next", tr("Other side"), tr("To the other side"), show=True),
        key("H", "history", tr("File history"), tr("Every change to this file, across sessions")),
    ]

    def __init__(self, source: str, fork: str) -> None:
        """Both are keys."""
        super().__init__()
        self._keys = source, fork
        self.views = CardView(), CardView()
        self._parting = Static(Text(tr("Reading the logs…")), id="parting")

    def compose(self) -> ComposeResult:
        yield self._parting
        yield Horizontal(*self.views)
        yield KeyHints()

    def on_mount(self) -> None:
        host(self).session_changed.subscribe(self, self._session_changed)

    def _session_changed(self, session: OpenSession) -> None:
        if self.is_active and any(view.source.depends_on(session) for view in self.views):
            self.refresher.request()

    async def update_cards(self) -> None:
        engine = host(self).engine
        sides: _Sides = await host(self).ask(lambda: _compare(*self._keys, engine))
        both, sources = sides
        self._parting.update(Text(parting_note(both)))
        titles = (
            tr("Source: {name}", name=both.source.session.label),
            tr("Fork: {name}", name=both.fork.session.label),
        )
        for view, title, source in zip(self.views, titles, sources, strict=True):
            view.border_title = Text(safe_line(title))
            view.update(source)

    def show_problem(self, message: str) -> None:
        self._parting.update(Text(safe_line(message)))

    def action_history(self) -> None:
        view = self.focused
        if isinstance(view, CardView) and view.source:
            path, text = view.source.path(view.port.cursor), view.source.text(view.port.cursor)
            advise = partial(host(self).say, tr("Put the cursor on a file first."))
            offer_history(view, [path] if path else [], text, advise)
