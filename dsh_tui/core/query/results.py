"""What the exact reads return."""

from typing import Any, Literal

from msgspec import Struct

from ..catalog.catalog import SessionRecord
from ..log.model import Event, Header
from ..search.results import EventRecord


class EventDocument(EventRecord, frozen=True):
    text: str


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
