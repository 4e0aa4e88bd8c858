"""Recognises session stores, so that nothing of ours is written into one."""

import os
import re
from contextlib import closing, suppress

import apsw

from ..errors import StoreError
from . import homes
from .jsonl.naming import (
    LOCK_NAME,
    SEGMENTS_DATABASE,
    SEGMENTS_FOLDER,
    is_project_folder,
    named_version,
)
from .sqlite.access import HARNESS_APPLICATION_IDS, Database, database_uri, is_lent

_HOME_PARTS = (homes.SESSIONS_FOLDER, homes.SESSIONS_DATABASE, "storages", "attachments")
_SIDECAR = re.compile(r"-(wal|shm|journal)$")


def is_in_a_store(path: str | os.PathLike[str]) -> bool:
    """Whether writing a file or folder at `path` would change a store, open or not.

    The path need not exist. An ordinary folder that holds an export is no store, and neither is
    the rest of a home beside the harness's own files.
    """
    spelled = os.path.abspath(os.path.expanduser(path))
    real = os.path.realpath(os.path.expanduser(path))
    return _is_harness_database(_SIDECAR.sub("", real)) or any(map(_is_in_layout, {spelled, real}))


def _is_in_layout(path: str) -> bool:
    usual_homes = [*homes.resolved([homes.harness_home()]), *homes.app_homes()]
    roots = [os.path.join(home, homes.SESSIONS_FOLDER) for home in usual_homes]
    usual_roots = set(map(os.path.normcase, homes.resolved(roots) + homes.harness_roots()))
    is_nearest = True  # no folder between this one and the path exists
    while path != (parent := os.path.dirname(path)):
        name = os.path.normcase(os.path.basename(path))
        if os.path.normcase(path) in usual_roots or is_project_folder(name):
            return True
        if _SIDECAR.sub("", name) in _HOME_PARTS and (parent in usual_homes or _is_home(parent)):
            return True
        if os.path.isdir(path):
            if _holds_sessions(path, is_nearest):
                return True
            is_nearest = False
        path = parent
    return False


def _is_home(folder: str) -> bool:
    return (
        os.path.isfile(homes.workspace_path(folder))
        or _holds_sessions(os.path.join(folder, homes.SESSIONS_FOLDER), True)
        or _is_harness_database(os.path.join(folder, homes.SESSIONS_DATABASE))
    )


def _holds_sessions(folder: str, is_nearest: bool) -> bool:
    """Whether it is a sessions root or a session's folder.

    One project folder copied into `~` must not make a store of every other folder below `~`.
    """
    try:
        names = os.listdir(folder)
    except OSError:
        return False
    if os.path.lexists(os.path.join(folder, SEGMENTS_FOLDER, SEGMENTS_DATABASE)):
        return True
    projects = list(filter(is_project_folder, names))
    if not is_nearest:
        is_named_root = os.path.basename(folder).lstrip(".") == homes.SESSIONS_FOLDER
        return is_named_root and bool(projects)
    # An export is never compressed, and has no lock.
    logs = [name for name in names if name.endswith(".zstd") and named_version(name) is not None]
    return bool(projects or logs) or LOCK_NAME in names


def _is_harness_database(path: str) -> bool:
    if is_lent(path):
        return True
    if not os.path.isfile(path):
        return False
    application = 0
    # Through SQLite, since closing a descriptor of our own would drop its locks on an open index.
    flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
    with suppress(apsw.Error, OSError, StoreError, UnicodeDecodeError):
        with closing(apsw.Connection(database_uri(path, "immutable=1"), flags=flags)) as db:
            db.execute("PRAGMA writable_schema = ON")  # or a file that is cut short is refused
            application = db.pragma("application_id")
        if not application and os.path.exists(f"{path}-wal"):
            with closing(Database(path)) as database:
                application = database.read(lambda db: db.pragma("application_id"))
    if not application and os.path.basename(path) == homes.SESSIONS_DATABASE:
        return True  # too damaged to tell
    return application in HARNESS_APPLICATION_IDS
