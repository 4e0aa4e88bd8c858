"""Archived and pinned sessions, from the harness's `workspace.json`."""

import os

from msgspec import Raw, field

from ..log.payloads import Payload
from ..log.versions import decode_as

_LEVELS_BELOW_HOME = 4  # sessions, project, session, log


class Marks(Payload):
    archived_session_ids: list[str] = field(default_factory=list)
    pinned_session_ids: list[str] = field(default_factory=list)


class _WorkspaceFile(Payload):
    marks: Marks | None = field(default=None, name="global")


def workspace_file(store_location: str) -> str | None:
    """Where the home that holds this store keeps the file; None for a store outside a home."""
    path = store_location
    for _ in range(_LEVELS_BELOW_HOME):
        path, name = os.path.split(path)
        if name in ("sessions", "sessions.db"):
            return os.path.join(path, "storages", "workspace.json")
    return None


def read_marks(path: str) -> Marks:
    """No marks if the file is missing or broken: it must never hide a session."""
    try:
        with open(path, encoding="utf-8-sig") as file:
            return decode_as(Raw(file.read().encode()), _WorkspaceFile).marks or Marks()
    except (OSError, ValueError):
        return Marks()
