"""A fork and its source, each from the point where they part, and their JSON."""

from collections.abc import Generator, Iterator
from typing import Literal

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..errors import DshError
from ..language import tr
from ..log import payloads as p
from ..log.model import Json
from ..log.versions import interpret
from ..query.service import SessionQuery
from ..slices import finish
from ..transcript.items import Item
from ..transcript.session import Moment
from .changes import NetChange, changes_of, net_change_record, read_named, read_session
from .prices import Prices, Spend


class Utterance(Struct, frozen=True, gc=False):
    kind: Literal["prompt", "reply"]
    seq: int
    time: int
    text: str


class ForkSide(Struct, frozen=True):
    """What one of the two did after they parted, without its subagents."""

    session: SessionInfo
    start: int
    """The seq of its first event that the other does not have."""
    messages: list[Utterance]
    files: list[NetChange]
    spend: Spend


class ForkComparison(Struct, frozen=True):
    source: ForkSide
    fork: ForkSide
    shared_turns: int
    prices: Prices


def compare_fork(
    query: SessionQuery, fork: str, *, prices: Prices | None = None, wait: bool = True
) -> ForkComparison:
    """`fork` is an id or a key. Raises DshError if it is no fork, or its source is gone."""
    now = read_named(query, fork, wait=wait)
    if not now.info.is_fork:
        raise DshError(tr("the session {id} is not a fork", id=now.info.id))
    if (key := query.families().parent(now.info.key)) is None:
        raise DshError(tr("the source of this fork is not in the open stores; add it with --store"))
    source = read_session(query, query.listing().everything[key])
    return finish(comparison_of(now, source, prices or Prices()))


def comparison_of(
    fork: Moment, source: Moment, prices: Prices
) -> Generator[None, None, ForkComparison]:
    """Works in slices."""
    theirs = yield from _side(source, _parting_seq(fork, source), prices)
    own = yield from _side(fork, fork.inherited, prices)
    shared_turns = sum(turn.seq < fork.inherited for turn in fork.turns)
    return ForkComparison(theirs, own, shared_turns, prices)


def _parting_seq(fork: Moment, source: Moment) -> int:
    """The source's first seq that the fork lacks.

    Formats number the same events differently, so messages are matched, and not seqs.
    """
    shared = {_identity(item) for item in fork.timeline.stored if item.seq < fork.inherited}
    last = max(
        (
            item.seq
            for item in source.timeline.stored
            if _is_conversation(item) and _identity(item) in shared
        ),
        default=-1,
    )
    return last + 1


def _is_conversation(item: Item) -> bool:
    return item.kind in ("prompt", "reply", "reasoning", "call", "replacement")


def _identity(item: Item) -> tuple[str, int, int]:
    return item.kind, item.events[0].time, item.part


def _side(now: Moment, start: int, prices: Prices) -> Generator[None, None, ForkSide]:
    changes = yield from changes_of(now, start=start)
    messages = []
    for item in now.timeline.stored:
        if item.seq >= start and item.kind in ("prompt", "reply"):
            said = interpret(event := item.events[0])
            if isinstance(said, p.Reply):
                messages.append(Utterance("reply", item.seq, event.time, said.message.text()))
            elif isinstance(said, p.Message):
                messages.append(Utterance("prompt", item.seq, event.time, said.text()))
            yield
    spend = prices.total(one for one in now.own_requests() if one.seq >= start)
    return ForkSide(now.info, start, messages, changes.files, spend)


def fork_records(comparison: ForkComparison) -> Iterator[Json]:
    for name, side in ("source", comparison.source), ("fork", comparison.fork):
        yield {
            "side": name,
            "sessionId": side.session.id,
            "path": side.session.entry.path,
            "fromSeq": side.start,
            "sharedTurns": comparison.shared_turns,
            "messages": [
                {"kind": one.kind, "seq": one.seq, "time": one.time, "text": one.text}
                for one in side.messages
            ],
            "files": [net_change_record(file) for file in side.files],
            "requests": side.spend.requests,
            "tokens": side.spend.usage.total_tokens,
            "cost": side.spend.cost,
            "currency": comparison.prices.currency,
            "unpricedTokens": side.spend.unpriced_tokens,
        }
