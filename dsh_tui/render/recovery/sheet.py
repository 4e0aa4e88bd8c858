"""A report as numbered cards. A list may be very long, so a card is made only when looked at."""

from bisect import bisect_right
from collections.abc import Callable, Iterator, Sequence
from typing import Any, TypeVar

from msgspec import Struct

from ...core.errors import DshError
from ...core.log.model import Event
from ...core.sharing.shells import quoted_command, user_shell
from ..cards import FULL, Card, Part, StyledText

T = TypeVar("T")


class SheetEntry(Struct):
    card: Card
    seq: int | None = None
    """Its place in the timeline."""
    key: str | None = None
    """Another session, which it stands for."""
    events: Sequence[Event] = ()
    """What its JSON shows."""
    detail: int = FULL
    copy: str = ""
    """For the clipboard, in place of the card's text."""
    apart: bool = False
    """A blank row precedes it."""


class Sheet:
    def __init__(self) -> None:
        self.headings: dict[str, int] = {}
        """The index of each, by its title."""
        self._starts = [0]
        self._runs: list[tuple[Sequence[Any], Callable[[Any], SheetEntry]]] = []

    def __len__(self) -> int:
        return self._starts[-1]

    def __getitem__(self, index: int) -> SheetEntry:
        run = bisect_right(self._starts, index) - 1
        things, draw = self._runs[run]
        return draw(things[index - self._starts[run]])

    def __iter__(self) -> Iterator[SheetEntry]:
        return map(self.__getitem__, range(len(self)))

    def gap_before(self, index: int) -> bool:
        if not 0 < index < len(self):
            return False
        before, entry = self[index - 1].card.role, self[index]
        speech = {before, entry.card.role} & {"user", "assistant"}
        return entry.card.role == "rule" or (before != "rule" and (entry.apart or bool(speech)))

    def each(self, things: Sequence[T], draw: Callable[[T], SheetEntry]) -> None:
        self._runs.append((things, draw))
        self._starts.append(len(self) + len(things))

    def add(self, entry: SheetEntry) -> None:
        self.each([entry], lambda one: one)

    def heading(self, title: str, *facts: StyledText, style: str = "heading") -> None:
        self.headings[title] = len(self)
        self.add(SheetEntry(Card("rule", title, facts=list(facts), style=style)))

    def command(self, words: list[str]) -> None:
        """Quoted for the user's shell, and ready to copy."""
        try:
            line = quoted_command(words, user_shell())
        except DshError:
            line = quoted_command(words, "powershell")
        self.add(
            SheetEntry(Card("row", parts=[Part("text", f"$ {line}", style="literal")]), copy=line)
        )

    def say(self, text: str, style: str = "", seq: int | None = None, apart: bool = False) -> None:
        self.add(SheetEntry(Card("row", parts=[Part("text", text, style=style)]), seq, apart=apart))
