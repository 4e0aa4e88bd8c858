"""Reads a stored session as the harness does: all of it, or a refusal."""

from msgspec import Struct

from ..log import jsontext
from ..log.model import Event, Header
from ..log.validation import Validator, header_violation
from ..log.versions import replaced_range, upgrade_legacy
from ..log.vocabulary import known_types
from ..stores.findings import Scan
from ..stores.sqlite.rows import EventRow, scan_rows, select_rows
from . import tables
from .database import WritableDatabase
from .errors import CorruptSessionError, SessionNotFoundError, UnsupportedError
from .schema import SCHEMA_VERSION

FORMAT_VERSION = 0
_STILL_READABLE = "`dsh-tui inspect` shows what can still be read"


class SessionView(Struct, frozen=True):
    meta: Header
    events: tuple[Event, ...]


class IntactLog(Struct, frozen=True):
    """The intact events of one revision."""

    meta: Header
    events: list[Event]
    revision: str
    torn: bool


def read_log(database: WritableDatabase, id: str, from_seq: int = 0) -> IntactLog:
    with database.transaction() as db:
        found = tables.snapshots(db, database.identity, id)
        if not found:
            raise SessionNotFoundError(id)
        header = found[0].header
        check_version(header)
        rows = select_rows(db, id, from_seq)
    events = _intact_events(id, rows, from_seq)
    if from_seq and any(map(_needs_earlier_ids, events)):
        whole = read_log(database, id)
        return IntactLog(header, whole.events[from_seq:], whole.revision, whole.torn)
    validator = Validator(header, known_types(FORMAT_VERSION))
    if violation := header_violation(header) or validator.admit(events, whole=not from_seq):
        error = UnsupportedError if violation.kind == "unknown-type" else CorruptSessionError
        raise error(f"session {id!r} cannot be loaded: {violation}; {_STILL_READABLE}")
    return IntactLog(header, events, found[0].revision, len(events) < len(rows))


def check_version(header: Header) -> None:
    if header.version != FORMAT_VERSION:
        age = "newer" if header.version > FORMAT_VERSION else "older"
        raise UnsupportedError(
            f"session {header.id!r} has format v{header.version}, {age} than the "
            f"v{FORMAT_VERSION} that a SQLite store holds; use a store of its own release"
        )


def _intact_events(id: str, rows: list[EventRow], from_seq: int) -> list[Event]:
    scan = Scan(from_seq)
    events = scan_rows(rows, SCHEMA_VERSION, scan)
    if damage := scan.damage:
        # A row of whole JSON was written that way, not torn, so repair must not delete it.
        odd = damage.kind == "bad-row" and _is_json(rows[len(events)])
        if odd or scan.findings().verdict == "corrupt":
            raise CorruptSessionError(
                f"session {id!r} is corrupt at seq {damage.seq}: {damage.detail}; {_STILL_READABLE}"
            )
    return events


def _is_json(row: EventRow) -> bool:
    try:
        for column in row[3:6]:
            if column is not None:
                jsontext.checked(column)
    except (ValueError, RecursionError):
        return False
    return True


def _needs_earlier_ids(event: Event) -> bool:
    """Whether it is a legacy result, which takes the id of the one that it replaces."""
    replaces = event.type == "tool/result" and replaced_range(event.surface_op)
    return bool(replaces) and upgrade_legacy(event, "") is not event
