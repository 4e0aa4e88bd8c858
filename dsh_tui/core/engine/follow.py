"""Follows one session in the calling thread, for a command that prints it as it grows."""

import threading
import time
from collections.abc import Generator, Sequence
from contextlib import closing, suppress

from ..clock import unix_ms
from ..errors import StoreBusyError, StoreError
from ..language import tr
from ..log.model import Event
from ..slices import finish
from ..stores.protocol import Entry, Store
from ..transcript.session import Moment, OpenSession
from .watch import Watcher


def follow(store: Store, entry: Entry) -> Generator[OpenSession]:
    """Yield the session once it is loaded, then after each change to its log or its state."""
    session, wake, seen, grew_at = OpenSession(store, entry), threading.Event(), None, 0
    with closing(Watcher(store, wake.set, entry)) as watcher:
        while True:
            wake.clear()
            everything, started = watcher.take() is None, time.thread_time()
            with suppress(StoreBusyError):
                listed = store.relist_sessions([entry])
                if everything:
                    watcher.polled(time.thread_time() - started)
                now = next((one for one in listed if one.key == entry.key), None)
                if now is None:
                    raise StoreError(tr("{path} was moved or deleted.", path=entry.path))
                if now.revision != entry.revision:
                    entry, grew_at = now, unix_ms()
                finish(session.catch_up(entry, grew_at))
                if seen != (seen := (entry.revision, session.info.state)):
                    yield session
                if everything:
                    watcher.update_watches(1 if entry.folder else len(listed))
            wake.wait(watcher.seconds_left(running=session.info.state == "running"))


def follow_moments(store: Store, entry: Entry) -> Generator[tuple[Moment, int | None]]:
    """Each moment, with the seq from which it contradicts the one before, if it does."""
    rows: Sequence[Event] = ()
    with closing(follow(store, entry)) as sessions:
        for session in sessions:
            now = session.now
            yield now, _first_change(rows, now.rows)
            rows = now.rows


def _first_change(before: Sequence[Event], after: Sequence[Event]) -> int | None:
    """The seq from which the rows `before` no longer hold; None if the log only grew.

    A log is cut back by a failed write or a repair, and is renumbered by a new generation.
    """
    if not before or (len(after) >= len(before) and after[len(before) - 1] is before[-1]):
        return None
    changed = (old for old, new in zip(before, after, strict=False) if old != new)
    if row := next(changed, None):
        return row.seq
    return before[len(after)].seq if len(after) < len(before) else None
