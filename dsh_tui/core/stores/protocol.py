"""What every store offers: a cheap listing, and reads that can go on from where they stopped."""

from collections.abc import Callable, Iterator, Sequence, Set
from typing import Literal, Protocol

from msgspec import Struct, field

from ..log.model import Event, Header
from .findings import Damage, Findings

ContainerKind = Literal["jsonl", "zip", "sqlite", "segments", "memory"]
ProblemKind = Literal[
    "broken-link",  # a link cannot be followed
    "unopened-store",  # one that the configuration file lists
    "damaged-database",  # what is listed was rescued from it
    "unreadable-database",  # a segment store; the logs beside it are listed
    "diverged-log",  # a log and its session in the segment store have each gone on
    "broken-workspace",  # pins and archive marks are missing
]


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
    container: ContainerKind = "memory"
    folder: str | None = None
    """The session's own folder. A renamed log has none, nor has a session in a ZIP or `sqlite`."""
    home: str | None = None
    """The harness home that it is from. `homes.home_names` has short names to show."""
    superseded: bool = False
    """The harness has moved the session into its segment store, so this log may be out of date."""


class StoreProblem(Struct, frozen=True, gc=False):
    """Something wrong with a store that does not keep it from being listed."""

    kind: ProblemKind
    path: str
    message: str
    """For the user: the path, the cause and the next step."""
    key: str | None = None
    """The session that it is about, if it is about one."""


class Position(Struct, frozen=True, omit_defaults=True, gc=False):
    """Where a read stopped, with enough to tell whether the log still starts the same way."""

    seq: int
    identity: str
    revision: str
    offset: int = 0
    checksums: tuple[int, ...] = ()
    """Of all that came before it."""
    damaged: bool = False
    """There was more beyond it, which the next read takes again."""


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


def unreadable(detail: str) -> Batch:
    """The only batch of a session whose log cannot be opened."""
    return Batch(None, fresh=True, findings=Findings("corrupt", Damage("unreadable", detail, 0)))


class Store(Protocol):
    location: str
    """An absolute path that names the store."""
    transient: bool
    """Whether its text must stay out of the index file: a single log, a ZIP, memory."""
    home: str | None = None
    """The harness home that it belongs to."""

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

    def last_write(self, entries: Sequence[Entry]) -> list[int]:
        """For each, a time in Unix ms that none of its events is later than."""
        return [entry.modified for entry in entries]

    def problems(self) -> Sequence[StoreProblem]:
        """What the last listing, and the reads since, have met."""
        return ()

    def live_sessions(self) -> "Store | None":
        """The sessions that this process has open in it."""
        return None

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call `callback` after each change that this process makes. Returns the undo."""
        return lambda: None

    def watch_paths(self, entry: Entry | None = None) -> Sequence[str]:
        """The files and folders in which other processes change it, or this one session."""
        return ()

    def reopener(self) -> "Callable[[], Store] | None":
        """A picklable call that opens it in a child process; None if a child cannot read it."""
        return None

    def close(self) -> None:
        """Release whatever stays open between reads."""
        return
