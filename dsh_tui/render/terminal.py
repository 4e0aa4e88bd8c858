"""A conversation printed once, or bit by bit as its session goes on."""

from collections.abc import Hashable, Iterator

from rich.color import ColorSystem
from rich.text import Text

from ..core.transcript.items import Call, Item
from ..core.transcript.session import Moment
from ..core.transcript.stream import streamed_blocks
from .cards import FULL, HIDDEN
from .describe import describe, message_of
from .export import session_facts
from .layout import Layout, stands_apart
from .palette import painter
from .safe import safe_line, safe_text

_GUTTER = 2


class Printer:
    """With no width, lines stay whole, which suits a pipe."""

    def __init__(self, width: int | None, colour: bool, tools: int, reasoning: bool) -> None:
        self._width = width and max(width - _GUTTER, 20)
        self._painter = painter() if colour else None
        self._details = {"call": tools, "reasoning": FULL if reasoning else HIDDEN}
        self._details |= dict.fromkeys(("prompt", "queued", "replacement", "damage"), FULL)
        self._printed: set[Hashable] = set()
        self._last: Item | None = None
        self._resume: tuple[object, int] = (None, 0)
        """The items that were last looked at, and the first of them that may still change."""
        self._streamed = ""
        """What has been printed of the reply that is arriving."""

    def title(self, now: Moment) -> str:
        label, facts = safe_line(now.info.label), safe_line(" · ".join(session_facts(now)))
        return self._paint(Text.assemble((label, "bold"), "\n", (facts, "muted"))) + "\n\n"

    def news(self, now: Moment) -> Iterator[str]:
        """What has not been printed yet. A running call is printed again with its result."""
        timeline = now.timeline
        start = self._resume[1] if self._resume[0] is timeline.items else 0
        items = [timeline[index] for index in range(start, len(timeline))]
        turn_starts = [at for at, item in enumerate(items, start) if item.kind == "turn"]
        self._resume = (timeline.items, turn_starts[-1] if turn_starts else start)
        news = [item for item in items if self._is_new(item, now)]
        if self._streamed:
            yield from self._end_stream(news)
        for item in news:
            if item.kind == "stream" and now.running:
                yield self._stream(item)
            else:
                yield self._gap(item) + self._item(item, now)

    def _is_new(self, item: Item, now: Moment) -> bool:
        if now.running and item.kind == "stream":
            return True
        if now.running and (item.kind == "queued" or _is_waiting(item)):
            return False
        key = item.identity, isinstance(item, Call) and item.result is not None
        is_new = key not in self._printed
        self._printed.add(key)
        return is_new

    def _stream(self, item: Item) -> str:
        text = "\n".join(one.text for one in streamed_blocks(item.events) if one.type == "text")
        start = self._gap(item) + "  ● " if text and not self._streamed else ""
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

    def _gap(self, item: Item) -> str:
        before, self._last = self._last, item
        return "\n" if before and stands_apart(before, item) else ""

    def _item(self, item: Item, now: Moment) -> str:
        card = describe(item, now)
        gutter = Text.assemble(("┆ ", "faint") if card.shadowed else "  ")
        rows = Layout(card, self._details.get(item.kind, HIDDEN), self._width)
        return "".join(
            self._paint(Text.assemble(gutter, row.lead, row.text)) + "\n" for row in rows
        )

    def _paint(self, text: Text) -> str:
        text.rstrip()
        if self._painter is None:
            return text.plain
        return "".join(
            style.render(piece, color_system=ColorSystem.TRUECOLOR) if style else piece
            for piece, style, _ in text.render(self._painter)
        )


def _is_waiting(item: Item) -> bool:
    return isinstance(item, Call) and not (item.started or item.result)
