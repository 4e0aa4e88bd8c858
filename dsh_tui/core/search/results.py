"""What searches return."""

from msgspec import Struct

from ..catalog.catalog import SessionRecord
from ..catalog.summary import SessionInfo
from ..index.documents import Role
from ..log.model import Header
from ..log.surface import Surface
from .patterns import Mode, Span


class EventRecord(Struct, frozen=True):
    session_id: str
    seq: int
    type: str
    time: int
    surface: Surface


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
