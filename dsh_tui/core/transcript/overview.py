"""Totals for a session: where its tokens and time went, and what it read only in part.

What a fork inherited was done by its source, and is left out.
"""

from collections import defaultdict
from collections.abc import Generator

from msgspec import Struct, field

from ..log import payloads as p
from ..log.files import LineRange
from ..log.paths import path_key
from ..log.speakers import is_compaction
from ..log.usage import RequestFacts
from ..log.versions import interpret
from .items import Call, Turn
from .session import Moment

_ITEMS_PER_SLICE = 500


class ToolUse(Struct):
    calls: int = 0
    failures: int = 0
    unknown: int = 0
    elapsed_ms: int = 0
    seq: int = 0
    """Its first failure or, if it never failed, its first call."""


class Spending(Struct):
    requests: int = 0
    usage: p.Usage = field(default_factory=p.Usage)


class PartlyRead(Struct):
    path: str
    ranges: list[LineRange]
    seq: int


class Overview(Struct):
    turns: list[Turn] = field(default_factory=list)
    requests: list[RequestFacts] = field(default_factory=list)
    tools: dict[str, ToolUse] = field(default_factory=lambda: defaultdict(ToolUse))
    partly_read: dict[str, PartlyRead | None] = field(default_factory=dict)
    """By `path_key`. None once the whole file has been read."""
    tool_ms: int = 0
    """While at least one tool ran: calls that overlap count once."""
    context_sizes: list[int] = field(default_factory=list)
    """Prompt tokens, for each request that reported them."""
    compactions: list[int] = field(default_factory=list)
    """For each, the index in `context_sizes` of the request after it."""

    def spending_by(self, attribute: str) -> dict[str, Spending]:
        """By the `model` or the `kind` of the requests."""
        groups: dict[str, Spending] = defaultdict(Spending)
        for request in self.requests:
            group = groups[getattr(request, attribute)]
            group.requests += 1
            group.usage += request.usage
        return groups


def overview_of(now: Moment) -> Generator[None, None, Overview]:
    """Works in short slices."""
    overview = Overview(requests=now.own_requests())
    sizes = {request.seq: request.prompt_tokens for request in now.requests}
    busy_until = 0
    for count, item in enumerate(now.timeline.stored, 1):
        if not count % _ITEMS_PER_SLICE:
            yield
        if item.seq < now.inherited:
            continue
        if size := sizes.pop(item.seq, 0):
            overview.context_sizes.append(size)
        if isinstance(item, Turn):
            overview.turns.append(item)
            busy_until = 0
        elif isinstance(item, Call):
            _count_call(overview.tools[item.name], item)
            _note_reads(overview, item)
            if item.started and item.result and not item.nested:
                overview.tool_ms += max(0, item.result.time - max(item.started.time, busy_until))
                busy_until = max(busy_until, item.result.time)
        elif item.kind == "replacement":
            message = interpret(item.events[0])
            if isinstance(message, p.Message) and is_compaction(message):
                overview.compactions.append(len(overview.context_sizes))
    return overview


def _count_call(use: ToolUse, call: Call) -> None:
    if not use.calls or (call.failed and not use.failures):
        use.seq = call.events[-1].seq
    use.calls += 1
    use.failures += call.failed
    use.unknown += call.ending.outcome == "unknown"
    use.elapsed_ms += call.elapsed_ms or 0


def _note_reads(overview: Overview, call: Call) -> None:
    for file in call.facts.files if call.facts else ():
        if file.change != "read":
            continue
        key, seq = path_key(file.path), call.events[-1].seq
        if file.partial is None:
            overview.partly_read[key] = None
        elif read := overview.partly_read.setdefault(key, PartlyRead(file.path, [], seq)):
            read.ranges.append(file.partial)
