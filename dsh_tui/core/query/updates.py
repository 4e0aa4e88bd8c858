"""Reads what is new in a log, and packs it for the index. A child process may do this."""

from collections.abc import Generator

import msgspec
from msgspec import Struct, field

from ..log.model import Header
from ..log.state import LogState
from ..stores.findings import Findings
from ..stores.protocol import Entry, Position, Store
from ..stores.summary import Summary
from .blocks import BLOCK_BYTES, LAYER_BITS, SEPARATOR, Block, packer
from .documents import ROLES, SHADOWED, TYPES, Document, Extractor
from .tokens import flatten

_TYPE_CODES = {name: code for code, name in enumerate(TYPES)}
_ROLE_CODES = {name: code for code, name in enumerate(ROLES)}

DocumentRow = tuple[int, int, int, int, int, int, int, int, str]
"""Id within the session, seq, surface, length, time, type, role, turn and tool."""


class Checkpoint(Struct):
    """All that is needed to go on from where indexing stopped."""

    position: Position | None = None
    header: Header | None = None
    log: LogState = field(default_factory=lambda: LogState(0))
    extractor: Extractor = field(default_factory=Extractor)
    settled: int = 0
    """How many documents stay when the log grows."""


class Update(Struct):
    revision: str
    summary: Summary
    checkpoint: bytes | None
    kept: int | None
    """How many of the indexed documents still hold. None if the log was read from its start."""
    shadowed: list[int]
    """Seqs among those."""
    rows: list[DocumentRow]
    blocks: list[Block]


_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


def read_update(store: Store, entry: Entry, saved: bytes | None) -> Generator[None, None, Update]:
    """Works in short slices."""
    try:
        at = _decode_checkpoint(saved) if saved else Checkpoint()
    except ValueError:
        at = Checkpoint()
    kept = at.settled if at.position else None
    known_seqs, packing, findings = at.log.next_seq, _Packing(at.settled), Findings()
    shadowed: set[int] = set()
    for batch in store.read(entry, at.position, skim=True):
        if batch.fresh:
            log = LogState.start(batch.header) if batch.header else LogState(0)
            at, packing, shadowed = Checkpoint(None, batch.header, log), _Packing(0), set()
            kept, known_seqs = None, 0
        steps = at.log.advance(batch.rows)
        shadowed.update(*(step.shadows for step in steps if step.shadows))
        packing.add(at.extractor.documents(steps))
        at.position, findings = batch.position, batch.findings or findings
        if batch.findings is None:
            yield
    at.settled = packing.end_block()
    packing.add(at.extractor.provisional(at.log))
    packing.end_block()
    rows = packing.rows
    if shadowed:
        rows = [(*row[:2], SHADOWED, *row[3:]) if row[1] in shadowed else row for row in rows]
    return Update(
        entry.revision,
        Summary.of(at.header, at.log, findings),
        msgspec.json.encode(at) if at.position else None,
        kept,
        [seq for seq in shadowed if seq < known_seqs],
        rows,
        packing.blocks,
    )


class _Packing:
    def __init__(self, place: int) -> None:
        self.rows: list[DocumentRow] = []
        self.blocks: list[Block] = []
        self._place = place
        self._texts: list[str] = []
        self._layers = bytearray()
        self._size = 0
        self._compress = packer().compress

    def add(self, documents: list[Document]) -> None:
        for one in documents:
            text = flatten(one.text)
            if self._size + len(text) > BLOCK_BYTES:
                self.end_block()
            id = (self._place << LAYER_BITS) + one.layer
            kind, role, length = _TYPE_CODES[one.type], _ROLE_CODES[one.role], len(one.text)
            self.rows.append(
                (id, one.seq, one.surface, length, one.time, kind, role, one.turn, one.tool)
            )
            self._texts.append(text)
            self._layers.append(one.layer)
            self._size += len(text)
            self._place += 1

    def end_block(self) -> int:
        """Returns the place of the next document."""
        if self._texts:
            first = self._place - len(self._texts) << LAYER_BITS
            text = self._compress(SEPARATOR.join(self._texts).encode())
            self.blocks.append((first, bytes(self._layers), text))
            self._texts, self._layers, self._size = [], bytearray(), 0
        return self._place
