"""The sessions of one export, with their secrets found and masked."""

from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..catalog.family import Families
from ..catalog.lookup import find_session
from ..log.model import Event, Header
from ..stores.discovery import leaves
from ..stores.findings import Findings
from ..stores.protocol import Batch, Entry, Position, Store
from ..transcript.session import Moment, OpenSession
from .masker import MaskedValue
from .masking import EventMasker, SecretFinder, without_settled_chunks
from .secret import SecretKind


class Member(Struct, eq=False):
    """A session that is part of an export."""

    store: Store
    entry: Entry
    subagents: "list[Member]" = msgspec.field(default_factory=list)
    """All its descendants that are exported with it, each before its own children."""


class StoredLog(Struct, frozen=True):
    """A log's rows, of which nothing has been made yet."""

    entry: Entry
    header: Header | None
    rows: list[Event]
    findings: Findings
    position: Position | None = None


class Bundle:
    """Sessions to export. Unless it is `exact`, it gives out nothing that is not masked.

    A secret that is recognised in one of them is masked in all. `words` are masked too.
    Images cannot be scanned, so they go in only with `images` or `exact`.
    """

    def __init__(
        self,
        members: Sequence[Member],
        *,
        exact: bool = False,
        images: bool = False,
        words: Iterable[str] = (),
    ) -> None:
        self.members, self.exact, self.images = members, exact, images or exact
        self._finder = SecretFinder(words)
        self._masker: EventMasker | None = None
        self._scanned: dict[str, object] = {}
        """By key: how far each log was scanned. It may have grown when it is read again."""
        self._latest: StoredLog | None = None

    @classmethod
    def of(
        cls,
        store: Store,
        *ids: str,
        subagents: bool = False,
        exact: bool = False,
        images: bool = False,
        words: Iterable[str] = (),
    ) -> "Bundle":
        """An id may be short, as on the command line."""
        entries = [find_session(store, typed)[1] for typed in ids]
        members = members_of(store, [entry.key for entry in entries], subagents=subagents)
        return cls(members, exact=exact, images=images, words=words)

    @property
    def sessions(self) -> list[Member]:
        """Each member, followed by its subagents."""
        return [one for member in self.members for one in (member, *member.subagents)]

    @property
    def masked(self) -> list[MaskedValue]:
        """What the export leaves out."""
        return [] if self.exact else self._ready_masker().masker.masked

    @property
    def counts(self) -> dict[SecretKind, int]:
        """How many different values of each kind are masked."""
        return dict(Counter(one.kind for one in self.masked))

    def scan(self) -> Iterator[None]:
        """Look for secrets in short slices. What needs them does this by itself otherwise."""
        for member in () if self.exact else self.sessions:
            if member.entry.key not in self._scanned:
                yield from self._read(member)

    def mask(self, text: str) -> str:
        return text if self.exact else self._ready_masker().masker.mask(text)

    def log(self, member: Member, *, settled_chunks: bool = True) -> StoredLog:
        """Masked. Without `settled_chunks` its seqs have gaps, but it is quicker."""
        if not self.exact:
            self._ready_masker()
        log = self.original(member)
        rows = log.rows if settled_chunks else without_settled_chunks(log.rows)
        if self.exact:
            return replace(log, rows=rows)
        masker, findings = self._ready_masker(), log.findings
        # As one sequence, since the damage may lie inside a stream.
        masked = list(masker.mask_rows([*rows, *findings.stranded]))
        damage = findings.damage and replace(
            findings.damage, detail=self.mask(findings.damage.detail)
        )
        header = log.header and msgspec.convert(masker.mask_value(log.header.to_dict()), Header)
        key, path, name = map(self.mask, (log.entry.key, log.entry.path, log.entry.name))
        return StoredLog(
            replace(log.entry, key=key, path=path, name=name, folder=None, home=None),
            header,
            masked[: len(rows)],
            replace(findings, damage=damage, stranded=masked[len(rows) :]),
        )

    def moment(self, member: Member, *, settled_chunks: bool = True) -> Moment:
        """The masked log as a conversation."""
        log = self.log(member, settled_chunks=settled_chunks)
        return OpenSession.read(_CopyStore(member, log), log.entry).now

    def original(self, member: Member) -> StoredLog:
        """Not masked. Only the latest log is kept, so that many fit in little memory."""
        for _ in self._read(member):
            pass
        assert self._latest
        return self._latest

    def _read(self, member: Member) -> Iterator[None]:
        if self._latest and self._latest.entry is member.entry:
            return
        self._latest = None
        log = yield from _read_log(member)
        extent = log.position or (len(log.rows), len(log.findings.stranded), log.rows[-1:])
        if not self.exact and self._scanned.get(log.entry.key) != extent:
            self._masker = None
            self._finder.read_value([log.header and log.header.to_dict(), log.entry.path])
            yield from self._finder.read_rows([*log.rows, *log.findings.stranded])
            self._scanned[log.entry.key] = extent
        self._latest = log

    def _ready_masker(self) -> EventMasker:
        if self._masker is None:
            for _ in self.scan():
                pass
            self._masker = EventMasker(self._finder.secrets, keep_images=self.images)
        return self._masker


def members_of(store: Store, keys: Iterable[str], *, subagents: bool = False) -> list[Member]:
    """The sessions with these keys, each once. A subagent goes below its chosen ancestor."""
    listed = {entry.key: Member(one, entry) for one in leaves(store) for entry in one.entries()}
    chosen = {key: listed[key] for key in keys if key in listed}
    if not subagents:
        return list(chosen.values())
    headers = ((key, one.store.header(one.entry)) for key, one in listed.items())
    families = Families({key: header for key, header in headers if header})
    for key, member in chosen.items():
        member.subagents = [listed[one] for one in families.descendants(key, subagents_only=True)]
    below = {one for member in chosen.values() for one in member.subagents}
    return [member for member in chosen.values() if member not in below]


def _read_log(member: Member) -> Generator[None, None, StoredLog]:
    header, rows = None, list[Event]()
    for batch in member.store.read(member.entry):
        if batch.fresh:
            header, rows = batch.header, []
        rows += batch.rows
        yield
    return StoredLog(member.entry, header, rows, batch.findings or Findings(), batch.position)


class _CopyStore(Store):
    """Serves a masked log, so that it is read just as its original would be."""

    transient = True

    def __init__(self, original: Member, log: StoredLog) -> None:
        self.location = log.entry.path
        self._original, self._log = original, log

    def entries(self) -> Sequence[Entry]:
        return [self._log.entry]

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        yield Batch(self._log.header, self._log.rows, True, self._log.findings)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return self._original.store.is_held(self._original.entry, version)

    def close(self) -> None:
        """It holds nothing open."""
