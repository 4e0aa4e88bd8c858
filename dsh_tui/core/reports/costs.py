"""Where the money of one session went."""

from bisect import bisect_right
from collections.abc import Iterable
from operator import attrgetter

from msgspec import Struct

from ..log.usage import RequestFacts
from ..transcript.items import Turn
from ..transcript.session import Moment
from .prices import Prices, Spend


class TurnSpend(Struct, frozen=True, gc=False):
    turn: Turn | None
    """None for requests ahead of the first turn."""
    seq: int
    """Where it begins."""
    spend: Spend


def spend_by_turn(now: Moment, requests: Iterable[RequestFacts], prices: Prices) -> list[TurnSpend]:
    """Of these requests of the session, in the order of the log."""
    turns: dict[int, TurnSpend] = {}
    for request in requests:
        started = bisect_right(now.turns, request.seq, key=attrgetter("seq"))
        if started not in turns:
            turn = now.turns[started - 1] if started else None
            turns[started] = TurnSpend(turn, turn.seq if turn else request.seq, Spend())
        turns[started].spend.add(request.usage, prices.cost(request))
    return list(turns.values())
