"""Runs the operations on each session id one at a time, in call order."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from ..cancel import Cancel
from .errors import ClosedError
from .interrupts import POLL_SECONDS, stop_if_interrupted


def wait_until(
    changed: threading.Condition, done: Callable[[], bool], cancel: Cancel | None = None
) -> None:
    """Raises if the call is cancelled, or its caller interrupted."""
    cancel = Cancel.of(cancel)
    with changed:
        while not changed.wait_for(lambda: cancel.cancelled or done(), POLL_SECONDS):
            stop_if_interrupted()
    cancel.check()


class SessionLocks:
    """A lock for each id. Those who wait for one get it in the order in which they asked."""

    def __init__(self) -> None:
        self._changed = threading.Condition()
        self._waiting: dict[str, list[object]] = {}
        """A ticket for each caller. The first one holds the lock."""
        self._closed = False

    @contextmanager
    def holding(self, id: str, cancel: Cancel | None = None) -> Iterator[None]:
        ticket = object()
        with self._changed:
            if self._closed:
                raise ClosedError
            tickets = self._waiting.setdefault(id, [])
            tickets.append(ticket)
        try:
            if cancel or tickets[0] is not ticket:
                wait_until(self._changed, lambda: tickets[0] is ticket, cancel)
            yield
        finally:
            with self._changed:
                tickets.remove(ticket)
                if not tickets:
                    del self._waiting[id]
                self._changed.notify_all()

    def close(self) -> None:
        """Refuse new operations, and wait for those that were called already."""
        with self._changed:
            self._closed = True
        wait_until(self._changed, lambda: not self._waiting)
