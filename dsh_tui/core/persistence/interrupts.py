"""Keeps Ctrl+C from stopping the writer halfway between a commit and its own record of it.

Python raises KeyboardInterrupt, or whatever else a signal handler raises, between any two
instructions, even in a `finally`, but only on the main thread. So the main thread hands each
change of the writer's state to a helper thread, and itself only waits.
"""

import _thread
import os
import threading
from collections.abc import Callable
from operator import attrgetter
from queue import SimpleQueue
from typing import Any, Generic, TypeVar

T = TypeVar("T")

POLL_SECONDS = 0.02
"""How often a wait looks up to see whether it was cancelled or interrupted."""


class WaitAbandoned(BaseException):
    """The caller was interrupted. It never sees this: it raises its own exception."""


class _Job(Generic[T]):
    result: T

    def __init__(self, call: Callable[[], T]) -> None:
        self._call = call
        self.error: BaseException | None = None
        self.interrupted = False
        self._unfinished = threading.Lock()  # an Event is Python code, which can be interrupted
        self._unfinished.acquire()

    def run(self) -> None:
        _running.job = self
        try:
            self.result = self._call()
        except BaseException as error:
            self.error = error
        _running.job = None
        self._unfinished.release()

    def hand_over_and_wait(self, jobs: "_Jobs") -> None:
        jobs.put(self)
        while not self._unfinished.acquire(timeout=0.1):  # on Windows, Ctrl+C ends no wait
            pass


_Jobs = SimpleQueue[_Job[Any]]
_running = threading.local()
_helpers: dict[int, _Jobs] = {}
"""By process id, since a forked child has none of its parent's threads."""


def shielded(call: Callable[[], T]) -> T:
    """Run `call` to its end, or to its next wait, before an interrupt is raised.

    A second interrupt is raised at once, but `call` still ends before the next one begins.
    """
    if threading.get_ident() != threading.main_thread().ident or not (jobs := _helper()):
        return call()
    job = _Job(call)
    try:
        job.hand_over_and_wait(jobs)
    except BaseException:
        job.interrupted = True
        _Job(lambda: None).hand_over_and_wait(jobs)  # `job` may not even have been handed over
        raise
    if job.error is not None:
        raise job.error
    return job.result


class BuiltinMethod(property):
    """A method that runs no Python code, so that no interrupt can land at its entry.

    It calls the built-in function that the instance keeps under `attribute`.
    """

    def __init__(self, attribute: str) -> None:
        super().__init__(attrgetter(attribute))

    def __call__(self, instance: object, *arguments: object) -> Any:
        """`ExitStack` takes the method from the class."""
        return self.__get__(instance)(*arguments)


def stop_if_interrupted() -> None:
    """For a loop that waits, at a point where it can give up and leave nothing half done."""
    if (job := getattr(_running, "job", None)) and job.interrupted:
        raise WaitAbandoned


def _helper() -> _Jobs | None:
    if (process := os.getpid()) not in _helpers:
        jobs: _Jobs = SimpleQueue()
        try:
            _thread.start_new_thread(_serve, (jobs,))  # `Thread.start` can be interrupted halfway
        except RuntimeError:  # Python is shutting down
            return None
        _helpers[process] = jobs
    return _helpers[process]


def _serve(jobs: _Jobs) -> None:
    while True:
        jobs.get().run()
