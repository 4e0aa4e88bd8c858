"""Renders a very long conversation on several cores, in order."""

import os
import signal
import threading
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager, suppress
from typing import TYPE_CHECKING, NoReturn

if TYPE_CHECKING:
    from multiprocessing.connection import Connection

_ITEMS_PER_TASK = 200
_FEWEST_ITEMS = 3_000
"""Below this, starting the workers takes longer than they save."""
_MOST_WORKERS = 6

Renderer = Callable[[range], str]
"""Gives the text of the items at these indexes, and has no other effect."""


def rendered(render: Renderer, count: int) -> Iterator[str]:
    """The text of `count` items, a stretch at a time.

    It runs only a little ahead of its reader, so a pipe that closes ends the work.
    """
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    workers = min(cores or 1, _MOST_WORKERS)
    tasks = [range(count)[at : at + _ITEMS_PER_TASK] for at in range(0, count, _ITEMS_PER_TASK)]
    yield from map(render, tasks[:1])  # enough for `head`, and loads the libraries once for all
    # Only a fork gets the session without the cost of sending it, and none is safe beside threads.
    may_fork = hasattr(os, "fork") and threading.active_count() == 1
    if count < _FEWEST_ITEMS or workers < 2 or not may_fork:
        yield from map(render, tasks[1:])
    else:
        yield from _in_workers(render, tasks[1:], workers)


def _in_workers(render: Renderer, tasks: list[range], workers: int) -> Iterator[str]:
    """Each worker takes every nth task, and ends when it is done or its pipe is closed."""
    from multiprocessing import Pipe

    with ExitStack() as cleanup:
        receivers = []
        for number in range(workers):
            receiver, sender = Pipe(duplex=False)
            receivers.append(receiver)
            with _signals_held():
                with sender, suppress(OSError):
                    if not (pid := os.fork()):
                        _work(render, tasks[number::workers], sender, receivers)
                    cleanup.callback(_wait_for, pid)
                cleanup.enter_context(receiver)
        for number, task in enumerate(tasks):
            try:
                text = receivers[number % workers].recv()
            except (EOFError, OSError):  # it never started or has died; its error, if any, recurs
                text = render(task)
            yield text


@contextmanager
def _signals_held() -> Iterator[None]:
    """A worker inherits this for good, so that Ctrl+C is handled once, by its parent."""
    endings = (signal.SIGINT, signal.SIGTERM, signal.SIGHUP)
    before = signal.pthread_sigmask(signal.SIG_BLOCK, endings)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _wait_for(pid: int) -> None:
    with suppress(ChildProcessError):  # whoever started us may have had SIGCHLD ignored
        os.waitpid(pid, 0)


def _work(
    render: Renderer, tasks: list[range], sender: "Connection", receivers: "list[Connection]"
) -> NoReturn:
    """It must never return into its parent's code, nor flush its parent's buffers."""
    try:
        for receiver in receivers:
            receiver.close()
        for task in tasks:
            sender.send(render(task))
    finally:
        os._exit(0)
