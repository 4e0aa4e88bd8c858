"""What each request to a model used. Some are never logged, so any total is a lower bound."""

from typing import Literal

from msgspec import Struct, field

from . import payloads as p
from .model import Event
from .payloads import Attempt, Reply, Usage
from .versions import usage_is_logged_twice

RequestKind = Literal["reply", "attempt", "compaction"]
"""An attempt failed or was cancelled, and left no reply."""


class RequestFacts(Struct, frozen=True, gc=False):
    """One request that reported its usage. A later record with the same `seq` replaces it."""

    seq: int
    """Of the event that first reported it: before v2 a stream chunk, just ahead of the reply."""
    time: int
    turn: int
    step: int
    """0 for a compaction, whose `turn` is the latest one."""
    kind: RequestKind
    provider: str
    model: str
    usage: Usage


class UsageMeter(Struct, omit_defaults=True):
    total: Usage = field(default_factory=Usage)
    """What the session itself spent: with compactions and attempts, without inherited events."""
    route: p.Route = field(default_factory=p.Route)
    """Where requests go now. An attempt does not say so itself."""
    context_window: int | None = None
    context_tokens: int = 0
    """The size of the prompt of the latest reply."""
    streamed: RequestFacts | None = None
    """A request that a chunk has reported, and that a later event of its step may report again."""

    def sample(self, event: Event, payload: Attempt | Reply, version: int) -> RequestFacts | None:
        turn, step = p.storable(payload.turn), p.storable(payload.step)
        earlier = self.streamed
        if earlier and (earlier.turn, earlier.step) != (turn, step):
            earlier = None
        usage = payload.usage or (earlier.usage if earlier else None)
        if usage is None:
            return None
        kind: RequestKind = "attempt"
        provider, model = self.route.provider, self.route.model
        if type(payload) is Reply:
            kind, source = "reply", payload.message.source
            provider, model = source.provider or provider, source.served_model or model
            self.context_tokens = usage.prompt_tokens
        seq = earlier.seq if earlier else event.seq
        request = RequestFacts(seq, event.time, turn, step, kind, provider, model, usage)
        self.total += usage - earlier.usage if earlier else usage
        if usage_is_logged_twice(version):
            self.streamed = request
        return request

    def compaction(
        self, event: Event, summary: p.CompactionSummary, turn: int
    ) -> RequestFacts | None:
        if (usage := summary.usage) is None:
            return None
        self.total += usage
        provider, model = summary.provider or self.route.provider, summary.model or self.route.model
        return RequestFacts(event.seq, event.time, turn, 0, "compaction", provider, model, usage)

    def start_afresh(self) -> None:
        """Forget the requests so far, which a fork inherited from its source."""
        self.total, self.streamed = Usage(), None
