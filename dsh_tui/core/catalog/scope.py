"""The filters that commands share: a project and a period."""

import os
from collections.abc import Iterable

from msgspec import Struct

from ..log.paths import is_within, last_part, path_key
from .summary import SessionInfo


class Scope(Struct, frozen=True):
    """Which sessions, or which events, a question is about. None leaves that side open."""

    cwd: str | None = None
    """A folder, which takes in all that lies below it, or else a project's name."""
    since: int | None = None
    until: int | None = None
    """Unix ms, inclusive."""

    def projects(self, sessions: Iterable[SessionInfo]) -> tuple[str, ...] | None:
        """Each `cwd` that matches, as the logs spell it. None if any would."""
        if not self.cwd:
            return None
        folders = path_spellings(self.cwd)
        known = dict.fromkeys(info.cwd for info in sessions if info.cwd)
        below = tuple(cwd for cwd in known if any(is_within(cwd, one) for one in folders))
        name = self.cwd.rstrip("/\\").casefold()
        return below or tuple(cwd for cwd in known if last_part(cwd).casefold() == name)

    def in_projects(self, sessions: Iterable[SessionInfo]) -> list[SessionInfo]:
        """The sessions in the projects, ignoring the period, which the caller applies to events."""
        listed = list(sessions)
        if (projects := self.projects(listed)) is None:
            return listed
        keys = set(map(path_key, projects))
        return [info for info in listed if info.cwd and path_key(info.cwd) in keys]

    def sessions(self, sessions: Iterable[SessionInfo]) -> list[SessionInfo]:
        """Those in the projects that began by `until` and were still active at `since`."""
        return [info for info in self.in_projects(sessions) if self._overlaps(info)]

    def covers(self, time: int) -> bool:
        return (self.since is None or time >= self.since) and (
            self.until is None or time <= self.until
        )

    def _overlaps(self, info: SessionInfo) -> bool:
        began = min(info.header.created_at, info.updated_at) if info.header else info.updated_at
        return (self.since is None or info.updated_at >= self.since) and (
            self.until is None or began <= self.until
        )


EVERYTHING = Scope()


def path_spellings(typed: str) -> set[str]:
    """What a path means here, and the path as typed, since logs may come from another system."""
    local = os.path.abspath(os.path.expanduser(typed))
    return {typed, local, os.path.realpath(local)}
