"""A whole log in memory, which can catch up with its store."""

from bisect import bisect_right
from collections.abc import Iterator
from itertools import islice
from operator import attrgetter

from ..log.model import ChunkRun, Event, Header, expand
from ..log.state import FoldedEvent, LogState
from ..log.surface import Surface
from ..log.versions import surface_types
from ..stores.findings import Findings
from ..stores.protocol import Batch, Entry, Position, Store
from .summary import Summary


class SessionLog:
    """One thread feeds it. Others may read: until a fresh batch, its rows only grow."""

    def __init__(self) -> None:
        self._start(None)
        self.position: Position | None = None

    def _start(self, header: Header | None) -> None:
        self.header = header
        self.rows: list[Event] = []
        """In seq order, with packed rows left packed."""
        self.state = LogState.start(header) if header else LogState(0)
        self.findings = Findings()
        self.replaced_by: dict[int, int] = {}

    @classmethod
    def read(cls, store: Store, entry: Entry) -> "SessionLog":
        log = cls()
        for batch in store.read(entry):
            log.absorb(batch)
        return log

    def absorb(self, batch: Batch) -> list[FoldedEvent]:
        if batch.fresh:
            self._start(batch.header)
        steps = self.state.advance(batch.rows)
        for step in steps:
            if step.shadows:
                self.replaced_by.update(dict.fromkeys(step.shadows, step.event.seq))
        self.rows += batch.rows
        self.position = batch.position
        if batch.findings:
            # Quirks past the point where this read began have been looked for again.
            known = {quirk.kind: quirk for quirk in self.findings.quirks}
            known.pop("no-final-newline", None)
            found = {quirk.kind: quirk for quirk in batch.findings.quirks}
            batch.findings.quirks = list((found | known).values())
            self.findings = batch.findings
        return steps

    def summary(self) -> Summary:
        return Summary.of(self.header, self.state, self.findings)

    def row_index(self, seq: int) -> int:
        """The index of the row that holds `seq`."""
        return max(0, bisect_right(self.rows, seq, key=attrgetter("seq")) - 1)

    def events(self, from_seq: int = 0) -> Iterator[Event]:
        """The stored events from `from_seq` on, one per seq."""
        rows = map(self.rows.__getitem__, range(self.row_index(from_seq), len(self.rows)))
        return (event for event in expand(rows) if event.seq >= from_seq)

    def event(self, seq: int) -> Event | None:
        if not self.rows or not 0 <= seq < self.rows[-1].end:
            return None
        row = self.rows[self.row_index(seq)]
        return next(islice(row.members(), seq - row.seq, None)) if type(row) is ChunkRun else row

    def surface_of(self, event: Event) -> Surface:
        """Also right for a closer."""
        if event.type not in surface_types(self.state.version):
            return "log-only"
        return "shadowed" if event.seq in self.replaced_by else "current"
