"""Puts off, for some seconds, the proof that a growing log still starts as it did.

Only reading all of a log shows that nothing in it was changed in place, which is too slow for each
append to a giant one. So when a file event reports growth, the session's revision gets a mark that
lets a read take the old part on trust. Soon the mark falls away. The revision then differs, so
whoever read on trust reads again, and that read checks everything.
"""

from collections.abc import Iterable, Sequence
from time import monotonic

from msgspec.structs import replace

from .protocol import Entry

ON_TRUST = "~"


class Rechecks:
    def __init__(self, seconds: float) -> None:
        self._seconds = seconds
        self._due_at: dict[str, float] = {}

    def put_off(self, grown: Iterable[Entry]) -> None:
        for entry in grown:
            self._due_at.setdefault(entry.key, monotonic() + self._seconds)

    def marked(self, entries: Sequence[Entry]) -> Sequence[Entry]:
        now = monotonic()
        self._due_at = waiting = {key: at for key, at in self._due_at.items() if at > now}
        if not waiting:
            return entries
        return [
            replace(one, revision=one.revision + ON_TRUST) if one.key in waiting else one
            for one in entries
        ]
