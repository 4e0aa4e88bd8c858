"""Says when a store may have changed: file events, with a slow poll behind them."""

import os
import threading
import time
from collections.abc import Callable, Iterable
from contextlib import ExitStack, suppress
from typing import TYPE_CHECKING

from ..stores.discovery import leaves
from ..stores.protocol import Store
from ..stores.stamps import stamp
from ..stores.workspace import workspace_file

if TYPE_CHECKING:
    from watchdog.events import FileSystemEvent
    from watchdog.observers.api import BaseObserver, ObservedWatch

_POLL_SECONDS = (1.0, 15.0)
_LOCK_CHECK_SECONDS = 1.0
"""A killed harness changes no file."""
_POLL_SHARE = 0.003
"""Polling may take this share of a core."""
# SQLite writes its rows, syncs, and only then commits, in shared memory and with no file event.
_ECHO_SECONDS = (0.004, 0.008, 0.016, 0.03, 0.06, 0.12, 0.25, 0.5)
_WATCH_LIMIT_FILE = "/proc/sys/fs/inotify/max_user_watches"
_WATCH_LIMIT_SHARE = 4


class Watcher:
    """Collects hints. One thread sleeps for `seconds_left`, then calls `take`."""

    def __init__(self, store: Store, wake: Callable[[], None], hosted: Iterable[object] = ()):
        self._wake = wake
        self._stores = leaves(store)
        self._lock = threading.Lock()
        self._changed: set[str] = set()
        self._everything = True
        self._echoed: set[str] = set()
        self._echoes: list[float] = []
        self._next_poll = 0.0
        self._sizes: dict[str, object] = {}
        self._files: tuple[str, ...] = ()
        self._observer: BaseObserver | None = None
        self._watches: dict[tuple[str, bool, int], ObservedWatch] = {}
        self._exits = ExitStack()
        for source in (*self._stores, *hosted):
            if subscribe := getattr(source, "subscribe", None):
                self._exits.callback(subscribe(self.hint))

    @property
    def aimed(self) -> bool:
        return self._observer is not None

    def hint(self, path: str | None = None) -> None:
        """Something changed at `path`, or anywhere. Any thread may call this."""
        with self._lock:
            if path is None:
                self._everything = True
            else:
                self._changed.add(path)
        self._wake()

    def seconds_left(self, *, running: bool = False) -> float:
        """Until the stores, or the lock of a `running` session, are due to be looked at."""
        with self._lock:
            if self._everything or self._changed:
                return 0
            left = max(0, min([self._next_poll, *self._echoes]) - time.monotonic())
        return min(left, _LOCK_CHECK_SECONDS) if running else left

    def take(self) -> set[str] | None:
        """The paths that changed, or None if everything must be checked."""
        now = time.monotonic()
        with self._lock:
            changed, self._changed = self._changed, set()
            everything, self._everything = self._everything or now >= self._next_poll, False
            if databases := {path for path in changed if path.endswith("-wal")}:
                self._echoed, self._echoes = databases, [now + delay for delay in _ECHO_SECONDS]
            elif self._echoes and self._echoes[0] <= now:
                changed |= self._echoed
                self._echoes = [at for at in self._echoes if at > now]
        return None if everything else changed

    def polled(self, cost_seconds: float) -> None:
        """Everything was just checked, at this cost in processor time."""
        shortest, longest = _POLL_SECONDS
        pause = min(max(cost_seconds / _POLL_SHARE, shortest), longest)
        self._next_poll = time.monotonic() + pause

    def aim(self, sessions: int) -> None:
        """Watch each store or, while it is missing, the nearest folder above it."""
        # watchfiles would hold the GIL, and so freeze the screen, while it walks a large store.
        from watchdog import events
        from watchdog.observers import Observer

        if self._observer is None:
            self._observer = Observer()
            self._observer.start()
        # Not opening and closing, which our own reads would set off.
        kinds: list[type[FileSystemEvent]] = [events.FileModifiedEvent]
        kinds += [events.FileCreatedEvent, events.FileDeletedEvent, events.FileMovedEvent]
        kinds += [events.DirCreatedEvent, events.DirDeletedEvent, events.DirMovedEvent]
        wanted = self._targets(sessions)
        for target in self._watches.keys() - wanted:
            with suppress(KeyError):
                self._observer.unschedule(self._watches.pop(target))
        for target in wanted - self._watches.keys():
            handler = events.FileSystemEventHandler()
            handler.dispatch = self._on_tree_event if target[1] else self._on_file_event  # type: ignore[method-assign]
            with suppress(OSError):  # out of watches: the poll still finds every change
                self._watches[target] = self._observer.schedule(
                    handler, target[0], recursive=target[1], event_filter=kinds
                )
                self.hint()  # for what changed before the watch began

    def close(self) -> None:
        self._exits.close()
        if self._observer:
            self._observer.stop()
            self._observer.join()

    def _targets(self, sessions: int) -> set[tuple[str, bool, int]]:
        """Folder, whether to watch all below it, and its inode, in case it is replaced."""
        locations = [store.location for store in self._stores if not hasattr(store, "subscribe")]
        locations += filter(None, map(workspace_file, locations[:]))
        targets, files = set(), []
        for location in locations:
            folder = location
            while not os.path.isdir(folder) and folder != os.path.dirname(folder):
                folder = os.path.dirname(folder)
            if folder != location:
                files.append(location)
            with suppress(OSError):
                whole = folder == location and _can_afford(sessions)
                targets.add((folder, whole, os.stat(folder).st_ino))
        self._files = tuple(files)
        return targets

    def _on_tree_event(self, event: "FileSystemEvent") -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            self.hint(os.fsdecode(path))

    def _on_file_event(self, event: "FileSystemEvent") -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if any(file.startswith(path + os.sep) for file in self._files):
                self.hint()
            elif path.removesuffix("-wal") in self._files:
                # For root, SQLite resets the owner of `-wal` on each read. That is no change.
                with suppress(OSError):
                    now = stamp(path)
                    before, self._sizes[path] = self._sizes.get(path), now and now[:3]
                    if before is None or before != self._sizes[path]:
                        self.hint(path)


def _can_afford(sessions: int) -> bool:
    """Linux needs a watch per folder, from a pool that the harness draws on too."""
    try:
        with open(_WATCH_LIMIT_FILE, encoding="ascii") as limit:
            return sessions * _WATCH_LIMIT_SHARE < int(limit.read())
    except OSError:
        return True
