"""What a card view lists. A source never changes, so any thread may read it."""

from collections.abc import Hashable, Sequence

from msgspec import Struct

from ...core.transcript.items import Item
from ...core.transcript.session import OpenSession
from ...render.cards import FULL, HIDDEN, Card


class LinkTarget(Struct, frozen=True):
    """Where a card leads: to an event, in one of the reader's views."""

    view: str
    seq: int | None
    before: int | None = None
    """For the model's context: the request to show, by the seq of its reply."""
    session: str | None = None
    """The key of the session, if it is another than the one on screen."""


class CardSource:
    """Numbered cards. This one is empty."""

    def __len__(self) -> int:
        return 0

    def card(self, index: int) -> Card:
        raise IndexError(index)

    def text(self, index: int) -> str:
        """What a find looks through."""
        return self.card(index).text()

    def content(self, index: int) -> str:
        """What a copy of this card holds."""
        return self.card(index).content()

    def seq(self, index: int) -> int | None:
        return None

    def identity(self, index: int) -> Hashable:
        """The same for this card at a later moment."""
        return self.seq(index)

    def stamp(self, index: int) -> Hashable:
        """Differs whenever the card does."""
        return self, index

    def locate(self, seq: int) -> list[int]:
        """The cards that show this event, or else the nearest."""
        seqs = ((self.seq(index), index) for index in range(len(self)))
        nearest = min(((abs(at - seq), i) for at, i in seqs if at is not None), default=None)
        return [nearest[1]] if nearest else []

    def gap_before(self, index: int) -> bool:
        return False

    def detail(self, index: int) -> int:
        """How much of the card shows until someone folds or unfolds it."""
        return HIDDEN

    def target(self, index: int) -> LinkTarget | None:
        return None

    def status(self) -> str:
        """What the reader's border says about the list as a whole."""
        return ""

    def item(self, index: int) -> Item | None:
        return None

    def path(self, index: int) -> str | None:
        """The file that this card is about, if its event does not tell."""
        return None

    def depends_on(self, session: OpenSession) -> bool:
        """Whether it shows something of this session, beside the one on screen."""
        return False


class CardList(CardSource):
    """Ready-made cards, each with the seq of the event that it leads to, if any."""

    def __init__(
        self, rows: Sequence[tuple[Card, int | None]], leads_to: str = "conversation"
    ) -> None:
        self.rows, self._leads_to = rows, leads_to

    def __len__(self) -> int:
        return len(self.rows)

    def card(self, index: int) -> Card:
        return self.rows[index][0]

    def seq(self, index: int) -> int | None:
        return self.rows[index][1]

    def identity(self, index: int) -> Hashable:
        return index

    def gap_before(self, index: int) -> bool:
        return index < len(self.rows) and self.card(index).role == "rule"

    def detail(self, index: int) -> int:
        return FULL

    def target(self, index: int) -> LinkTarget | None:
        seq = self.seq(index)
        return None if seq is None else LinkTarget(self._leads_to, seq)
