"""Stores, persistence and search, usable without the app."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .cancel import Cancel as Cancel
    from .catalog.scope import Scope as Scope
    from .errors import DshError as DshError
    from .errors import QueryError as QueryError
    from .errors import StoreError as StoreError
    from .log.model import Event as Event
    from .log.model import Header as Header
    from .persistence.errors import PersistenceError as PersistenceError
    from .persistence.live import LiveSessions as LiveSessions
    from .persistence.prepared import Reservation as Reservation
    from .persistence.session import LiveSession as LiveSession
    from .persistence.store import SqlitePersistence as SqlitePersistence
    from .persistence.strict import SessionView as SessionView
    from .persistence.tables import Snapshot as Snapshot
    from .query.service import SessionQuery as SessionQuery
    from .repair.plan import Repair as Repair
    from .repair.service import apply_repairs as apply_repairs
    from .repair.service import plan_repairs as plan_repairs
    from .repair.service import undo_repairs as undo_repairs
    from .repair.service import write_repairs as write_repairs
    from .reports.calls import find_calls as find_calls
    from .reports.changes import find_changes as find_changes
    from .reports.forks import compare_fork as compare_fork
    from .reports.history import AmbiguousFileError as AmbiguousFileError
    from .reports.history import find_history as find_history
    from .reports.history import recover_text as recover_text
    from .reports.usage import find_usage as find_usage
    from .sharing.bundle import Bundle as Bundle
    from .sharing.resume import ResumeError as ResumeError
    from .sharing.resume import ResumePlan as ResumePlan
    from .sharing.resume import how_to_resume as how_to_resume
    from .stores.discovery import discover_stores as discover_stores
    from .stores.discovery import open_store as open_store

# Loaded on first use, so that a command pays only for what it calls.
_EXPORTS = {
    "Cancel": ".cancel",
    "DshError": ".errors",
    "StoreError": ".errors",
    "Event": ".log.model",
    "Header": ".log.model",
    "PersistenceError": ".persistence.errors",
    "LiveSessions": ".persistence.live",
    "Reservation": ".persistence.prepared",
    "LiveSession": ".persistence.session",
    "SqlitePersistence": ".persistence.store",
    "SessionView": ".persistence.strict",
    "Snapshot": ".persistence.tables",
    "QueryError": ".errors",
    "SessionQuery": ".query.service",
    "Scope": ".catalog.scope",
    "find_calls": ".reports.calls",
    "find_changes": ".reports.changes",
    "compare_fork": ".reports.forks",
    "AmbiguousFileError": ".reports.history",
    "find_history": ".reports.history",
    "recover_text": ".reports.history",
    "find_usage": ".reports.usage",
    "Bundle": ".sharing.bundle",
    "ResumeError": ".sharing.resume",
    "ResumePlan": ".sharing.resume",
    "how_to_resume": ".sharing.resume",
    "Repair": ".repair.plan",
    "plan_repairs": ".repair.service",
    "apply_repairs": ".repair.service",
    "write_repairs": ".repair.service",
    "undo_repairs": ".repair.service",
    "discover_stores": ".stores.discovery",
    "open_store": ".stores.discovery",
}
__all__ = list(_EXPORTS)

if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name not in _EXPORTS:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(_EXPORTS[name], __name__), name)
