"""Lets a command clean up when it is told to end, or its terminal is closed."""

import signal
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager

GRACE_SECONDS = 2
"""How long cleaning up may take undisturbed. A closing terminal sends more than one signal."""


@contextmanager
def on_termination(leave: Callable[[int], object]) -> Iterator[None]:
    """Within the block, such a signal calls `leave` on the main thread with the exit status."""
    undisturbed_until = 0.0

    def handle(number: int, _: object) -> None:
        nonlocal undisturbed_until
        if time.monotonic() >= undisturbed_until:
            undisturbed_until = time.monotonic() + GRACE_SECONDS
            leave(128 + number)

    numbers = [getattr(signal, name, None) for name in ("SIGTERM", "SIGHUP", "SIGBREAK")]
    before = {
        number: signal.signal(number, handle)
        for number in numbers
        if number and signal.getsignal(number) != signal.SIG_IGN  # as under nohup
    }
    try:
        yield
    finally:
        if not undisturbed_until:  # else cleaning up goes on, in the exit handlers
            for number, handler in before.items():
                signal.signal(number, handler)
