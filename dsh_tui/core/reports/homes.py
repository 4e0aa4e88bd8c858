"""Short names for the harness homes that sessions come from, where there are several."""

from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from ..catalog.summary import SessionInfo

_INSIDE_A_HOME = {"sessions", "sessions.db", "sessions.sqlite", ".segments"}
_UNTELLING = {".dsh", "dsh", "harness", "Data", "Agents", ".sessions"}
"""Folders that many apps have. The one above them names the app or the project."""


class HomeNames:
    def __init__(self, store_locations: Iterable[str]) -> None:
        homes = {Path(location): _home_of(Path(location)) for location in store_locations}
        names = {home: _short_name(home) for home in homes.values()}
        uses = Counter(names.values())
        self._names = {
            location: names[home] if uses[names[home]] == 1 else str(home)
            for location, home in homes.items()
            if len(names) > 1
        }

    def of(self, info: SessionInfo) -> str:
        """Empty if all sessions come from one home."""
        if not self._names:
            return ""
        path = Path(info.entry.path)
        return next((self._names[one] for one in (path, *path.parents) if one in self._names), "")


def _home_of(location: Path) -> Path:
    while location.name in _INSIDE_A_HOME:
        location = location.parent
    return location


def _short_name(home: Path) -> str:
    if home.parent == Path.home():
        return f"~/{home.name}"
    return next((part for part in reversed(home.parts) if part not in _UNTELLING), home.name)
