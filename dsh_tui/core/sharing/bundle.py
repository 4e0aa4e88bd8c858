"""The sessions of one export, with their secrets found and masked."""

import os
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence

import msgspec
from msgspec import Struct
from msgspec.structs import replace

from ..catalog.family import Families
from ..catalog.lookup import SessionLookupError, find_session
from ..language import tr
from ..log.model import Event, Header
from ..stores.discovery import list_each
from ..stores.findings import Findings
from ..stores.protocol import Batch, Entry, Position, Store
from ..transcript.attachment_files import content_of
from ..transcript.attachments import Attachment
from ..transcript.session import Moment, OpenSession
from .masker import MaskedValue
from .masking import EventMasker, SecretFinder, without_settled_chunks
from .notices import notices_about
from .secret import SecretKind


class Member(Struct, eq=False):
    """A session that is part of an export."""

    store: Store
    entry: Entry
    subagents: "list[Member]" = msgspec.field(default_factory=list)
    """All its descendants that are exported with it, each before its own children."""

    @property
    def family(self) -> "list[Member]":
        return [self, *self.subagents]


class LogCopy(Struct, frozen=True):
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
        store: Store,
        keys: Iterable[str],
        *,
        subagents: bool = False,
        exact: bool = False,
        images: bool = False,
        words: Iterable[str] = (),
    ) -> None:
        self.store, self.exact, self.images = store, exact, images or exact
        self.members = _members_of(store, keys, subagents)
        self.left_out: set[Attachment] = set()
        """The attachments that the formats written so far would have held, but for masking."""
        self._notes: dict[str, None] = {}
        self._finder = SecretFinder(words)
        self._masker: EventMasker | None = None
        self._scanned: dict[str, object] = {}
        """By key: how far each log was scanned. It may have grown when it is read again."""
        self._latest: LogCopy | None = None
        self._reads_chunks = False
        """Settled streams are passed over until a format needs them."""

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
        keys = [find_session(store, typed)[1].key for typed in ids]
        return cls(store, keys, subagents=subagents, exact=exact, images=images, words=words)

    @property
    def sessions(self) -> list[Member]:
        """Each member, followed by its subagents."""
        return [one for member in self.members for one in member.family]

    @property
    def masked(self) -> list[MaskedValue]:
        """What the export leaves out."""
        return [] if self.exact else self._ready_masker().masker.masked

    @property
    def counts(self) -> dict[SecretKind, int]:
        """How many different values of each kind are masked."""
        return dict(Counter(one.kind for one in self.masked))

    @property
    def notes(self) -> list[str]:
        """What is missing from the logs and the attachments that have been read so far."""
        return [self.mask(note) for note in list(self._notes)]

    def takes(self, attachment: Attachment) -> bool:
        """No attachment can be masked, so each goes in only on request."""
        return self.images if attachment.kind == "image" else self.exact

    def content_of(self, attachment: Attachment, member: Member) -> Iterator[bytes] | None:
        """None if it is left out or lost, which `left_out` or `notes` then says."""
        if not self.takes(attachment):
            self.left_out.add(attachment)
            return None
        if (pieces := content_of(attachment, member.entry)) is None:
            name = attachment.name or attachment.digest
            self._note(tr("The attachment {name} was not found beside its session.", name=name))
        return pieces

    def _note(self, message: str) -> None:
        self._notes[message] = None

    def scan(self) -> Iterator[None]:
        """Look for secrets in short slices. What needs them does this by itself otherwise."""
        for member in () if self.exact else self.sessions:
            if member.entry.key not in self._scanned:
                yield from self._read(member)

    def mask(self, text: str, *, may_be_cut: bool = False) -> str:
        """For text about the sessions, such as a file's name."""
        return text if self.exact else self._ready_masker().masker.mask(text, may_be_cut=may_be_cut)

    def log(self, member: Member, *, settled_chunks: bool = True) -> LogCopy:
        """Masked. Without `settled_chunks` its seqs may have gaps, but it is quicker."""
        if settled_chunks and not self._reads_chunks:
            self._reads_chunks, self._latest, self._masker = True, None, None
            self._scanned.clear()
        if self.exact:
            return self._original(member)
        self._ready_masker()
        log = self._original(member)
        masker, rows, findings = self._ready_masker(), log.rows, log.findings
        # As one sequence, since the damage may lie inside a stream.
        masked = list(masker.mask_rows([*rows, *findings.stranded]))
        damage = findings.damage and replace(
            findings.damage, detail=self.mask(findings.damage.detail)
        )
        header = log.header and msgspec.convert(masker.mask_value(log.header.to_dict()), Header)
        # Where the log lies on this machine is no part of an export.
        file_name = os.path.basename(log.entry.path)
        key, path, name = map(self.mask, (log.entry.key, file_name, log.entry.name))
        return LogCopy(
            replace(log.entry, key=key, path=path, name=name, folder=None, home=None),
            header,
            masked[: len(rows)],
            replace(findings, damage=damage, stranded=masked[len(rows) :]),
        )

    def moment(self, member: Member, *, settled_chunks: bool = True) -> Moment:
        """The masked log as a conversation."""
        log = self.log(member, settled_chunks=settled_chunks)
        return OpenSession.read(_CopyStore(member, log), log.entry).now

    def _original(self, member: Member) -> LogCopy:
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
        if not (self._reads_chunks or self.exact):
            log = replace(log, rows=without_settled_chunks(log.rows))
        if not self.exact and self._scanned.get(log.entry.key) != extent:
            self._masker = None
            self._finder.read_value([log.header and log.header.to_dict(), log.entry.path])
            yield from self._finder.read_rows([*log.rows, *log.findings.stranded])
            self._scanned[log.entry.key] = extent
        self._latest = log
        is_written = bool(log.header and member.store.is_held(log.entry, log.header.version))
        for notice in notices_about(log.entry, log.header, log.findings, is_written=is_written):
            self._note(notice)

    def _ready_masker(self) -> EventMasker:
        if self._masker is None:
            for _ in self.scan():
                pass
            self._masker = EventMasker(self._finder.secrets, keep_images=self.images)
        return self._masker


def _members_of(store: Store, keys: Iterable[str], subagents: bool) -> list[Member]:
    """The sessions with these keys, each once. A subagent goes below its chosen ancestor."""
    listed = {key: Member(*place) for key, place in list_each(store)[0].items()}
    chosen = {key: listed[key] for key in keys if key in listed}
    if not chosen:
        raise SessionLookupError(tr("There is no session to export. It may have been deleted."))
    if not subagents:
        return list(chosen.values())
    headers = ((key, one.store.header(one.entry)) for key, one in listed.items())
    families = Families({key: header for key, header in headers if header})
    for key, member in chosen.items():
        member.subagents = [listed[one] for one in families.descendants(key, subagents_only=True)]
    below = {one for member in chosen.values() for one in member.subagents}
    return [member for member in chosen.values() if member not in below]


def _read_log(member: Member) -> Generator[None, None, LogCopy]:
    header, rows = None, list[Event]()
    for batch in member.store.read(member.entry):
        if batch.fresh:
            header, rows = batch.header, []
        rows += batch.rows
        yield
    return LogCopy(member.entry, header, rows, batch.findings or Findings(), batch.position)


class _CopyStore(Store):
    """Serves a masked log, so that it is read just as its original would be."""

    transient = True

    def __init__(self, original: Member, log: LogCopy) -> None:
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
