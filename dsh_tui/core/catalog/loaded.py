"""A whole log in memory: `SessionLog` grows with its store, and `LoadedLog` is one state of it."""

from bisect import bisect_right
from collections.abc import Iterator, Sequence
from itertools import chain, takewhile
from operator import attrgetter

from msgspec import Struct

from ..log.model import Event, Header, expand
from ..log.state import FoldedEvent, LogState
from ..log.surface import Surface, fold
from ..log.versions import surface_types
from ..stores.findings import STRANDED, Findings
from ..stores.protocol import Batch, Entry, Position, Store
from .prefix import Prefix
from .summary import Summary


class SessionLog:
    """A log that grows batch by batch, for one thread. Other threads get a `LoadedLog`."""

    def __init__(self) -> None:
        self._start(None)
        self.position: Position | None = None

    def _start(self, header: Header | None) -> None:
        self.header = header
        self.rows: list[Event] = []
        """In seq order, with packed rows left packed."""
        self.state = LogState.start(header) if header else LogState(0)
        self.findings = Findings()
        self.messages: list[Event] = []
        """Every event that was ever in the model's context."""
        self.replaced_by: dict[int, int] = {}
        self.replaced: dict[int, Sequence[int]] = {}

    @classmethod
    def read(cls, store: Store, entry: Entry) -> "SessionLog":
        log = cls()
        for batch in store.read(entry):
            log.absorb(batch)
        return log

    def absorb(self, batch: Batch) -> list[FoldedEvent]:
        if batch.fresh:
            self._start(batch.header)
        folded = self.state.advance(batch.rows)
        for one in folded:
            if one.shadows is None:
                continue
            self.messages.append(one.event)
            if one.shadows:
                self.replaced[one.event.seq] = one.shadows
                self.replaced_by.update(dict.fromkeys(one.shadows, one.event.seq))
        self.rows += batch.rows
        self.position = batch.position
        if batch.findings:
            # Quirks past the point where this read began have been looked for again.
            known = {quirk.kind: quirk for quirk in self.findings.quirks}
            known.pop("no-final-newline", None)
            found = {quirk.kind: quirk for quirk in batch.findings.quirks}
            batch.findings.quirks = list((found | known).values())
            self.findings = batch.findings
        return folded

    def summary(self) -> Summary:
        return Summary.of(self.header, self.state, self.findings)


class EventLinks(Struct, frozen=True):
    """How one event is tied to others, by their seqs."""

    sources: list[int]
    derived: list[int]
    """The events that name it as a source."""
    replaced: list[int]
    replacers: list[int]
    """The event that replaced it, the one that replaced that, and so on."""


class LoadedLog:
    """A log as it is now, with its closers. It never changes, so any thread may read it."""

    def __init__(self, log: SessionLog, *, with_closers: bool) -> None:
        self.header, self.findings, self.summary = log.header, log.findings, log.summary()
        self.version, self.inherited = log.state.version, log.state.inherited
        self.open_turn = log.state.open_turn.turn
        self.rows = Prefix(log.rows)
        """In seq order, with packed rows left packed."""
        self.events = log.state.next_seq
        """How many are stored. The closers take the seqs from here on."""
        self.closers = log.state.closers() if with_closers else []
        self._messages = Prefix(log.messages)
        self._replaced_by, self._replaced = log.replaced_by, log.replaced

    def rows_from(self, seq: int) -> Iterator[Event]:
        """From the row that holds `seq` on, and then the closers."""
        start = bisect_right(self.rows, seq, key=attrgetter("end"))
        stored = map(self.rows.__getitem__, range(start, len(self.rows))) if start else self.rows
        return chain(stored, (closer for closer in self.closers if closer.seq >= seq))

    def events_from(self, seq: int = 0) -> Iterator[Event]:
        """One event for each seq, and then the closers."""
        return (event for event in expand(self.rows_from(seq)) if event.seq >= seq)

    def event(self, seq: int) -> Event | None:
        """A stored event, a closer or, by its address, a stranded row."""
        if 0 <= seq - STRANDED < len(self.findings.stranded):
            return self.findings.stranded[seq - STRANDED]
        return next(self.events_from(seq), None) if seq >= 0 else None

    def replaced_by(self, seq: int) -> int | None:
        """The event that took this one out of the model's context."""
        replacer = self._replaced_by.get(seq, self.events)
        return replacer if replacer < self.events else None

    def replaced(self, seq: int) -> Sequence[int]:
        """The events that this one took out of the model's context."""
        return self._replaced.get(seq, ()) if seq < self.events else ()

    def surface_of(self, event: Event) -> Surface:
        if event.type not in surface_types(self.version):
            return "log-only"
        return "current" if self.replaced_by(event.seq) is None else "shadowed"

    def surface(self, before: int | None = None) -> list[Event]:
        """The messages that the model sees, in its order: now, or before the event `before`."""
        messages = chain(self._messages, (closer for closer in self.closers if closer.surface_op))
        by_seq = {one.seq: one for one in messages if before is None or one.seq < before}
        seqs: list[int] = []
        for message in by_seq.values():
            fold(seqs, message)
        return [by_seq[seq] for seq in seqs]

    def links(self, event: Event, *, within_step: bool = False) -> EventLinks:
        """How it is tied to other events. `within_step` seeks derived ones only in its step."""
        later = self.rows_from(event.seq + 1)
        if within_step:
            later = takewhile(lambda row: row.type != "step/end", later)
        derived = [row.seq for row in later if event.seq in (row.source_event_seqs or ())]
        replacers = [event.seq]
        while (replacer := self.replaced_by(replacers[-1])) is not None:
            replacers.append(replacer)
        replaced = list(self.replaced(event.seq))
        return EventLinks(event.source_event_seqs or [], derived, replaced, replacers[1:])
