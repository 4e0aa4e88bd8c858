"""The changes view, and what it shares with the screens of a file's history and of a fork."""

from collections.abc import Generator, Hashable, Sequence

from ...core.catalog.listing import fullest_copies
from ...core.engine.engine import Engine
from ...core.errors import DshError
from ...core.reports.changes import changes_of
from ...core.transcript.session import Moment, OpenSession
from ...render.cards import FULL, SHORT, Card
from ...render.changes import PlacedCard, change_cards, has_gap_between
from ..widgets.card_source import CardSource, LinkTarget


class PlacedCards(CardSource):
    """Cards that may lead into several sessions."""

    def __init__(
        self,
        cards: Sequence[PlacedCard],
        own: str | None = None,
        others: Sequence[OpenSession] = (),
    ) -> None:
        """`own` is the key of the session on screen. Holding `others` keeps them followed."""
        self.cards, self._own, self._others = cards, own, others

    def __len__(self) -> int:
        return len(self.cards)

    def card(self, index: int) -> Card:
        return self.cards[index].card

    def seq(self, index: int) -> int | None:
        placed = self.cards[index]
        return placed.seq if placed.session == self._own else None

    def identity(self, index: int) -> Hashable:
        placed = self.cards[index]
        return placed.session, placed.seq, placed.path, placed.card.role, placed.card.label

    def gap_before(self, index: int) -> bool:
        return has_gap_between(self.card(index - 1), self.card(index))

    def detail(self, index: int) -> int:
        return FULL if self.card(index).role == "row" else SHORT

    def target(self, index: int) -> LinkTarget | None:
        placed = self.cards[index]
        if placed.seq is None:
            return None
        return LinkTarget("conversation", placed.seq, session=placed.session)

    def path(self, index: int) -> str | None:
        return self.cards[index].path

    def depends_on(self, session: OpenSession) -> bool:
        return session in self._others


def changes_view(now: Moment, engine: Engine) -> Generator[None, None, PlacedCards]:
    listed, subagents = engine.snapshot, []
    keys = listed.families.descendants(now.info.key, subagents_only=True)
    for info in fullest_copies(listed.sessions[key] for key in keys if key in listed.sessions):
        try:
            subagents.append((yield from loaded(info.key, engine)))
        except DshError:  # it was deleted meanwhile
            continue
    changes = yield from changes_of(now, [one.now for one in subagents])
    return PlacedCards(list(change_cards(changes)), now.info.key, subagents)


def loaded(key: str, engine: Engine) -> Generator[None, None, OpenSession]:
    """For work on the engine's thread. Each `yield` lets the engine read on."""
    opening = engine.open(key)
    while not opening.done():
        yield
    session = opening.result()
    while session.loading and key in engine.snapshot.sessions:
        yield
    return session
