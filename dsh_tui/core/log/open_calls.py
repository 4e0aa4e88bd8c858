"""Which calls of a step have no result yet, and which of them an event is about.

The harness has rules of its own for this, which `closers` and `recovery.rules` follow instead.
"""

from collections.abc import Iterator
from itertools import chain

from msgspec import Struct, field

from . import payloads as p
from .model import Event
from .tools import as_text


class OpenCall(Struct, omit_defaults=True, gc=False):
    """A call without a result so far. `seq` and `part` are as in `CallFacts`."""

    id: str
    seq: int
    part: int
    time: int
    tool: str = ""
    arguments: str = ""
    started: bool = False
    nested: bool = False


class OpenCalls(Struct, omit_defaults=True):
    by_id: dict[str, list[OpenCall]] = field(default_factory=dict)
    """Some providers give several calls one id. Those start, and end, in order."""

    def __iter__(self) -> Iterator[OpenCall]:
        return chain.from_iterable(self.by_id.values())

    def oldest(self, call_id: str) -> OpenCall | None:
        """The call that a result or an approval with this id is about."""
        return same_id[0] if (same_id := self.by_id.get(call_id)) else None

    def next_to_start(self, call_id: str) -> OpenCall | None:
        """The call that a `tool/call` with this id is about."""
        return next((call for call in self.by_id.get(call_id, ()) if not call.started), None)

    def announce(self, event: Event, reply: p.Reply) -> None:
        for part, block in enumerate(reply.message.content):
            if block.type == "tool-call":
                self._add(event, block.id, block.name, block.arguments).part = part

    def start(self, event: Event, started: p.ToolCall) -> None:
        call = self.next_to_start(started.call_id) or self._add(event, started.call_id)
        call.seq, call.part, call.time, call.started = event.seq, 0, event.time, True
        call.tool, call.arguments = started.name, started.arguments

    def answer(self, event: Event, call_id: str) -> OpenCall:
        """Take out the call that this result answers. It is nameless if the log has none."""
        call = self.oldest(call_id) or self._add(event, call_id)
        del self.by_id[call_id][0]
        if not self.by_id[call_id]:
            del self.by_id[call_id]
        return call

    def start_or_answer(self, event: Event, nested: p.NestedCall) -> OpenCall | None:
        """Take in either event of a call inside `run_code`. Returns the call if it has ended."""
        starts = event.type.endswith("-start")
        if starts or nested.sub_call_id not in self.by_id:
            call = self._add(event, nested.sub_call_id, nested.name, as_text(nested.arguments))
            call.started = call.nested = True
        return None if starts else self.answer(event, nested.sub_call_id)

    def _add(self, event: Event, call_id: str, tool: str = "", arguments: str = "") -> OpenCall:
        call = OpenCall(call_id, event.seq, 0, event.time, tool, arguments)
        self.by_id.setdefault(call_id, []).append(call)
        return call
