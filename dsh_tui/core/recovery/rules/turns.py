"""Turns hold steps, and a step holds a reply, its tool calls and a result for each."""

from collections.abc import Callable
from hashlib import sha256

from msgspec import Struct

from ...log.closers import NOT_STARTED, OUTCOME_UNKNOWN
from ...log.model import Json
from ...log.versions import NEWEST_VERSION, result_message
from .messages import mend_call_block
from .output import AUTHOR, MADE_UP, Draft, Output, as_object, is_name

_LOST_RESULT = (
    f"[{AUTHOR} repair] The result of this call is missing from the session's log, so nobody "
    "knows whether it ran or took effect. Check what it did before you rely on it or repeat it."
)
_HARNESS_NOTICE = "613f8e88c4324029a758e388a77c9082e93d36d39ad23d5f76c5529fe7b0b42f"
"""The SHA-256 of the only sentence that the harness accepts in a not-started result."""
_LOST_REASON = {"kind": "unknown"}


class _UnansweredCall(Struct):
    stored_id: object
    block: Json
    seq: int | None = None
    """Of its `tool/call`."""


class Turns:
    """`turn` and `step` are the open ones in the mended log, which counts them anew."""

    def __init__(self, out: Output, before_boundary: Callable[[], None]) -> None:
        self._out, self._before_boundary = out, before_boundary
        self.turn: int | None = None
        self.step: int | None = None
        self.last_step = self._last_turn = 0
        self.stored_turn: object = None
        self.stored_step: object = None
        self.last_reply: int | None = None
        self._model: Json = {"kind": "model", "provider": AUTHOR, "model": "unknown"}
        self._open_calls: list[_UnansweredCall] = []
        self._answered: list[object] = []
        """The stored ids of this step's calls that have their real result."""
        self._unanswered: dict[str, Json] = {}
        """Calls whose result was made up, here or by a resume. The real one may yet turn up."""
        self._replies_by_call: dict[str, int] = {}
        self._waiting: list[Draft] = []
        """Unannounced calls and results, which cannot come between a reply and its results."""
        self._early_step_end: Draft | None = None
        self.on_result: Callable[[int, Draft], None] = lambda seq, draft: None
        self.on_reply: Callable[[], None] = lambda: None

    @property
    def position(self) -> Json:
        return {"turn": self.turn, "step": self.step}

    @property
    def has_open_calls(self) -> bool:
        return bool(self._open_calls)

    # Boundaries

    def start_turn(self, draft: Draft, *, after_queued_prompt: bool = False) -> None:
        if self.turn is not None:
            # Older releases left a crashed turn open, and the harness closes it as it converts.
            is_excused = after_queued_prompt and self.step is None and self._out.version < 4
            self.end_turn(None, {"kind": "interrupted"} if is_excused else None)
        self._before_boundary()
        self.turn = self._last_turn = self._last_turn + 1
        self.stored_turn, self.stored_step, self.last_step = draft.data.get("turn"), None, 0
        self._write(draft, {"turn": self.turn})

    def end_turn(self, draft: Draft | None, known_reason: Json | None = None) -> None:
        if self.turn is None:
            if draft:
                self._out.park(draft, "boundary")
            return
        self._close_step()
        self._before_boundary()
        if draft is None:
            if known_reason is None:
                self._out.note("boundary")
            data = {"turn": self.turn, "reason": known_reason or _LOST_REASON}
            draft = Draft("turn/end", data | MADE_UP)
        elif not is_name(as_object(draft.data.get("reason")).get("kind")):
            draft.data["reason"] = _LOST_REASON
        self._write(draft, {"turn": self.turn})
        self.turn = None

    def start_step(self, draft: Draft) -> None:
        self._enter_turn(draft.data.get("turn", self.stored_turn))
        self._close_step()
        self.step = self.last_step = self.last_step + 1
        self.stored_step = draft.data.get("step")
        self._write(draft, self.position)

    def end_step(self, draft: Draft) -> None:
        if self.step is None or self._early_step_end:
            self._out.park(draft, "boundary")
            return
        self._early_step_end = draft
        if not self._open_calls:  # or else the results may follow
            self._close_step()

    def enter_step(self, data: Json) -> None:
        """Open the step that this payload names, unless it is open."""
        turn, step = data.get("turn", self.stored_turn), data.get("step", self.stored_step)
        if self.step is None or (turn, step) != (self.stored_turn, self.stored_step):
            self._out.note("boundary")
            self.start_step(Draft("step/start", {"turn": turn, "step": step} | MADE_UP))

    def write_in_step(self, draft: Draft) -> int:
        return self._write(draft, self.position)

    def stamp(self, draft: Draft, position: Json) -> None:
        """Give the event its turn and step in the mended log."""
        if draft.row and not position.items() <= draft.data.items():
            self._out.note("boundary")
        draft.data |= position

    def finish(self) -> None:
        """End the log. After damage, open calls get a result, or a resume says they never ran."""
        if self._early_step_end:
            self._close_step()
        elif self._waiting or self._out.damaged:
            self.give_up_on_calls()

    def _enter_turn(self, stored_turn: object) -> None:
        if self.turn is None or stored_turn != self.stored_turn:
            self._out.note("boundary")
            self.start_turn(Draft("turn/start", {"turn": stored_turn} | MADE_UP))

    def _close_step(self) -> None:
        if self.step is None:
            return
        self.give_up_on_calls()
        draft, self._early_step_end = self._early_step_end, None
        if draft is None:
            self._out.note("boundary")
        self._write(draft or Draft("step/end", self.position | MADE_UP), self.position)
        self.step, self._answered = None, []

    def _write(self, draft: Draft, position: Json) -> int:
        self.stamp(draft, position)
        return self._out.write(draft)

    # Replies and calls

    def reply(self, draft: Draft) -> None:
        self.give_up_on_calls()
        self.on_reply()
        out, self._model = self._out, draft.message["source"]
        for index, block in enumerate(draft.message["content"]):
            if block["type"] != "tool-call":
                continue
            call = _UnansweredCall(stored_id := block.get("id"), block)
            earlier = self._replies_by_call.get(stored_id) if isinstance(stored_id, str) else None
            if not is_name(stored_id) or earlier == out.next_seq:
                out.note("call-id")
            elif earlier is not None:
                out.note_if_sent("reused-call-id", earlier, out.next_seq)
            if is_name(stored_id):
                self._replies_by_call[stored_id] = out.next_seq
            if not is_name(stored_id) or earlier is not None:
                block["id"] = f"{out.made_up_id()}-{index}"
            self._open_calls.append(call)
        self.last_reply = self.write_in_step(draft)

    def call(self, draft: Draft) -> None:
        data = draft.data
        stored_id = data.get("callId")
        call = self._find(stored_id, started=False)
        if call is None and (self._find(stored_id, started=True) or stored_id in self._answered):
            self._out.park(draft, "out-of-place")
        elif call := call or self._announce(draft, stored_id, data):
            fields = _call_fields(call.block)
            stored = {name: data.get(name) for name in ("name", "arguments")}
            mend_call_block(stored)
            if not stored.items() <= fields.items():
                self._out.note("call-record")
            data |= fields
            call.seq = self._write_for_call(draft)

    def result(self, draft: Draft) -> None:
        message = draft.message
        stored_id = message["source"].get("callId")
        call = self._find(stored_id, started=True) or self._find(stored_id, started=False)
        if call is None and stored_id in self._answered:
            self._out.park(draft, "out-of-place")
            return
        known = self._unanswered.get(stored_id, {}) if isinstance(stored_id, str) else {}
        if (call := call or self._announce(draft, stored_id, known)) is None:
            return
        if call.seq is None and not self._accept_unstarted(draft, call):
            self._out.note("call-record")
            draft.sources = [self._make_up_call(call)]
        message["toolCallId"] = message["source"]["callId"] = call.block["id"]
        self.on_result(self._write_for_call(draft), draft)
        self._open_calls = [one for one in self._open_calls if one is not call]
        self._answered.append(stored_id)
        if as_object(draft.data.get("error")).get("code") in (OUTCOME_UNKNOWN, NOT_STARTED):
            self._unanswered[str(stored_id)] = call.block
        if not self._open_calls:
            self._resume_waiting()

    def give_up_on_calls(self) -> None:
        """Answer each open call with an error that claims nothing about its outcome."""
        out = self._out
        while self._open_calls:
            for call in self._open_calls:
                out.note("unanswered-call", call.block["name"])
                source = self._make_up_call(call) if call.seq is None else call.seq
                content = [{"type": "text", "text": _LOST_RESULT}]
                id = call.block["id"]
                data = {
                    "message": result_message(NEWEST_VERSION, out.made_up_id(), id, content, True),
                    "error": {"name": "ToolOutcomeUnknownError", "code": OUTCOME_UNKNOWN},
                }
                self.write_in_step(Draft("tool/result", data | MADE_UP, None, "append", [source]))
                self._unanswered[str(call.stored_id)] = call.block
            self._open_calls = []
            self._resume_waiting()

    def _find(self, stored_id: object, *, started: bool) -> _UnansweredCall | None:
        """Calls that share an id are paired with their results in order."""
        for call in self._open_calls:
            if call.stored_id == stored_id and (call.seq is not None) == started:
                return call
        return None

    def _write_for_call(self, draft: Draft) -> int:
        if self._early_step_end:
            self._out.note("boundary")
        return self.write_in_step(draft)

    def _announce(self, draft: Draft, stored_id: object, known: Json) -> _UnansweredCall | None:
        """Make up the reply that asked for this call. None if it must wait for other calls."""
        self.enter_step(draft.data)
        if self._open_calls:
            self._waiting.append(draft)
            return None
        self._out.note("unannounced-call")
        self.on_reply()
        block = {"type": "tool-call", "id": stored_id}
        block |= {name: known.get(name) for name in ("name", "arguments")}
        mend_call_block(block)
        source = {name: self._model[name] for name in ("kind", "provider", "model")}
        id = self._out.made_up_id()
        message = {"id": id, "role": "assistant", "content": [block], "source": source}
        data = {"message": message, "stream": []} | MADE_UP
        self.reply(Draft("assistant/message", data, op="append"))
        return self._open_calls[0]

    def _resume_waiting(self) -> None:
        waiting, self._waiting = self._waiting, []
        for draft in waiting:
            draft.data |= {"turn": self.stored_turn, "step": self.stored_step}
            (self.call if draft.type == "tool/call" else self.result)(draft)

    def _make_up_call(self, call: _UnansweredCall) -> int:
        return self._out.make_up("tool/call", self.position | _call_fields(call.block))

    def _accept_unstarted(self, draft: Draft, call: _UnansweredCall) -> bool:
        """Whether this is the result that the harness itself gives a call that never began."""
        message, id = draft.message, call.block["id"]
        error = as_object(draft.data.get("error"))
        is_ours = (error.get("name"), error.get("code")) == ("ToolNotStartedError", NOT_STARTED)
        prefix, _, number = message["id"].rpartition("-")
        match message["content"]:
            case [{"type": "text", "text": text}] if is_ours and number.isdecimal():
                if prefix == f"forked-tool-result-{id}" and not draft.sources:
                    if draft.row and number != str(draft.row.seq):
                        self._out.note("call-id")
                    message["id"] = f"{prefix}-{self._out.next_seq}"
                    return True
                digest = sha256(text.encode(errors="replace")).hexdigest()
                if (prefix, digest) == (f"interrupted-tool-result-{id}", _HARNESS_NOTICE):
                    return not draft.sources
        if prefix.startswith("forked-tool-result-"):
            message["id"] = self._out.made_up_id()
        return False


def _call_fields(block: Json) -> Json:
    return {"callId": block["id"], "name": block["name"], "arguments": block["arguments"]}
