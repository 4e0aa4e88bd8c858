"""The mended log as it grows: its numbering, the model's context, and the flaws met so far."""

from collections.abc import Callable
from typing import Any

from msgspec import Struct

from ...log.model import Event, Json
from ..flaws import Flaws, Rule

AUTHOR = "dsh-tui"
MADE_UP = {"repairedBy": AUTHOR}
"""In the payload of each event that a repair has made up."""

Sink = Callable[[Json], object]


class Draft(Struct):
    """An event on its way into the mended log."""

    type: str
    data: Any
    row: Event | None = None
    """What it was stored as. None if it is made up."""
    op: Any = None
    sources: list[int] | None = None
    """Seqs of the mended log."""
    unsendable: Rule | None = None
    """A flaw that counts only if the message is still in the model's context at the end."""

    @property
    def message(self) -> Json:
        message: Json = self.data if self.type == "user/message" else self.data["message"]
        return message


class Output:
    def __init__(self, version: int, flaws: Flaws, sink: Sink | None, *, damaged: bool) -> None:
        self.version, self.flaws, self._sink = version, flaws, sink
        self.damaged = damaged
        """Rows of the stored log are missing, or may be garbled."""
        self.next_seq = self.time = 0
        self.stored_seq: int | None = None
        """Of the row at hand."""
        self.context: list[int] = []
        """The messages that the model sees, in its order."""
        self.message_types: dict[int, str] = {}
        self._new_seqs: dict[int, int] = {}
        self._unsendable: list[tuple[Rule, int | None, set[int]]] = []

    def note(self, rule: Rule, subject: str = "") -> None:
        self.flaws.note(rule, self.stored_seq, subject)

    def note_if_sent(self, rule: Rule, *messages: int) -> None:
        """For a flaw that does no harm once a compaction has taken one of these messages away."""
        self._unsendable.append((rule, self.stored_seq, set(messages)))

    def new_seq(self, stored: object) -> int | None:
        """What a stored seq has become in the mended log. If it was used twice, the later one."""
        return self._new_seqs.get(stored) if type(stored) is int else None

    def new_seqs(self, stored: object) -> list[int]:
        """`new_seq` for a list, without the events that are gone and without repeats."""
        seqs = map(self.new_seq, stored if isinstance(stored, list) else ())
        return [seq for seq in dict.fromkeys(seqs) if seq is not None]

    def made_up_id(self) -> str:
        return f"{AUTHOR}-repair-{self.next_seq}"

    def write(self, draft: Draft, *, ignorable: bool = False) -> int:
        seq = self.next_seq
        if draft.row:
            self._new_seqs[draft.row.seq] = seq
        if draft.op:
            self.message_types[seq] = draft.type
            if draft.unsendable:
                self.note_if_sent(draft.unsendable, seq)
            if draft.op == "append":
                self.context.append(seq)
        if self._sink:
            time = draft.row.time if draft.row else self.time
            event = {"type": draft.type, "seq": seq, "time": time, "data": draft.data}
            if draft.sources:
                event["sourceEventSeqs"] = draft.sources
            if draft.op:
                event["surfaceOp"] = draft.op
            if ignorable or (draft.row and draft.row.ignorable):
                event["ignorable"] = True
            self._sink(event)
        self.next_seq += 1
        return seq

    def make_up(self, event_type: str, data: Json, op: str | None = None) -> int:
        return self.write(Draft(event_type, data | MADE_UP, op=op))

    def replace(self, draft: Draft, span: slice) -> int:
        """Write a message that takes the place of this stretch of the model's context."""
        hidden = self.context[span]
        draft.op = {"op": "replace", "startSeq": hidden[0], "endSeq": hidden[-1]}
        draft.sources = list(dict.fromkeys([*(draft.sources or ()), *hidden]))
        self.context[span] = [self.next_seq]
        return self.write(draft)

    def park(self, draft: Draft, rule: Rule | None) -> None:
        """Keep the event in the log, under a type to which the harness gives no effect."""
        if rule:
            self.note(rule, draft.type)
        parked_type = "plugin:" + draft.type.removeprefix("plugin:")
        self.write(Draft(parked_type, draft.data, draft.row), ignorable=True)

    def finish(self) -> None:
        sent = set(self.context)
        for rule, seq, messages in self._unsendable:
            if messages <= sent:
                self.flaws.note(rule, seq)


def is_name(value: object) -> bool:
    return isinstance(value, str) and value != ""


def is_count(value: object) -> bool:
    return type(value) is int and value >= 0


def as_object(value: object) -> Json:
    return value if isinstance(value, dict) else {}


def as_list(value: object) -> list[Any]:
    return value if isinstance(value, list) else []
