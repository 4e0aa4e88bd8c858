"""Copies all that can still be read of a damaged SQLite store into a sound one."""

import os
from collections.abc import Iterator
from contextlib import closing, suppress
from typing import Any

import apsw

from .rows import HEADER_COLUMNS

_COLUMNS = {
    "persistence_state": ("store_id",),
    "sessions": (*HEADER_COLUMNS, "incarnation", "revision"),
    "events": (
        *("session_id", "seq", "type", "time"),
        *("data", "source_event_seqs", "surface_op", "ignorable"),
    ),
}
_SOUND = {
    "persistence_state": "typeof(store_id) = 'text'",
    "sessions": "typeof(id) = 'text' AND typeof(created_at) = 'integer'",
    "events": "typeof(session_id) = 'text' AND typeof(seq) = 'integer'"
    " AND typeof(type) = 'text' AND typeof(time) = 'integer'",
}
_KEYS = {"persistence_state": "store_id", "sessions": "id", "events": "session_id, seq"}
_BLOBS = ("data", "source_event_seqs", "surface_op")
_ERRORS = (apsw.Error, UnicodeDecodeError)
_SINGLE_STEPS = 512
_MOST_FAILURES = 8192
_LAST_ROWID = 2**62
# A session whose own row is lost gets a bare one, so that its events can still be read.
_ADOPT_ORPHANS = """
    INSERT OR IGNORE INTO sessions (id, version, created_at, incarnation, revision)
    SELECT session_id, 0, min(time), '', 0 FROM events GROUP BY session_id"""
_ENDS = """
    SELECT id, incarnation = '', (SELECT max(seq) FROM events WHERE session_id = id)
    FROM sessions"""
_MARK_LOSS = """
    INSERT INTO events (session_id, seq, type, time, data)
    VALUES (?, ifnull(? + 1, 0), '', 0, '')"""


def rescue(damaged: str, target: str) -> None:
    """Both are private files. Where a session may have lost its end, a row without data follows."""
    draft = f"{target}.draft"
    with closing(apsw.Connection(damaged)) as old, closing(apsw.Connection(draft)) as new:
        # Without this, SQLite refuses a file that is shorter than its header says.
        old.execute("PRAGMA writable_schema = ON; PRAGMA trusted_schema = OFF; BEGIN")
        old.execute("SELECT 1 FROM events, sessions LIMIT 0")
        new.execute("PRAGMA synchronous = OFF; BEGIN")
        for name in ("application_id", "user_version"):
            new.pragma(name, old.pragma(name))
        for table, columns in _COLUMNS.items():
            new.execute(f"CREATE TABLE {table} ({', '.join(columns)}, UNIQUE ({_KEYS[table]}))")
            slots = ", ".join("?" * len(columns))
            new.executemany(f"INSERT OR IGNORE INTO {table} VALUES ({slots})", _rows(old, table))
        new.execute(_ADOPT_ORPHANS)
        for id, is_bare, last in new.execute(_ENDS).fetchall():
            if is_bare or not _ends_at(old, id, last):
                new.execute(_MARK_LOSS, (id, last))
        new.execute("COMMIT")
    os.replace(draft, target)


def _rows(old: apsw.Connection, table: str) -> Iterator[tuple[Any, ...]]:
    """In stored order, without the index, and on past each page that cannot be read."""
    columns = (f"CAST({name} AS BLOB)" if name in _BLOBS else name for name in _COLUMNS[table])
    sql = f"""SELECT rowid, {_SOUND[table]}, {", ".join(columns)}
        FROM {table} NOT INDEXED WHERE rowid > ? ORDER BY rowid"""
    after = failures = 0
    while failures < _MOST_FAILURES:
        try:
            for rowid, sound, *row in old.execute(sql, (after,)):
                if after < rowid < _LAST_ROWID:
                    after, failures = rowid, 0
                if sound:
                    yield tuple(row)
            return
        except _ERRORS:
            # A page holds a few hundred rows at most. Beyond that, whole branches are gone.
            failures += 1
            after += 1 + max(0, failures - _SINGLE_STEPS)


def _ends_at(old: apsw.Connection, id: Any, last: Any) -> bool:
    """Whether the index vouches that the session has no later row."""
    with suppress(*_ERRORS):
        return bool(
            old.execute("SELECT max(seq) FROM events WHERE session_id = ?", (id,)).get == last
        )
    return False
