"""Runs the operations on each session id one at a time, in call order."""

import threading
from collections.abc import Callable

from ..cancel import Cancel
from .errors import ClosedError


def wait_until(
    changed: threading.Condition, done: Callable[[], bool], cancel: Cancel | None
) -> None:
    """Call this without holding `changed`: a cancel takes its own lock first."""

    def wake() -> None:
        with changed:
            changed.notify_all()

    cancel = Cancel.of(cancel)
    with cancel.calling(wake), changed:
        changed.wait_for(lambda: cancel.cancelled or done())
    cancel.check()


class Turns:
    def __init__(self) -> None:
        self._lock = threading.RLock()
        self._changed = threading.Condition(self._lock)
        self._lines: dict[str, list[object]] = {}
        self._closed = False

    def take(self, id: str, ticket: object, cancel: Cancel | None = None) -> None:
        """Join the line and wait. `leave` must follow, even if this raises."""
        with self._lock:
            if self._closed:
                raise ClosedError
            line = self._lines.setdefault(id, [])
            line.append(ticket)
        if cancel or line[0] is not ticket:
            wait_until(self._changed, lambda: line[0] is ticket, cancel)

    def leave(self, id: str, ticket: object) -> None:
        with self._lock:
            if ticket in (line := self._lines.get(id, [])):
                line.remove(ticket)
                if not line:
                    del self._lines[id]
                if line or self._closed:
                    self._changed.notify_all()

    def close(self) -> None:
        """Refuse new operations, and wait for those that were called already."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._lines)
