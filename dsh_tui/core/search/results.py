"""What searches return."""

from typing import Literal

from msgspec import Struct

from ..catalog.catalog import SessionRecord
from ..catalog.summary import SessionInfo
from ..index.documents import DocumentRole
from ..log.model import Header
from ..log.surface import Surface
from .patterns import Mode, TextSpan

Match = Literal["all", "some", "corrected"]


class EventRecord(Struct, frozen=True):
    session_id: str
    seq: int
    type: str
    time: int
    surface: Surface


class Fit(Struct, frozen=True):
    """How a session falls short of the query. Only the mode `best` finds any that do."""

    match: Match
    missing: tuple[str, ...] = ()
    """Words that it does not have."""
    scattered: bool = False
    """It has every word of a sentence, but far apart, and so ranks below some that lack one."""
    corrections: tuple[tuple[str, str], ...] = ()
    """Each a word as typed, and what was found instead."""


FULL_FIT = Fit("all")


class Hit(EventRecord, frozen=True):
    snippet: str
    highlights: tuple[TextSpan, ...]
    """Of the matches in the snippet, in code points."""
    key: str
    path: str
    role: DocumentRole
    tool: str
    turn: int
    inherited: bool
    """Copied from the session's parent."""
    synthetic: bool
    """A closer, which is not on disk."""
    stranded: bool
    """It lies beyond the log's damage."""
    address: int
    """What the reader goes to: the seq, unless it is stranded."""
    fit: Fit
    """Of its session."""


class SessionMatch(SessionRecord, frozen=True):
    best_match: Hit
    hits: int | None
    """How many it has. Only `best` tells; for the other modes there is `count_matches`."""


class ResultPage(Struct, frozen=True, kw_only=True):
    next_cursor: str | None
    mode: Mode
    """The mode that answered."""
    incomplete: tuple[SessionInfo, ...]
    """Sessions that are damaged, or not yet read to their end."""
    hints: tuple[str, ...]
    """Sentences about fields of the query that have a bad value."""


class SessionPage(ResultPage, frozen=True):
    items: list[SessionMatch]


class EventPage(ResultPage, frozen=True):
    session: Header
    items: list[Hit]


class Counts(Struct, frozen=True):
    sessions: int
    hits: int
    by_surface: dict[Surface, int]
    """Of hits, as they would be without the surface filter."""
    by_session: dict[str, int]
    """Of hits, by key."""
