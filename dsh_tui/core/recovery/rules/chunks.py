"""The stream chunks of v0 and v1, which v4 has no events for."""

from ...log.model import Event, Json
from ...transcript.stream import streamed_blocks
from .output import AUTHOR, MADE_UP, Draft, Output, as_object

_ENDS_A_STREAM = frozenset(
    ("tool/call", "tool/result", "step/start", "step/end", "turn/start", "turn/end", "llm/retry")
)
_FINISHED = ("stop", "tool-calls", "max-tokens")


class Chunks:
    """A reply repeats its chunks, so only those that no reply follows are worth keeping."""

    def __init__(self, out: Output) -> None:
        self._out = out
        self._rows: list[Event] = []

    def add(self, row: Event) -> Draft | None:
        """Take a chunk. Returns the reply to put first, if a gap in the stream swallowed it."""
        lost = None
        if self._rows and self._rows[-1].end != row.seq:
            is_other_step = _position(self._rows[-1]) != _position(row)
            if is_other_step or _finish_reason(self._rows[-1]) is not None:
                lost = self.settle()
        self._rows.append(row)
        return lost

    def before(self, row: Event) -> Draft | None:
        """Call with every other event. Returns a reply to put first, if one had been lost."""
        if not self._rows:
            return None
        if row.type == "assistant/message" and _position(row) == _position(self._rows[-1]):
            cited = row.source_event_seqs
            ends = self._rows[0].seq, self._rows[-1].end - 1
            is_cited = cited is not None and (not cited or (cited[0], cited[-1]) == ends)
            if not (is_cited or self._out.damaged):
                self._out.note("unconvertible", "sourceEventSeqs")
            self._rows = []
        elif row.type in _ENDS_A_STREAM or row.type == "assistant/message":
            return self.settle()
        return None

    def settle(self) -> Draft | None:
        """A finished stream becomes its reply. The text of an unfinished one is set aside."""
        rows, self._rows = self._rows, []
        blocks: list[Json] = [
            {"type": one.type, "text": one.text}
            for one in streamed_blocks(rows)
            if one.type != "tool-call"  # a call that began has its own event
        ]
        if not blocks:
            return None
        data = _position(rows[-1]) | MADE_UP
        if not (self._out.damaged and _finish_reason(rows[-1]) in _FINISHED):
            self._out.park(Draft(f"{AUTHOR}/unfinished-reply", data | {"content": blocks}), None)
            return None
        source = {"kind": "model", "provider": AUTHOR, "model": "unknown"}
        message = {"id": self._out.made_up_id(), "role": "assistant", "content": blocks}
        data |= {"message": message | {"source": source}, "stream": []}
        return Draft("assistant/message", data, op="append")


def _position(row: Event) -> Json:
    data = as_object(row.data)
    return {"turn": data.get("turn"), "step": data.get("step")}


def _finish_reason(row: Event) -> object:
    chunk = as_object(as_object(row.data).get("chunk"))
    return as_object(chunk.get("reason")).get("kind") if chunk.get("type") == "finish" else None
