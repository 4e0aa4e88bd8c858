"""The steps at which a provider's cache was lost, what that cost, and what had changed before."""

from bisect import bisect_left
from collections.abc import Generator, Iterator
from itertools import pairwise, takewhile
from operator import attrgetter
from typing import Literal

from msgspec import Struct

from ..log import payloads as p
from ..log.model import Event
from ..log.request_setup import setup_of
from ..log.speakers import is_compaction
from ..log.usage import RequestFacts
from ..log.versions import interpret
from ..transcript.session import Moment
from .context_parts import estimated_tokens
from .prices import Prices

CacheChange = Literal["system-prompt", "tools", "model", "settings", "compaction", "history"]
"""`history` is any other change to earlier messages: a pruned result, a rewind, a dropped image."""

LONG_PAUSE_MS = 5 * 60_000
"""The shortest time for which providers keep a cache."""
# Caches work in blocks and lag a little, so the end of the last prompt often misses.
_NEVER_A_LOSS, _ALWAYS_A_LOSS, _SHARE_THAT_IS_A_LOSS = 500, 10_000, 0.2
_ERROR_OF_AN_ESTIMATE = 0.5
"""The share by which a count of tokens from a text's length may fall short."""
_REQUESTS_PER_SLICE = 100


class CacheLoss(Struct, frozen=True, gc=False):
    request: RequestFacts
    tokens: int
    """As many as the request before it had sent too, less those that the cache served.

    An estimate if earlier messages were replaced in between.
    """
    extra_cost: float | None
    """Beyond what they would have cost from the cache. None if the price is not known."""
    changes: list[CacheChange]
    """Since the request before it. The log cannot prove that they were the cause."""
    pause_ms: int
    """Since the request before it, if that was long; else 0."""


def cache_losses(now: Moment, prices: Prices) -> Generator[None, None, list[CacheLoss]]:
    """In the order of the log, without those that a fork inherited. Works in short slices."""
    requests = [
        one
        for one in (*_last_inherited(now), *now.own_requests())
        if one.kind != "compaction" and one.usage.prompt_tokens
    ]
    # A provider that never reports a cache may have none to lose.
    cached = {one.provider for one in requests if one.usage.prompt_tokens > one.usage.input_tokens}
    losses = []
    for count, (before, request) in enumerate(pairwise(requests), 1):
        if not count % _REQUESTS_PER_SLICE:
            yield
        if tokens := _lost_tokens(before, request, now):
            extra_cost = _extra_cost(request, tokens, prices)
            if extra_cost or request.provider in cached:
                changes, pause_ms = _changes_between(before, request, now)
                losses.append(CacheLoss(request, tokens, extra_cost, changes, pause_ms))
    return losses


def _last_inherited(now: Moment) -> list[RequestFacts]:
    """A fork's first request could use the cache of its source."""
    inherited = bisect_left(now.requests, now.inherited, key=attrgetter("seq"))
    event = now.event(now.requests[inherited - 1].seq) if inherited else None
    if event is None or not isinstance(reply := interpret(event), p.Reply) or not reply.usage:
        return []
    source = reply.message.source
    route = source.provider, source.served_model
    return [
        RequestFacts(event.seq, event.time, reply.turn, reply.step, "reply", *route, reply.usage)
    ]


def _lost_tokens(before: RequestFacts, request: RequestFacts, now: Moment) -> int:
    if not _missed(before.usage, request.usage):
        return 0
    return _missed(before.usage, request.usage, _new_beside_a_replacement(before, request, now))


def _missed(before: p.Usage, usage: p.Usage, new: int = 0) -> int:
    """0 if they are too few to count. `new` of the prompt's tokens were never sent before."""
    repeated = min(before.prompt_tokens, usage.prompt_tokens - new)
    lost = repeated - usage.cache_read_tokens
    least = min(max(repeated * _SHARE_THAT_IS_A_LOSS, _NEVER_A_LOSS), _ALWAYS_A_LOSS)
    is_in_doubt = repeated < before.prompt_tokens and lost < new * _ERROR_OF_AN_ESTIMATE
    return lost if lost >= least and not is_in_doubt else 0


def _new_beside_a_replacement(before: RequestFacts, request: RequestFacts, now: Moment) -> int:
    """The tokens of a summary and of the other new messages, which no cache could have held.

    0 if no message was replaced: then the whole earlier prompt was sent again, whatever is new.
    """
    messages = [
        row
        for row in _rows_between(before.seq, request.seq, now)
        if row.surface_op and row.type != "system/message"
    ]
    if not any(now.replaced(one.seq) for one in messages):
        return 0
    sent = (one for one in messages if (now.replaced_by(one.seq) or request.seq) >= request.seq)
    return sum(estimated_tokens(one, now) for one in sent)


def _rows_between(start: int, end: int, now: Moment) -> Iterator[Event]:
    return takewhile(lambda row: row.seq < end, now.rows_from(start))


def _extra_cost(request: RequestFacts, tokens: int, prices: Prices) -> float | None:
    written = min(tokens, request.usage.cache_write_tokens)
    paid = prices.cost(request, p.Usage(input_tokens=tokens - written, cache_write_tokens=written))
    from_cache = prices.cost(request, p.Usage(cache_read_tokens=tokens))
    return None if paid is None or from_cache is None else max(paid - from_cache, 0)


def _changes_between(
    before: RequestFacts, request: RequestFacts, now: Moment
) -> tuple[list[CacheChange], int]:
    changes = _changed_settings(before, request, now)
    sent_at = request.time
    for event in _rows_between(before.seq + 1, request.seq, now):
        if event.type in ("step/start", "llm/retry-started"):
            sent_at = event.time  # a slow reply is no pause
        elif event.type == "system/message":
            changes.append("system-prompt")
        elif event.type == "image/offload":
            changes.append("history")
        elif now.replaced(event.seq):
            message = interpret(event)
            is_summary = isinstance(message, p.Message) and is_compaction(message)
            changes.append("compaction" if is_summary else "history")
    pause_ms = sent_at - before.time
    return list(dict.fromkeys(changes)), pause_ms if pause_ms >= LONG_PAUSE_MS else 0


def _changed_settings(
    before: RequestFacts, request: RequestFacts, now: Moment
) -> list[CacheChange]:
    changes: list[CacheChange] = []
    if (before.provider, before.model) != (request.provider, request.model):
        changes.append("model")
    first, last = (
        bisect_left(now.headers, one.seq, key=attrgetter("seq")) for one in (before, request)
    )
    if 0 < first < last:
        old, new = (setup_of(now.headers[count - 1]) for count in (first, last))
        if old.config != new.config and not changes:
            changes.append("settings")
        if old.system != new.system:
            changes.append("system-prompt")
        if old.tools != new.tools:
            changes.append("tools")
    return changes
