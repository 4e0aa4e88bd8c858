"""A conversation printed once, or bit by bit as its session goes on."""

from collections.abc import Container, Hashable, Iterator
from itertools import groupby

from rich.text import Text

from ..core.transcript.items import Call, Item
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .cards import FULL, HIDDEN, Card
from .describe import describe
from .export import rewrite_notice, session_facts
from .layout import Layout, stands_apart
from .message_cards import message_of
from .palette import painted, painter
from .parallel import rendered
from .plain import plain_rows
from .safe import safe_line, safe_text

_GUTTER = 2
_SHOWN_IN_FULL = ("prompt", "queued", "report", "replacement", "damage")


class Printer:
    """With no width, lines stay whole, which suits a pipe."""

    def __init__(self, width: int | None, colour: bool, tools: int, reasoning: bool) -> None:
        self._width = width and max(width - _GUTTER, 20)
        self._painter = painter() if colour else None
        self._details = {"call": tools, "reasoning": FULL if reasoning else HIDDEN}
        self._details |= dict.fromkeys(_SHOWN_IN_FULL, FULL)
        self._printed: dict[Hashable, int] = {}
        """Each item that has been printed, with the last seq that it showed."""
        self._last: Item | None = None
        self._open_from = 0
        """The index of the first item that may still change."""
        self._streamed = ""
        """What has been printed of the reply that is arriving."""

    def title(self, now: Moment) -> str:
        label, facts = safe_line(now.info.label), safe_line(" · ".join(session_facts(now)))
        return self._paint(Text.assemble((label, "bold"), "\n", (facts, "muted"))) + "\n\n"

    def whole(self, now: Moment, seqs: Container[int] | None = None) -> Iterator[str]:
        """For a printer that prints once, and so need not remember what it printed."""
        items = _showing(list(now.timeline), seqs)
        return self._items(items, now) if items else iter(())

    def news(self, now: Moment, seqs: Container[int] | None = None) -> Iterator[str]:
        """What has not been printed yet. A running call is printed again with its result."""
        timeline, start = now.timeline, self._open_from
        items = [timeline[index] for index in range(start, len(timeline))]
        turn_starts = [at for at, item in enumerate(items, start) if item.kind == "turn"]
        self._open_from = turn_starts[-1] if turn_starts else start
        news = [item for item in _showing(items, seqs) if self._is_new(item, now)]
        if self._streamed:
            yield from self._end_stream(news)
        for is_arriving, run in groupby(news, lambda item: now.running and item.kind == "stream"):
            items = list(run)
            yield from map(self._stream, items) if is_arriving else self._items(items, now)

    def rewind(self, seq: int) -> str:
        """Forget what was printed from `seq` on, and give a line that says so."""
        self._printed = {key: last for key, last in self._printed.items() if last < seq}
        gap = "\n\n" if self._streamed else "\n"
        self._open_from, self._streamed = 0, ""
        return gap + self._paint(Text.assemble((f"  ▲ {rewrite_notice(seq)}", "warn"))) + "\n"

    def _is_new(self, item: Item, now: Moment) -> bool:
        if now.running and item.kind == "stream":
            return True
        if now.running and (item.kind == "queued" or _is_waiting(item)):
            return False
        # A call in the background has its result long before it ends.
        progress = (item.result is None, item.ending.outcome) if isinstance(item, Call) else None
        key = item.identity, progress
        if key in self._printed:
            return False
        self._printed[key] = _seqs_of(item)[-1]
        return True

    def _stream(self, item: Item) -> str:
        text = "\n".join(one.text for one in streamed_blocks(item.events) if one.type == "text")
        start = ""
        if text and not self._streamed:
            start, self._last = _gap(self._last, item) + "  ● ", item
        return start + self._continue(text)

    def _continue(self, text: str) -> str:
        rest, self._streamed = text[len(self._streamed) :], text
        return safe_text(rest).replace("\n", "\n    ")

    def _end_stream(self, news: list[Item]) -> Iterator[str]:
        """Finish the streamed reply where it stands, in place of printing it again."""
        reply = next((item for item in news if item.kind == "reply"), None)
        text = message_of(reply.events[0]).text() if reply else ""
        if reply and text.startswith(self._streamed):
            news.remove(reply)
            yield self._continue(text)
        elif not news or (news[0].kind == "stream" and len(news) == 1):
            return
        self._streamed = ""
        yield "\n"

    def _items(self, items: list[Item], now: Moment) -> Iterator[str]:
        before, self._last = [self._last, *items], items[-1]

        def text_of(indexes: range) -> str:
            # All the cards and then all their rows is a sixth faster than one of each in turn.
            cards = [describe(items[at], now) for at in indexes]
            return "".join(
                _gap(before[at], items[at])
                + self.card(card, self._details.get(items[at].kind, HIDDEN))
                for at, card in zip(indexes, cards, strict=True)
            )

        return rendered(text_of, len(items))

    def card(self, card: Card, detail: int) -> str:
        gutter = "┆ " if card.shadowed else "  "
        if self._painter is None and not self._width:
            return "".join([(gutter + row).rstrip() + "\n" for row in plain_rows(card, detail)])
        margin = Text.assemble((gutter, "faint" if card.shadowed else ""))
        return "".join(
            self._paint(Text.assemble(margin, row.lead, row.text)) + "\n"
            for row in Layout(card, detail, self._width)
        )

    def _paint(self, text: Text) -> str:
        return painted(text, self._painter)


def _gap(before: Item | None, item: Item) -> str:
    return "\n" if before and stands_apart(before, item) else ""


def _is_waiting(item: Item) -> bool:
    return isinstance(item, Call) and not (item.started or item.result)


def _showing(items: list[Item], seqs: Container[int] | None) -> list[Item]:
    """The items that show any of these events; all, without `seqs`."""
    if seqs is None:
        return items
    return [item for item in items if any(seq in seqs for seq in _seqs_of(item))]


def _seqs_of(item: Item) -> list[int]:
    if item.kind == "turn":  # its heading shows only where it starts
        return [item.seq]
    return [event.seq for event in item.events] or [item.seq]
