"""The items of a conversation. They point at their events, and decode nothing until asked."""

from bisect import bisect_left, bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain
from operator import attrgetter
from typing import Literal

from msgspec import Struct, field

from ..log.calls import CallFacts
from ..log.model import Event
from ..log.outcomes import NEVER_STARTED, UNKNOWN, Ending
from ..log.payloads import Message, Usage
from ..stores.findings import STRANDED

ItemKind = Literal[
    "turn",
    "prompt",
    "context",  # settings, the system prompt and what the harness injects, in one item
    "notice",  # the harness tells the model that something has happened
    "report",  # a message from another agent
    "reasoning",
    "reply",
    "call",
    "replacement",  # a compaction summary, a pruned result, a plugin's rewind
    "note",  # any other event that is worth a line
    "fork",  # the end of what was copied from another session
    "ending",  # a turn that did not simply complete
    "attempt",  # a reply that was streamed and never settled
    "stream",  # the same, at the end of the log: it may still be growing
    "queued",
    "closer",
    "damage",
    "stranded",  # the heading of the items beyond the damage
]
_SEQ = attrgetter("seq")


class Item(Struct, eq=False, gc=False):
    kind: ItemKind
    seq: int
    """Where it stands in the log. Beyond damage, an address from `STRANDED` on."""
    events: tuple[Event, ...]
    """In log order."""
    failed: bool = False
    part: int = 0
    """Tells apart the items of one kind that have one seq."""

    @property
    def identity(self) -> tuple[int, str, int]:
        """The same for this item when its log is read again."""
        return self.seq, self.kind, self.part

    @property
    def stranded(self) -> bool:
        return self.seq >= STRANDED

    def of_type(self, event_type: str) -> Event | None:
        for event in self.events:
            if event.type == event_type:
                return event
        return None


class Turn(Item, eq=False, gc=False):
    number: int = 0
    usage: Usage = field(default_factory=Usage)
    opener: Event | None = None
    """Its first prompt or, failing that, the first notice or report."""
    has_prompt: bool = False
    last_time: int = 0
    model_ms: int = 0
    calls: int = 0
    failures: int = 0

    @property
    def elapsed_ms(self) -> int:
        return max(0, self.last_time - self.events[0].time)


class Prompt(Item, eq=False, gc=False):
    is_task: bool = False
    """The agent that started this subagent wrote it, unless it is inherited."""


class AgentReport(Item, eq=False, gc=False):
    sender: str = ""
    """The agent's name, if this log has it."""


class Call(Item, eq=False, gc=False):
    """A tool call with its result. `part` is its place among the blocks of the reply."""

    name: str = ""
    started: Event | None = None
    result: Event | None = None
    nested: bool = False
    facts: CallFacts | None = None

    def settle(self, facts: CallFacts) -> None:
        self.facts, self.failed = facts, facts.outcome == "failed"

    @property
    def ending(self) -> Ending:
        if self.facts:
            return self.facts.ending
        return UNKNOWN if self.started or self.result else NEVER_STARTED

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


class AnsweredRequest(Struct, frozen=True, gc=False):
    """A request to the model, by the seq of its reply."""

    seq: int
    turn: int
    step: int
    prompt_tokens: int


class Timeline(Struct, frozen=True, eq=False):
    """The conversation at one moment."""

    stored: Sequence[Item] = ()
    """What the readable events say. A later moment has these items at the same places."""
    tail: tuple[Item, ...] = ()
    """What a later event may withdraw or move: the latest context, a streaming reply, queued
    prompts, damage, closers, and the items beyond the damage."""
    stranded_rows: Sequence[Event] = ()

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
        if not self:
            return []
        if seq >= STRANDED:
            return self._locate_stranded(seq)
        start = stop = bisect_right(self.stored, seq, key=_SEQ)
        while start and self.stored[start := start - 1].kind != "turn":
            pass
        # Context stands below the prompt that follows it.
        while stop < self.settled and self.stored[stop].kind not in ("reply", "call"):
            stop += 1
        owners = [
            index
            for index in chain(range(start, stop), range(self.settled, len(self)))
            if not (item := self[index]).stranded
            and any(event.seq <= seq < event.end for event in item.events)
        ]
        return owners or [min(bisect_left(self.stored, seq, key=_SEQ), len(self) - 1)]

    def _locate_stranded(self, address: int) -> list[int]:
        rows = self.stranded_rows[address - STRANDED : address - STRANDED + 1]
        tail = list(enumerate(self.tail, self.settled))
        owners = [at for row in rows for at, item in tail if any(one is row for one in item.events)]
        return owners or [next((at for at, item in tail if item.seq >= address), len(self) - 1)]
