"""Turns the system's file events about some stores into hints."""

import errno
import os
import queue
from collections.abc import Callable
from contextlib import suppress

from watchdog import events
from watchdog.observers import Observer
from watchdog.observers.api import ObservedWatch

from ..stores.stamps import stamp

_WATCH_LIMIT_FILE = "/proc/sys/fs/inotify/max_user_watches"
_WATCH_LIMIT_SHARE = 4
_BATCH_SECONDS = 0.05 if os.name == "nt" else 1.0
"""On Windows, watchdog holds back each event for this long. Elsewhere it delays nothing."""
_KINDS: list[type[events.FileSystemEvent]] = [
    events.FileModifiedEvent,
    events.FileCreatedEvent,
    events.FileDeletedEvent,
    events.FileMovedEvent,
    events.DirCreatedEvent,
    events.DirDeletedEvent,
    events.DirMovedEvent,
]
"""Not opening and closing, which our own reads would set off."""

WatchedFolder = tuple[str, bool, int]
"""Folder, whether to watch all below it, and its inode, in case it is replaced."""


class FileEvents:
    """Built on watchdog: watchfiles would hold the GIL while it walks a large store."""

    def __init__(self, locations: list[str], hint: Callable[[str | None], None]) -> None:
        self._locations = locations
        self._hint = hint
        self._sizes: dict[str, object] = {}
        self._files: tuple[str, ...] = ()
        self._watches: dict[WatchedFolder, ObservedWatch] = {}
        self._too_large: set[WatchedFolder] = set()
        """The system ran out of watches for these. Each new try would drain its pool again."""
        self._observer = Observer(timeout=_BATCH_SECONDS)
        self._observer.start()

    def update_watches(self, sessions: int) -> None:
        """Watch each store or, while it is missing, the nearest folder above it."""
        wanted = self._targets(sessions)
        for target in self._watches.keys() - wanted:
            with suppress(KeyError):
                self._observer.unschedule(self._watches.pop(target))
        for target in wanted - self._watches.keys() - self._too_large:
            handler = events.FileSystemEventHandler()
            handler.dispatch = self._on_tree_event if target[1] else self._on_file_event  # type: ignore[method-assign]
            try:
                self._watches[target] = self._observer.schedule(
                    handler, target[0], recursive=target[1], event_filter=_KINDS
                )
            except queue.Empty:  # on Windows, watchdog could not open the folder in time
                continue
            except OSError as error:  # the poll still finds every change
                if error.errno == errno.ENOSPC:
                    self._too_large.add(target)
            else:
                self._hint(None)  # for what changed before the watch began

    def close(self) -> None:
        self._observer.stop()
        self._observer.join()

    def _targets(self, sessions: int) -> set[WatchedFolder]:
        targets, files = set(), []
        for location in self._locations:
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

    def _on_tree_event(self, event: events.FileSystemEvent) -> None:
        for path in filter(None, (event.src_path, event.dest_path)):
            self._hint(os.fsdecode(path))

    def _on_file_event(self, event: events.FileSystemEvent) -> None:
        for path in map(os.fsdecode, filter(None, (event.src_path, event.dest_path))):
            if any(file.startswith(path + os.sep) for file in self._files):
                self._hint(None)
            elif path.removesuffix("-wal") in self._files:
                # For root, SQLite resets the owner of `-wal` on each read. That is no change.
                with suppress(OSError):
                    now = stamp(path)
                    before, self._sizes[path] = self._sizes.get(path), now and now[:3]
                    if before is None or before != self._sizes[path]:
                        self._hint(path)


def _can_afford(sessions: int) -> bool:
    """Linux needs a watch per folder, from a pool that the harness draws on too."""
    try:
        with open(_WATCH_LIMIT_FILE, encoding="ascii") as limit:
            return sessions * _WATCH_LIMIT_SHARE < int(limit.read())
    except OSError:
        return True
