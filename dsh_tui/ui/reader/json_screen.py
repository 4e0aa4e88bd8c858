"""Any JSON value, laid out and highlighted, in a dialog."""

from typing import Any

from ...core.language import tr
from ...render.cards import Card, json_part
from ..widgets.card_source import CardList
from .card_screen import CardScreen


class JsonScreen(CardScreen):
    def __init__(self, title: str, value: Any) -> None:
        super().__init__(
            title, CardList([(Card("row", parts=[json_part(value)]), None)]), tr("y copies")
        )
