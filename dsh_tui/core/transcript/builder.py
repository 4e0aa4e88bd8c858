"""Turns the steps of a log into the items of a conversation, as they arrive."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct

from ..log import payloads as p
from ..log.model import CHUNK, Event
from ..log.state import FoldedEvent
from ..log.versions import current_type, decode_as, retries_are_billed
from .calls import result_of
from .items import Call, Item, Kind, Turn
from .stream import streamed_blocks

# Bookkeeping, or said again by another event. The events view shows these.
_QUIET = frozenset(
    """agent/inbox/spliced compaction/start compaction/summary compaction/prune hook/invoked
    job/registered job/settled request/context session/title
    session/title-llm-request session-log-deepseek/delivery-accepted subagent/descriptor
    subagent/model-selection-policy web/deepseek-search-llm-request workspace/changes""".split()  # noqa: SIM905
)
SETTINGS = frozenset(
    """agent-preset/selected approval/policy model/selection permission/preset plan/mode
    sandbox/mode working-directory/change""".split()  # noqa: SIM905
)


class _References(p.Payload):
    id: str = ""
    call_id: str = ""
    command_id: str = ""
    error: str = ""


class Request(Struct, gc=False):
    """A request to the model that got a reply."""

    seq: int
    turn: int
    step: int
    prompt_tokens: int


class Transcript:
    """Only the thread that feeds it may read it. Other threads get a `Moment`."""

    def __init__(self, version: int = 0) -> None:
        self._version = version
        self.items: list[Item] = []
        self.turns: list[Turn] = []
        self.requests: list[Request] = []
        self.headers: list[Event] = []
        """Each `request/header`."""
        self.shadowed: dict[int, list[int]] = {}  # until every caller has switched
        self.open_calls: dict[str, Call] = {}
        self.chunks: list[Event] = []
        """Of the reply that is being streamed."""
        self._turn = Turn("turn", 0, ())  # stands in until a turn starts
        self._asked_at = 0
        self._awaiting: dict[str, Item] = {}
        """Approvals and commands, by id, until their outcome is logged."""

    def feed(self, steps: Iterable[FoldedEvent]) -> None:
        for step in steps:
            event = step.event
            if event.type == CHUNK:
                self.chunks.append(event)
                if type(step.payload) is p.Attempt:
                    self._turn.usage.add(step.payload)
                continue
            if step.shadows:
                self.shadowed[event.seq] = list(step.shadows)
                self._add("replacement", event)
                continue
            handle = _HANDLERS.get(type(step.payload))
            if handle and (step.shadows is not None or type(step.payload) is not p.Instruction):
                handle(self, event, step.payload)
            else:
                self._other(event)

    def unfinished_items(self) -> list[Item]:
        """The only items that later events may change."""
        return [self._turn, *self.open_calls.values(), *self._awaiting.values(), *self.items[-1:]]

    def _add(self, kind: Kind, event: Event, failed: bool = False) -> Item:
        self.items.append(item := Item(kind, event.seq, (event,), failed))
        self._turn.failures += failed
        return item

    def _turn_start(self, event: Event, start: p.TurnStart) -> None:
        self._abandon_stream()
        self.open_calls.clear()
        self._turn = Turn("turn", event.seq, (event,), number=start.turn, last_time=event.time)
        self.items.append(self._turn)
        self.turns.append(self._turn)

    def _turn_end(self, event: Event, end: p.TurnEnd) -> None:
        self._abandon_stream()
        self.open_calls.clear()
        self._turn.last_time = event.time
        if end.reason.kind == "completed":
            self._turn.events += (event,)
        else:
            self._add("ending", event, end.reason.kind not in ("aborted", "forked"))

    def _step_start(self, event: Event, _: p.StepStart) -> None:
        self._asked_at = self._turn.last_time = event.time

    def _step_end(self, event: Event, _: p.StepEnd) -> None:
        if self.chunks:
            self._abandon_stream()

    def _abandon_stream(self) -> None:
        chunks, self.chunks = tuple(self.chunks), []
        if streamed_blocks(chunks):
            # Other items may have been logged during the stream, and items stay in seq order.
            seq = max(chunks[0].seq, self.items[-1].seq if self.items else 0)
            self.items.append(Item("attempt", seq, chunks))

    def _attempt(self, event: Event, attempt: p.Attempt) -> None:
        self._turn.usage.add(attempt)
        if streamed_blocks([event]):
            self._add("attempt", event)

    def _message(self, event: Event, message: p.Message) -> None:
        self._add("prompt" if message.is_prompt else "context", event)
        self._turn.opener = self._turn.opener or event

    def _instruction(self, event: Event, instruction: p.Instruction) -> None:
        if instruction.message.content:
            self._add("context", event)

    def _reply(self, event: Event, reply: p.Reply) -> None:
        self.chunks = []
        turn, events = self._turn, (event,)
        turn.usage.add(reply)
        turn.model_ms += max(0, event.time - (self._asked_at or event.time))
        turn.last_time = event.time
        size = reply.usage.prompt_tokens if reply.usage else 0
        self.requests.append(Request(event.seq, reply.turn, reply.step, size))
        thought = spoke = False
        calls = []
        for part, block in enumerate(reply.message.content):
            if block.type == "tool-call":
                calls.append(call := Call("call", event.seq, events, False, part, block.name))
                self.open_calls[block.id] = call
            elif block.type == "reasoning":
                thought = thought or bool(block.text.strip())
            else:
                spoke = spoke or block.type != "text" or bool(block.text.strip())
        if thought:
            self.items.append(Item("reasoning", event.seq, events))
        if spoke:
            self.items.append(Item("reply", event.seq, events))
        self.items += calls
        turn.calls += len(calls)

    def _unannounced(self, event: Event, name: str, nested: bool = False) -> Call:
        self.items.append(call := Call("call", event.seq, (), name=name, nested=nested))
        self._turn.calls += 1
        return call

    def _call(self, event: Event, started: p.ToolCall) -> None:
        call = self.open_calls.get(started.call_id)
        if call is None or call.started:
            call = self.open_calls[started.call_id] = self._unannounced(event, started.name)
        call.started = event
        call.events += (event,)

    def _result(self, event: Event, result: p.ToolResult) -> None:
        call = self.open_calls.pop(result.message.source.call_id, None)
        self._finish(call or self._unannounced(event, "tool"), event, result)

    def _nested(self, event: Event, nested: p.NestedCall) -> None:
        call = self.open_calls.pop(nested.sub_call_id, None)
        call = call or self._unannounced(event, nested.name, nested=True)
        if event.type.endswith("-start"):
            self.open_calls[nested.sub_call_id] = call
            call.started = event
            call.events += (event,)
        else:
            self._finish(call, event, nested)

    def _finish(self, call: Call, event: Event, payload: p.Payload) -> None:
        call.failed = bool(result_of(payload).failure)
        call.result = event
        call.events += (event,)
        self._turn.failures += call.failed
        self._turn.last_time = event.time

    def _running_call(self, name: str, event_type: str) -> Call | None:
        """The oldest one that has not had such an event yet."""
        running = (call for call in self.open_calls.values() if call.started and name in call.name)
        return next((call for call in running if not call.of_type(event_type)), None)

    def _other(self, event: Event) -> None:
        kind = current_type(event.type)
        if kind in _QUIET:
            return
        owner: Item | None = None
        references = decode_as(event.raw, _References)
        match kind:
            case "request/header":
                self.headers.append(event)
                return
            case "compaction/end" if not references.error:
                return
            case "llm/retry":
                self._abandon_stream()
            case "todo/write":
                owner = self._running_call("todo", kind)
            case "subagent/catalog":
                owner = self._running_call("subagent", kind)
            case "approval/asked":
                owner = self.open_calls.get(references.call_id)
            case "approval/decided" | "command/done":
                owner = self._awaiting.pop(references.command_id or references.id, None)
            case _ if kind in SETTINGS and self.items and self.items[-1].kind == "settings":
                owner = self.items[-1]
        if owner:
            owner.events += (event,)
        else:
            owner = self._add(
                "settings" if kind in SETTINGS else "note", event, kind == "compaction/end"
            )
        if kind in ("approval/asked", "command/run"):
            self._awaiting[references.command_id or references.id] = owner

    def _retry_started(self, event: Event, _: p.RetryStarted) -> None:
        if retries_are_billed(self._version):
            self._turn.usage.keep_latest()


_HANDLERS: dict[type, Callable[[Transcript, Event, Any], None]] = {
    p.TurnStart: Transcript._turn_start,
    p.TurnEnd: Transcript._turn_end,
    p.StepStart: Transcript._step_start,
    p.StepEnd: Transcript._step_end,
    p.Attempt: Transcript._attempt,
    p.RetryStarted: Transcript._retry_started,
    p.Message: Transcript._message,
    p.Instruction: Transcript._instruction,
    p.Reply: Transcript._reply,
    p.ToolCall: Transcript._call,
    p.ToolResult: Transcript._result,
    p.NestedCall: Transcript._nested,
}
