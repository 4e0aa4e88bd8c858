"""Copies all that can still be read of a damaged SQLite store into a sound one."""

from collections.abc import Iterator
from contextlib import suppress
from typing import Any

import apsw

Tables = dict[str, tuple[str, str]]
"""For each table, its columns and its key. A column `name:type` must have that type in each row,
and `name:bytes` is copied as bytes."""

_ERRORS = (apsw.Error, UnicodeDecodeError)
_SINGLE_STEPS = 512
_MOST_FAILURES = 8192
_LAST_ROWID = 2**62


def copy_tables(old: apsw.Connection, new: apsw.Connection, tables: Tables) -> None:
    # Without this, SQLite refuses a file that is shorter than its header says.
    old.execute("PRAGMA writable_schema = ON")
    for name in ("application_id", "user_version"):
        new.pragma(name, old.pragma(name))
    for table, (columns, key) in tables.items():
        kinds = dict(column.partition(":")[::2] for column in columns.split())
        old.execute(f"SELECT 1 FROM {table} LIMIT 0")  # fails if the schema itself is lost
        new.execute(f"CREATE TABLE {table} ({', '.join(kinds)}, UNIQUE ({key}))")
        insert = f"INSERT OR IGNORE INTO {table} VALUES ({', '.join('?' * len(kinds))})"
        with new:
            new.executemany(insert, _rows(old, table, kinds))


def lost_ends(
    old: apsw.Connection, new: apsw.Connection, owners: str, last_row: str
) -> list[tuple[Any, Any]]:
    """Each of `owners`, with its `last_row` as rescued, unless the old index shows no later one."""
    lost = []
    for (owner,) in new.execute(owners).fetchall():
        last = new.execute(last_row, (owner,)).get
        with suppress(*_ERRORS):
            if old.execute(last_row, (owner,)).get == last:
                continue
        lost.append((owner, last))
    return lost


def _rows(old: apsw.Connection, table: str, kinds: dict[str, str]) -> Iterator[tuple[Any, ...]]:
    """In stored order, without the index, and on past each page that cannot be read."""
    columns = (f"CAST({name} AS BLOB)" if kinds[name] == "bytes" else name for name in kinds)
    typed = (name for name in kinds if kinds[name] not in ("", "bytes"))
    is_sound = " AND ".join(f"typeof({name}) = '{kinds[name]}'" for name in typed)
    sql = f"""SELECT rowid, {is_sound}, {", ".join(columns)}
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
