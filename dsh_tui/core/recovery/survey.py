"""What needs attention in a whole store."""

from collections.abc import Collection, Generator

from msgspec import Struct, field

from ..catalog.summary import NEEDS_ATTENTION, SessionInfo
from ..stores.jsonl.reader import opening_quirks
from ..stores.sqlite.access import damaged_databases
from . import placement
from .causes import Cause, Fault
from .framing import header_cause

_SESSIONS_PER_SLICE = 100
_DAMAGED_DATABASE = Cause(
    "damaged-database",
    "The database file is cut short or damaged; what you see was rescued from it.",
    "Restore it from a backup, or run sqlite3's .recover on a copy.",
)


class Survey(Struct, frozen=True):
    attention: list[SessionInfo]
    """Worst first. Last come readable sessions that the harness trips over."""
    faults: list[Fault]
    causes: dict[str, Cause] = field(default_factory=dict)
    """By key: why the harness trips over that session."""


def survey_files(sessions: Collection[SessionInfo]) -> Generator[None, None, Survey]:
    """Looks into each folder and at each header. Works in short slices."""
    faults: list[Fault] = []
    unlisted: dict[str, Cause] = {}
    roots: dict[str, list[tuple[SessionInfo, placement.Place]]] = {}
    for count, info in enumerate(sessions, 1):
        if cause := placement.hidden_by_name(info):
            unlisted[info.key] = cause
        if place := placement.place_of(info.entry.path, info.header):
            roots.setdefault(place.root, []).append((info, place))
        if not count % _SESSIONS_PER_SLICE:
            yield
    for root, logs in roots.items():
        if not any(at.in_project for _, at in logs):
            continue  # loose logs and exports are in no sessions root
        faults += placement.listed_faults(logs)
        known = {fault.path for fault in faults}
        faults += (fault for fault in placement.flat_files(root) if fault.path not in known)
        compressed = placement.is_compressed(logs)
        for count, (info, _) in enumerate(logs, 1):
            path = info.entry.path
            if info.key != path:
                faults += placement.faults_beside(info, compressed)
            if info.header and (cause := header_cause(info.header, opening_quirks(path))):
                if cause.kind == "retired-field":
                    faults.append(Fault(cause, path, info.key))
                unlisted[info.key] = cause
            if not count % _SESSIONS_PER_SLICE:
                yield
    return _ranked(sessions, faults, unlisted)


def _ranked(
    sessions: Collection[SessionInfo], faults: list[Fault], causes: dict[str, Cause]
) -> Survey:
    for path in damaged_databases():
        if any(info.entry.path == path for info in sessions):
            faults.append(Fault(_DAMAGED_DATABASE, path))
    causes = causes | {fault.key: fault.cause for fault in reversed(faults) if fault.key}
    ranks = {state: rank for rank, state in enumerate(NEEDS_ATTENTION)}
    attention = [info for info in sessions if info.is_damaged or info.entry.key in causes]
    attention.sort(key=lambda info: (ranks.get(info.state, len(ranks)), -info.updated_at, info.key))
    return Survey(attention, faults, causes)
