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
        for call in self.by_id.get(call_id, ()):
            if not call.started:
                return call
        return None

    def announce(self, event: Event, reply: p.Reply) -> None:
        for part, block in enumerate(reply.message.content):
            if block.type == "tool-call":
                call = OpenCall(block.id, event.seq, part, event.time, block.name, block.arguments)
                self.by_id.setdefault(call.id, []).append(call)

    def start(self, event: Event, begun: p.ToolCall) -> None:
        call = OpenCall(begun.call_id, event.seq, 0, event.time, begun.name, begun.arguments, True)
        same_id = self.by_id.setdefault(call.id, [])
        if same_id and (announced := self.next_to_start(call.id)):
            same_id[same_id.index(announced)] = call
        else:
            same_id.append(call)

    def answer(self, event: Event, call_id: str) -> OpenCall:
        """Take out the call that this result answers. It is nameless if the log has none."""
        if not (same_id := self.by_id.get(call_id)):
            return OpenCall(call_id, event.seq, 0, event.time)
        if len(same_id) == 1:
            del self.by_id[call_id]
        return same_id.pop(0)

    def start_or_answer(self, event: Event, nested: p.NestedCall) -> OpenCall | None:
        """Take in either event of a call inside `run_code`. Returns the call if it has ended."""
        starts, id = event.type.endswith("-start"), nested.sub_call_id
        if starts or id not in self.by_id:
            arguments = as_text(nested.arguments)
            call = OpenCall(id, event.seq, 0, event.time, nested.name, arguments, True, True)
            self.by_id.setdefault(id, []).append(call)
        return None if starts else self.answer(event, id)
