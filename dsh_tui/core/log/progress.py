"""What a session is in the middle of, and how its last turn ended."""

from typing import Literal

from msgspec import Struct, field

from . import payloads as p
from .tools import parse_arguments, summarise_call, tool_kind

_FAILED_TURNS = ("error", "max-tokens", "blocked")
_MESSAGE_CHARS = 200


class Doing(Struct, frozen=True, omit_defaults=True, gc=False):
    """What the log ends in the middle of. Whether that still goes on, the log cannot tell."""

    kind: Literal["thinking", "call", "approval", "question", "retry", "compaction"]
    tool: str = ""
    summary: str = ""
    """Of the call; for a retry, why the request failed."""


class Progress(Struct, omit_defaults=True):
    calls: dict[str, p.ToolCall] = field(default_factory=dict)
    """Those that have started and have no result, by call id."""
    approvals: dict[str, p.ApprovalAsked] = field(default_factory=dict)
    late_questions: dict[str, str] = field(default_factory=dict)
    """By call id, questions that the agent no longer waits for, but that can still be answered."""
    pause: Doing | None = None
    """A retry or a compaction."""
    last_turn: str | None = None
    """The kind of the last `turn/end`."""
    failure: str | None = None
    """Set if the latest turn failed: the error's message, which may be empty."""

    def feed(self, payload: p.Payload) -> None:
        if type(payload) is p.ToolCall:
            self.calls[payload.call_id] = payload
        elif type(payload) is p.ToolResult:
            self._result(payload)
        elif type(payload) is p.Reply or type(payload) is p.CompactionEnd:
            self.pause = None
        elif type(payload) is p.StepEnd or type(payload) is p.TurnStart:
            self._end_step()
        elif type(payload) is p.ApprovalAsked:
            self.approvals[payload.id] = payload
        elif type(payload) is p.ApprovalDecided:
            self.approvals.pop(payload.id, None)
        elif type(payload) is p.RetryPlanned:
            self.pause = Doing("retry", summary=_message_of(payload.failure))
        elif type(payload) is p.CompactionStart:
            self.pause = Doing("compaction")
        elif type(payload) is p.Message and payload.is_prompt:
            self.late_questions = {}  # the user has moved on
        elif type(payload) is p.Message:
            self.late_questions.pop(payload.source.call_id, None)
        elif type(payload) is p.TurnEnd:
            self._end_step()
            self.last_turn = payload.reason.kind
            if self.last_turn in _FAILED_TURNS:
                self.failure = _message_of(payload.reason.error)

    def doing(self, *, turn_open: bool) -> Doing | None:
        """Whatever waits for the user comes first."""
        for asked in self.approvals.values():
            call = self.calls.get(asked.call_id)
            return Doing("approval", asked.tool_name, _summary(call) if call else "")
        for call in self.calls.values():
            if (kind := tool_kind(call.name)) in ("question", "plan"):
                return Doing(
                    "approval" if kind == "plan" else "question", call.name, _summary(call)
                )
        if not turn_open:
            return next((Doing("question", summary=s) for s in self.late_questions.values()), None)
        for call in self.calls.values():
            return Doing("call", call.name, _summary(call))
        return self.pause or Doing("thinking")

    def start_afresh(self) -> None:
        """A fork has not failed, and has asked nothing, because its source did."""
        self.failure, self.late_questions = None, {}

    def _result(self, result: p.ToolResult) -> None:
        call = self.calls.pop(result.message.source.call_id, None)
        if call and tool_kind(call.name) == "question":
            match parse_arguments(result.message.text()):
                case {"pending": True}:
                    self.late_questions[call.call_id] = _summary(call)

    def _end_step(self) -> None:
        self.calls, self.approvals, self.pause, self.failure = {}, {}, None, None


def _summary(call: p.ToolCall) -> str:
    return summarise_call(call.name, call.arguments)


def _message_of(failure: p.Failure | None) -> str:
    return " ".join((failure.message or failure.code)[:_MESSAGE_CHARS].split()) if failure else ""
