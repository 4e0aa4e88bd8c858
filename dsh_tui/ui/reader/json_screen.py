"""Events as JSON, laid out and highlighted, in a dialog."""

import asyncio
from collections.abc import Callable, Sequence

from textual import work

from ...core.language import tr
from ...core.log.model import Event, Json, expand
from ...render.cards import Card, json_part
from ..widgets.card_source import CardList, CardSource
from .card_screen import CardScreen


class JsonScreen(CardScreen):
    def __init__(
        self, title: str, rows: Sequence[Event], record: Callable[[Event], Json] = Event.to_dict
    ) -> None:
        super().__init__(title, CardSource(), tr("y copies"))
        self._rows, self._record = rows, record

    def on_mount(self) -> None:
        self._show()

    @work
    async def _show(self) -> None:
        # A large event takes seconds, which neither the screen nor the engine can spare.
        self.view.reset(await asyncio.to_thread(self._formatted))

    def _formatted(self) -> CardSource:
        records = [self._record(event) for event in expand(self._rows)]
        part = json_part(records[0] if len(records) == 1 else records)
        return CardList([(Card("row", parts=[part]), None)])
