"""A session that is open in this process."""

import threading
from collections.abc import Callable, Iterable, Sequence
from typing import Any, Protocol, Self

from ..clock import unix_ms
from ..log.model import Event, Header
from ..log.validation import Validator
from .errors import ClosedError, InvalidInputError
from .intake import EventLike, check_seqs, take_events
from .schema import new_id

_END_SEED = "session/end-seed"


class WriteQueue(Protocol):
    """Carries one session's events to a store."""

    def schedule_write(self) -> None: ...
    def flush(self) -> None: ...
    def retire(self) -> None: ...


class LiveSession:
    """A growing log. Any thread may append, and no append waits for the database."""

    def __init__(self, header: Header, events: Sequence[Event] = ()) -> None:
        self.header = header
        self.id = header.id
        self.closed = False
        self._lock = threading.Lock()
        self._events = list(events)
        self._surface: Validator | None = self._replay()
        """None if it may have seen events that the log then did not take."""
        # The registry sets the rest.
        self.identity = f"live:{new_id()}"
        self.queue: WriteQueue | None = None
        self.on_growth: Callable[[], None] = lambda: None
        self.on_close: Callable[[], None] = lambda: None

    @property
    def next_seq(self) -> int:
        return len(self._events)

    @property
    def events(self) -> tuple[Event, ...]:
        return tuple(self._events)

    def between(self, start: int, stop: int | None = None) -> list[Event]:
        return self._events[start:stop]

    def append(
        self,
        type: str,
        data: Any,
        *,
        surface_op: Any = None,
        source_event_seqs: Sequence[int] | None = None,
        ignorable: bool = False,
        time: int | None = None,
    ) -> Event:
        """Add one event under the next seq and, unless it is given, the current time."""
        fields = {
            "type": type,
            "time": unix_ms() if time is None else time,
            "data": data,
            "surfaceOp": surface_op,
            "sourceEventSeqs": source_event_seqs,
            "ignorable": ignorable,
        }
        return self._add(lambda: take_events([{**fields, "seq": self.next_seq}]))[0]

    def extend(self, events: Iterable[EventLike]) -> None:
        """Add events that have their seqs and times already: all of them, or none."""
        if copies := take_events(events):
            self._add(lambda: copies)

    def flush(self) -> None:
        """Return once the events are committed. Without a store, do nothing."""
        if queue := self.queue:
            queue.flush()

    def close(self) -> None:
        """Write what is queued, and free the id. A failure is logged, and the store retries."""
        try:
            self.stop()
            if queue := self.queue:
                queue.retire()
            self.on_close()
        except BaseException:  # Ctrl+C, for one
            if self.closed:
                self.on_close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def stop(self) -> None:
        with self._lock:
            self.closed = True

    def mark_seed_end(self) -> None:
        """As the harness does, record where the inherited or resumed events end."""
        if self._events and self._events[-1].type != _END_SEED:
            self.append(_END_SEED, {})

    def schedule_write(self) -> None:
        if queue := self.queue:
            queue.schedule_write()

    def _add(self, make_events: Callable[[], list[Event]]) -> list[Event]:
        """Add events. `shielded` would be too slow here, so Ctrl+C may come at any point."""
        length = self.next_seq
        try:
            with self._lock:
                events = make_events()
                self._check_and_add(events)
            self.schedule_write()
        except BaseException:
            if self.next_seq != length:
                self.schedule_write()
            raise
        self.on_growth()
        return events

    def _check_and_add(self, events: list[Event]) -> None:
        if self.closed:
            raise ClosedError(f"live session {self.id!r} is closed; prepare and resume it")
        check_seqs(self.id, events, self.next_seq)
        surface, self._surface = self._surface or self._replay(), None
        for event in events:
            if violation := surface.place(event):
                if event is events[0]:
                    self._surface = surface  # a refused event changes nothing
                raise InvalidInputError(f"session {self.id!r} refuses an event: {violation}")
        self._events += events
        self._surface = surface

    def _replay(self) -> Validator:
        surface = Validator(self.header, ())
        for event in self._events:
            surface.place(event)
        return surface
