"""A report's cards, in the reader's own widget."""

from collections.abc import Hashable
from functools import lru_cache

from ...render.cards import Card
from ...render.event_cards import stored_json
from ...render.recovery.sheet import Sheet, SheetEntry
from ...render.safe import safe_text
from ..widgets.card_source import CardSource
from ..widgets.card_view import CardView

_KEPT_ENTRIES = 256


class SheetSource(CardSource):
    def __init__(self, sheet: Sheet) -> None:
        self.sheet = sheet
        self.entry = lru_cache(_KEPT_ENTRIES)(sheet.__getitem__)

    def __len__(self) -> int:
        return len(self.sheet)

    def card(self, index: int) -> Card:
        return self.entry(index).card

    def content(self, index: int) -> str:
        entry = self.entry(index)
        if entry.events and entry.card.role == "row":
            return stored_json(entry.events).text
        return safe_text(entry.copy) or super().content(index)

    def identity(self, index: int) -> Hashable:
        return index, self.entry(index).seq

    def gap_before(self, index: int) -> bool:
        return self.sheet.gap_before(index)

    def detail(self, index: int) -> int:
        return self.entry(index).detail


class SheetView(CardView):
    sheet = Sheet()

    @property
    def entry(self) -> SheetEntry | None:
        source = self.source
        return (
            source.entry(self.port.cursor) if source and isinstance(source, SheetSource) else None
        )

    def show(self, sheet: Sheet) -> None:
        """The cursor stays on its session, if it was on one."""
        before, old, self.sheet, self.following = self.entry, self.sheet, sheet, False
        self.update(SheetSource(sheet))
        if before is None or not old.headings:
            self.port.cursor = int(0 in sheet.headings.values())  # below a first heading
        elif before.key and self.entry and self.entry.key != before.key:
            same = (index for index, entry in enumerate(sheet) if entry.key == before.key)
            self.jump([next(same, self.port.cursor)])

    def to_section(self, direction: int) -> None:
        starts = [0, *self.sheet.headings.values()][::direction]
        self.jump([at for at in starts if (at - self.port.cursor) * direction > 0], row=0)
