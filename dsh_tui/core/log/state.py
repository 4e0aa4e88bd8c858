"""Everything derived from a log so far. State plus new events gives the new state."""

from collections.abc import Iterable, Sequence

from msgspec import Struct, field

from . import payloads as p
from .ancestry import Ancestry
from .closers import OpenTurn
from .inbox import Inbox
from .model import ChunkRun, Event, Header
from .progress import Progress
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
    """Plain data, so that the index can store it and go on from it."""

    version: int
    inherited: int = 0
    """Events below this seq were copied from the parent session."""
    next_seq: int = 0
    last_time: int = 0
    surface: list[int] = field(default_factory=list)
    open_turn: OpenTurn = field(default_factory=OpenTurn)
    inbox: Inbox = field(default_factory=Inbox)
    usage: UsageMeter = field(default_factory=UsageMeter)
    progress: Progress = field(default_factory=Progress)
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
        steps = []
        on_surface = surface_types(self.version)
        row = None
        for row in rows:
            if type(row) is ChunkRun or (payload := interpret(row)) is None:
                steps.append(FoldedEvent(row, None))
                continue
            self.open_turn.feed(row, payload, self.version)
            self.progress.feed(payload)
            steps.append(folded := FoldedEvent(row, payload))
            if row.type in on_surface:
                folded.shadows = fold(self.surface, row)
                self.active_at = row.time
            self._note(folded)
        if row is not None:
            self.next_seq = row.end
            self.last_time = row.last_time if isinstance(row, ChunkRun) else row.time
        return steps

    def closers(self) -> list[Event]:
        """What a resume would append to close the open turn."""
        return self.open_turn.closers(self.version, self.next_seq, self.last_time)

    def closer_steps(self) -> list[FoldedEvent]:
        """The closers as steps. The state does not take them in: the log may still go on."""
        return [
            FoldedEvent(event, interpret(event), [] if event.surface_op else None)
            for event in self.closers()
        ]

    def _note(self, folded: FoldedEvent) -> None:
        event, payload = folded.event, folded.payload
        match payload:
            case p.Reply() | p.Attempt() if not folded.shadows:
                folded.request = self.usage.sample(event, payload, self.version)
                if type(payload) is p.Reply:
                    self.model = payload.message.source.served_model or self.model
            case p.Message():
                self.inbox.deliver(payload)
                if event.seq >= self.inherited:
                    self.ancestry.note_message(event, payload)
                if not self.first_prompt and payload.is_prompt:
                    self.first_prompt = payload.text().lstrip()[:_PROMPT_PREVIEW_CHARS]
            case p.TurnStart():
                self.turns += 1
                self.active_at = event.time
            case p.TurnEnd():
                self.active_at = event.time
            case p.InboxSplice():
                self.inbox.splice(event.seq, payload)
            case p.Title():
                self.title = payload.title
            case p.RequestHeader():
                self.usage.route = payload.header.config
            case p.RequestContext():
                self.model = payload.model or self.model
                self.usage.route = p.Route(payload.provider, payload.model)
                self.usage.context_window = payload.context_window
            case p.CompactionSummary():
                folded.request = self.usage.compaction(event, payload, self.turns)
            case p.RetryStarted():
                self.usage.streamed = None
            case p.EndSeed(inherited=True):
                self.inherited, self.label = event.seq, ""
                self.usage.start_afresh()
                self.ancestry.note_cut()
                self.progress.failure, self.progress.late_questions = None, {}
            case p.Delivery():
                self.ancestry.delivered_as = payload.session_id
            case p.Descriptor() if event.seq >= self.inherited:
                self.label = payload.label
        if folded.request and event.seq < self.inherited:
            self.usage.total = p.Usage()
