"""Reads what is new in a log, and packs it for the index. A child process may do this."""

from collections.abc import Callable, Generator

import msgspec
import zstandard
from msgspec import Struct, field
from msgspec.structs import astuple, replace

from ..catalog.summary import Summary
from ..errors import StoreBusyError
from ..log.calls import CallFacts, CallTracker
from ..log.model import Event, Header
from ..log.state import LogState
from ..log.usage import RequestFacts
from ..stores.findings import Findings, Quirk
from ..stores.protocol import Entry, Position, Store
from .documents import SHADOWED
from .extractor import Extractor, stranded_documents
from .facts import CallRow, RequestRow
from .packing import Packing, text_compressor
from .traits import traits_of
from .updates import Update


class Checkpoint(Struct):
    """All that is needed to go on from where indexing stopped."""

    position: Position | None = None
    header: Header | None = None
    log: LogState = field(default_factory=lambda: LogState(0))
    extractor: Extractor = field(default_factory=Extractor)
    calls: CallTracker = field(default_factory=CallTracker)
    garbling: Quirk | None = None
    digest: int = 0

    @classmethod
    def load(cls, saved: bytes | None) -> "Checkpoint":
        """One that is missing or damaged starts at the beginning of the log."""
        try:
            return _decode_checkpoint(zstandard.decompress(saved)) if saved else cls()
        except (ValueError, zstandard.ZstdError):
            return cls()

    @classmethod
    def start(cls, header: Header | None) -> "Checkpoint":
        log = LogState.start(header) if header else LogState(0)
        return cls(header=header, log=log, calls=CallTracker.start(header))


_decode_checkpoint = msgspec.json.Decoder(Checkpoint).decode


class Updater:
    """For one thread."""

    def __init__(self) -> None:
        self._compress_state = zstandard.ZstdCompressor(1, write_checksum=True).compress
        self._compress_text = text_compressor()

    def read(
        self, store: Store, entry: Entry, saved: bytes | None
    ) -> Generator[None, None, Update]:
        """Works in short slices. It raises StoreBusyError, and nothing else."""
        try:
            return (yield from self._read(store, entry, Checkpoint.load(saved)))
        except StoreBusyError:
            raise
        except Exception as error:
            return Update.of_failure(entry, error)

    def _read(self, store: Store, entry: Entry, at: Checkpoint) -> Generator[None, None, Update]:
        draft, findings, inherited = _Draft(at, self._compress_text), Findings(), at.log.inherited
        for batch in store.read(entry, at.position, skim=True):
            if batch.fresh:
                draft = _Draft(Checkpoint.start(batch.header), self._compress_text)
            draft.add(batch.rows)
            draft.at.position, findings = batch.position, batch.findings or findings
            if batch.findings is None:
                yield
        if not draft.fresh and at.log.inherited != inherited:
            # It is a fork that was still being written, so rows that seemed its own are not.
            return (yield from self._read(store, entry, Checkpoint()))
        update = draft.finish(entry, findings)
        if draft.at.position:
            update.checkpoint = self._compress_state(msgspec.json.encode(draft.at))
        return update


class _Draft:
    """An update in the making. It moves its checkpoint on."""

    def __init__(self, at: Checkpoint, compress: Callable[[bytes], bytes]) -> None:
        self.at, self.fresh, self._known_seqs = at, at.position is None, at.log.next_seq
        self._packing = Packing(compress, at.digest)
        self._shadowed: set[int] = set()
        self._calls: list[CallFacts] = []
        self._requests: list[RequestFacts] = []

    def add(self, rows: list[Event]) -> None:
        events = self.at.log.advance(rows)
        self._shadowed.update(*(event.shadows for event in events if event.shadows))
        self._packing.add(self.at.extractor.documents(events))
        self._calls += self.at.calls.feed(events)
        self._requests += [event.request for event in events if event.request]

    def finish(self, entry: Entry, findings: Findings) -> Update:
        at, packing, inherited = self.at, self._packing, self.at.log.inherited
        at.digest = packing.digest
        packing.end(at.extractor.provisional(at.log) + stranded_documents(findings.stranded))
        if garbling := at.garbling or findings.garbling:
            at.garbling, findings = garbling, replace(findings, quirks=[garbling])
        for document in packing.documents:
            document.traits = traits_of(document, inherited)
            if document.seq in self._shadowed and document.stranded is None:
                document.surface = SHADOWED
        unsettled = at.calls.unsettled(running=False, hidden=findings.hides_events)
        calls = [CallRow.of(call, inherited, provisional=False) for call in self._calls]
        calls += [CallRow.of(call, inherited, provisional=True) for call in unsettled]
        may_pass = findings.damage and findings.damage.kind == "unreadable"
        return Update(
            revision="" if may_pass else entry.revision,
            summary=msgspec.json.encode(Summary.of(at.header, at.log, findings)),
            digest=packing.digest,
            fresh=self.fresh,
            shadowed=[seq for seq in self._shadowed if seq < self._known_seqs],
            blocks=packing.blocks,
            documents=[astuple(document)[:-1] for document in packing.documents],
            calls=list(map(astuple, calls)),
            requests=[
                astuple(RequestRow.of(one)) for one in self._requests if one.seq >= inherited
            ],
        )
