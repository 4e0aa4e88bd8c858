"""A session that someone is reading: its log, its conversation and its state, kept current."""

from collections.abc import Generator, Iterable, Iterator, Sequence

from ..catalog.loaded import LoadedLog, SessionLog
from ..catalog.prefix import Prefix
from ..catalog.summary import SessionInfo, is_idle, judge
from ..errors import StoreBusyError
from ..language import tr_later
from ..log import payloads as p
from ..log.model import Event, Json
from ..log.usage import RequestFacts
from ..log.versions import interpret
from ..slices import finish
from ..stores.protocol import Batch, Entry, Store, unreadable
from .builder import Transcript
from .items import Call, Closer, Item, QueuedPrompt, Timeline, Turn
from .stranded import stranded_items


class Moment(LoadedLog):
    """A session as it is now: its log, its state and its conversation. It never changes."""

    def __init__(
        self,
        log: SessionLog,
        transcript: Transcript,
        info: SessionInfo,
        loading: bool,
        stranded: Sequence[Item] = (),
    ) -> None:
        self.info, self.loading, self.running = info, loading, info.state == "running"
        super().__init__(log, with_closers=not (loading or self.running))
        self.context_window = log.state.usage.context_window
        # Jobs and subagents go on between turns, while the harness has the session loaded.
        copies = transcript.copies(
            running=self.running or info.idle, hidden=self.findings.hides_events
        )
        self.turns = Prefix(transcript.turns, copies)
        self.requests, self.headers = Prefix(transcript.requests), Prefix(transcript.headers)
        self._spending = Prefix(transcript.spending)
        self.open_calls: dict[str, Call] = {
            call_id: copies[call] for call_id, call in transcript.open_calls().items()
        }
        """The calls of the open step that have no result, by id."""
        tail = () if loading else (*transcript.unplaced(), *self._ending(log), *stranded)
        stored = Prefix(transcript.items, copies)
        self.timeline = Timeline(stored, tail, self.findings.stranded)

    def _ending(self, log: SessionLog) -> Iterator[Item]:
        for part, queued in enumerate(log.state.inbox.undelivered_prompts()):
            if event := self.event(queued.seq):
                yield QueuedPrompt("queued", queued.seq, (event,), False, part, queued.message)
        # Under a live writer, a torn tail is only a write in progress.
        if self.findings.damage and (self.findings.stranded or not self.running):
            yield Item("damage", self.events, (), failed=True)
        for event in self.closers:
            payload, call = interpret(event), None
            if type(payload) is p.ToolResult:
                call = self.open_calls.get(payload.message.source.call_id)
            yield Closer("closer", event.seq, (event,), type(payload) is p.TurnEnd, call=call)

    def replacement_of(self, item: Item) -> int | None:
        """The seq of the event that took this item, or its result, out of the model's context."""
        if item.stranded:
            return None
        events = (item.opener,) if isinstance(item, Turn) and item.opener else item.events
        if item.kind == "context":  # a later system prompt leaves the other messages in place
            events = tuple(event for event in events if event.surface_op)[-1:]
        for event in events:
            if replacer := self.replaced_by(event.seq):
                return replacer
        return None

    def own_requests(self) -> list[RequestFacts]:
        """Each request that reported its usage, but for those that were inherited."""
        latest = {request.seq: request for request in self._spending}
        return [request for seq, request in latest.items() if seq >= self.inherited]

    def record(self, event: Event) -> Json:
        """The stored envelope with its surface. A closer is marked `synthetic`."""
        record = event.to_dict()
        record["surface"] = self.surface_of(event)
        if event.seq >= self.events:
            record["synthetic"] = True
        return record


class OpenSession:
    """One thread calls `catch_up`. Others read `now`, which is replaced and never half-made."""

    def __init__(self, store: Store, entry: Entry) -> None:
        self.store = store
        self._log, self._transcript = SessionLog(), Transcript()
        self.now = Moment(self._log, self._transcript, SessionInfo(entry), loading=True)
        self._revision: str | None = None
        self._stranded: list[Item] = []

    @classmethod
    def read(cls, store: Store, entry: Entry) -> "OpenSession":
        session = cls(store, entry)
        finish(session.catch_up(entry))
        return session

    @property
    def info(self) -> SessionInfo:
        return self.now.info

    @property
    def loading(self) -> bool:
        """True until the log has been read to its end once."""
        return self.now.loading

    def catch_up(self, entry: Entry, grew_at: int = 0) -> Generator[None, None, None]:
        """Read what is new in short slices, then judge the state again.

        `now` stays the same object if nothing changed.
        """
        changed = entry.revision != self._revision
        if changed:
            try:
                yield from self._absorb(entry, self.store.read(entry, self._log.position))
            except StoreBusyError:
                raise
            except Exception as error:  # it costs this session, and no other
                detail = tr_later(
                    "dsh-tui cannot show this log ({cause!a:.200}); please report it", cause=error
                )
                yield from self._absorb(entry, [unreadable(detail)])
            self._revision = entry.revision
        summary = self._log.summary()
        state, certain = judge(self.store, entry, summary, grew_at)
        idle = is_idle(self.store, entry, summary)
        info = SessionInfo(entry, summary, state, certain, idle=idle)
        if changed or info != self.info:
            self.now = Moment(self._log, self._transcript, info, False, self._stranded)

    def _absorb(self, entry: Entry, batches: Iterable[Batch]) -> Iterator[None]:
        for batch in batches:
            if batch.fresh:
                self._transcript = Transcript(batch.header)
            self._transcript.feed(self._log.absorb(batch))
            if batch.findings is None:
                if self.loading:
                    info = SessionInfo(entry, self._log.summary())
                    self.now = Moment(self._log, self._transcript, info, loading=True)
                yield
        self._stranded = yield from stranded_items(self._log.header, self._log.findings.stranded)
