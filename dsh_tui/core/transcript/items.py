"""The items of a conversation. They point at their events, and decode nothing until asked."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from copy import copy
from itertools import chain
from operator import attrgetter
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from ..log.model import Event
from ..log.payloads import Message
from ..log.usage import UsageTally

Kind = Literal[
    "turn",
    "prompt",
    "context",  # written into the conversation by the harness, not by the user
    "reasoning",
    "reply",
    "call",
    "replacement",  # a compaction summary, a pruned result, a changed system prompt
    "note",  # any other event that is worth a line
    "settings",
    "ending",  # a turn that did not simply complete
    "attempt",  # a reply that was streamed and never settled
    "stream",  # the same, at the end of the log: it may still be growing
    "queued",
    "closer",
    "damage",
]


class Item(Struct, eq=False, gc=False):
    kind: Kind
    seq: int
    events: tuple[Event, ...]
    """In log order. It grows when a later event belongs here, such as a call's result."""
    failed: bool = False
    part: int = 0
    """Tells apart the items of one kind that come from one event."""

    @property
    def identity(self) -> tuple[int, str, int]:
        """The same for this item when its log is read again."""
        return self.seq, self.kind, self.part

    def copy(self) -> "Item":
        return copy(self)

    def of_type(self, event_type: str) -> Event | None:
        return next((event for event in self.events if event.type == event_type), None)


class Turn(Item, eq=False, gc=False):
    number: int = 0
    usage: UsageTally = field(default_factory=UsageTally)
    opener: Event | None = None
    """Its first prompt or, failing that, its first injected message."""
    last_time: int = 0
    model_ms: int = 0
    calls: int = 0
    failures: int = 0

    def copy(self) -> "Turn":
        return replace(self, usage=copy(self.usage))

    @property
    def elapsed_ms(self) -> int:
        return max(0, self.last_time - self.events[0].time)


class Call(Item, eq=False, gc=False):
    """A tool call with its result. `part` is its place among the blocks of the reply."""

    name: str = ""
    started: Event | None = None
    result: Event | None = None
    nested: bool = False

    @property
    def elapsed_ms(self) -> int | None:
        if self.started and self.result:
            return max(0, self.result.time - self.started.time)
        return None


class QueuedPrompt(Item, eq=False, gc=False):
    message: Message = field(default_factory=Message)


class Closer(Item, eq=False, gc=False):
    call: Call | None = None
    """The call that it answers."""


class Timeline(Struct, frozen=True, eq=False):
    """The conversation at one moment."""

    stored: Sequence[Item] = ()
    """What the readable events say. A later moment has these items at the same places."""
    tail: tuple[Item, ...] = ()
    """What a later event may withdraw: a streaming reply, queued prompts, damage, closers."""
    items: list[Item] = field(default_factory=list)
    """Only to compare with `is`: later moments share it, until the log is read afresh."""

    @property
    def settled(self) -> int:
        return len(self.stored)

    def __len__(self) -> int:
        return self.settled + len(self.tail)

    def __getitem__(self, index: int) -> Item:
        return self.stored[index] if index < self.settled else self.tail[index - self.settled]

    def __iter__(self) -> Iterator[Item]:
        return chain(self.stored, self.tail)

    def locate(self, seq: int) -> list[int]:
        """The items that show this event or, if none does, the one that comes next."""
        seq_of = attrgetter("seq")
        start = stop = bisect_right(self.stored, seq, key=seq_of)
        while start and self.stored[start := start - 1].kind != "turn":
            pass
        owners = [
            index
            for index in chain(range(start, stop), range(self.settled, len(self)))
            if any(event.seq <= seq < event.end for event in self[index].events)
        ]
        if owners or not self:
            return owners
        return [min(bisect_left(self.stored, seq, key=seq_of), len(self) - 1)]
