"""A window onto cards of unknown heights. It is anchored to a card, so nothing is ever measured
but the rows that show."""

from collections.abc import Callable, Iterator
from itertools import islice
from typing import NamedTuple

from ...render.layout import Layout
from ...render.wrapping import Line
from .card_source import CardSource

GAP = -1
_FIRST_ORIGIN = 10**8
_ROWS_OF_CONTEXT = 3


class Spot(NamedTuple):
    card: int
    piece: int = 0
    row: int = 0
    """GAP is the blank row before a card."""


class ScrollPosition(NamedTuple):
    top: Spot = Spot(0)
    cursor: int = 0


class Viewport:
    def __init__(self, layout: Callable[[int], Layout]) -> None:
        self.layout = layout
        self.source = CardSource()
        self.height = 1
        self.top = Spot(0)
        self.cursor = 0
        self.origin = _FIRST_ORIGIN
        """A number for the top row that moves as it scrolls, for the mouse's selection."""

    def line(self, spot: Spot) -> Line | None:
        return None if spot.row == GAP else self.layout(spot.card).rows(spot.piece)[spot.row]

    def last_of(self, card: int, piece: int | None = None) -> Spot:
        layout = self.layout(card)
        piece = len(layout) - 1 if piece is None else piece
        return Spot(card, piece, len(layout.rows(piece)) - 1)

    def walk(self, spot: Spot, direction: int) -> Iterator[Spot]:
        """From `spot` itself to one end."""
        at: Spot | None = spot if self.source else None
        while at:
            yield at
            at = self._after(at) if direction > 0 else self._before(at)

    def _after(self, spot: Spot) -> Spot | None:
        card, piece, row = spot
        layout = self.layout(card)
        if row + 1 < len(layout.rows(piece)):
            return Spot(card, piece, row + 1)
        if piece + 1 < len(layout):
            return Spot(card, piece + 1)
        if card + 1 < len(self.source):
            return Spot(card + 1, 0, GAP if self.source.gap_before(card + 1) else 0)
        return None

    def _before(self, spot: Spot) -> Spot | None:
        card, piece, row = spot
        if row > 0 or (card and (piece, row) == (0, 0) and self.source.gap_before(card)):
            return Spot(card, piece, row - 1)
        if piece:
            return self.last_of(card, piece - 1)
        return self.last_of(card - 1) if card else None

    def step(self, spot: Spot, rows: int) -> tuple[Spot, int]:
        """Where that many rows lead, and how many there were."""
        path = list(islice(self.walk(spot, rows), abs(rows) + 1)) or [spot]
        return path[-1], (len(path) - 1) * (1 if rows > 0 else -1)

    def visible(self) -> list[Spot]:
        """The rows that show. It first corrects the position, since cards come, go and change."""
        if not self.source:
            return []
        last = len(self.source) - 1
        self.cursor = min(self.cursor, last)
        card, piece, row = self.top
        layout = self.layout(card := min(card, last))
        piece = min(piece, len(layout) - 1)
        self.top = Spot(card, piece, min(row, len(layout.rows(piece)) - 1))
        spots = list(islice(self.walk(self.top, 1), self.height))
        if len(spots) < self.height:
            self.top, moved = self.step(self.top, len(spots) - self.height)
            self.origin += moved
            spots = list(islice(self.walk(self.top, 1), self.height))
        return spots

    @property
    def at_end(self) -> bool:
        spots = self.visible()
        return not spots or self._after(spots[-1]) is None

    def scroll(self, rows: int) -> bool:
        """Whether it moved. The cursor is pulled along if it would leave the window."""
        self.visible()
        origin = self.origin
        self.top, moved = self.step(self.top, rows)
        self.origin += moved
        if cards := [spot.card for spot in self.visible() if spot.row != GAP]:
            self.cursor = min(max(self.cursor, cards[0]), cards[-1])
        return self.origin != origin

    def put(self, spot: Spot, row: int = 0) -> None:
        """Show `spot` on this row of the window, with the cursor on it."""
        self.cursor, self.top = spot.card, self.step(spot, -row)[0]

    def reveal(self, spot: Spot) -> None:
        """Jump to `spot`, unless it already shows with room below it."""
        if spot in self.visible()[: self.height * 2 // 3]:
            self.cursor = spot.card
        else:
            self.put(spot, self.height // 3 if spot[1:] > (0, _ROWS_OF_CONTEXT) else self.margin)

    @property
    def margin(self) -> int:
        return min(_ROWS_OF_CONTEXT, self.height // 4)

    def to_end(self) -> None:
        if self.source:
            self.put(self.last_of(len(self.source) - 1), self.height - 1)

    def move(self, direction: int) -> None:
        """To the next card. One that runs past the edge is first scrolled through."""
        spots = self.visible()
        if not spots:
            return
        edge = spots[-1 if direction > 0 else 0]
        beyond = self.step(edge, direction)[0]
        if beyond != edge and beyond.card == self.cursor and beyond.row != GAP:
            self.scroll(direction * max(self.margin, 1))
            return
        cursor = min(max(self.cursor + direction, 0), len(self.source) - 1)
        # Bring in as much of that card as half a window holds.
        outside = islice(self.walk(edge, direction), 1, self.height // 2 + 2)
        rows = [n for n, spot in enumerate(outside, 1) if spot.card == cursor and spot.row != GAP]
        if rows:
            self.scroll(direction * rows[-1])
        self.cursor = cursor
