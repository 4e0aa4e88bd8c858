"""The sessions that are open in this process, with or without a store behind them."""

import os
import threading
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from typing import Protocol

from ..language import tr_later
from ..log.validation import header_violation
from ..stores.findings import Findings
from ..stores.protocol import Batch, Entry, Position, Store, unreadable
from .errors import ClosedError, InvalidConfigError, InvalidInputError, SessionLiveError
from .intake import EventLike, HeaderLike, take_header
from .interrupts import shielded
from .listeners import Listeners
from .schema import new_id
from .session import LiveSession, WriteQueue

_BATCH_ROWS = 8192


class BackingStore(Protocol):
    """The store behind a registry."""

    location: str

    def admit(self, session: LiveSession, stored: int | None) -> WriteQueue:
        """Take a session that is going live, or refuse it."""

    def adopt(self, session: LiveSession) -> WriteQueue:
        """Take a session that was live before the store came."""


class LiveSessions(Store):
    """The registry. It is also a read-only `Store` of its sessions."""

    transient = True

    def __init__(self) -> None:
        self.location = os.path.abspath(f"/live/{new_id()}")
        self._key_location = self.location
        """That of the last backing store, so that a session's key outlives that store."""
        self._listeners = Listeners()
        self._lock = threading.Lock()
        self._sessions: dict[str, LiveSession] = {}
        self._backing: BackingStore | None = None
        self._ended = False

    def create(self, header: HeaderLike, seed: Iterable[EventLike] = ()) -> LiveSession:
        """Open a new session. A fork passes its parent's events as `seed`."""
        session = LiveSession(take_header(header))
        if violation := header_violation(session.header):
            raise InvalidInputError(f"session {session.id!r} cannot be opened: {violation}")
        session.extend(seed)
        shielded(lambda: self.publish(session))
        self.notify()
        return session

    def get(self, id: str) -> LiveSession | None:
        with self._lock:
            session = self._sessions.get(id)
        return session if session and not session.closed else None

    def __iter__(self) -> Iterator[LiveSession]:
        with self._lock:
            return iter(list(self._sessions.values()))

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call `callback` after each change, on the thread that made it. Returns the undo."""
        return self._listeners.subscribe(callback)

    def notify(self) -> None:
        self._listeners.notify()

    # For the store, which calls the next three within `shielded`, and `notify` afterwards.

    def publish(self, session: LiveSession, stored: int | None = None) -> LiveSession:
        """`stored` is the length of the log that a resumed session goes on from."""
        session.mark_seed_end()
        with self._lock:
            if self._ended:
                raise ClosedError
            if session.id in self._sessions:
                raise SessionLiveError(
                    f"session {session.id!r} is live already; close it, or choose another id"
                )
            session.queue = self._backing.admit(session, stored) if self._backing else None
            session.on_growth = self.notify
            session.on_close = partial(self._remove, session)
            self._sessions[session.id] = session
        session.schedule_write()
        return session

    def attach(self, backing: BackingStore) -> None:
        with self._lock:
            if self._backing or self._ended:
                raise InvalidConfigError(
                    f"these live sessions belong to the store {self._key_location}"
                )
            self._backing, self._key_location = backing, backing.location
            for session in self._sessions.values():
                session.queue = backing.adopt(session)
        for session in self:
            session.schedule_write()

    def detach(self, *, end: bool) -> None:
        """Go on in memory alone or, with `end`, take no more events or sessions."""
        with self._lock:
            self._backing, self._ended = None, end
            for session in self._sessions.values():
                if end:
                    session.stop()
                else:
                    session.queue = None
            if end:
                self._sessions.clear()

    def _remove(self, session: LiveSession) -> None:
        with self._lock:
            if self._sessions.get(session.id) is not session:
                return
            del self._sessions[session.id]
        self.notify()

    # As a `Store`.

    def entries(self) -> Sequence[Entry]:
        return [self._entry(session) for session in self]

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        session = self._sessions.get(entry.name)
        if session is None:
            yield unreadable(tr_later("the session is no longer live"))
            return
        if after and after.identity != session.identity:
            after = None
        start, stop, fresh = after.seq if after else 0, session.next_seq, after is None
        while stop - start > _BATCH_ROWS:
            yield Batch(session.header, session.between(start, start + _BATCH_ROWS), fresh)
            start, fresh = start + _BATCH_ROWS, False
        position = Position(stop, session.identity, str(stop))
        yield Batch(session.header, session.between(start, stop), fresh, Findings(), position)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return True

    def close(self) -> None:
        """A reader has nothing to release. Sessions are closed one by one."""

    def _entry(self, session: LiveSession) -> Entry:
        last = session.between(-1)
        revision = f"{session.identity}:{last[0].end if last else 0}"
        modified = last[0].time if last else session.header.created_at
        return Entry(
            f"{self._key_location}#{session.id}",
            self._key_location,
            session.id,
            revision,
            modified,
            True,
        )
