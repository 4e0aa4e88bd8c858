"""Reads what is new in a log, and packs it for the index. A child process may do this."""

from collections.abc import Generator

import msgspec
import zstandard
from msgspec import Struct, field
from msgspec.structs import replace

from ..catalog.summary import Summary
from ..log.model import Header
from ..log.state import LogState
from ..stores.findings import Findings, Quirk
from ..stores.protocol import Entry, Position, Store
from .documents import SHADOWED, Extractor
from .packing import Block, DocumentRow, Packing, text_compressor

_FASTEST_LEVEL = -100


class Checkpoint(Struct):
    """All that is needed to go on from where indexing stopped."""

    position: Position | None = None
    header: Header | None = None
    log: LogState = field(default_factory=lambda: LogState(0))
    extractor: Extractor = field(default_factory=Extractor)
    garbling: Quirk | None = None


class Update(Struct):
    revision: str
    """Empty if the read failed in a way that the next one may not."""
    summary: Summary
    checkpoint: bytes | None
    fresh: bool
    """The log was read from its start. Otherwise only its provisional documents are replaced."""
    shadowed: list[int]
    """Seqs among those indexed earlier."""
    rows: list[DocumentRow]
    blocks: list[Block]


_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


class Updater:
    def __init__(self) -> None:
        self._compress_state = zstandard.ZstdCompressor(write_checksum=True).compress
        self._compress_text = text_compressor()
        self._compress_fast = zstandard.ZstdCompressor(_FASTEST_LEVEL, write_checksum=True).compress
        self._last: dict[bytes, Checkpoint] = {}
        """The log that was read last is the likeliest to grow. Its state need not be decoded."""

    def read(
        self, store: Store, entry: Entry, saved: bytes | None
    ) -> Generator[None, None, Update]:
        """Works in short slices."""
        at = self._restore(saved) if saved else Checkpoint()
        fresh = at.position is None
        known_seqs, packing, findings = at.log.next_seq, Packing(self._compress_text), Findings()
        shadowed: set[int] = set()
        for batch in store.read(entry, at.position, skim=True):
            if batch.fresh:
                log = LogState.start(batch.header) if batch.header else LogState(0)
                at, packing = Checkpoint(None, batch.header, log), Packing(self._compress_text)
                fresh, known_seqs, shadowed = True, 0, set()
            steps = at.log.advance(batch.rows)
            shadowed.update(*(step.shadows for step in steps if step.shadows))
            packing.add(at.extractor.documents(steps))
            at.position, findings = batch.position, batch.findings or findings
            if batch.findings is None:
                yield
        packing.end(at.extractor.provisional(at.log))
        if garbling := at.garbling or findings.garbling:
            at.garbling, findings = garbling, replace(findings, quirks=[garbling])
        rows = packing.rows
        if shadowed:
            rows = [(row[0], SHADOWED, *row[2:]) if row[0] in shadowed else row for row in rows]
        return Update(
            "" if findings.damage and findings.damage.kind == "unreadable" else entry.revision,
            Summary.of(at.header, at.log, findings),
            self._save(at, fresh) if at.position else None,
            fresh,
            [seq for seq in shadowed if seq < known_seqs],
            rows,
            packing.blocks,
        )

    def _save(self, at: Checkpoint, fresh: bool) -> bytes:
        """That of a growing log is written at each append, so speed counts more than size."""
        saved = (self._compress_state if fresh else self._compress_fast)(msgspec.json.encode(at))
        self._last = {saved: at}
        return saved

    def _restore(self, saved: bytes) -> Checkpoint:
        try:
            return self._last.pop(saved, None) or _decode_checkpoint(zstandard.decompress(saved))
        except (ValueError, zstandard.ZstdError):
            return Checkpoint()
