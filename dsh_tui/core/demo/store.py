"""A temporary store of made-up sessions, one of which is still being written."""

import os
import threading
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from tempfile import TemporaryDirectory

from ..clock import unix_ms
from ..language import tr
from ..log.model import Json
from ..persistence.errors import ClosedError, StorageError
from ..persistence.session import LiveSession
from ..persistence.store import SqlitePersistence
from .stories import orders, platform, pricing, rollout, storefront, today, trailmap, webhooks


@contextmanager
def demo_store(now_ms: int | None = None, keep_writing: bool = True) -> Iterator[SqlitePersistence]:
    """The sessions depend on `now_ms` alone. The one that grows starts out in mid-turn."""
    now = unix_ms() if now_ms is None else now_ms
    with ExitStack() as cleanup:
        try:
            folder = cleanup.enter_context(TemporaryDirectory(prefix="dsh-tui-demo-"))
        except OSError as error:
            message = tr(
                "the demo cannot make a temporary folder ({cause}); point TMPDIR at a writable one",
                cause=error,
            )
            raise StorageError(message) from error
        store = cleanup.enter_context(SqlitePersistence(os.path.join(folder, "sessions.db")))
        for story in (trailmap, platform, webhooks, orders, pricing, storefront, today):
            for script in story.sessions(now):
                store.create(script.header)
                store.append(script.id, script.events)
        for script in today.open_sessions(now):
            held = store.sessions.create(script.header)
            held.extend(script.events)
            held.flush()

        header, past, future = rollout.session(now)
        live = store.sessions.create(header)
        live.extend(past)
        live.flush()
        if keep_writing:
            stop = threading.Event()
            writer = threading.Thread(
                target=_play, args=(live, future, now, stop), name="demo writer", daemon=True
            )
            writer.start()
            cleanup.callback(writer.join)
            cleanup.callback(stop.set)
        yield store


def _play(live: LiveSession, events: Iterator[Json], now: int, stop: threading.Event) -> None:
    """Append the events at their own pace, stamped with the time at which each really comes."""
    shift = now - unix_ms()
    with suppress(ClosedError):
        for event in events:
            if stop.wait((event["time"] - now) / 1000):
                return
            now = event["time"]
            live.extend([{**event, "time": unix_ms() + shift}])
