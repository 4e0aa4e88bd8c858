"""The tables of the index."""

import apsw

from .documents import DocumentRow
from .facts import CallRow, RequestRow
from .tokens import MARKS

APPLICATION_ID = 0x44535449
VERSION = 9
"""Raise it with any change to the tables, tokens, documents, summaries or dictionary."""
PAGE_BYTES = 4096
"""A page holds one of FTS's leaves, whose size is `pgsz`."""
COLUMNS = {
    "documents": DocumentRow.__struct_fields__,
    "calls": CallRow.__struct_fields__,
    "requests": RequestRow.__struct_fields__,
}
"""What these tables have after their `session` column."""

_TABLES = (
    "sessions",
    "checkpoints",
    "documents",
    "blocks",
    "calls",
    "requests",
    "databases",
    "chores",
)
_TEXT_TABLES = ("words",)
ALL_TABLES = {
    *_TABLES,
    *(f"{table}{part}" for table in _TEXT_TABLES for part in ("", "_data", "_idx", "_config")),
}
"""A file that has any other table is not ours to overwrite."""

_SCHEMA = f"""
CREATE TABLE sessions (
    key BLOB UNIQUE, number INTEGER PRIMARY KEY AUTOINCREMENT, writes INTEGER, store BLOB,
    path BLOB, revision TEXT, summary BLOB, digest INTEGER, verdict BLOB, refused INTEGER);
CREATE TABLE checkpoints (session INTEGER PRIMARY KEY, checkpoint BLOB);
CREATE TABLE documents (id INTEGER PRIMARY KEY, session INTEGER, {", ".join(COLUMNS["documents"])});
CREATE TABLE calls (session INTEGER, {", ".join(COLUMNS["calls"])});
CREATE INDEX calls_by_session ON calls (session, provisional);
CREATE TABLE requests (
    session INTEGER, {", ".join(COLUMNS["requests"])}, PRIMARY KEY (session, seq)) WITHOUT ROWID;
CREATE TABLE blocks (
    first INTEGER PRIMARY KEY, last INTEGER, session INTEGER, provisional INTEGER, edges BLOB,
    text BLOB);
CREATE INDEX blocks_by_session ON blocks (session, provisional, last);
-- The stores' SQLite files: how each was when last read, and when all its rows were last compared.
CREATE TABLE databases (path BLOB UNIQUE, revision TEXT, compared_at INTEGER);
-- How many removals the file's bytes may still hold words of.
CREATE TABLE chores (scrubs INTEGER);
INSERT INTO chores VALUES (0);
CREATE VIRTUAL TABLE words USING fts5(
    text, content='', columnsize=0, tokenize="unicode61 tokenchars '{MARKS}'");
INSERT INTO words (words, rank)
    VALUES ('pgsz', 4040), ('hashsize', {2**25}),
        ('usermerge', 16), ('automerge', 64), ('crisismerge', 96);
PRAGMA application_id = {APPLICATION_ID};
PRAGMA user_version = {VERSION};
"""


def is_current(db: apsw.Connection) -> bool:
    return db.pragma("user_version") == VERSION and bool(db.pragma("application_id"))


def create_tables(db: apsw.Connection) -> None:
    """In place of those of any other version."""
    for table in (*_TEXT_TABLES, *_TABLES):
        db.execute(f"DROP TABLE IF EXISTS {table}")
    db.execute(_SCHEMA)
