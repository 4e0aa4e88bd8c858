"""A session's header and its events, as stored."""

from collections.abc import Iterable, Iterator, Mapping
from itertools import accumulate
from typing import Any, NoReturn

import msgspec
from msgspec import Raw, Struct

from . import jsontext

Json = dict[str, Any]

CHUNK = "assistant/chunk"
DELTA_TYPES = {
    "text-chunks": "text-delta",
    "reasoning-chunks": "reasoning-delta",
    "tool-call-chunks": "tool-call-delta",
}
ABSENT = Raw()


class _ReadOnlyDict(dict[str, Any]):
    def _refuse(self, *_: Any, **__: Any) -> NoReturn:
        raise TypeError("an event cannot be changed; change the copy that to_dict() gives")

    __setitem__ = __delitem__ = __ior__ = clear = pop = popitem = setdefault = update = _refuse

    def __reduce__(self) -> tuple[type, tuple[Json]]:
        return type(self), (dict(self),)


def read_only(surface_op: Any) -> Any:
    """Freeze a replacing `surfaceOp`, the only mutable part of an event that readers share."""
    return _ReadOnlyDict(surface_op) if isinstance(surface_op, dict) else surface_op


class Header(Struct, frozen=True, rename="camel", omit_defaults=True, gc=False):
    version: int
    id: str
    created_at: int
    cwd: str | None = None
    parent_session: str | None = None
    seed_length: int | None = None
    origin: str | None = None
    delegation_depth: int | None = None
    agent_preset: str | None = None
    is_seeded: bool | None = None

    def to_dict(self) -> Json:
        """The harness's own shape."""
        fields: Json = msgspec.to_builtins(self)
        return fields


class Event(Struct, frozen=True, gc=False):
    """One stored event. Its payload stays undecoded until someone looks."""

    type: str
    seq: int
    time: int
    raw: Raw
    """The stored JSON of `data`."""
    surface_op: Any = None
    raw_sources: Raw = ABSENT
    """The stored JSON of `sourceEventSeqs`; empty if there is none."""
    ignorable: bool = False
    extra: Json | None = None
    """Envelope fields that the harness does not define."""

    @classmethod
    def from_dict(cls, event: Mapping[str, Any]) -> "Event":
        sources = event.get("sourceEventSeqs")
        return cls(
            event["type"],
            event["seq"],
            event["time"],
            Raw(jsontext.dumps(event["data"])),
            event.get("surfaceOp"),
            ABSENT if sources is None else Raw(jsontext.dumps(sources)),
            event.get("ignorable") is True,
        )

    @property
    def data(self) -> Any:
        """The payload, decoded afresh on each access."""
        return jsontext.loads(self.raw)

    @property
    def source_event_seqs(self) -> list[int] | None:
        """The events that this one came from, with ranges expanded."""
        if not self.raw_sources:
            return None
        seqs: list[int] = []
        for item in jsontext.loads(self.raw_sources):
            seqs.extend(range(item[0], item[1] + 1) if isinstance(item, list) else (item,))
        return seqs

    @property
    def end(self) -> int:
        """The seq that follows this row."""
        return self.seq + 1

    def to_dict(self) -> Json:
        """The harness's own shape."""
        event = {"type": self.type, "seq": self.seq, "time": self.time, "data": self.data}
        if (op := self.surface_op) is not None:
            event["surfaceOp"] = dict(op) if isinstance(op, dict) else op
        if self.raw_sources:
            event["sourceEventSeqs"] = self.source_event_seqs
        if self.ignorable:
            event["ignorable"] = True
        return event | (self.extra or {})

    def __repr__(self) -> str:
        return f"{type(self).__name__}({self.to_dict()!r})"


class ChunkRun(Event, frozen=True, gc=False):
    """A packed row: `count` stream chunks from `seq` on, left packed. Its `type` is CHUNK."""

    tag: str = ""
    count: int = 0
    last_time: int = 0

    @property
    def end(self) -> int:
        return self.seq + self.count

    def members(self) -> Iterator[Event]:
        data = self.data
        base = {"type": DELTA_TYPES[self.tag], "index": data["index"]}
        base |= {key: data[key] for key in ("id", "name") if key in data}
        field, key = ("args", "argumentsDelta") if "args" in data else ("texts", "text")
        times = accumulate(data["dt"], initial=self.time)
        for seq, (time, piece) in enumerate(zip(times, data[field], strict=True), self.seq):
            payload = {"turn": data["turn"], "step": data["step"], "chunk": {**base, key: piece}}
            yield Event(CHUNK, seq, time, Raw(jsontext.dumps(payload)))


def expand(rows: Iterable[Event]) -> Iterator[Event]:
    """One event per seq."""
    for row in rows:
        if isinstance(row, ChunkRun):
            yield from row.members()
        else:
            yield row
