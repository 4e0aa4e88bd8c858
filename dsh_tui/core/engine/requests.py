"""Work that another thread asked for and is waiting on."""

from collections import deque
from collections.abc import Callable, Generator
from concurrent.futures import Future, InvalidStateError
from contextlib import suppress
from functools import partial
from typing import Any, Generic, TypeVar

from ..cancel import Cancel

T = TypeVar("T")
Work = Callable[[Cancel], T | Generator[Any, None, T]]
"""If it returns a generator, each `yield` lets other requests in."""


class Request(Generic[T]):
    def __init__(self, work: Work[T]) -> None:
        # It stays pending until it is done, so that cancelling it also reaches running work.
        self.future: Future[T] = Future()
        self.future.add_done_callback(partial(_pass_on, cancel := Cancel()))
        self._slices = _slices(work, cancel)

    def step(self) -> bool:
        """Run one slice, and say whether more remain."""
        if self.future.cancelled():
            self._slices.close()
            return False
        with suppress(InvalidStateError):  # cancelled meanwhile
            try:
                next(self._slices)
                return True
            except StopIteration as stop:
                self.future.set_result(stop.value)
            except Exception as error:
                self.future.set_exception(error)
        return False


def _pass_on(cancel: Cancel, future: Future[Any]) -> None:
    if future.cancelled():
        cancel.cancel()


def _slices(work: Work[T], cancel: Cancel) -> Generator[Any, None, T]:
    result = work(cancel)
    return (yield from result) if isinstance(result, Generator) else result


class RequestQueue:
    """Requests take turns, a slice each. Any thread may add one; one thread runs them."""

    def __init__(self) -> None:
        self._waiting: deque[Request[Any]] = deque()
        self._running: Request[Any] | None = None

    def __bool__(self) -> bool:
        return bool(self._waiting)

    def add(self, work: Work[T]) -> Future[T]:
        request = Request(work)
        self._waiting.append(request)
        return request.future

    def run_round(self) -> None:
        for _ in range(len(self._waiting)):
            self._running = request = self._waiting.popleft()
            if request.step():
                self._waiting.append(request)
        self._running = None

    def cancel_all(self) -> None:
        for request in (self._running, *self._waiting.copy()):
            if request:
                request.future.cancel()
