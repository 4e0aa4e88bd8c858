"""What every store offers: a cheap listing, and reads that can go on from where they stopped."""

from collections.abc import Iterator, Sequence, Set
from typing import Protocol

from msgspec import Struct, field

from ..log.model import Event, Header
from .findings import Findings


class Entry(Struct, frozen=True, gc=False):
    """A session as a listing sees it, without reading its log."""

    key: str
    """Identifies the session across stores and over time, also when it gains a generation."""
    path: str
    """The file that holds it now."""
    name: str
    """Its name in the store. That is the id, unless someone renamed it."""
    revision: str
    """Differs whenever the log does."""
    modified: int
    """Unix ms: the best guess at its last activity."""
    live: bool = False
    """Open in this process."""


class Position(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a read stopped, with enough to tell whether the log still starts the same way."""

    seq: int
    identity: str
    revision: str
    offset: int = 0
    mark: int = 0
    """A checksum of what came just before."""


class Batch(Struct):
    """A slice of a log, small enough to handle between two requests."""

    header: Header | None
    """None if the log has no usable header. A read that goes on from a position may omit it."""
    rows: list[Event] = field(default_factory=list)
    fresh: bool = False
    """The log starts over here: forget whatever was read before."""
    findings: Findings | None = None
    """Set on the last batch of a read, and only there."""
    position: Position | None = None
    """On the last batch: where to go on from, or None if the next read must start over."""


class Store(Protocol):
    location: str
    """An absolute path that names the store."""
    transient: bool
    """Whether its text must stay out of the index file: a single log, a ZIP, memory."""

    def entries(self) -> Sequence[Entry]:
        """List the sessions, or raise StoreError.

        A listing in which nothing changed may be the very same object as the one before.
        """

    def relist_paths(self, changed: Set[str]) -> Sequence[Entry]:
        """The listing, given that only these paths changed since the last one."""
        return self.entries()

    def relist_sessions(self, wanted: Sequence[Entry]) -> Sequence[Entry]:
        """The listing, current for these sessions and for new ones. Others may be as they were."""
        return self.entries()

    def header(self, entry: Entry) -> Header | None:
        return next(self.read(entry, skim=True)).header

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        """Yield at least one batch. Damage is a finding; only StoreBusyError is raised.

        With `skim`, stream chunks that no `LogState` needs may be left out.
        """

    def is_held(self, entry: Entry, version: int) -> bool | None:
        """Whether a writer has the session open now; None if that cannot be known."""

    def close(self) -> None: ...
