"""The sessions of the catalog at one moment."""

from collections.abc import Iterable, Set
from functools import cached_property

from .family import Families
from .summary import SessionInfo


class Listing:
    """It never changes, so any thread may keep one."""

    def __init__(self, everything: dict[str, SessionInfo], copies: Set[str]) -> None:
        self.everything = everything
        """By key."""
        self.sessions = (
            {key: info for key, info in everything.items() if key not in copies}
            if copies
            else everything
        )
        """By key, with identical copies in several stores shown once."""

    @cached_property
    def families(self) -> Families:
        return Families.of(self.everything.values())

    @cached_property
    def _keys_by_name(self) -> dict[str, list[str]]:
        keys: dict[str, list[str]] = {}
        for key, info in self.everything.items():
            keys.setdefault(info.entry.name, []).append(key)
        return keys

    def named(self, name: str) -> list[str]:
        """The keys of the sessions that have this key, or this name in their store."""
        return [name] if name in self.everything else self._keys_by_name.get(name, [])


def fullest_copies(sessions: Iterable[SessionInfo]) -> list[SessionInfo]:
    """Each session once, so that a total does not count a backup again, even an outdated one."""

    def events(info: SessionInfo) -> tuple[int, int]:
        """A newer format drops stream chunks, so the time of the last event counts first."""
        return (info.summary.last_time, info.summary.events) if info.summary else (0, 0)

    fullest: dict[tuple[str, int], SessionInfo] = {}
    for info in sessions:
        identity = info.id, info.header.created_at if info.header else 0
        if identity not in fullest or events(info) > events(fullest[identity]):
            fullest[identity] = info
    return list(fullest.values())
