"""What queries return."""

from typing import Any, Literal

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..index.documents import Role
from ..log.model import Event, Header
from ..log.surface import Surface
from .patterns import Mode, Span


class SessionRecord(Struct, frozen=True, gc=False):
    header: Header
    live: bool
    persisted: bool
    key: str
    """Tells it from a session with the same id elsewhere. It works wherever an id does."""
    path: str


class EventRecord(Struct, frozen=True):
    session_id: str
    seq: int
    type: str
    time: int
    surface: Surface


class EventDocument(EventRecord, frozen=True):
    text: str


class Hit(EventRecord, frozen=True):
    snippet: str
    highlights: tuple[Span, ...]
    """Of the matches in the snippet, in code points."""
    key: str
    path: str
    role: Role
    tool: str
    turn: int
    inherited: bool
    """Copied from the session's parent."""
    synthetic: bool
    """A closer, which is not on disk."""


class SessionMatch(SessionRecord, frozen=True):
    best_match: Hit


class Page(Struct, frozen=True, kw_only=True):
    next_cursor: str | None
    mode: Mode
    """The mode that answered."""
    incomplete: tuple[SessionInfo, ...]
    """Sessions that are damaged, or not yet read to their end."""


class SessionPage(Page, frozen=True):
    items: list[SessionMatch]


class EventPage(Page, frozen=True):
    session: Header
    items: list[Hit]


class Counts(Struct, frozen=True):
    sessions: int
    hits: int
    by_surface: dict[Surface, int]
    """Of hits, as they would be without the surface filter."""
    by_session: dict[str, int]
    """Of hits, by key."""


class Progress(Struct, frozen=True):
    done: int
    total: int


class SessionEvents(Struct, frozen=True):
    session: Header
    events: list[Event]


class SurfaceView(SessionEvents, frozen=True):
    captured_through_seq: int | None


class EventWindow(SessionEvents, frozen=True):
    target: Event
    start_seq: int
    end_seq: int


class SessionTitle(Struct, frozen=True):
    title: str
    message_seqs: list[int]
    source: Any
    event_seq: int
    updated_at: int


class TitleSnapshot(Struct, frozen=True):
    session: Header
    title: SessionTitle | None


class TitleOutcome(Struct, frozen=True):
    session_id: str
    status: Literal["fulfilled", "rejected"]
    value: TitleSnapshot | None = None
    reason: Exception | None = None


class Descendant(Struct, frozen=True):
    session: SessionRecord
    descendants: "list[Descendant]"


class SessionTrace(Struct, frozen=True):
    target: SessionRecord
    ancestors: list[SessionRecord]
    descendants: list[Descendant]
    complete: bool
    root: SessionRecord | None
    unresolved_parent_id: str | None


class EventTrace(Struct, frozen=True):
    session: Header
    target: EventRecord
    replaced_by: int | None
    replacement_chain: list[int]
    replaced_event_seqs: list[int]
    source_event_seqs: list[int]
    derived_event_seqs: list[int]
