"""The statements on a store's tables. Each runs inside its caller's transaction."""

from collections.abc import Sequence
from functools import cache
from typing import Any

import apsw
from msgspec import Struct
from msgspec.structs import astuple

from ..limits import MAX_SAFE_INTEGER
from ..log import jsontext
from ..log.model import Event, Header
from .errors import CorruptSessionError, InvalidInputError
from .schema import new_id

# In the order of Header's fields.
_HEADER = """version, id, created_at, cwd, parent_session, seed_length, origin, delegation_depth,
    agent_preset"""
_REVISION = "?1 || ':' || incarnation || ':' || revision"
_ROWS_PER_INSERT = 64


class Snapshot(Struct, frozen=True, gc=False):
    header: Header
    revision: str
    """Opaque. It changes with every write to the session."""


def snapshots(db: apsw.Connection, store: str, id: str | None = None) -> list[Snapshot]:
    """Of every session, or only of `id`."""
    sql = f"SELECT {_HEADER}, {_REVISION} FROM sessions"
    rows = (
        db.execute(sql, (store,)) if id is None else db.execute(f"{sql} WHERE id = ?2", (store, id))
    )
    found = [Snapshot(Header(*row[:9]), row[9]) for row in rows]
    for snapshot in found:
        if not 0 <= snapshot.header.created_at <= MAX_SAFE_INTEGER:
            raise CorruptSessionError(
                f"session {snapshot.header.id!r} has the impossible createdAt "
                f"{snapshot.header.created_at}; correct its row in the sessions table"
            )
    return found


def revision(db: apsw.Connection, store: str, id: str) -> str | None:
    sql = f"SELECT {_REVISION} FROM sessions WHERE id = ?2"
    found: str | None = db.execute(sql, (store, id)).get
    return found


def check_columns(header: Header) -> None:
    if header.is_seeded is not None:
        raise InvalidInputError("a SQLite store has no column for isSeeded; use seedLength")


def insert_session(db: apsw.Connection, header: Header) -> bool:
    """False if the id is taken."""
    sql = f"""INSERT INTO sessions ({_HEADER}, incarnation, revision)
        VALUES ({"?, " * 10}0) ON CONFLICT DO NOTHING"""
    db.execute(sql, (*astuple(header)[:9], new_id()))
    return db.changes() > 0


def bump_revision(db: apsw.Connection, id: str) -> bool:
    """False if the session is gone."""
    db.execute("UPDATE sessions SET revision = revision + 1 WHERE id = ?", (id,))
    return db.changes() > 0


def next_seq(db: apsw.Connection, id: str) -> int:
    last = db.execute("SELECT max(seq) FROM events WHERE session_id = ?", (id,)).get
    return 0 if last is None else int(last) + 1


def delete_events(db: apsw.Connection, id: str, from_seq: int) -> None:
    db.execute("DELETE FROM events WHERE session_id = ? AND seq >= ?", (id, from_seq))


def insert_events(db: apsw.Connection, id: str, events: Sequence[Event]) -> None:
    for start in range(0, len(events), _ROWS_PER_INSERT):
        some = events[start : start + _ROWS_PER_INSERT]
        values: list[Any] = [id]
        for event in some:
            op = event.surface_op
            values += (
                event.seq,
                event.type,
                event.time,
                event.raw,
                event.raw_sources or None,
                None if op is None else jsontext.dumps(op),
                event.ignorable or None,
            )
        db.execute(_insert_sql(len(some)), values)


@cache
def _insert_sql(rows: int) -> str:
    # OR FAIL spares a statement journal; the whole transaction is rolled back anyway.
    row = "(?1, ?, ?, ?, CAST(? AS TEXT), CAST(? AS TEXT), CAST(? AS TEXT), ?)"
    columns = "session_id, seq, type, time, data, source_event_seqs, surface_op, ignorable"
    return f"INSERT OR FAIL INTO events ({columns}) VALUES {', '.join([row] * rows)}"
