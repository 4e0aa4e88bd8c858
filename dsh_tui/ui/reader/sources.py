"""The cards that the reader's views list, each for one moment of a session."""

from collections.abc import Hashable, Sequence
from itertools import islice

from ...core.language import tr, tr_as, tr_count
from ...core.log.model import Event
from ...core.transcript.context import model_context, request_at, turn_at
from ...core.transcript.events import EventList, runs_of
from ...core.transcript.items import Call, Item
from ...core.transcript.session import Moment
from ...render.cards import FULL, HIDDEN, SHORT, Card, not_on_disk
from ...render.describe import describe
from ...render.event_cards import event_row, message_card, stored_json, surface_badge
from ...render.layout import stands_apart
from ...render.overview_cards import LinkedCard, outline_row, turn_row
from ...render.units import amount
from ..widgets.card_source import CardList, CardSource, LinkTarget

_LINKS_SHOWN = 200


class Conversation(CardSource):
    def __init__(self, now: Moment, tools: int, reasoning: bool) -> None:
        self._now, self._items = now, now.timeline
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
        item, now = self.item(index), self._now
        # These cards also tell the state of the session, which can change while the item does not.
        tells_state = item.kind in ("turn", "note") or (isinstance(item, Call) and not item.result)
        return item, now.replacement_of(item), tells_state and (now.events, now.running)

    def locate(self, seq: int) -> list[int]:
        return self._items.locate(seq)

    def gap_before(self, index: int) -> bool:
        return stands_apart(self.item(index - 1), self.item(index))

    def detail(self, index: int) -> int:
        return self._details.get(self.item(index).kind, SHORT)

    def target(self, index: int) -> LinkTarget | None:
        item = self.item(index)
        if item.kind == "replacement":
            return LinkTarget("conversation", self._now.replaced(item.seq)[0])
        replacement = self._now.replacement_of(item)
        return None if replacement is None else LinkTarget("conversation", replacement)


class ModelContext(CardSource):
    """Card 0 says which request this is."""

    def __init__(self, now: Moment, before: int | None) -> None:
        self._now, self._events = now, model_context(now, before)
        self._when = (
            tr_as("the latest point of a session", "now")
            if before is None
            else tr("before #{seq}", seq=before)
        )
        messages = sum(one.type != "request/header" for one in self._events)
        self._facts = [tr_count("{count:,} message", "{count:,} messages", messages)]
        request = None if before is None else request_at(now, before)
        if request and request.seq == before:
            self._when = tr("turn {turn}, step {step}", turn=request.turn, step=request.step)
            if request.prompt_tokens:
                self._facts.append(tr("{amount} tok", amount=amount(request.prompt_tokens)))

    def status(self) -> str:
        return f"{self._when} ([ ])"

    def __len__(self) -> int:
        return len(self._events) + 1

    def card(self, index: int) -> Card:
        if index:
            return message_card(self._events[index - 1], self._now)
        facts = [(fact, "muted") for fact in self._facts]
        label = tr("The model's context: {when}", when=self._when)
        return Card("rule", label, facts=facts, style="bold")

    def seq(self, index: int) -> int | None:
        return self._events[index - 1].seq if index else None

    def target(self, index: int) -> LinkTarget | None:
        seq = self.seq(index)
        if seq is None:
            return None
        if hidden := self._now.replaced(seq):
            return LinkTarget("context", hidden[0], before=seq)
        if (replacement := self._now.replaced_by(seq)) is not None:
            return LinkTarget("context", replacement, before=replacement + 1)
        return LinkTarget("conversation", seq)


class Events(CardSource):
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

    def target(self, index: int) -> LinkTarget:
        return LinkTarget("conversation", self.seq(index))


def event_detail(rows: Sequence[Event], now: Moment, width: int) -> CardList:
    """An event's trace, each entry a link, and then its stored JSON."""
    event = rows[0]
    facts = [surface_badge(event, now)]
    if event in now.closers:
        facts.insert(0, not_on_disk())
    links = now.links(event, within_step=True)
    groups = {
        tr("Replaced by"): links.replacers[:1],
        tr("Replaces"): links.replaced,
        tr("Sources"): sorted(set(links.sources) - set(links.replaced)),
        tr("Source of"): [seq for seq in links.derived if seq not in links.replacers],
    }
    cards: list[LinkedCard] = []
    for label, seqs in groups.items():
        runs = list(islice(runs_of(now, seqs), _LINKS_SHOWN))
        if runs:
            count = tr_count("{count:,} event", "{count:,} events", len(seqs))
            cards.append((Card("row", label, count, style="bold"), None))
            cards += [(event_row(run, now, width), run[0].seq) for run in runs]
    part = stored_json(rows)
    cards.append((Card("row", f"#{event.seq} {event.type}", "", [part], facts, "bold"), None))
    return CardList(cards, "events")


class Outline(CardList):
    """The turns, after any rows that are made beforehand."""

    def __init__(self, now: Moment, rows: Sequence[LinkedCard] = ()) -> None:
        super().__init__(rows)
        self._now, self._turns = now, now.turns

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
