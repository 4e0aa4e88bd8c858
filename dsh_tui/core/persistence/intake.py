"""Checks a caller's headers and events, and copies them into immutable form."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Raw, Struct

from ..limits import MAX_LINE_BYTES, MAX_NESTING, MAX_SAFE_INTEGER
from ..log import jsontext
from ..log.model import ABSENT, Event, Header, expand, read_only
from ..log.validation import MAY_BE_RETIRED, retired_shape
from ..stores.rows import SafeInt
from .errors import InvalidInputError, SeqMismatchError

HeaderLike = Header | Mapping[str, Any]
EventLike = Event | Mapping[str, Any]

_ROUND_TRIP_EVENTS = 128
"""Few enough that their throwaway copies are gone before the garbage collector runs."""


class _Envelope(Struct, rename="camel", forbid_unknown_fields=True, gc=False):
    type: Annotated[str, Meta(min_length=1)]
    seq: SafeInt
    time: SafeInt
    data: Any
    surface_op: Any = None
    source_event_seqs: list[SafeInt] | None = None
    ignorable: bool = False


class _Batch(Struct, array_like=True):
    """msgspec compiles a struct's type once, but a bare `list[_Envelope]` on every call."""

    envelopes: list[_Envelope]


def take_header(given: HeaderLike) -> Header:
    fields = given.to_dict() if isinstance(given, Header) else given
    try:
        header = msgspec.convert(fields, Header)
        msgspec.json.encode(header)  # a lone surrogate has no UTF-8 form for its column
    except (ValueError, TypeError) as error:
        raise InvalidInputError(f"the session header is not valid: {error}") from error
    kept = header.to_dict()
    for name, value in fields.items():
        if name not in kept and value is not None and (name, value) != ("type", "session"):
            raise InvalidInputError(f"a session header has no field {name!r}; leave it out")
        if type(value) is int and abs(value) > MAX_SAFE_INTEGER:
            raise InvalidInputError(f"the header's {name} is beyond 2**53 - 1")
    if header.created_at < 0:
        raise InvalidInputError("the header's createdAt is negative; give Unix milliseconds")
    check_id(header.id)
    return header


def check_id(id: object) -> None:
    if not isinstance(id, str) or not id or id.encode(errors="replace").decode() != id:
        raise InvalidInputError(f"a session id is a non-empty Unicode string, not {id!r}")


def take_events(given: Iterable[EventLike]) -> list[Event]:
    envelopes = _envelopes(given)
    payloads: list[bytes] = []
    for start in range(0, len(envelopes), _ROUND_TRIP_EVENTS):
        some = envelopes[start : start + _ROUND_TRIP_EVENTS]
        payloads += _encode([one.data for one in some], some, "data")
    events = [
        Event(one.type, one.seq, one.time, Raw(payload))
        if one.surface_op is None and one.source_event_seqs is None and not one.ignorable
        else _marked_event(one, payload)
        for one, payload in zip(envelopes, payloads, strict=True)
    ]
    types = {event.type for event in events}
    if not all(map(str.isprintable, types)):
        raise InvalidInputError("an event's type has characters that cannot be printed")
    if types & MAY_BE_RETIRED and (retired := next(filter(None, map(retired_shape, events)), None)):
        raise InvalidInputError(f"{retired}; leave the event out")
    return events


def check_seqs(id: str, events: Sequence[Event], next_seq: int) -> None:
    for expected, event in enumerate(events, next_seq):
        if event.seq != expected:
            raise SeqMismatchError(
                f"session {id!r} expected seq {expected} but got {event.seq}; "
                f"number the batch from {next_seq}, with no gaps"
            )


def _envelopes(given: Iterable[EventLike]) -> list[_Envelope]:
    if isinstance(given, Mapping | str) or not isinstance(given, Iterable):
        raise InvalidInputError(f"events must come as a list, not as a {type(given).__name__}")
    items: list[Any] = list(given)
    try:
        if any(issubclass(kind, Event) for kind in set(map(type, items))):
            items = [fields for item in items for fields in _as_dicts(item)]
        return msgspec.convert([items], _Batch).envelopes
    except (ValueError, RecursionError) as error:
        reason = str(error).replace("`$[0]", "`$")  # the path is within `_Batch`
        raise InvalidInputError(f"an event of the batch is not valid: {reason}") from error


def _as_dicts(item: EventLike) -> list[Mapping[str, Any]]:
    return [event.to_dict() for event in expand([item])] if isinstance(item, Event) else [item]


def _marked_event(one: _Envelope, payload: bytes) -> Event:
    op, seqs = one.surface_op, one.source_event_seqs
    if op is not None and op != "append":
        op = read_only(jsontext.loads(_encode([op], [one], "surfaceOp")[0]))
    sources = ABSENT if seqs is None else Raw(jsontext.dumps(seqs))
    return Event(one.type, one.seq, one.time, Raw(payload), op, sources, one.ignorable)


def _encode(values: list[Any], owners: list[_Envelope], field: str) -> list[bytes]:
    """Each value as JSON that gives it back exactly.

    Decoding them again is the quick check. Only if that fails are they searched for the flaw.
    """
    try:
        texts = list(map(jsontext.dumps, values))
        for text in [text for text in texts if len(text) > 2 * MAX_NESTING]:
            jsontext.check_nesting(text)
        whole = b"[%b]" % b",".join(texts)
        exact = jsontext.loads(whole) == values
    except (TypeError, ValueError, OverflowError, RecursionError):
        exact = False
    # A negative zero equals 0.0, and JavaScript would write it as 0.
    if exact and b"-0.0" not in whole and len(whole) <= MAX_LINE_BYTES:
        return texts
    for index, owner in enumerate(owners):
        flaw = _flaw(values[index], 0)
        if exact and len(texts[index]) > MAX_LINE_BYTES:
            flaw = f" is larger than {MAX_LINE_BYTES // 2**20} MiB"
        if flaw:
            raise InvalidInputError(f"the event at seq {owner.seq} cannot be stored: {field}{flaw}")
    if not exact:
        raise InvalidInputError(f"an event's {field} would not read back the same from JSON")
    return texts


_TOO_DEEP = f" contains itself, or is nested more than {MAX_NESTING} deep"


def _flaw(value: Any, depth: int) -> str:
    """The path to the first part that JSON cannot hold, and what is wrong with it."""
    if value is None or isinstance(value, str | int):
        return ""
    if isinstance(value, float):
        kept = math.isfinite(value) and (value != 0 or math.copysign(1, value) > 0)
        return "" if kept else f" is {value}"
    if not isinstance(value, dict | list):
        return f" is of type {type(value).__name__}; use dict, list, str, int, float, bool or None"
    if depth == MAX_NESTING:
        return _TOO_DEEP
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(value, dict) and not isinstance(key, str):
            return f" has the key {key!r}, which is not a string"
        if flaw := _flaw(item, depth + 1):
            return flaw if flaw is _TOO_DEEP else f"[{key!r}]{flaw}"
    return ""
