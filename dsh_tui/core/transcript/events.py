"""The stored events as a list to browse, with each run of stream chunks as one entry."""

from array import array
from bisect import bisect_right
from collections.abc import Iterable, Iterator

from ..log.model import CHUNK, Event
from ..log.surface import Surface
from .session import Moment

_ROWS_PER_SLICE = 10_000


class EventList:
    """Entries whose type holds any word of `types`, and whose surface is `surface`."""

    def __init__(self, now: Moment, types: str = "", surface: Surface | None = None) -> None:
        self.now, self.types, self.surface = now, types, surface
        self._starts = array("L")
        """Row indexes. Closers follow the stored rows."""

    def fill(self) -> Iterator[None]:
        """Works in short slices."""
        words, wanted, before = self.types.lower().split(), dict[str, bool](), ""
        for index in range(len(self.now.rows) + len(self.now.closers)):
            row = self._row(index)
            if row.type not in wanted:
                wanted[row.type] = not words or any(word in row.type.lower() for word in words)
            if (
                wanted[row.type]
                and not before == row.type == CHUNK
                and (self.surface is None or self.surface == self.now.surface_of(row))
            ):
                self._starts.append(index)
            before = row.type
            if not index % _ROWS_PER_SLICE:
                yield

    def _row(self, index: int) -> Event:
        stored = len(self.now.rows)
        return self.now.rows[index] if index < stored else self.now.closers[index - stored]

    def __len__(self) -> int:
        return len(self._starts)

    def __getitem__(self, index: int) -> list[Event]:
        """One event, or the rows of a run."""
        start = self._starts[index]
        rows, stop = self.now.rows, start + 1
        if self._row(start).type != CHUNK:
            return [self._row(start)]
        while stop < len(rows) and rows[stop].type == CHUNK:
            stop += 1
        return rows[start:stop]

    def locate(self, seq: int) -> int:
        """The entry that holds this event or, if it is filtered out, the next."""
        after = bisect_right(self._starts, seq, key=lambda row: self._row(row).seq)
        return after - 1 if after and self[after - 1][-1].end > seq else min(after, len(self) - 1)


def runs_of(now: Moment, seqs: Iterable[int]) -> Iterator[list[Event]]:
    """The rows that hold these events, with chunks that follow one another as one run."""
    run: list[Event] = []
    for seq in seqs:
        if run and run[-1].seq <= seq < run[-1].end:
            continue
        row = next(now.rows_from(seq), None) if seq >= 0 else None
        if run and row and not (run[-1].type == row.type == CHUNK and run[-1].end == row.seq):
            yield run
            run = []
        run += [row] if row else []
    if run:
        yield run
