"""What each view lists. A source shows one moment, so any thread may read it."""

from collections.abc import Hashable, Sequence
from itertools import islice
from typing import Literal

from msgspec import Struct

from ...core.log.model import Event
from ...core.transcript.context import model_context, request_at, trace, turn_at
from ...core.transcript.events import EventList, runs_of
from ...core.transcript.items import Call, Item
from ...core.transcript.session import Moment
from ...render.cards import FULL, HIDDEN, NOT_ON_DISK, SHORT, Card
from ...render.describe import describe
from ...render.event_cards import event_row, message_card, stored_json, surface_badge
from ...render.layout import stands_apart
from ...render.overview_cards import Row, outline_row, turn_row
from ...render.units import amount, counted

View = Literal["conversation", "context", "events", "overview"]
_LINKS_SHOWN = 200


class Target(Struct, frozen=True):
    """Where a link leads, within the session."""

    view: View
    seq: int | None
    before: int | None = None
    """For the model's context: the request to show, by the seq of its reply."""


class Source:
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

    def target(self, index: int) -> Target | None:
        return None

    def item(self, index: int) -> Item | None:
        return None


class Rows(Source):
    """Cards that are made beforehand."""

    def __init__(self, rows: Sequence[Row], leads_to: View = "conversation") -> None:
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

    def target(self, index: int) -> Target | None:
        seq = self.seq(index)
        return None if seq is None else Target(self._leads_to, seq)


class Conversation(Source):
    def __init__(self, now: Moment, tools: int, reasoning: bool) -> None:
        self._now, self._items = now, now.timeline
        self._stamps: dict[int, Hashable] = {}
        self._details = {"call": tools, "reasoning": FULL if reasoning else HIDDEN}

    def __len__(self) -> int:
        return len(self._items)

    def item(self, index: int) -> Item:
        return self._items[index]

    def card(self, index: int) -> Card:
        return describe(self.item(index), self._now)

    def seq(self, index: int) -> int:
        return self.item(index).seq

    def identity(self, index: int) -> Hashable:
        return self.item(index).identity

    def stamp(self, index: int) -> Hashable:
        # Taken once, since the engine adds to items while this moment is on screen.
        if index not in self._stamps:
            item, now = self.item(index), self._now
            may_change = item.kind == "turn" or (isinstance(item, Call) and not item.result)
            moment = now.events, now.running
            self._stamps[index] = (
                item,
                len(item.events),
                now.replacement_of(item),
                may_change and moment,
            )
        return self._stamps[index]

    def locate(self, seq: int) -> list[int]:
        return self._items.locate(seq)

    def gap_before(self, index: int) -> bool:
        return stands_apart(self.item(index - 1), self.item(index))

    def detail(self, index: int) -> int:
        return self._details.get(self.item(index).kind, SHORT)

    def target(self, index: int) -> Target | None:
        item = self.item(index)
        if item.kind == "replacement":
            return Target("conversation", self._now.transcript.shadowed[item.seq][0])
        replacement = self._now.replacement_of(item)
        return None if replacement is None else Target("conversation", replacement)


class Context(Source):
    """Card 0 says which request this is."""

    def __init__(self, now: Moment, before: int | None) -> None:
        self._now, self._events = now, model_context(now, before)
        self.when = "now" if before is None else f"before #{before}"
        self._facts = [
            counted(sum(one.type != "request/header" for one in self._events), "message")
        ]
        request = None if before is None else request_at(now, before)
        if request and request.seq == before:
            self.when = f"turn {request.turn}, step {request.step}"
            self._facts += [f"{amount(request.prompt_tokens)} tok"] * bool(request.prompt_tokens)

    def __len__(self) -> int:
        return len(self._events) + 1

    def card(self, index: int) -> Card:
        if index:
            return message_card(self._events[index - 1], self._now)
        facts = [(fact, "muted") for fact in self._facts]
        return Card("rule", f"The model's context: {self.when}", facts=facts, style="bold")

    def seq(self, index: int) -> int | None:
        return self._events[index - 1].seq if index else None

    def target(self, index: int) -> Target | None:
        seq = self.seq(index)
        if seq is None:
            return None
        if hidden := self._now.transcript.shadowed.get(seq):
            return Target("context", hidden[0], before=seq)
        if (replacement := self._now.log.replaced_by.get(seq)) is not None:
            return Target("context", replacement, before=replacement + 1)
        return Target("conversation", seq)


class Events(Source):
    def __init__(self, events: EventList, width: int) -> None:
        self.events, self._width = events, width

    def __len__(self) -> int:
        return len(self.events)

    def card(self, index: int) -> Card:
        return event_row(self.events[index], self.events.now, self._width)

    def text(self, index: int) -> str:
        rows = self.events[index]
        return "".join([rows[0].type, *(bytes(row.raw).decode(errors="replace") for row in rows)])

    def content(self, index: int) -> str:
        return stored_json(self.events[index]).text

    def seq(self, index: int) -> int:
        return self.events[index][0].seq

    def locate(self, seq: int) -> list[int]:
        return [self.events.locate(seq)] if self else []

    def target(self, index: int) -> Target:
        return Target("conversation", self.seq(index))


def event_detail(rows: Sequence[Event], now: Moment, width: int) -> Rows:
    """An event's trace, each entry a link, and then its stored JSON."""
    event = rows[0]
    facts = [NOT_ON_DISK] * (event.seq >= now.events) + [surface_badge(event, now)]
    found = trace(now, event)
    groups = {
        "Replaced by": [] if found.replaced_by is None else [found.replaced_by],
        "Replaces": found.replaced,
        "Sources": found.sources,
        "Source of": found.derived,
    }
    cards: list[Row] = []
    for label, seqs in groups.items():
        runs = list(islice(runs_of(now, seqs), _LINKS_SHOWN))
        if runs:
            cards.append((Card("row", label, counted(len(seqs), "event"), style="bold"), None))
            cards += [(event_row(run, now, width), run[0].seq) for run in runs]
    part = stored_json(rows)
    cards.append((Card("row", f"#{event.seq} {event.type}", "", [part], facts, "bold"), None))
    return Rows(cards, "events")


class Outline(Rows):
    """The turns, after any rows that are made beforehand."""

    def __init__(self, now: Moment, rows: Sequence[Row] = ()) -> None:
        super().__init__(rows)
        self._now, self._turns = now, now.transcript.turns[:]

    def __len__(self) -> int:
        return len(self.rows) + len(self._turns)

    def card(self, index: int) -> Card:
        if index < len(self.rows):
            return super().card(index)
        return (turn_row if self.rows else outline_row)(self._turns[index - len(self.rows)])

    def seq(self, index: int) -> int | None:
        turn = index - len(self.rows)
        return super().seq(index) if turn < 0 else self._turns[turn].seq

    def locate(self, seq: int) -> list[int]:
        return [len(self.rows) + max(0, turn_at(self._now, seq))] if self._turns else []
