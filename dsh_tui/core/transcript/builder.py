"""Turns the events of a log into the items of a conversation, as they arrive."""

from collections.abc import Callable, Iterator, Sequence
from copy import copy
from typing import Any

from ..log import payloads as p
from ..log.calls import CallTracker
from ..log.model import CHUNK, Event, Header
from ..log.open_calls import OpenCall
from ..log.speakers import may_be_a_task, speaker_of
from ..log.state import FoldedEvent
from ..log.tools import ToolKind, summarise_call, tool_kind
from ..log.usage import RequestFacts
from ..log.versions import current_type, decode_as
from .calls import arguments_of
from .items import AgentReport, AnsweredRequest, Call, Item, ItemKind, Prompt, Turn
from .stream import streamed_blocks

# Bookkeeping, or said again by another event. The events view shows these.
_QUIET = frozenset(
    """agent/inbox/spliced compaction/start compaction/summary compaction/prune hook/invoked
    job/registered job/settled llm/retry-started request/context session/title
    session/title-llm-request session-log-deepseek/delivery-accepted subagent/descriptor
    subagent/model-selection-policy team/message/delivered web/deepseek-search-llm-request
    workspace/changes""".split()  # noqa: SIM905
)
_SETTINGS = frozenset(
    """agent-preset/selected approval/policy model/selection permission/preset plan/mode
    sandbox/mode team/mode working-directory/change workspace-root/change""".split()  # noqa: SIM905
)
_OUTCOMES = {
    "approval/decided": "approval/asked",
    "command/done": "command/run",
    "tool-workflow/agent-end": "tool-workflow/agent-start",
    "tool-workflow/run-end": "tool-workflow/run-start",
}
"""Each joins the item of the event that it answers."""
_AWAITED = frozenset(_OUTCOMES.values())


class _Member(p.Payload):
    id: str = ""
    name: str = ""


class _References(p.Payload):
    id: str = ""
    call_id: str = ""
    command_id: str = ""
    run_id: str = ""
    seq: int = 0
    child_id: str = ""
    label: str = ""
    name: str = ""
    member: _Member | None = None
    error: str = ""

    @property
    def subject(self) -> tuple[str, int]:
        """What an event has in common with the one that gives its outcome."""
        return self.command_id or self.run_id or self.id, self.seq


class Transcript:
    """A conversation that grows with its log, for one thread. Other threads get a `Moment`."""

    def __init__(self, header: Header | None = None) -> None:
        self._header = header
        self.items: list[Item] = []
        self.turns: list[Turn] = []
        self.requests: list[AnsweredRequest] = []
        self.spending: list[RequestFacts] = []
        """A later record replaces an earlier one with its `seq`."""
        self.headers: list[Event] = []
        """Each `request/header`."""
        self._chunks: list[Event] = []
        """Of the reply that is being streamed."""
        self._context: list[Event] = []
        """Settings and injected messages. They wait, so that they share a line below the prompt."""
        self._turn = Turn("turn", 0, ())  # stands in until a turn starts
        self._asked_at = 0
        self._last_sample: RequestFacts | None = None
        self._tracker = CallTracker.start(header)
        """It takes in each event last, so a handler finds the calls that were open before it."""
        self._unsettled: dict[tuple[int, int], tuple[Call, Turn]] = {}
        """By the `seq` and `part` that their `CallFacts` will have."""
        self._awaiting: dict[tuple[str, tuple[str, int]], Item] = {}
        self._agent_names: dict[str, str] = {}
        self._has_own_turn = False
        self._tasks_name_sender: bool | None = None
        """Whether this subagent's first task named its sender. If so, the rest do too."""

    def feed(self, events: Sequence[FoldedEvent]) -> None:
        for folded in events:
            event, payload = folded.event, folded.payload
            if folded.request is not None:
                self._spend(folded.request)
            if event.type == CHUNK:
                self._chunks.append(event)
            elif folded.shadows and type(payload) is not p.Instruction:
                self._add("replacement", event)
            elif handle := _HANDLERS.get(type(payload)):
                handle(self, event, payload)
            elif (event_type := current_type(event.type)) in _SETTINGS:
                self._context.append(event)
            elif event_type not in _QUIET:
                self._note(event, event_type)
            self._tracker.take_in(folded)
        for facts in self._tracker.take_settled():
            if owners := self._unsettled.pop((facts.seq, facts.part), None):
                call, turn = owners
                call.settle(facts)
                turn.failures += call.failed

    def copies(self, *, running: bool, hidden: bool = False) -> dict[Any, Any]:
        """A copy of each item that later events may change, as it stands if the log ends here."""
        unsettled = (item for owners in self._unsettled.values() for item in owners)
        changing = (self._turn, *unsettled, *self._awaiting.values(), *self.items[-1:])
        copies: dict[Any, Any] = {item: copy(item) for item in changing}
        for facts in self._tracker.unsettled(running=running, hidden=hidden):
            if owners := self._unsettled.get((facts.seq, facts.part)):
                copies[owners[0]].settle(facts)
        return copies

    def open_calls(self) -> dict[str, Call]:
        """By id, the oldest call of this step that has no result."""
        return {id: self._item_of(same_id[0]) for id, same_id in self._tracker.open.by_id.items()}

    def unplaced(self) -> Iterator[Item]:
        """What would follow `items` if the log ended here."""
        if self._context:
            yield self._context_item()
        if streamed_blocks(self._chunks):
            yield Item("stream", self._chunks[0].seq, tuple(self._chunks))

    def _seq_in_order(self, event: Event) -> int:
        """The seq for an item that is added late: never below the last, so items stay sorted."""
        return max(event.seq, self.items[-1].seq) if self.items else event.seq

    def _context_item(self) -> Item:
        first = self._context[0]
        return Item("context", self._seq_in_order(first), tuple(self._context), part=first.seq)

    def _place_context(self) -> None:
        if self._context:
            self.items.append(self._context_item())
            self._context = []

    def _add(self, kind: ItemKind, event: Event, failed: bool = False) -> Item:
        # What comes between two turns leaves the settings waiting for the next prompt.
        if kind not in ("note", "notice") or self._turn.opener:
            self._place_context()
        self.items.append(item := Item(kind, event.seq, (event,), failed))
        self._turn.failures += failed
        return item

    def _spend(self, request: RequestFacts) -> None:
        self.spending.append(request)
        self._turn.usage += request.usage
        if (earlier := self._last_sample) and earlier.seq == request.seq:
            self._turn.usage -= earlier.usage
        if request.kind != "compaction":
            self._last_sample = request

    def _turn_start(self, event: Event, start: p.TurnStart) -> None:
        self._step_end(event, start)
        self._turn = Turn("turn", event.seq, (event,), number=start.turn, last_time=event.time)
        self.items.append(self._turn)
        self.turns.append(self._turn)
        self._has_own_turn = True

    def _turn_end(self, event: Event, end: p.TurnEnd) -> None:
        self._step_end(event, end)
        self._place_context()
        self._turn.last_time = event.time
        if end.reason.kind == "completed":
            self._turn.events += (event,)
        else:
            self._add("ending", event, end.reason.kind not in ("aborted", "forked"))

    def _step_start(self, event: Event, _: p.StepStart) -> None:
        self._asked_at = self._turn.last_time = event.time

    def _step_end(self, _event: Event, _: p.Payload) -> None:
        if self._chunks:
            self._abandon_stream()

    def _abandon_stream(self) -> None:
        chunks, self._chunks = tuple(self._chunks), []
        if streamed_blocks(chunks):
            self._place_context()
            self.items.append(Item("attempt", self._seq_in_order(chunks[0]), chunks))

    def _attempt(self, event: Event, _: p.Attempt) -> None:
        if streamed_blocks([event]):
            self._add("attempt", event)

    def _request_header(self, event: Event, _: p.RequestHeader) -> None:
        self.headers.append(event)

    def _end_seed(self, event: Event, end: p.EndSeed) -> None:
        self._awaiting.clear()  # the process that could have answered is gone
        if end.inherited or (self._header and 0 < event.seq == self._header.seed_length):
            self._has_own_turn, self._tasks_name_sender = False, None
            self._add("fork", event)
        elif self._has_own_turn:  # a new subagent logs one too, before its first turn
            self._add("note", event)

    def _message(self, event: Event, message: p.Message) -> None:
        speaker, turn = speaker_of(message, self._header), self._turn
        if speaker == "context":
            self._context.append(event)
            return
        if speaker == "notice":
            self.items.append(Item("notice", event.seq, (event,)))
        elif speaker == "agent":
            name = self._agent_names.get(message.source.sender_session_id, "")
            self.items.append(AgentReport("report", event.seq, (event,), sender=name))
        else:
            if self._tasks_name_sender is None:
                self._tasks_name_sender = speaker == "parent"
            is_task = speaker == "parent" or (
                not self._tasks_name_sender and may_be_a_task(message, event, self._header)
            )
            self.items.append(Prompt("prompt", event.seq, (event,), is_task=is_task))
            if not turn.has_prompt:
                turn.opener, turn.has_prompt = event, True
        turn.opener = turn.opener or event

    def _instruction(self, event: Event, instruction: p.Instruction) -> None:
        if instruction.message.content:
            self._context.append(event)

    def _reply(self, event: Event, reply: p.Reply) -> None:
        self._place_context()
        self._chunks.clear()
        turn, events = self._turn, (event,)
        if 0 < self._asked_at < event.time:
            turn.model_ms += event.time - self._asked_at
        turn.last_time = event.time
        size = reply.usage.prompt_tokens if reply.usage else 0
        self.requests.append(AnsweredRequest(event.seq, reply.turn, reply.step, size))
        thought = spoke = False
        calls = []
        for part, block in enumerate(reply.message.content):
            if block.type == "tool-call":
                calls.append(call := Call("call", event.seq, events, False, part, block.name))
                self._unsettled[event.seq, part] = call, turn
            elif block.type == "reasoning":
                thought = thought or block.text.lstrip() != ""
            else:
                spoke = spoke or block.type != "text" or block.text.lstrip() != ""
        if thought:
            self.items.append(Item("reasoning", event.seq, events))
        if spoke:
            self.items.append(Item("reply", event.seq, events))
        self.items += calls
        turn.calls += len(calls)

    def _add_unannounced_call(self, event: Event, name: str, nested: bool = False) -> Call:
        self._place_context()
        self.items.append(call := Call("call", event.seq, (), name=name, nested=nested))
        self._unsettled[event.seq, 0] = call, self._turn
        self._turn.calls += 1
        return call

    def _call(self, event: Event, started: p.ToolCall) -> None:
        if announced := self._tracker.open.next_to_start(started.call_id):
            call = self._item_of(announced)
            self._unsettled[event.seq, 0] = self._unsettled.pop((announced.seq, announced.part))
        else:
            call = self._add_unannounced_call(event, started.name)
        call.started = event
        call.events += (event,)

    def _result(self, event: Event, result: p.ToolResult) -> None:
        self._finish(event, result.message.source.call_id)

    def _nested(self, event: Event, nested: p.NestedCall) -> None:
        if event.type.endswith("-start"):
            call = self._add_unannounced_call(event, nested.name, nested=True)
            call.started, call.events = event, (event,)
        else:
            self._finish(event, nested.sub_call_id, nested.name, nested=True)

    def _finish(self, event: Event, call_id: str, name: str = "", nested: bool = False) -> None:
        call = self._oldest_open(call_id) or self._add_unannounced_call(event, name, nested)
        call.result = event
        call.events += (event,)
        self._turn.last_time = event.time

    def _item_of(self, call: OpenCall) -> Call:
        return self._unsettled[call.seq, call.part][0]

    def _oldest_open(self, call_id: str) -> Call | None:
        return self._item_of(call) if (call := self._tracker.open.oldest(call_id)) else None

    def _running_calls(self, kind: ToolKind, without: str) -> list[Call]:
        """Those that have had no event of the type `without`, the oldest first."""
        calls = (self._item_of(call) for call in self._tracker.open if tool_kind(call.tool) == kind)
        return [call for call in calls if call.started and not call.of_type(without)]

    def _note(self, event: Event, event_type: str) -> None:
        """An event that is no message. It joins the item that it is about, or gets a line."""
        about = decode_as(event.raw, _References)
        if event_type == "llm/retry":
            self._abandon_stream()
        if event_type == "compaction/end" and not about.error:
            return
        if owner := self._owner(event_type, about):
            owner.events += (event,)
        elif event_type != "subagent/catalog" or not self._has_own_line(about.child_id):
            owner = self._add("note", event, event_type == "compaction/end")
        if owner and event_type in _AWAITED:
            self._awaiting[event_type, about.subject] = owner
        if about.member:
            self._agent_names[about.member.id] = about.member.name
        elif about.child_id:
            self._agent_names.setdefault(about.child_id, about.label or about.name)

    def _has_own_line(self, child_id: str) -> bool:
        """Whether this subagent is shown already, by a workflow's or a team's own event."""
        in_workflow = any(awaited == "tool-workflow/run-start" for awaited, _ in self._awaiting)
        return in_workflow or child_id in self._agent_names

    def _owner(self, event_type: str, about: _References) -> Item | None:
        if event_type in _OUTCOMES:
            return self._awaiting.pop((_OUTCOMES[event_type], about.subject), None)
        match event_type:
            case "approval/asked":
                return self._oldest_open(about.call_id)
            case "todo/write":
                return next(iter(self._running_calls("todos", event_type)), None)
            case "tool-workflow/run-start":
                return next(iter(self._running_calls("workflow", event_type)), None)
            case "subagent/catalog":
                # Calls that run side by side may start their agents in any order.
                return max(
                    self._running_calls("subagent", event_type),
                    key=lambda call: summarise_call(call.name, arguments_of(call)) == about.label,
                    default=None,
                )
            case "team/member" if self.items and (earlier := self.items[-1].of_type(event_type)):
                if decode_as(earlier.raw, _References).member == about.member:
                    return self.items[-1]
        return None


_HANDLERS: dict[type, Callable[[Transcript, Event, Any], None]] = {
    p.TurnStart: Transcript._turn_start,
    p.TurnEnd: Transcript._turn_end,
    p.StepStart: Transcript._step_start,
    p.StepEnd: Transcript._step_end,
    p.Attempt: Transcript._attempt,
    p.RequestHeader: Transcript._request_header,
    p.EndSeed: Transcript._end_seed,
    p.Message: Transcript._message,
    p.Instruction: Transcript._instruction,
    p.Reply: Transcript._reply,
    p.ToolCall: Transcript._call,
    p.ToolResult: Transcript._result,
    p.NestedCall: Transcript._nested,
}
