"""The SQLite store of the harness's first releases, `sessions.db`: schemas 15 and 17."""

from collections.abc import Sequence
from contextlib import suppress
from itertools import compress
from operator import ne
from typing import Any

import apsw
from msgspec import Struct

from ...errors import StoreError
from ...language import tr
from ...limits import MAX_NESTING, MAX_SAFE_INTEGER
from ...log.model import CHUNK, Event
from ..findings import Scan
from ..protocol import Entry
from ..stamps import stamp
from .access import HARNESS_INDEX_APPLICATION_ID, STORE_APPLICATION_ID
from .paging import READ_ERRORS, DatabaseStore, RowPage, StoredSession, Stretch, id_bytes, id_text
from .rescue import copy_tables, lost_ends
from .rows import (
    EVENT_COLUMNS,
    HEADER_COLUMNS,
    SELECT_EVENTS,
    header_fields,
    scan_rows,
)

_IS_SAFE = f"BETWEEN -{MAX_SAFE_INTEGER} AND {MAX_SAFE_INTEGER}"
_LISTED = "FROM sessions NOT INDEXED WHERE id IS NOT NULL"
_SESSIONS = f"""SELECT CAST(id AS BLOB), ifnull(CAST(incarnation AS BLOB), x''),
    iif(created_at {_IS_SAFE}, CAST(created_at AS INTEGER), 0) {_LISTED}"""
# A few long strings cost a third of what a row for each session does.
_OUTLINE = f"""SELECT
    CAST(group_concat(id, '') AS BLOB), CAST(group_concat(incarnation, '') AS BLOB),
    total(created_at), ifnull(group_concat(ifnull(revision + 0, '')), '') {_LISTED}"""
# `decode_row` alone says what is damage. This leaves out only chunks that it is sure to accept:
# text that short cannot nest too deeply, and SQLite's JSON is strict up to a zero byte.
_IS_NEEDED = f"""type != '{CHUNK}' OR source_event_seqs NOT NULL OR surface_op NOT NULL
    OR time NOT {_IS_SAFE} OR typeof(data) != 'text' OR octet_length(data) > {2 * MAX_NESTING}
    OR NOT json_valid(data) OR data GLOB '*usage*'"""
_RESCUED_TABLES = {
    "persistence_state": ("store_id:text", "store_id"),
    "sessions": (
        "id:text version created_at:integer cwd parent_session seed_length origin "
        "delegation_depth agent_preset incarnation revision",
        "id",
    ),
    "events": (
        "session_id:text seq:integer type:text time:integer "
        "data:bytes source_event_seqs:bytes surface_op:bytes ignorable",
        "session_id, seq",
    ),
}


def schema_of(connection: apsw.Connection, path: str) -> int:
    """15 or 17. Any other database is refused by name."""
    application, schema = connection.pragma("application_id"), connection.pragma("user_version")
    if application == HARNESS_INDEX_APPLICATION_ID:
        message = tr(
            "{path} is the harness's search index, not a session store. "
            "Open the sessions folder or sessions.db instead.",
            path=path,
        )
        raise StoreError(message)
    if application != STORE_APPLICATION_ID:
        message = tr(
            "{path} is a SQLite database but not a harness session store. "
            "Open the sessions folder or sessions.db instead.",
            path=path,
        )
        raise StoreError(message)
    if schema in (19, 20):
        message = tr(
            "{path} has SQLite schema {schema}, from a 0.1.2 alpha of the harness. Only 15 and 17 "
            "can be read, so export its sessions as ZIPs with the program that wrote it.",
            path=path,
            schema=schema,
        )
        raise StoreError(message)
    if schema not in (15, 17):
        message = tr(
            "{path} has SQLite schema {schema}, of unknown origin. Only 15 and 17 "
            "can be read, so export its sessions as ZIPs with the program that wrote it.",
            path=path,
            schema=schema,
        )
        raise StoreError(message)
    try:
        connection.execute(f"SELECT {', '.join(HEADER_COLUMNS)}, incarnation FROM sessions LIMIT 0")
        connection.execute(f"{SELECT_EVENTS} LIMIT 0", ("", 0))
    except apsw.SQLError as error:
        message = tr(
            "{path} claims schema {schema} but has other tables ({cause}). "
            "Export its sessions as ZIPs with the program that wrote it.",
            path=path,
            schema=schema,
            cause=error,
        )
        raise StoreError(message) from error
    return int(schema)


def _rescue(old: apsw.Connection, new: apsw.Connection) -> None:
    """Copy what is readable. A session that may have lost its end gets a last, empty row."""
    copy_tables(old, new, _RESCUED_TABLES)
    last_row = "SELECT max(seq) FROM events WHERE session_id = ?"
    lost = lost_ends(old, new, "SELECT id FROM sessions", last_row)
    # A session whose own row is lost gets a bare one, so that its events can still be read.
    orphans = """INSERT OR IGNORE INTO sessions (id, version, created_at, incarnation, revision)
        SELECT session_id, 0, min(time), '', 0 FROM events GROUP BY session_id
        RETURNING id, (SELECT max(seq) FROM events WHERE session_id = id)"""
    mark = """INSERT OR IGNORE INTO events (session_id, seq, type, time, data)
        VALUES (?, ifnull(? + 1, 0), '', 0, '')"""
    with new:
        new.executemany(mark, lost + new.execute(orphans).fetchall())


class _SessionsTable(Struct):
    """As last listed."""

    members: object = None
    """Differs if sessions have come or gone."""
    revisions: list[str] = []
    rows: list[Any] = []
    entries: list[Entry] = []


class SqliteStore(DatabaseStore):
    _RESCUE = _rescue
    _table = _SessionsTable()

    def last_write(self, entries: Sequence[Entry]) -> list[int]:
        """An entry has only its creation time, which is cheaper to list."""
        sql = f"""SELECT CAST(id AS BLOB), (SELECT time FROM events
            WHERE session_id = id AND time {_IS_SAFE} ORDER BY seq DESC LIMIT 1) {_LISTED}"""
        times: dict[Any, Any] = {}
        with suppress(*READ_ERRORS):
            times = self._database.read(lambda db: dict(db.execute(sql)))
        return [times.get(id_bytes(entry.name)) or entry.modified for entry in entries]

    def _list(self, db: apsw.Connection) -> list[Entry]:
        schema_of(db, self.location)
        store, (*members, revisions) = self._identity(db), db.execute(_OUTLINE).get
        old, new = self._table, _SessionsTable((store, members), revisions.split(","))
        if new.members != old.members or len(new.revisions) != len(old.rows):
            new.rows = db.execute(_SESSIONS).fetchall()
            pairs = zip(new.rows, new.revisions, strict=False)
            new.entries = [self._entry(store, row, revision) for row, revision in pairs]
        else:  # the usual change: a few sessions have grown
            new.rows, new.entries = old.rows, old.entries.copy()
            for at in compress(range(len(new.rows)), map(ne, new.revisions, old.revisions)):
                new.entries[at] = self._entry(store, new.rows[at], new.revisions[at])
        self._table = new
        return new.entries

    def _entry(self, store: str, row: Any, counter: str) -> Entry:
        path, id, created_at = self.location, id_text(row[0]), row[2]
        revision = f"{store}:{row[1].decode(errors='replace')}:{counter}"
        return Entry(
            f"{path}#{id}", path, id, revision, created_at, False, "sqlite", None, self.home
        )

    def _identity(self, db: apsw.Connection) -> str:
        store_id = db.execute("SELECT max(store_id) FROM persistence_state").get
        file = stamp(self.location)
        return f"{store_id}:{file[0] if file else ''}"

    def _find(self, db: apsw.Connection, id: str) -> StoredSession | None:
        sql = f"""SELECT incarnation, revision, {", ".join(HEADER_COLUMNS)}
            FROM sessions WHERE id = CAST(? AS TEXT)"""
        if (row := db.execute(sql, (id_bytes(id),)).fetchone()) is None:
            return None
        events = Stretch("events", "session_id = CAST(?1 AS TEXT)", id_bytes(id), EVENT_COLUMNS)
        identity, schema = f"{self._identity(db)}:{row[0]}", db.pragma("user_version")
        return StoredSession(header_fields(row[2:]), identity, str(row[1]), schema, [events])

    def _skim(self, db: apsw.Connection, page: RowPage, start: int, stop: int) -> list[Any] | None:
        if page.session.schema != 15 or page.has_zero_byte:
            return None
        count, last = page.stretch.select(db, "count(*), max(seq)", start, stop).get
        if last != start + count - 1:
            return None  # it has a gap
        return page.stretch.rows(db, start, stop, f"{_IS_NEEDED} OR seq = {last}")

    def _events(self, page: RowPage, scan: Scan) -> list[Event]:
        return scan_rows(page.rows, page.session.schema, scan, skimmed=page.skimmed)
