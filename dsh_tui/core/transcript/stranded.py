"""The events beyond a log's damage, as a conversation of their own."""

from collections.abc import Generator, Sequence

from msgspec.structs import replace

from ..log.model import Event, Header
from ..log.state import LogState
from ..stores.findings import STRANDED
from .builder import Transcript
from .items import Item

_ROWS_PER_SLICE = 2_000


def stranded_items(
    header: Header | None, rows: Sequence[Event]
) -> Generator[None, None, list[Item]]:
    """The items of these rows, after one that is their heading. Works in short slices."""
    if not rows:
        return []
    # Their seqs may repeat, so they are read under their addresses.
    state, transcript = LogState(header.version if header else 0), Transcript(header)
    for start in range(0, len(rows), _ROWS_PER_SLICE):
        numbered = enumerate(rows[start : start + _ROWS_PER_SLICE], STRANDED + start)
        transcript.feed(state.advance(replace(row, seq=address) for address, row in numbered))
        yield
    copies = transcript.copies(running=False)
    items = [*(copies.get(item, item) for item in transcript.items), *transcript.unplaced()]
    for item in items:
        item.events = tuple(rows[event.seq - STRANDED] for event in item.events)
    return [Item("stranded", STRANDED, ()), *items]
