"""A list of cards that can be folded, searched and copied."""

import re
from collections.abc import Callable, Generator, Hashable, Iterable, Iterator
from typing import ClassVar, Literal

from rich.cells import cell_len
from textual import work
from textual.binding import BindingType
from textual.cache import LRUCache
from textual.message import Message

from ...core.language import tr
from ...core.transcript.items import Call, Item
from ...render.cards import FULL, HIDDEN, SHORT, Card
from ...render.layout import Layout, holds
from ..host import host
from ..keys import key
from .card_source import CardSource
from .scroller import Scroller
from .viewport import ScrollPosition, Spot

_KEPT_LAYOUTS = 300
_CARDS_PER_SLICE = 100


def _matching(
    source: CardSource, marks: re.Pattern[str], order: Iterable[int], limit: int | None = None
) -> Generator[None, None, list[int]]:
    found = []
    for count, index in enumerate(order, 1):
        if holds(source.text(index), marks):
            found.append(index)
            if len(found) == limit:
                break
        if not count % _CARDS_PER_SLICE:
            yield
    return found


class CardView(Scroller):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("enter", "choose", tr("Open"), tr("Fold or unfold, or go to the row")),
        key("n", "find(1)", tr("Next match"), tr("Next match")),
        key("N", "find(-1)", tr("Previous match"), tr("Previous match")),
        key("y", "copy", tr("Copy"), tr("Copy the selection, or else the item"), show=True),
        key("P", "open('PAGER')", tr("Pager"), tr("Open the item in $PAGER")),
        key("E", "open('EDITOR')", tr("Editor"), tr("Open the item in $EDITOR")),
    ]

    class Chosen(Message):
        """Enter or a click on a card that does not fold, or a click on a link."""

        def __init__(self, view: "CardView") -> None:
            super().__init__()
            self.view = view

    def __init__(self, id: str | None = None, source: CardSource | None = None) -> None:
        super().__init__(id)
        self.port.source = source or CardSource()
        self.marks: re.Pattern[str] | None = None
        self.details: dict[Hashable, int] = {}
        """What the user folded and unfolded."""
        self.status = ""
        self._found: Hashable = ()
        """The card that is unfolded only because it holds the current match."""
        self._matches: tuple[Hashable, list[int]] = (None, [])
        self._layouts: LRUCache[int, dict[Hashable, Layout]] = LRUCache(_KEPT_LAYOUTS)
        """For each card only its latest layout, since a layout holds a copy of the text."""

    @property
    def source(self) -> CardSource:
        return self.port.source

    @property
    def seq(self) -> int | None:
        return self.source.seq(self.port.cursor) if self.source else None

    @property
    def card(self) -> Card | None:
        return self.layout_of(self.port.cursor).card if self.source else None

    @property
    def item(self) -> Item | None:
        return self.source.item(self.port.cursor) if self.source else None

    @property
    def position(self) -> ScrollPosition:
        return ScrollPosition(self.port.top, self.port.cursor)

    def restore(self, position: ScrollPosition) -> None:
        """Go back to an earlier position, or as near to it as the cards now allow."""
        self.port.top, self.port.cursor = position
        self.port.visible()
        self.redraw()

    def layout_of(self, index: int) -> Layout:
        source, identity = self.source, self.source.identity(index)
        detail = FULL if identity == self._found else self.details.get(identity)
        detail = source.detail(index) if detail is None else detail
        recipe = (source.stamp(index), detail, self.text_width, self.marks)
        if (latest := self._layouts.get(index)) is None:
            self._layouts[index] = latest = {}
        if recipe not in latest:
            latest.clear()
            latest[recipe] = Layout(source.card(index), *recipe[1:])
        return latest[recipe]

    def reset(self, source: CardSource) -> None:
        """Show something else, from its start."""
        self.workers.cancel_group(self, "find")
        self.port.source, self.port.top, self.port.cursor = source, Spot(0), 0
        self.following, self.match, self._found, self.status = False, None, (), ""
        self._matches = (None, [])
        for index in list(self._layouts.keys()):
            self._layouts[index].clear()  # clearing the cache would free nothing until a full GC
        if self.is_attached and self.text_selection:
            self.screen.clear_selection()
        self.redraw()

    def update(self, source: CardSource) -> None:
        """Show a later moment of the same thing, without moving what the user is reading."""
        port, old = self.port, self.source
        port.source = source
        if old and source:
            port.top = port.top._replace(card=self._index_now(old, port.top.card))
            port.cursor = self._index_now(old, port.cursor)
        if self.following and not self.text_selection:
            port.to_end()
        self.redraw()

    def _index_now(self, old: CardSource, index: int) -> int:
        """Where the card at this index of the earlier source is in the present one."""
        identity, seq = old.identity(index), old.seq(index)
        same_place = min(index, len(self.source) - 1)
        if self.source.identity(same_place) == identity or seq is None:
            return same_place
        near = self.source.locate(seq) or [same_place]
        return next((one for one in near if self.source.identity(one) == identity), near[0])

    def keep_place(self) -> None:
        if self.match and not self.following:
            self._to_match(self.port.cursor, 1, from_piece=self.match.piece)
        else:
            super().keep_place()

    def go_to_event(self, seq: int, unfold: bool = False) -> None:
        """Put the cursor on this event, and on the first marked match in it."""
        if not (indexes := self.source.locate(seq)):
            return
        marks, self.following, self.match = self.marks, False, None
        marked = [one for one in indexes if marks and holds(self.source.text(one), marks)]
        said = (one for one in marked if getattr(self.source.item(one), "kind", "") != "reasoning")
        index = next(said, (marked or indexes)[0])
        if unfold:
            self._found = self.source.identity(index)
            item = self.source.item(index)
            in_result = isinstance(item, Call) and item.result and item.result.seq == seq
            self._to_match(index, 1, self.layout_of(index).result_piece if in_result else 0)
        else:
            self.port.reveal(Spot(index))
        self.redraw()

    def jump(self, indexes: list[int], row: int | None = None) -> None:
        """To the first of these cards, if there is one; with `row`, on that row of the window."""
        if indexes and row is None:
            self.port.reveal(Spot(indexes[0]))
        elif indexes and row is not None:
            self.port.put(Spot(indexes[0]), row)
        self.moved()

    def refold(self, change: Callable[[], None], status: str) -> None:
        """Change how much all cards show. The one at the cursor stays on its row."""
        head = Spot(self.port.cursor)
        row = self.spots.index(head) if head in self.spots else 0
        self.details, self._found, self.match, self.status = {}, (), None, status
        change()
        if self.source and not self.following:
            self.port.put(head, row)

    def moved(self, direction: int = 0) -> None:
        self.status = ""
        super().moved(direction)

    def _marked_rows(self, index: int, direction: int, after: Spot | None) -> Iterator[Spot]:
        layout = self.layout_of(index)
        for piece in range(len(layout))[::direction]:
            if (not after or (piece - after.piece) * direction >= 0) and layout.may_match(piece):
                for row, line in list(enumerate(layout.rows(piece)))[::direction]:
                    spot = Spot(index, piece, row)
                    if line.marked and (not after or (spot > after, spot < after)[direction < 0]):
                        yield spot

    def _to_match(self, index: int, direction: int, from_piece: int = 0) -> None:
        after = Spot(index, from_piece, -1) if from_piece else None
        self.match = next(self._marked_rows(index, direction, after), Spot(index))
        self.port.reveal(self.match)

    def set_marks(self, marks: re.Pattern[str] | None) -> None:
        self.workers.cancel_group(self, "find")
        if self._found != () and marks is None:
            self.details[self._found] = FULL  # it stays as the user sees it
        self.marks, self.match, self.status, self._found = marks, None, "", ()
        self.redraw()

    @work(exclusive=True, group="find")
    async def action_find(self, direction: int) -> None:
        source, marks, cursor = self.source, self.marks, self.port.cursor
        if not marks or not source:
            return
        within = self.match and next(self._marked_rows(cursor, direction, self.match), None)
        if within:
            self.match = within
            self.port.reveal(within)
        else:
            start = cursor + (direction > 0) if self.match else cursor + (direction < 0)
            order = [*range(start, len(source)), *range(start)][::direction]
            self._report(tr("finding…"))
            found: list[int] = await host(self).ask(lambda: _matching(source, marks, order, 1))
            if not found or found[0] >= len(self.source):
                self._report(tr("no match"))
                return
            inside = any(holds(part.text, marks) for part in source.card(found[0]).parts)
            self._found = source.identity(found[0]) if inside else ()
            self._to_match(found[0], direction)
        self.following = False
        self._report("")
        if self._matches[0] != (asked := (marks, source)):
            every = range(len(source))
            self._matches = asked, await host(self).ask(lambda: _matching(source, marks, every))
        matches = self._matches[1]
        if self.port.cursor in matches:
            number, total = matches.index(self.port.cursor) + 1, len(matches)
            self._report(tr("found in item {number:,} of {total:,}", number=number, total=total))

    def _report(self, status: str) -> None:
        self.status = status
        self.redraw(by_user=True)

    def clicked(self, spot: Spot, x: int) -> None:
        was_cursor, line = self.port.cursor == spot.card, self.port.line(spot)
        if line is None:
            return
        self.port.cursor = spot.card
        layout, text = self.layout_of(spot.card), line.lead.plain + line.text.plain
        label = f"→ {layout.card.link}"
        link = text.rfind(label) if layout.card.link else -1
        is_head = spot[1:] == (0, 0)
        self.moved()
        if is_head and link >= 0 and 0 <= x - cell_len(text[:link]) < cell_len(label):
            self.post_message(self.Chosen(self))
        elif (is_head or layout.folded) and (layout.foldable or was_cursor):
            self.action_choose()

    def action_choose(self) -> None:
        if not self.source:
            return
        index = self.port.cursor
        layout = self.layout_of(index)
        if not layout.foldable or layout.card.role == "row":
            self.post_message(self.Chosen(self))
            return
        usual = self.source.detail(index)
        closed = usual if layout.detail == FULL != usual else HIDDEN
        if not layout.folded and layout.card.role == "user":
            closed = SHORT
        self.details[self.source.identity(index)] = FULL if layout.folded else closed
        self._found = ()
        if self.port.top.card == index:
            self.port.top = min(self.port.top, Spot(index))
        elif layout.folded:
            self._make_room(index)
        self.moved()

    def _make_room(self, index: int) -> None:
        """Scroll so that what was just unfolded shows, with its head still in view."""
        port, spots = self.port, self.port.visible()
        if Spot(index) in spots:
            above = max(spots.index(Spot(index)) - port.margin, 0)
            below = zip(range(above + 1), port.walk(spots[-1], 1), strict=False)
            port.scroll(max((rows for rows, spot in below if spot.card == index), default=0))

    def action_copy(self) -> None:
        if selected := self.selected_text():
            host(self).copy(selected)
            self.screen.clear_selection()
        elif self.source:
            host(self).copy(self.source.content(self.port.cursor))

    def action_open(self, variable: Literal["PAGER", "EDITOR"]) -> None:
        from ..programs import show_text

        if self.source:
            text = self.source.content(self.port.cursor)
            host(self).hand_over_terminal(lambda: show_text(variable, text))
