"""Everything derived from a log so far. State plus new events gives the new state."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

from msgspec import Struct, field

from . import payloads as p
from .ancestry import Ancestry
from .closers import OpenTurn
from .inbox import Inbox
from .model import ChunkRun, Event, Header
from .progress import TurnProgress
from .surface import fold
from .usage import RequestFacts, UsageMeter
from .versions import interpret, surface_types

_PROMPT_PREVIEW_CHARS = 120


class FoldedEvent(Struct, gc=False):
    """One row, as the fold saw it."""

    event: Event
    payload: p.Payload | None
    shadows: Sequence[int] | None = None
    """The seqs that it replaced; None if it is not a surface event."""
    request: RequestFacts | None = None
    """The request whose usage it reports."""


class LogState(Struct, omit_defaults=True):
    """What a log's events add up to. It is plain data, so that the index can store it."""

    version: int
    inherited: int = 0
    """Events below this seq were copied from the parent session."""
    next_seq: int = 0
    last_time: int = 0
    surface: list[int] = field(default_factory=list)
    open_turn: OpenTurn = field(default_factory=OpenTurn)
    inbox: Inbox = field(default_factory=Inbox)
    usage: UsageMeter = field(default_factory=UsageMeter)
    progress: TurnProgress = field(default_factory=TurnProgress)
    ancestry: Ancestry = field(default_factory=Ancestry)
    title: str | None = None
    label: str = ""
    """What the parent called this subagent."""
    first_prompt: str = ""
    model: str = ""
    turns: int = 0
    active_at: int = 0
    """The time of the last message or turn boundary. A mere resume does not move it."""

    @classmethod
    def start(cls, header: Header) -> "LogState":
        return cls(header.version, header.seed_length or 0, active_at=header.created_at)

    def advance(self, rows: Iterable[Event]) -> list[FoldedEvent]:
        """Take in the next rows. Stream chunks may be left out, except for the last row."""
        events = []
        on_surface = surface_types(self.version)
        row = None
        for row in rows:
            if type(row) is ChunkRun or (payload := interpret(row)) is None:
                events.append(FoldedEvent(row, None))
                continue
            self.open_turn.feed(row, payload, self.version)
            events.append(folded := FoldedEvent(row, payload))
            if row.type in on_surface:
                folded.shadows = fold(self.surface, row)
                self.active_at = row.time
            if not folded.shadows:  # a replacement is a copy, not something that happened
                self.progress.feed(row, payload)
            if handle := _HANDLERS.get(type(payload)):
                handle(self, folded, payload)
        if row is not None:
            self.next_seq = row.end
            self.last_time = row.last_time if isinstance(row, ChunkRun) else row.time
        return events

    def closers(self) -> list[Event]:
        """What a resume would append to close the open turn."""
        return self.open_turn.closers(self.version, self.next_seq, self.last_time)

    def folded_closers(self) -> list[FoldedEvent]:
        """The closers as `advance` would give them, but not taken in: the log may still go on."""
        return [
            FoldedEvent(event, interpret(event), [] if event.surface_op else None)
            for event in self.closers()
        ]

    def _reply(self, folded: FoldedEvent, reply: p.Reply) -> None:
        self._attempt(folded, reply)
        if not folded.shadows:  # a plugin's rewind poses as a reply, from a made-up model
            self.model = reply.message.source.served_model or self.model

    def _attempt(self, folded: FoldedEvent, attempt: p.Attempt | p.Reply) -> None:
        if not folded.shadows:  # a replacement is a copy, and cost nothing
            self._count(folded, self.usage.sample(folded.event, attempt, self.version))

    def _compaction(self, folded: FoldedEvent, summary: p.CompactionSummary) -> None:
        self._count(folded, self.usage.compaction(folded.event, summary, self.turns))

    def _count(self, folded: FoldedEvent, request: RequestFacts | None) -> None:
        folded.request = request
        if folded.event.seq < self.inherited:
            self.usage.total = p.Usage()

    def _message(self, folded: FoldedEvent, message: p.Message) -> None:
        self.inbox.deliver(message)
        if folded.event.seq >= self.inherited:
            self.ancestry.note_message(folded.event, message)
        if not self.first_prompt and message.is_prompt:
            self.first_prompt = message.text().lstrip()[:_PROMPT_PREVIEW_CHARS]

    def _turn_start(self, folded: FoldedEvent, _: p.TurnStart) -> None:
        self.turns += 1
        self.active_at = folded.event.time

    def _turn_end(self, folded: FoldedEvent, _: p.TurnEnd) -> None:
        self.active_at = folded.event.time
        if folded.event.seq < self.inherited:
            self.progress.start_afresh()

    def _splice(self, folded: FoldedEvent, splice: p.InboxSplice) -> None:
        self.inbox.splice(folded.event.seq, splice)

    def _title(self, _: FoldedEvent, title: p.Title) -> None:
        self.title = title.title

    def _request_header(self, _: FoldedEvent, request: p.RequestHeader) -> None:
        self.usage.route = request.header.config

    def _request_context(self, _: FoldedEvent, context: p.RequestContext) -> None:
        self.model = context.model or self.model
        self.usage.route = p.Route(context.provider, context.model)
        self.usage.context_window = context.context_window

    def _retry(self, *_: object) -> None:
        self.usage.streamed = None

    def _end_seed(self, folded: FoldedEvent, seed: p.EndSeed) -> None:
        if seed.inherited:
            self.inherited, self.label = folded.event.seq, ""
            self.usage.start_afresh()
            self.progress.start_afresh()
            self.ancestry.note_cut(folded.event)

    def _delivery(self, _: FoldedEvent, delivery: p.Delivery) -> None:
        self.ancestry.delivered_as = delivery.session_id

    def _descriptor(self, folded: FoldedEvent, descriptor: p.Descriptor) -> None:
        if folded.event.seq >= self.inherited:
            self.label = descriptor.label


_HANDLERS: dict[type, Callable[[LogState, FoldedEvent, Any], None]] = {
    p.Reply: LogState._reply,
    p.Attempt: LogState._attempt,
    p.CompactionSummary: LogState._compaction,
    p.Message: LogState._message,
    p.TurnStart: LogState._turn_start,
    p.TurnEnd: LogState._turn_end,
    p.InboxSplice: LogState._splice,
    p.Title: LogState._title,
    p.RequestHeader: LogState._request_header,
    p.RequestContext: LogState._request_context,
    p.RetryStarted: LogState._retry,
    p.EndSeed: LogState._end_seed,
    p.Delivery: LogState._delivery,
    p.Descriptor: LogState._descriptor,
}
