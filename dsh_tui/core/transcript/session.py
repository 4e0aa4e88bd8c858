"""A session that someone is reading: its log, its conversation and its state, kept current."""

from collections.abc import Iterator

from ..catalog.loaded import SessionLog
from ..catalog.summary import SessionInfo, judge
from ..log import payloads as p
from ..log.model import Event, Json
from ..log.state import FoldedEvent
from ..stores.protocol import Entry, Store
from .builder import Transcript
from .items import Closer, Item, QueuedPrompt, Timeline
from .stream import streamed_blocks


class Moment:
    """One moment of a session, for a thread other than the one that reads the store."""

    def __init__(
        self, log: SessionLog, transcript: Transcript, info: SessionInfo, loading: bool
    ) -> None:
        self.log, self.transcript, self.info, self.loading = log, transcript, info, loading
        self.running = info.state == "running"
        self.rows = len(log.rows)
        """How many of the log's rows belong to this moment."""
        self.events = log.state.next_seq
        closing = [] if loading or self.running else log.state.closer_steps()
        self.closers = [step.event for step in closing]
        tail = () if loading else (*self._unsettled(), *map(self._closer, closing))
        self.timeline = Timeline(transcript.items, len(transcript.items), tail)

    def _unsettled(self) -> Iterator[Item]:
        if streamed_blocks(chunks := tuple(self.transcript.chunks)):
            yield Item("stream", chunks[0].seq, chunks)
        for part, queued in enumerate(self.log.state.inbox.undelivered_prompts()):
            if event := self.log.event(queued.seq):
                yield QueuedPrompt("queued", queued.seq, (event,), False, part, queued.message)
        # Under a live writer, a torn tail is only a write in progress.
        if self.log.findings.damage and not self.running:
            yield Item("damage", self.events, (), failed=True)

    def _closer(self, step: FoldedEvent) -> Closer:
        closer = Closer("closer", step.event.seq, (step.event,), type(step.payload) is p.TurnEnd)
        if type(step.payload) is p.ToolResult:
            closer.call = self.transcript.open_calls.get(step.payload.message.source.call_id)
        return closer

    def event(self, seq: int) -> Event | None:
        """A stored event or a closer."""
        if seq < self.events:
            return self.log.event(seq)
        return next((closer for closer in self.closers if closer.seq == seq), None)

    def replacement_of(self, item: Item) -> int | None:
        """The seq of the event that took this item, or its result, out of the model's context."""
        replaced_by = self.log.replaced_by
        events = item.events
        if opener := getattr(item, "opener", None):
            events = (opener,)
        return next((replaced_by[one.seq] for one in events if one.seq in replaced_by), None)

    def record(self, event: Event) -> Json:
        """The stored envelope with its surface. A closer is marked `synthetic`."""
        record = event.to_dict()
        record["surface"] = self.log.surface_of(event)
        if event.seq >= self.events:
            record["synthetic"] = True
        return record


class OpenSession:
    """One thread calls `catch_up`. Others read `now`, which is replaced and never half-made."""

    def __init__(self, store: Store, entry: Entry) -> None:
        self.store = store
        self.now = Moment(SessionLog(), Transcript(), SessionInfo(entry), loading=True)
        self._revision: str | None = None

    @classmethod
    def read(cls, store: Store, entry: Entry) -> "OpenSession":
        session = cls(store, entry)
        for _ in session.catch_up(entry):
            pass
        return session

    @property
    def log(self) -> SessionLog:
        return self.now.log

    @property
    def transcript(self) -> Transcript:
        return self.now.transcript

    @property
    def info(self) -> SessionInfo:
        return self.now.info

    @property
    def loading(self) -> bool:
        """True until the log has been read to its end once."""
        return self.now.loading

    def catch_up(self, entry: Entry, grew_at: int = 0) -> Iterator[None]:
        """Read what is new in short slices, then judge the state again.

        `now` stays the same object if nothing changed.
        """
        log, transcript = self.log, self.transcript
        changed = entry.revision != self._revision
        if changed:
            for batch in self.store.read(entry, log.position):
                if batch.fresh:
                    # Built aside, so that readers keep the old log until the new one is whole.
                    log = SessionLog()
                    transcript = Transcript(batch.header.version if batch.header else 0)
                transcript.feed(log.absorb(batch))
                if batch.findings is None:
                    if self.loading:
                        self.now = Moment(log, transcript, SessionInfo(entry, log.summary()), True)
                    yield
            self._revision = entry.revision
        summary = log.summary()
        info = SessionInfo(entry, summary, *judge(self.store, entry, summary, grew_at))
        if changed or info != self.info:
            self.now = Moment(log, transcript, info, loading=False)
