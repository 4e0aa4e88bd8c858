"""Lets one thread call off work that another is doing."""

import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager

from .errors import DshError


class CancelledError(DshError):
    """The reason given when the caller names none."""


class Cancel:
    def __init__(self) -> None:
        self.reason: BaseException | None = None
        self._lock = threading.Lock()
        self._callbacks: list[Callable[[], object]] = []

    @classmethod
    def of(cls, given: object) -> "Cancel":
        """A caller's `cancel` argument, or one that nobody will cancel."""
        if not isinstance(given, Cancel | None):
            raise TypeError(f"cancel must be a dsh_tui.core.Cancel, not {type(given).__name__}")
        return given or cls()

    @property
    def cancelled(self) -> bool:
        return self.reason is not None

    def cancel(self, reason: BaseException | None = None) -> None:
        with self._lock:
            if self.reason is None:
                self.reason = reason or CancelledError("the call was cancelled")
                for callback in self._callbacks:
                    callback()

    def check(self) -> None:
        """Raise the reason for cancelling, if the work has been cancelled."""
        if self.reason is not None:
            raise self.reason

    @contextmanager
    def calling(self, callback: Callable[[], object]) -> Iterator[None]:
        """Have a cancel within this block, and never after it, call `callback`."""
        with self._lock:
            self.check()
            self._callbacks.append(callback)
        try:
            yield
        finally:
            with self._lock:
                self._callbacks.remove(callback)
