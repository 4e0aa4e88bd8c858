"""Any JSON value, laid out and highlighted, in a dialog."""

from typing import Any

from ...render.cards import Card, json_part
from .card_screen import CardScreen
from .sources import Rows


class JsonScreen(CardScreen):
    def __init__(self, title: str, value: Any) -> None:
        super().__init__(title, Rows([(Card("row", parts=[json_part(value)]), None)]), "y copies")
