"""What a session is in the middle of, and how its last turn ended."""

from collections.abc import Callable
from typing import Any, Literal

from msgspec import Struct, field

from . import payloads as p
from .model import Event
from .open_calls import OpenCall, OpenCalls
from .tools import parse_arguments, summarise_call, tool_kind, user_wait

_FAILED_TURNS = ("error", "max-tokens", "blocked")
_MESSAGE_CHARS = 200


class Doing(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the log ends in the middle of. Whether that still goes on, the log cannot tell."""

    kind: Literal["thinking", "call", "approval", "question", "retry", "compaction"]
    tool: str = ""
    summary: str = ""
    """Of the call; for a retry, why the request failed."""


class TurnProgress(Struct, omit_defaults=True):
    started: OpenCalls = field(default_factory=OpenCalls)
    approvals: dict[str, p.ApprovalAsked] = field(default_factory=dict)
    late_questions: dict[str, str] = field(default_factory=dict)
    """By call id, questions that the agent no longer waits for, but that can still be answered."""
    pause: Doing | None = None
    """A retry or a compaction."""
    last_turn: str | None = None
    """The kind of the last `turn/end`."""
    failure: str | None = None
    """Set if the latest turn failed: the error's message, which may be empty."""

    def feed(self, event: Event, payload: p.Payload) -> None:
        if handle := _HANDLERS.get(type(payload)):
            handle(self, event, payload)

    def doing(self, *, turn_open: bool) -> Doing | None:
        """What the log ends in the middle of. Whatever waits for the user comes first."""
        for asked in self.approvals.values():
            call = self.started.oldest(asked.call_id)
            return Doing("approval", asked.tool_name, _summary(call) if call else "")
        for call in self.started:
            if wait := user_wait(call.tool):
                return Doing(
                    "question" if wait == "answer" else "approval", call.tool, _summary(call)
                )
        if not turn_open:
            return next((Doing("question", summary=s) for s in self.late_questions.values()), None)
        for call in self.started:
            return Doing("call", call.tool, _summary(call))
        return self.pause or Doing("thinking")

    def start_afresh(self) -> None:
        """Forget the failure and the open questions that a fork inherited from its source."""
        self.failure, self.late_questions = None, {}

    def _call(self, event: Event, call: p.ToolCall) -> None:
        self.started.start(event, call)

    def _nested(self, event: Event, nested: p.NestedCall) -> None:
        self.started.start_or_answer(event, nested)

    def _result(self, event: Event, result: p.ToolResult) -> None:
        call = self.started.answer(event, result.message.source.call_id)
        if tool_kind(call.tool) == "question":
            match parse_arguments(result.message.text()):
                case {"pending": True}:
                    self.late_questions[call.id] = _summary(call)

    def _asked(self, _: Event, asked: p.ApprovalAsked) -> None:
        self.approvals[asked.id] = asked

    def _decided(self, _: Event, decided: p.ApprovalDecided) -> None:
        self.approvals.pop(decided.id, None)

    def _retry(self, _: Event, retry: p.RetryPlanned) -> None:
        self.pause = Doing("retry", summary=_message_of(retry.failure))

    def _compaction(self, *_: object) -> None:
        self.pause = Doing("compaction")

    def _end_pause(self, *_: object) -> None:
        self.pause = None

    def _message(self, _: Event, message: p.Message) -> None:
        if message.is_prompt:
            self.late_questions = {}  # the user has moved on
        self.late_questions.pop(message.source.call_id, None)

    def _clear(self, *_: object) -> None:
        self.started.by_id.clear()
        self.approvals, self.pause, self.failure = {}, None, None

    def _turn_end(self, _: Event, end: p.TurnEnd) -> None:
        self._clear()
        self.last_turn = end.reason.kind
        if self.last_turn in _FAILED_TURNS:
            self.failure = _message_of(end.reason.error)


_HANDLERS: dict[type, Callable[[TurnProgress, Event, Any], None]] = {
    p.ToolCall: TurnProgress._call,
    p.NestedCall: TurnProgress._nested,
    p.ToolResult: TurnProgress._result,
    p.ApprovalAsked: TurnProgress._asked,
    p.ApprovalDecided: TurnProgress._decided,
    p.RetryPlanned: TurnProgress._retry,
    p.CompactionStart: TurnProgress._compaction,
    p.Reply: TurnProgress._end_pause,
    p.CompactionEnd: TurnProgress._end_pause,
    p.Message: TurnProgress._message,
    p.StepEnd: TurnProgress._clear,
    p.TurnStart: TurnProgress._clear,
    p.TurnEnd: TurnProgress._turn_end,
}


def _summary(call: OpenCall) -> str:
    return summarise_call(call.tool, call.arguments)


def _message_of(failure: p.Failure | None) -> str:
    return " ".join((failure.message or failure.code)[:_MESSAGE_CHARS].split()) if failure else ""
