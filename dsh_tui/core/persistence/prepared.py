"""Sessions that were read and checked: a cache of them, and reservations for a resume."""

import threading
from collections.abc import Callable
from itertools import repeat
from queue import SimpleQueue
from typing import TYPE_CHECKING, Self

from msgspec import Struct

from ..cancel import Cancel
from ..log.model import Event, Header
from .errors import ClosedError
from .interrupts import BuiltinMethod, shielded
from .locks import wait_until
from .session import LiveSession
from .strict import SessionView


class Prepared(Struct, frozen=True):
    view: SessionView
    """With the closers."""
    revision: str
    stored: int
    """How many of the view's events are in the database."""
    torn: bool = False


class PreparedCache:
    """Keeps the most recently used sessions, and all reserved ones."""

    def __init__(self, size: int) -> None:
        self._size = size
        self._changed = threading.Condition()
        self._recent: dict[str, Prepared] = {}
        self._reserved: dict[str, Reservation] = {}

    def __contains__(self, id: str) -> bool:
        with self._changed:
            return id in self._recent or id in self._reserved

    def put(self, prepared: Prepared) -> None:
        with self._changed:
            self.take(prepared.view.meta.id)
            self._recent[prepared.view.meta.id] = prepared
            if len(self._recent) > self._size:
                del self._recent[next(iter(self._recent))]

    def take(self, id: str) -> Prepared | None:
        """Remove an entry that is not reserved."""
        with self._changed:
            return self._recent.pop(id, None)

    def reserved(self, id: str) -> Prepared | None:
        reservation = self._reserved.get(id)
        return reservation._still_held() if reservation else None

    def reserve(self, reservation: "Reservation") -> None:
        with self._changed:
            for other in list(self._reserved):
                self.reserved(other)  # lets go of those that are over
            self._reserved[reservation.meta.id] = reservation

    def release(self, prepared: Prepared, *, keep: bool) -> None:
        with self._changed:
            if self._reserved.pop(prepared.view.meta.id, None) and keep:
                self.put(prepared)
            self._changed.notify_all()

    def wait_for_release(self, id: str, cancel: Cancel | None) -> None:
        wait_until(self._changed, lambda: not self.reserved(id), cancel)

    def clear(self) -> None:
        with self._changed:
            self._recent.clear()
            self._reserved.clear()
            self._changed.notify_all()


class Reservation:
    """A repaired session that nothing else may change until it is resumed or released."""

    def __init__(
        self,
        prepared: Prepared,
        cache: PreparedCache,
        go_live: Callable[[SessionView], LiveSession],
    ) -> None:
        self.meta: Header = prepared.view.meta
        self.events: tuple[Event, ...] = prepared.view.events
        self._prepared, self._cache, self._go_live = prepared, cache, go_live
        self._once = threading.Lock()
        # Ctrl+C at the entry of an ordinary `__enter__` or `__exit__` would skip the release. So
        # leaving the block only puts a note in a queue, which the cache reads before it answers.
        self._exits: SimpleQueue[object] = SimpleQueue()
        self._enter, self._exit = repeat(self).__next__, self._exits.put

    def resume(self) -> LiveSession:
        """Open the session in the store's registry. That ends the reservation."""
        session = shielded(self._resume)
        session.on_growth()
        return session

    def release(self) -> None:
        shielded(self._release)

    if TYPE_CHECKING:

        def __enter__(self) -> Self: ...
        def __exit__(self, *_: object) -> None: ...

    else:
        __enter__, __exit__ = BuiltinMethod("_enter"), BuiltinMethod("_exit")

    def _still_held(self) -> Prepared | None:
        """None, and the reservation is released, if its `with` block has been left."""
        return None if not self._exits.empty() and self._release() else self._prepared

    def _resume(self) -> LiveSession:
        if not self._still_held() or not self._once.acquire(blocking=False):
            raise ClosedError(f"the reservation of {self.meta.id!r} is over; prepare it again")
        try:
            return self._go_live(self._prepared.view)
        finally:
            self._cache.release(self._prepared, keep=False)

    def _release(self) -> bool:
        """False if it was resumed or released before."""
        if is_first := self._once.acquire(blocking=False):
            self._cache.release(self._prepared, keep=True)
        return is_first
