"""The open turn, and the events that the harness writes to close it after a crash."""

from collections.abc import Sequence

from msgspec import Struct, field

from . import payloads as p
from .model import ChunkRun, Event, Json
from .versions import interpret, result_message, results_match_their_step

OUTCOME_UNKNOWN = "TOOL_OUTCOME_UNKNOWN"
NOT_STARTED = "TOOL_NOT_STARTED"

_UNKNOWN = (
    {"name": "ToolOutcomeUnknownError", "code": OUTCOME_UNKNOWN},
    "The session stopped while this call was running, so nobody knows whether it took effect. "
    "Repeat it only if it is read-only or idempotent. Otherwise check what it did, or ask the "
    "user, before going on.",
)
_UNSTARTED = (
    {"name": "ToolNotStartedError", "code": NOT_STARTED},
    "The session stopped before this call began. It had no effect and can be issued again.",
)


class PendingCall(Struct, array_like=True, gc=False):
    turn: int
    step: int
    call_seq: int | None = None
    """The seq of its `tool/call`, once it has started."""


class OpenTurn(Struct, omit_defaults=True):
    """The turn and step that have not ended, and their calls that have no result."""

    turn: int | None = None
    step: int | None = None
    pending: dict[str, PendingCall] = field(default_factory=dict)

    def feed(self, event: Event, payload: p.Payload, version: int) -> None:
        if type(payload) is p.StepStart:
            self.step = payload.step
        elif type(payload) is p.StepEnd:
            self.step, self.pending = None, {}
        elif type(payload) is p.Reply:
            for block in payload.message.content:
                if block.type == "tool-call":
                    self.pending[block.id] = PendingCall(payload.turn, payload.step)
        elif type(payload) is p.ToolCall:
            if call := self.pending.get(payload.call_id):
                call.call_seq = event.seq
        elif type(payload) is p.ToolResult:
            self._answer(event, payload, version)
        elif type(payload) is p.TurnStart:
            self.turn, self.step, self.pending = payload.turn, None, {}
        elif type(payload) is p.TurnEnd:
            self.turn, self.step, self.pending = None, None, {}

    def _answer(self, event: Event, result: p.ToolResult, version: int) -> None:
        call_id = result.message.source.call_id
        call = self.pending.get(call_id)
        if call and (
            not results_match_their_step(version)
            or (event.surface_op, result.turn, result.step) == ("append", call.turn, call.step)
        ):
            del self.pending[call_id]

    def closers(self, version: int, next_seq: int, time: int) -> list[Event]:
        if self.turn is None:
            return []
        events: list[Json] = []
        for seq, (call_id, call) in enumerate(self.pending.items(), next_seq):
            error, notice = _UNSTARTED if call.call_seq is None else _UNKNOWN
            content = [{"type": "text", "text": notice}]
            message_id = f"interrupted-tool-result-{call_id}-{seq}"
            data = {
                "turn": call.turn if results_match_their_step(version) else self.turn,
                "step": call.step,
                "message": result_message(version, message_id, call_id, content, True),
                "error": error,
            }
            sources = None if call.call_seq is None else [call.call_seq]
            envelope = {"surfaceOp": "append", "sourceEventSeqs": sources}
            events.append({"type": "tool/result", "data": data, **envelope})
        if self.step is not None:
            events.append({"type": "step/end", "data": {"turn": self.turn, "step": self.step}})
        reason = {"kind": "interrupted"}
        events.append({"type": "turn/end", "data": {"turn": self.turn, "reason": reason}})
        numbered = enumerate(events, next_seq)
        return [Event.from_dict({**event, "seq": seq, "time": time}) for seq, event in numbered]


def closers_of(rows: Sequence[Event], version: int) -> list[Event]:
    """The events that a resume would append to this log. Only its last turn is read."""
    if not rows:
        return []
    start, last, turn = len(rows) - 1, rows[-1], OpenTurn()
    while start and rows[start].type not in ("turn/start", "turn/end"):
        start -= 1
    for row in rows[start:]:
        if payload := interpret(row):
            turn.feed(row, payload, version)
    return turn.closers(version, last.end, last.last_time if type(last) is ChunkRun else last.time)
