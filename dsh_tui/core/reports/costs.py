"""Where the money of one session went."""

from collections.abc import Iterable

from msgspec import Struct

from ..log.usage import RequestFacts
from ..transcript.context import turn_at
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
    """What these requests of the session cost in each turn, in the order of the log."""
    turns: dict[int, TurnSpend] = {}
    for request in requests:
        if (index := turn_at(now, request.seq)) not in turns:
            turn = now.turns[index] if index >= 0 else None
            turns[index] = TurnSpend(turn, turn.seq if turn else request.seq, Spend())
        turns[index].spend.add(request.usage, prices.cost(request))
    return list(turns.values())
