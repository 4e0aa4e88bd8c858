"""What the model saw, and how events are tied to one another."""

from bisect import bisect_left, bisect_right
from itertools import islice, takewhile
from operator import attrgetter

from msgspec import Struct

from ..log.model import CHUNK, Event
from ..log.surface import fold
from .builder import Request
from .session import Moment

_SEQ = attrgetter("seq")


def model_context(now: Moment, before: int | None = None) -> list[Event]:
    """The request header in force, then the messages in the model's order.

    With `before`, as they stood when the event with that seq was asked for. Without, as the next
    request would send them, so with the closers.
    """
    stop = now.events if before is None else before
    earlier = list(takewhile(lambda event: event.seq < stop, now.transcript.messages))
    if before is None:
        earlier += [closer for closer in now.closers if closer.surface_op]
    nodes: list[int] = []
    for event in earlier:
        fold(nodes, event)
    by_seq = {event.seq: event for event in earlier}
    headers = now.transcript.headers
    in_force = bisect_left(headers, stop, key=_SEQ)
    return [*headers[max(0, in_force - 1) : in_force], *(by_seq[seq] for seq in nodes)]


def request_at(now: Moment, seq: int) -> Request | None:
    """The request whose reply is this event, or follows it."""
    requests = now.transcript.requests
    index = bisect_left(requests, seq, key=_SEQ)
    return requests[index] if index < len(requests) else None


def turn_at(now: Moment, seq: int) -> int:
    """The index of the turn that holds this event; -1 before the first."""
    return bisect_right(now.transcript.turns, seq, key=_SEQ) - 1


class Trace(Struct):
    sources: list[int]
    replaced: list[int]
    replaced_by: int | None
    derived: list[int]
    """Events of its step that name it as a source."""


def trace(now: Moment, event: Event) -> Trace:
    hidden = now.transcript.shadowed.get(event.seq, [])
    replaced_by = now.log.replaced_by.get(event.seq)
    later = islice(now.log.rows, now.log.row_index(event.seq) + 1, now.rows)
    in_step = takewhile(lambda row: row.type != "step/end", later)
    derived = [
        row.seq
        for row in (*in_step, *now.closers)
        if row.type != CHUNK and row.seq != replaced_by and _cites(row, event.seq)
    ]
    sources = set(event.source_event_seqs or ()) - set(hidden)
    return Trace(sorted(sources), hidden, replaced_by, derived)


def _cites(row: Event, seq: int) -> bool:
    return bool(row.raw_sources) and seq in (row.source_event_seqs or ())
