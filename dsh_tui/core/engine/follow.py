"""Follows one session in the calling thread, for a command that prints it as it grows."""

import threading
import time
from collections.abc import Iterator
from contextlib import closing, suppress

from ..clock import unix_ms
from ..errors import StoreBusyError, StoreError
from ..stores.jsonl.folder import FolderStore
from ..stores.protocol import Entry, Store
from ..transcript.session import OpenSession
from .watch import Watcher


def follow(store: Store, entry: Entry) -> Iterator[OpenSession]:
    """Yield the session once it is loaded, then after each change to its log or its state."""
    session, wake, seen, grew_at = OpenSession(store, entry), threading.Event(), None, 0
    own_folder = isinstance(store, FolderStore) and entry.key != entry.path
    with closing(Watcher(FolderStore(entry.key) if own_folder else store, wake.set)) as watcher:
        while True:
            wake.clear()
            everything, started = watcher.take() is None, time.thread_time()
            with suppress(StoreBusyError):
                listed = store.relist_sessions([entry])
                if everything:
                    watcher.polled(time.thread_time() - started)
                now = next((one for one in listed if one.key == entry.key), None)
                if now is None:
                    raise StoreError(f"{entry.path} was moved or deleted")
                if now.revision != entry.revision:
                    entry, grew_at = now, unix_ms()
                for _ in session.catch_up(entry, grew_at):
                    pass
                if seen != (seen := (entry.revision, session.info.state)):
                    yield session
                if everything:
                    watcher.aim(1 if own_folder else len(listed))
            wake.wait(watcher.seconds_left(running=session.info.state == "running"))
