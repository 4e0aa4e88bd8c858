"""Reads logs in child processes, since decoding JSON in a thread would hold the GIL.

They start as `python -m`: `fork` is unsafe beside threads and SQLite, and multiprocessing's `spawn`
would run a library user's script again.
"""

import gc
import os
import pickle
import signal
import subprocess
import sys
import threading
from collections.abc import Callable
from contextlib import ExitStack, suppress
from queue import Empty, SimpleQueue

from ..errors import StoreBusyError
from ..slices import finish
from ..stores.protocol import Entry, Store
from .updater import Updater
from .updates import Update

Task = tuple[Callable[[], Store], str, Entry, bytes | None]
"""The store's reopener and location, the session, and its checkpoint."""
WorkerResult = tuple[int, Update | None]
"""A ticket and its update. None if the caller must read that log itself."""

_MOST_WORKERS = 3
"""The one process that writes the index cannot keep up with more."""
_PIPE_BYTES = 2**18
_NICENESS = 5
"""A harness, the screen and the index's writer each need a core more than a reader does."""


class Workers:
    def __init__(self) -> None:
        self._tasks: SimpleQueue[tuple[int, Task] | None] = SimpleQueue()
        self._outcomes: SimpleQueue[WorkerResult] = SimpleQueue()
        self._children: list[tuple[subprocess.Popen[bytes], threading.Thread]] = []
        self._open = 0

    def submit(self, ticket: int, task: Task) -> None:
        self._open += 1
        if len(self._children) < min(self._open, os.cpu_count() or 1, _MOST_WORKERS):
            with suppress(OSError):
                self._start_child()
        if self._children:
            self._tasks.put((ticket, task))
        else:
            self._outcomes.put((ticket, None))

    def collect(self, seconds: float) -> list[WorkerResult]:
        """What is done, after waiting this long for the first."""
        outcomes = []
        with suppress(Empty):
            outcomes.append(self._outcomes.get(timeout=max(seconds, 0)))
            while True:
                outcomes.append(self._outcomes.get_nowait())
        self._open -= len(outcomes)
        return outcomes

    def close(self) -> None:
        for child, _ in self._children:
            child.terminate()
            self._tasks.put(None)
        for child, relay in self._children:
            relay.join()
            with suppress(OSError), child:  # closes the pipes and waits
                pass

    def _start_child(self) -> None:
        child = subprocess.Popen(
            [sys.executable, "-P", "-m", __name__],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            pipesize=_PIPE_BYTES,
            env=os.environ | {"PYTHONPATH": os.pathsep.join(map(os.path.abspath, sys.path))},
        )
        relay = threading.Thread(target=self._relay, args=(child,), daemon=True)
        self._children.append((child, relay))
        relay.start()

    def _relay(self, child: "subprocess.Popen[bytes]") -> None:
        assert child.stdin and child.stdout
        while work := self._tasks.get():
            update = None
            with suppress(OSError, EOFError, pickle.UnpicklingError):
                child.stdin.write(pickle.dumps(work[1]))
                child.stdin.flush()
                update = pickle.load(child.stdout)
            self._outcomes.put((work[0], update))


def _serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        os.nice(_NICENESS)
    gc.set_threshold(50_000)
    stores: dict[str, Store] = {}
    updater = Updater()
    with ExitStack() as opened, suppress(EOFError):
        while True:
            reopen, location, entry, saved = pickle.load(sys.stdin.buffer)
            if location not in stores:
                stores[location] = reopen()
                opened.callback(stores[location].close)
            update = None
            with suppress(StoreBusyError):
                update = finish(updater.read(stores[location], entry, saved))
            sys.stdout.buffer.write(pickle.dumps(update))
            sys.stdout.buffer.flush()


if __name__ == "__main__":
    _serve()
