"""What the model saw at each request."""

from bisect import bisect_left, bisect_right
from operator import attrgetter

from ..log.model import Event
from .items import AnsweredRequest
from .session import Moment

_SEQ = attrgetter("seq")


def model_context(now: Moment, before: int | None = None) -> list[Event]:
    """The request header in force, then the messages in the model's order.

    With `before`, as they stood when the event with that seq was asked for. Without, as the next
    request would send them, so with the closers.
    """
    in_force = bisect_left(now.headers, now.events if before is None else before, key=_SEQ)
    return [*now.headers[max(0, in_force - 1) : in_force], *now.surface(before)]


def request_at(now: Moment, seq: int) -> AnsweredRequest | None:
    """The request whose reply is this event, or follows it."""
    requests = now.requests
    index = bisect_left(requests, seq, key=_SEQ)
    return requests[index] if index < len(requests) else None


def turn_at(now: Moment, seq: int) -> int:
    """The index of the turn that holds this event; -1 before the first."""
    return bisect_right(now.turns, seq, key=_SEQ) - 1
