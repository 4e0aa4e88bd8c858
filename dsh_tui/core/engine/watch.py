"""Says when a store may have changed: file events, with a slow poll behind them."""

import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import TYPE_CHECKING

from ..stores.discovery import leaves
from ..stores.homes import workspace_path
from ..stores.protocol import Entry, Store

if TYPE_CHECKING:
    from .file_events import FileEvents

_POLL_SECONDS = (1.0, 15.0)
_LOCK_CHECK_SECONDS = 1.0
"""A killed harness changes no file."""
_POLL_SHARE = 0.003
"""Polling may take this share of a core."""
# SQLite writes its rows, syncs, and only then commits, in shared memory and with no file event.
_WAL_RECHECK_DELAYS = (0.004, 0.008, 0.016, 0.03, 0.06, 0.12, 0.25, 0.5)


class Watcher:
    """Collects hints. One thread sleeps for `seconds_left`, then calls `take`."""

    def __init__(self, store: Store, wake: Callable[[], None], entry: Entry | None = None):
        """With an `entry`, only the changes to that session need be noticed."""
        self._wake = wake
        stores = leaves(store)
        self._paths = [path for one in stores for path in one.watch_paths(entry)]
        self._paths += {workspace_path(one.home) for one in stores if one.home}
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._everything = True
        self._recheck_paths: set[str] = set()
        self._recheck_times: list[float] = []
        self._next_poll = 0.0
        self._last_update: Future[None] | None = None
        self._events: FileEvents | None = None
        # The watches for 10,000 sessions take a quarter of a second, too long for a request.
        self._watch_thread = ThreadPoolExecutor(1, "dsh-tui watches")
        self._exits = ExitStack()
        for source in filter(None, [*stores, *(one.live_sessions() for one in stores)]):
            self._exits.callback(source.subscribe(self.hint))

    @property
    def has_watches(self) -> bool:
        return self._last_update is not None

    def hint(self, path: str | None = None) -> None:
        """Something changed at `path`, or anywhere. Any thread may call this."""
        with self._lock:
            if path is None:
                self._everything = True
            else:
                self._changed.add(path)
        self._wake()

    def seconds_left(self, *, running: bool = False) -> float:
        """How long until the stores, or the lock of a `running` session, need another look."""
        with self._lock:
            if self._everything or self._changed:
                return 0
            left = max(0, min([self._next_poll, *self._recheck_times]) - time.monotonic())
        return min(left, _LOCK_CHECK_SECONDS) if running else left

    def take(self) -> set[str] | None:
        """The paths that changed, or None if everything must be checked."""
        now = time.monotonic()
        with self._lock:
            changed, self._changed = self._changed, set()
            everything, self._everything = self._everything or now >= self._next_poll, False
            if databases := {path for path in changed if path.endswith("-wal")}:
                self._recheck_paths = databases
                self._recheck_times = [now + delay for delay in _WAL_RECHECK_DELAYS]
            elif self._recheck_times and self._recheck_times[0] <= now:
                changed |= self._recheck_paths
                self._recheck_times = [at for at in self._recheck_times if at > now]
        return None if everything else changed

    def polled(self, cost_seconds: float) -> None:
        """Everything was just checked, at this cost in processor time."""
        shortest, longest = _POLL_SECONDS
        pause = min(max(cost_seconds / _POLL_SHARE, shortest), longest)
        self._next_poll = time.monotonic() + pause

    def update_watches(self, sessions: int) -> None:
        """Begin to take file events, or follow the stores to where they are now."""
        if self._last_update:
            if not self._last_update.done():
                return
            self._last_update.result()  # its error must not be lost with its thread
        self._last_update = self._watch_thread.submit(self._update_watches_now, sessions)

    def close(self) -> None:
        self._watch_thread.shutdown(cancel_futures=True)
        self._exits.close()

    def _update_watches_now(self, sessions: int) -> None:
        if self._events is None:
            from .file_events import FileEvents

            self._events = self._exits.enter_context(closing(FileEvents(self._paths, self.hint)))
        self._events.update_watches(sessions)
