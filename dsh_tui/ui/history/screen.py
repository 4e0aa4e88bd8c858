"""The screen of a file's history: each change with its prompt, then the last whole text."""

from collections.abc import Generator
from functools import partial
from typing import ClassVar

from rich.text import Text
from textual.app import ComposeResult
from textual.binding import BindingType

from ...core.cancel import Cancel
from ...core.language import tr, tr_count
from ...core.query.service import SessionQuery
from ...core.reports.history import (
    AmbiguousFileError,
    FileHistory,
    RecoveredText,
    history_in_slices,
    recovery_in_slices,
)
from ...render.change_words import recovery_note
from ...render.changes import PlacedCard, candidate_cards, history_cards, note, recovery_cards
from ...render.safe import safe_line, safe_text
from ..host import host
from ..keys import key
from ..reader.changes import PlacedCards
from ..widgets.card_page import CardPage
from ..widgets.card_view import CardView
from ..widgets.key_hints import KeyHints

_CHANGES_PER_SLICE = 100
_FIRST_CHANGES = 40
"""These fill the screen while the logs of a longer history are read."""


class _Answer:
    """It is made on the engine's thread, and does not change afterwards."""

    def __init__(
        self,
        cards: list[PlacedCard],
        history: FileHistory | None = None,
        recovered: RecoveredText | None = None,
        *,
        is_partial: bool = False,
    ) -> None:
        self.is_partial = is_partial
        self.source, self.history, self.recovered = PlacedCards(cards), history, recovered


def _answer(
    query: SessionQuery, cancel: Cancel, name: str, shown: _Answer
) -> Generator[None, None, _Answer]:
    earlier = shown.history
    limit = None if earlier and earlier.changes else _FIRST_CHANGES
    try:
        history = yield from history_in_slices(
            query, name, earlier=earlier, limit=limit, wait=False, cancel=cancel
        )
    except AmbiguousFileError as error:
        return _Answer(list(candidate_cards(name, error.candidates)))
    if history.path is None:
        return _Answer([note(tr("No session read or changed a file called {name}.", name=name))])
    cards = [] if history.changes else [note(tr("No editing tool changed this file."))]
    for at in range(len(history.changes)):
        cards += history_cards(history.changes, at, history.path)
        if not at % _CHANGES_PER_SLICE:
            yield
    if len(history.changes) == limit:
        return _Answer([*cards, note(tr("Reading the logs…"))], history, is_partial=True)
    recovered = yield from recovery_in_slices(
        query, history.path, known=history.changes, wait=False, cancel=cancel
    )
    return _Answer([*cards, *recovery_cards(recovered)], history, recovered)


class HistoryScreen(CardPage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key(
            "c",
            "recover",
            tr("Recover"),
            tr("Copy the last whole text of this file that the logs hold"),
            show=True,
        ),
    ]

    def __init__(self, file: str) -> None:
        """`file` is a whole path, or its last parts."""
        super().__init__()
        self._file, self._shown = file, _Answer([note(tr("Reading the logs…"))])
        self._generation: int | None = None
        self.view = CardView(source=self._shown.source)

    def compose(self) -> ComposeResult:
        yield self.view
        yield KeyHints()

    def on_mount(self) -> None:
        self._label()
        host(self).snapshot_changed.subscribe(self, self._store_changed)

    def _store_changed(self, _: object) -> None:
        if self.is_active:
            self.refresher.request()

    async def update_cards(self) -> None:
        app = host(self)
        is_stale = app.snapshot.generation != self._generation
        while is_stale or self._shown.is_partial:
            generation = app.snapshot.generation
            answer: _Answer = await app.report(partial(_answer, name=self._file, shown=self._shown))
            self._generation, is_stale = generation, False
            self._show(answer)
            self._label()
        self._label()

    def show_problem(self, message: str) -> None:
        self._show(_Answer([note(message, "warn")]))

    def _show(self, answer: _Answer) -> None:
        is_first, self._shown = answer.history and not self._shown.history, answer
        if is_first:
            self.view.reset(answer.source)
        else:
            self.view.update(answer.source)
        self.refresh_bindings()

    def _label(self) -> None:
        history, facts = self._shown.history, []
        path = (history and history.path) or self._file
        self.view.border_title = Text(safe_line(tr("History of {path}", path=path)))
        if self._shown.is_partial:
            facts.append(tr("Reading the logs…"))
        elif history:
            sessions = len({one.session.key for one in history.changes})
            facts.append(tr_count("{count:,} change", "{count:,} changes", len(history.changes)))
            facts.append(tr_count("{count:,} session", "{count:,} sessions", sessions))
            facts.append(tr("oldest first"))
        if host(self).snapshot.indexing:
            facts.append(tr("still indexing"))
        self.view.border_subtitle = Text(" · ".join(facts))

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "recover" or self._shown.recovered is not None

    def action_follow(self) -> None:
        if self._shown.history:
            super().action_follow()
        elif path := self.view.source.path(self.view.port.cursor):  # one of several candidates
            self.app.push_screen(HistoryScreen(path))

    def action_recover(self) -> None:
        if recovered := self._shown.recovered:
            # The clipboard may be pasted into a terminal; `history --recover` gives exact bytes.
            host(self).copy(safe_text(recovered.text), recovery_note(recovered))
