"""Writes the events of live sessions in batches, so that no append waits for the disk."""

import threading
from collections.abc import Callable
from functools import partial

from .errors import (
    DrainError,
    PersistenceError,
    SessionExistsError,
    SessionLiveError,
    StorageError,
)
from .interrupts import shielded
from .ledger import Ledger
from .listeners import log_failure
from .prepared import PreparedCache
from .session import LiveSession
from .strict import check_version
from .tables import check_columns

WithLock = Callable[[str, Callable[[], object]], object]
"""Makes a call while holding the lock of a session id."""

_FLUSH_ROUNDS = 16
"""A thread that appends faster than the disk commits must not hold a flush for ever."""


class WriteBehind:
    """One session's queue, which is simply its log from `_written` on."""

    def __init__(
        self,
        session: LiveSession,
        stored: int | None,
        ledger: Ledger,
        with_lock: WithLock,
        delay: float,
    ) -> None:
        self.session = session
        self._written = stored
        """None until the id has been compared with the store."""
        self._ledger, self._with_lock, self._delay = ledger, with_lock, delay
        self._lock = threading.Lock()
        self._timer: threading.Timer | None = None
        self._failed_flush: PersistenceError | None = None
        self._ended = False
        self._lost: PersistenceError | None = None

    @property
    def pending(self) -> bool:
        return self.session.next_seq > (self._written or 0)

    def schedule_write(self) -> None:
        # A write drops the timer before it takes its batch, so a timer seen here covers the log.
        if self._timer is None:
            shielded(self._start_timer)

    def flush(self) -> None:
        failed_before = self._failed_flush

        def drain() -> None:
            if self._failed_flush and self._failed_flush is not failed_before:
                raise self._failed_flush  # that flush overlapped this one
            try:
                self.drain()
            except PersistenceError as error:
                self._failed_flush = error
                raise

        if not self._ended:
            self._with_lock(self.session.id, drain)
        if self._lost:
            raise self._lost

    def retire(self) -> None:
        try:
            if not self._ended:
                self._with_lock(self.session.id, lambda: None)  # which calls `finish_closed`
        except PersistenceError as error:
            log_failure(f"session {self.session.id!r} closed with events unwritten", error)

    # The caller of the next two holds the id's lock.

    def drain(self) -> None:
        for _ in range(_FLUSH_ROUNDS):
            self._write()
            if not self.pending:
                return

    def end(self, lost: PersistenceError | None = None) -> None:
        self._ended, self._lost = True, lost
        self._stop_timer()
        if self._written is not None:
            self._ledger.forget(self.session.id)

    def _start_timer(self) -> None:
        with self._lock:
            if self._timer is None and self.pending and not self._ended:
                timer = threading.Timer(self._delay, self._expire)
                timer.daemon = True  # the store drains at exit, whatever the delay
                timer.start()
                self._timer = timer

    def _expire(self) -> None:
        def write() -> None:
            with self._lock:
                is_current = self._timer is threading.current_thread()
            if is_current:
                self._write()

        try:
            self._with_lock(self.session.id, write)
        except PersistenceError as error:
            if not self._ended:
                log_failure(f"events of session {self.session.id!r} stay queued", error)

    def _write(self) -> None:
        self._stop_timer()
        if self._ended:
            return
        if self._written is None:
            self._written = self._ledger.adopt(self.session.header, self.session.events)
        if batch := self.session.between(self._written):
            self._ledger.write(self.session.id, batch)
            self._written += len(batch)

    def _stop_timer(self) -> None:
        with self._lock:
            if self._timer:
                self._timer.cancel()
            self._timer = None


class WriteQueues:
    """The owner of each id: a live session, or a closed one whose events are not all written."""

    def __init__(
        self,
        location: str,
        ledger: Ledger,
        cache: PreparedCache,
        with_lock: WithLock,
        delay_ms: int,
    ) -> None:
        self.location = location
        self._ledger, self._cache, self._with_lock = ledger, cache, with_lock
        self._delay = delay_ms / 1000
        self._queues: dict[str, WriteBehind] = {}
        self._lost: dict[str, PersistenceError] = {}

    def refuse_live(self, id: str) -> None:
        if id in self._queues:
            raise SessionLiveError(
                f"session {id!r} is live, or still being written; use its LiveSession, or close it"
            )

    def admit(self, session: LiveSession, stored: int | None) -> WriteBehind:
        check_version(session.header)
        check_columns(session.header)
        self.refuse_live(session.id)
        # Own the id before looking: a reader caches first and looks for an owner afterwards.
        queue = self.adopt(session, stored)
        if stored is None and session.id in self._cache:
            del self._queues[session.id]
            raise SessionExistsError(
                f"session {session.id!r} is stored; prepare and resume it, or choose another id"
            )
        return queue

    def adopt(self, session: LiveSession, stored: int | None = None) -> WriteBehind:
        queue = WriteBehind(session, stored, self._ledger, self._with_lock, self._delay)
        self._queues[session.id] = queue
        return queue

    def finish_closed(self, id: str) -> None:
        """Write what a closed session has left, and free its id. The caller holds its lock."""
        queue = self._queues.get(id)
        if queue is None or not queue.session.closed:
            return
        try:
            self._finish(queue)
        except StorageError:
            raise  # it may pass, so the events stay queued
        except PersistenceError as error:
            log_failure(f"events of session {id!r} cannot be written", error)
            self._end(queue, error)

    def close(self) -> DrainError | None:
        """Drain every queue, whatever becomes of the others."""
        for id, queue in self._queues.copy().items():
            try:
                self._with_lock(id, partial(self._finish_if_queued, id))
            except PersistenceError as error:
                self._end(queue, error)
        return DrainError(self._lost) if self._lost else None

    def _finish_if_queued(self, id: str) -> None:
        if queue := self._queues.get(id):
            self._finish(queue)

    def _finish(self, queue: WriteBehind) -> None:
        if queue.pending:
            queue.drain()
        self._end(queue)

    def _end(self, queue: WriteBehind, lost: PersistenceError | None = None) -> None:
        queue.end(lost)
        self._queues.pop(queue.session.id, None)
        if lost:
            self._lost[queue.session.id] = lost
