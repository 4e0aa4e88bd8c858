"""The checks that the harness makes before it opens a log, for any format version."""

import re
from collections.abc import Callable, Container
from functools import cache
from typing import Annotated, Any, Literal

import msgspec
from msgspec import UNSET, Meta, Raw, Struct, UnsetType

from . import jsontext
from .model import Event, Header
from .surface import fold
from .versions import replaced_range, replacement_keys, surface_types, upgrade_legacy

ViolationKind = Literal["bad-header", "unknown-type", "retired-shape", "bad-payload", "bad-surface"]

MAY_BE_RETIRED = frozenset(("request/header-delta", "mode/set", "request/header"))
_ALWAYS_UPGRADED = frozenset(("turn/start", "turn/end", "request/header", "steering/message"))
"""Types whose legacy shape no payload check would notice."""
_ABSOLUTE_PATH = r"[/\\]|[A-Za-z]:[/\\]"  # on whichever system wrote it


class Violation(Struct, frozen=True, gc=False):
    kind: ViolationKind
    seq: int | None
    """None for the header."""
    detail: str

    def __str__(self) -> str:
        return self.detail if self.seq is None else f"at seq {self.seq}, {self.detail}"


def header_violation(header: Header) -> Violation | None:
    counts = {
        "createdAt": header.created_at,
        "seedLength": header.seed_length,
        "delegationDepth": header.delegation_depth,
    }
    if negative := [name for name, count in counts.items() if count and count < 0]:
        detail = f"the header's {negative[0]} is negative"
    elif header.cwd is not None and not re.match(_ABSOLUTE_PATH, header.cwd):
        detail = f"the header's cwd {header.cwd!r} is not an absolute path"
    elif header.origin not in (None, "subagent"):
        detail = f"the header's origin is {header.origin!r}, and only 'subagent' is allowed"
    else:
        return None
    return Violation("bad-header", None, detail)


def retired_shape(event: Event) -> Violation | None:
    if event.type not in MAY_BE_RETIRED:
        return None
    shape = event.type
    if shape == "request/header":
        if not isinstance(data := event.data, dict) or data.get("reason") != "fallback":
            return None
        shape = "request/header with reason 'fallback'"
    return Violation("retired-shape", event.seq, f"{shape} is retired, and no release reads it")


class Validator:
    """Checks a log, or a stretch of one, from its first row on."""

    def __init__(self, header: Header, known_types: Container[str]) -> None:
        self._header = header
        self._known_types = known_types
        self._on_surface = surface_types(header.version)
        self._shapes = _shapes(header.version)
        self._nodes: list[int] = []
        self._surface_events: dict[int, Event] = {}
        self._result_ids: dict[int, str] = {}

    def admit(self, rows: list[Event], *, whole: bool = True) -> Violation | None:
        """Check the next rows, and put legacy ones into their released shape, in place.

        Rows that are not the `whole` log have no surface to be checked against.
        """
        for index, row in enumerate(rows):
            outcome = self._read(row)
            if isinstance(outcome, Violation):
                return outcome
            rows[index] = outcome
            if whole and outcome.type in self._known_types and (fault := self.place(outcome)):
                return fault
        return None

    def place(self, event: Event) -> Violation | None:
        """Check the surface rules alone. An event that breaks one changes nothing."""
        if event.type not in self._on_surface:
            if event.surface_op is None and not event.raw_sources:
                return None
            fault = "cannot have surfaceOp or sourceEventSeqs"
        elif not (fault := self._sources_fault(event) or self._op_fault(event)):
            fold(self._nodes, event)
            self._surface_events[event.seq] = event
            return None
        return Violation("bad-surface", event.seq, f"{event.type} {fault}")

    def _read(self, row: Event) -> Event | Violation:
        if retired := retired_shape(row):
            return retired
        event = self._upgrade(row) if row.type in _ALWAYS_UPGRADED else row
        if event.type not in self._known_types:
            detail = f"the type {event.type!r} is unknown and not marked ignorable"
            return event if event.ignorable else Violation("unknown-type", event.seq, detail)
        if event.type not in self._shapes:
            return event
        if fault := self._payload_fault(event):
            event = self._upgrade(event)
            fault = self._payload_fault(event)
        if fault:
            return Violation("bad-payload", event.seq, f"{event.type} is malformed ({fault})")
        return event

    def _upgrade(self, event: Event) -> Event:
        if self._header.version > 1:
            return event
        return upgrade_legacy(event, self._header.id, self._result_ids)

    def _payload_fault(self, event: Event) -> str:
        decode = self._shapes[event.type]
        try:
            try:
                payload = decode(event.raw)
            except ValueError:
                payload = decode(jsontext.mend(event.raw))
        except (ValueError, RecursionError) as error:
            return str(error)
        if event.type == "tool/result":
            self._result_ids[event.seq] = payload.message.id
        return ""

    def _sources_fault(self, event: Event) -> str:
        if not event.raw_sources:
            return ""
        is_reply = event.type == "assistant/message"
        if is_reply and self._header.version >= 2:
            return "cannot have sourceEventSeqs"
        try:
            seqs = _decode_seqs(event.raw_sources)
        except ValueError:
            try:
                seqs = msgspec.convert(event.source_event_seqs, list[_Seq])  # it has ranges
            except (ValueError, TypeError, LookupError):
                return "has sourceEventSeqs that are not a list of seqs"
        if not seqs:
            return "" if is_reply else "has empty sourceEventSeqs"
        if max(seqs) >= event.seq:
            return f"cites seq {max(seqs)}, which is not earlier"
        return "cites a seq twice" if len(set(seqs)) < len(seqs) else ""

    def _op_fault(self, event: Event) -> str:
        op, nodes = event.surface_op, self._nodes
        if op == "append":
            return ""
        ends, keys = replaced_range(op), replacement_keys(self._header.version)
        if not ends or op.keys() != keys or any(type(end) is not int for end in ends):
            return 'has no valid surfaceOp, such as "append"'
        try:
            start, last = map(nodes.index, ends)
        except ValueError:
            return f"replaces seqs {ends[0]} to {ends[1]}, which are not both on the surface"
        if start > last:
            return f"replaces seqs {ends[0]} to {ends[1]}, which are in the wrong order"
        if uncited := set(nodes[start : last + 1]).difference(event.source_event_seqs or ()):
            return f"replaces seq {min(uncited)} without citing it"
        first = self._surface_events[nodes[start]]
        like_for_like = start == last and first.type == event.type
        if start == 0 and first.type == "system/message" and not like_for_like:
            return "replaces the system prompt, which only a system/message may do"
        if event.type == "tool/result" and not like_for_like:
            return "replaces something other than one tool/result"
        if event.type == "tool/result" and without_content(first) != without_content(event):
            return "changes more than the content of the result that it replaces"
        return ""


def without_content(result: Event) -> Any:
    """The payload of a `tool/result`, but for what pruning may change."""
    data = result.data
    match data:
        case {"message": {"role": "tool"} as holder} | {"message": {"content": [{} as holder]}}:
            holder["content"] = None
    return data


_Name = Annotated[str, Meta(min_length=1)]
_Seq = Annotated[int, Meta(ge=0)]
_decode_seqs = msgspec.json.Decoder(list[_Seq]).decode


class _Shape(Struct, rename="camel", gc=False):
    pass


class _Source(_Shape):
    kind: _Name


class _ModelSource(_Shape):
    kind: Literal["model"]
    provider: _Name
    model: _Name


class _ToolSource(_Shape):
    kind: Literal["tool"]
    call_id: _Name


class _Config(_Shape):
    provider: _Name
    model: _Name
    reasoning_effort: _Name | UnsetType = UNSET


class _Request(_Shape):
    config: _Config


class _ResultBlock(_Shape):
    type: Literal["tool-result"]
    tool_call_id: str
    content: list[Raw]


class _WrappedResult(_Shape):
    id: _Name
    role: Literal["user"]
    source: _ToolSource
    content: tuple[_ResultBlock]

    def __post_init__(self) -> None:
        _check_call_ids(self.content[0].tool_call_id, self.source)


class _FlatResult(_Shape):
    id: _Name
    role: Literal["tool"]
    source: _ToolSource
    tool_call_id: str
    content: list[Raw]

    def __post_init__(self) -> None:
        _check_call_ids(self.tool_call_id, self.source)


def _check_call_ids(call_id: str, source: _ToolSource) -> None:
    if call_id != source.call_id:
        raise ValueError("The result and its source name different calls")


@cache
def _shapes(version: int) -> dict[str, Callable[[Raw | bytes], Any]]:
    def shape(**fields: Any) -> Any:
        return msgspec.defstruct("Shape", fields.items(), bases=(_Shape,))

    def message(role: str, source: type = _Source) -> Any:
        return shape(id=_Name, role=Literal[role], source=source, content=list[Raw])

    shapes = {
        "request/header": shape(header=_Request),
        "user/message": message("user"),
        "assistant/message": shape(message=message("assistant", _ModelSource)),
        "tool/result": shape(message=_FlatResult if version >= 4 else _WrappedResult),
        "system/message": shape(message=message("system")),
        "developer/message": shape(message=message("developer")),
    }
    return {name: msgspec.json.Decoder(kind).decode for name, kind in shapes.items()}
