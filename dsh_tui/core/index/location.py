"""Where the index file lies, and whether the file at a path is one of ours."""

import os
from contextlib import closing, suppress

import apsw

from ..errors import QueryError
from ..language import tr
from ..stores.sqlite.access import MEMORY, database_uri
from .schema import ALL_TABLES, APPLICATION_ID

_APPLICATION_ID_BYTES = slice(68, 72)
_SHARING_VIOLATION = 32
"""Windows deletes no file that is open."""
_LIST_TABLES = """
    SELECT name FROM sqlite_schema WHERE type IN ('table', 'view') AND name NOT GLOB 'sqlite_*'
"""


class ForeignFileError(QueryError):
    def __init__(self, path: str) -> None:
        message = tr(
            "{path} is not a dsh-tui search index; "
            "it was left as it is, so move it away or choose another path",
            path=path,
        )
        super().__init__("INDEX_FAILED", message)


def default_index_path() -> str:
    from platformdirs import user_cache_dir

    return os.path.join(user_cache_dir("dsh-tui", appauthor=False), "index.db")


def file_id(path: str) -> int | None:
    """Tells a file from the one that replaces it."""
    try:
        return None if path == MEMORY else os.stat(path).st_ino
    except OSError:
        return None


def refuse_foreign(path: str) -> None:
    """Passes an index of ours, even a damaged one, a blank database, and a missing file."""
    if not os.path.exists(path):
        return
    if not (os.path.isfile(path) and _is_usable(path)):
        raise ForeignFileError(path)


def _is_usable(path: str) -> bool:
    # Asked first: an index gets its id before it gets a WAL, and a stranger's tables may be in one.
    has_wal = os.path.exists(f"{path}-wal")
    # Immutable, so that nothing is recovered, locked or created beside a stranger's file.
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    try:
        with closing(apsw.Connection(database_uri(path, "immutable=1"), flags=flags)) as db:
            application, tables = db.pragma("application_id"), {*db.execute(_LIST_TABLES)}
    except (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError):
        with open(path, "rb") as file:
            return file.read(100)[_APPLICATION_ID_BYTES] == APPLICATION_ID.to_bytes(4)
    if application == APPLICATION_ID:
        return {name for (name,) in tables} <= ALL_TABLES
    # SQLite takes a file of one byte for an empty database.
    return not (application or tables or has_wal or os.path.getsize(path) == 1)


def clear_index(path: str) -> None:
    """Remove an index and its sidecar files."""
    path = os.path.realpath(os.path.expanduser(path))
    try:
        refuse_foreign(path)
        for suffix in ("-wal", "-shm", "-journal", ""):
            with suppress(FileNotFoundError):
                os.remove(path + suffix)
    except (OSError, apsw.Error) as error:
        message = tr(
            "cannot remove the index {path}: {cause}; check its permissions", path=path, cause=error
        )
        if getattr(error, "winerror", None) == _SHARING_VIOLATION:
            message = tr(
                "another {program} has the index {path} open; quit it, then try again", path=path
            )
        raise QueryError("INDEX_FAILED", message) from error
