"""Completes the fields of a query as they are typed."""

import re
from collections.abc import Awaitable, Callable

from textual.suggester import Suggester

from ...core.search.fields import CHOICES, COLONS, COMMAS, FIELDS

_OPEN_FIELD = re.compile(rf"(?:^|\s)({'|'.join(FIELDS)}){COLONS}(\S*)\Z")
_SHORTEST_NAME_START = 3


def open_field(text: str) -> tuple[str, str] | None:
    """The name of the field that the text ends in, and as much of a value as is typed."""
    if not (found := _OPEN_FIELD.search(text)):
        return None
    takes_a_list = found[1] in (*CHOICES, "tool")
    return found[1], re.split(COMMAS, found[2])[-1] if takes_a_list else found[2]


class FieldSuggester(Suggester):
    def __init__(
        self, values_of: Callable[[str], Awaitable[list[str]]], offer: Callable[[list[str]], None]
    ) -> None:
        """`offer` is given the values that fit the field being typed, to show them."""
        super().__init__(use_cache=False, case_sensitive=True)
        self._values_of, self._offer = values_of, offer
        self._values: tuple[str, list[str]] = "", []
        """Of the field being typed. They are looked up once for it, not at each key."""

    async def get_suggestion(self, value: str) -> str | None:
        if (field := open_field(value)) is None:
            self._values = "", []
            self._offer([])
            word = value.rpartition(" ")[2]
            names = (name for name in FIELDS if name.startswith(word) and name != word)
            name = next(names, None) if len(word) >= _SHORTEST_NAME_START else None
            return name and f"{value}{name[len(word) :]}:"
        name, typed = field
        if self._values[0] != name:
            self._values = name, await self._values_of(name)
        fitting = [one for one in self._values[1] if one.lower().startswith(typed.lower())]
        self._offer([] if fitting == [typed] else fitting)
        if not fitting or typed in fitting:
            return None
        whole = f'"{fitting[0]}"' if " " in fitting[0] else fitting[0]
        return f"{value[: len(value) - len(typed)]}{whole}"
