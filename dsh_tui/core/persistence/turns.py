"""Runs the operations on each session id one at a time, in call order."""

import threading
from collections import deque
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..cancel import Cancel
from .errors import ClosedError


def wait_until(
    changed: threading.Condition, done: Callable[[], bool], cancel: Cancel | None
) -> None:
    """Call this without holding `changed`: a cancel takes its own lock first."""

    def wake() -> None:
        with changed:
            changed.notify_all()

    cancel = cancel or Cancel()
    with cancel.calling(wake), changed:
        changed.wait_for(lambda: cancel.cancelled or done())
    cancel.check()


class Turns:
    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._lines: dict[str, deque[object]] = {}
        self._closed = False

    @contextmanager
    def take(self, id: str, cancel: Cancel | None = None) -> Iterator[None]:
        ticket = object()
        with self._changed:
            if self._closed:
                raise ClosedError
            line = self._lines.setdefault(id, deque())
            line.append(ticket)
        try:
            if cancel or line[0] is not ticket:
                wait_until(self._changed, lambda: line[0] is ticket, cancel)
            yield
        finally:
            with self._changed:
                line.remove(ticket)
                if not line:
                    del self._lines[id]
                self._changed.notify_all()

    def close(self) -> None:
        """Refuse new operations, and wait for those that were called already."""
        with self._changed:
            self._closed = True
            self._changed.wait_for(lambda: not self._lines)
