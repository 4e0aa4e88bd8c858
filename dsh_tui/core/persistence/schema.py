"""Creates the tables of a store, and refuses every other database."""

import apsw

from ..errors import StoreError
from ..stores.sqlite.access import STORE_APPLICATION_ID
from ..stores.sqlite.store import schema_of
from .errors import ForeignDatabaseError

SCHEMA_VERSION = 15

_CREATE = f"""
CREATE TABLE persistence_state (
    singleton INTEGER PRIMARY KEY CHECK (singleton = 1),
    store_id TEXT NOT NULL
) STRICT;
CREATE TABLE sessions (
    id TEXT PRIMARY KEY,
    version INTEGER NOT NULL,
    created_at INTEGER NOT NULL,
    cwd TEXT,
    parent_session TEXT,
    seed_length INTEGER,
    origin TEXT,
    delegation_depth INTEGER,
    agent_preset TEXT,
    incarnation TEXT NOT NULL,
    revision INTEGER NOT NULL
) STRICT;
CREATE TABLE events (
    session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
    seq INTEGER NOT NULL,
    type TEXT NOT NULL,
    time INTEGER NOT NULL,
    data TEXT NOT NULL,
    source_event_seqs TEXT,
    surface_op TEXT,
    ignorable INTEGER,
    PRIMARY KEY (session_id, seq)
) STRICT;
PRAGMA application_id = {STORE_APPLICATION_ID};
PRAGMA user_version = {SCHEMA_VERSION};
INSERT INTO persistence_state VALUES (1, ?);
"""


def new_id() -> str:
    from uuid import uuid4

    return str(uuid4())


def create_tables(db: apsw.Connection) -> str:
    """Return the id of the new store."""
    store_id = new_id()
    db.execute(_CREATE, (store_id,))
    return store_id


def store_id_of(db: apsw.Connection, path: str) -> str | None:
    """The store's id, or None for an empty database. Any other database is refused."""
    application, version = db.pragma("application_id"), db.pragma("user_version")
    objects = "SELECT 1 FROM sqlite_schema WHERE name NOT GLOB 'sqlite_*' LIMIT 1"
    if not (application or version or db.execute(objects).get):
        return None
    if application != STORE_APPLICATION_ID:
        raise refusal(path, "is a SQLite database but not a harness session store")
    if version != SCHEMA_VERSION:
        raise refusal(path, f"has schema {version}, and only {SCHEMA_VERSION} can be written")
    try:
        schema_of(db, path)
        store_id = db.execute("SELECT store_id FROM persistence_state WHERE singleton = 1").get
    except (StoreError, apsw.SQLError) as error:
        raise refusal(path, f"claims schema {version} but has other tables") from error
    if not store_id:
        raise refusal(path, "has no store id")
    return str(store_id)


def refusal(path: str, reason: str) -> ForeignDatabaseError:
    return ForeignDatabaseError(f"{path} {reason}; it was left as it is, so choose another path")
