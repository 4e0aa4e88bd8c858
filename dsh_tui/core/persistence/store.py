"""A schema-15 session store that the harness can read and write too."""

import atexit
import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import NoReturn, Self

from ..cancel import Cancel
from ..limits import MAX_SAFE_INTEGER, whole_number
from ..log.closers import closers_of
from ..log.model import Header
from ..stores.protocol import Batch, Entry, Position, Store
from ..stores.sqlite.access import JOURNAL_MODES, is_lent
from ..stores.sqlite.store import SqliteStore
from . import tables
from .database import WritableDatabase
from .errors import (
    ClosedError,
    InvalidConfigError,
    InvalidInputError,
    SessionLiveError,
    SessionNotFoundError,
    UnsupportedError,
)
from .intake import EventLike, HeaderLike, check_id, take_events, take_header
from .ledger import Ledger
from .listeners import Listeners
from .live import LiveSessions
from .prepared import Prepared, PreparedCache, Reservation
from .session import LiveSession
from .strict import FORMAT_VERSION, SessionView, read_log
from .turns import Turns
from .write_behind import Queues

_MAX_MS = 2**31 - 1


class SqlitePersistence(Store):
    """Safe to call from any thread. Operations on one id run one at a time, in call order."""

    def __init__(
        self,
        path: str | os.PathLike[str],
        *,
        journal_mode: str = "wal",
        prepared_session_cache_size: int = 5,
        write_batch_max_delay_ms: int = 200,
        busy_timeout_ms: int = 5000,
        sessions: LiveSessions | None = None,
    ) -> None:
        """`sessions` is a registry to adopt. It outlives the store; the store's own does not."""
        name = os.fspath(path) if isinstance(path, str | os.PathLike) else None
        if not isinstance(name, str) or not name or "\0" in name:
            raise InvalidConfigError(f"path must name a file or be ':memory:', not {path!r}")
        if journal_mode not in JOURNAL_MODES:
            modes = ", ".join(JOURNAL_MODES)
            raise InvalidConfigError(f"journal_mode must be one of {modes}, not {journal_mode!r}")
        for option, value, low, high in (
            ("prepared_session_cache_size", prepared_session_cache_size, 1, MAX_SAFE_INTEGER),
            ("write_batch_max_delay_ms", write_batch_max_delay_ms, 1, _MAX_MS),
            ("busy_timeout_ms", busy_timeout_ms, 0, _MAX_MS),
        ):
            whole_number(InvalidConfigError, option, value, low, high)
        if not isinstance(sessions, LiveSessions | None):
            raise InvalidConfigError(f"sessions must be a LiveSessions, not {sessions!r}")

        database = WritableDatabase(os.path.expanduser(name), journal_mode, busy_timeout_ms)
        self.location, self.transient = database.location, database.in_memory
        self.sessions = sessions or LiveSessions()
        self._owns_sessions = sessions is None
        self._database = database
        self._rows = (_MemoryRows if self.transient else SqliteStore)(self.location)
        self._cache = PreparedCache(prepared_session_cache_size)
        self._ledger = Ledger(database, self._cache)
        self._turns, self._listeners = Turns(), Listeners()
        self._queues = Queues(
            self.location, self._ledger, self._cache, self._turn, write_batch_max_delay_ms
        )
        self._closed = False
        try:
            self.sessions.attach(self._queues)
        except InvalidConfigError:
            database.close()
            raise
        atexit.register(self.close)

    def create(self, header: HeaderLike) -> None:
        """Take the id. Nothing is stored or listed until the first append."""
        header = take_header(header)
        with self._turn(header.id):
            self._queues.refuse_live(header.id)
            self._ledger.create(header)

    def append(self, id: str, events: Iterable[EventLike]) -> None:
        """Commit all of the events, or none."""
        if copies := take_events(events):
            with self._turn(id):
                self._queues.refuse_live(id)
                self._ledger.append(id, copies)

    def load(self, id: str) -> SessionView:
        """The whole log, after deleting a torn tail and closing an interrupted turn."""
        check_id(id)
        while not (live := self.sessions.get(id)):
            try:
                return self._repair(id, None, reserve=False).view
            except SessionLiveError:
                pass
            except SessionNotFoundError:
                if not self.sessions.get(id):
                    raise
        view = SessionView(live.header, live.events)
        live.flush()
        if not view.events:
            raise SessionNotFoundError(id)
        if closers_of(view.events, FORMAT_VERSION):
            raise SessionLiveError(f"live session {id!r} is in mid-turn; inspect it, or wait")
        return view

    def inspect(self, id: str, *, cancel: Cancel | None = None) -> SessionView:
        """What `load` would return, with nothing written. A live log comes as it is."""
        check_id(id)
        _check(cancel)
        live = self.sessions.get(id)
        if live is None:
            with self._turn(id, cancel):
                try:
                    view = self._peek(id)
                except SessionNotFoundError:
                    if not (live := self.sessions.get(id)):
                        raise
                live = live or self.sessions.get(id)
            _check(cancel)
        return SessionView(live.header, live.events) if live else view

    def read_from(self, id: str, from_seq: int, *, cancel: Cancel | None = None) -> SessionView:
        """The stored events from `from_seq` on, without closers."""
        whole_number(InvalidInputError, "from_seq", from_seq, 0, MAX_SAFE_INTEGER)
        with self._turn(id, cancel):
            log = read_log(self._database, id, from_seq)
        _check(cancel)
        return SessionView(log.meta, tuple(log.events))

    def prepare(self, id: str, *, cancel: Cancel | None = None) -> Reservation:
        """Repair the session as `load` does, and reserve it for a resume."""
        return Reservation(self._repair(id, cancel, reserve=True), self._cache, self._go_live)

    def list(self, *, cancel: Cancel | None = None) -> builtins.list[Header]:
        return [snapshot.header for snapshot in self.list_snapshots(cancel=cancel)]

    def list_snapshots(self, *, cancel: Cancel | None = None) -> builtins.list[tables.Snapshot]:
        _check(cancel)
        with self._database.transaction() as db:
            _check(cancel)
            found = tables.snapshots(db, self._database.identity)
        _check(cancel)
        return found

    def read_stored_revision(self, id: str, *, cancel: Cancel | None = None) -> str | None:
        check_id(id)
        _check(cancel)
        revision = self._ledger.revision(id)
        _check(cancel)
        return revision

    def locate(self, header: HeaderLike) -> None:
        """No session has a file of its own."""

    def read_raw(self, id: str) -> NoReturn:
        raise UnsupportedError("a SQLite store keeps rows, not a raw log; use read_from")

    def subscribe(self, callback: Callable[[], object]) -> Callable[[], None]:
        """Call `callback` after each commit, on the thread that made it. Returns the undo."""
        return self._listeners.subscribe(callback)

    def close(self) -> None:
        """Drain every live session, wait for running calls, and close the database."""
        if self._closed:
            return
        self._closed = True
        atexit.unregister(self.close)
        self.sessions.detach(end=self._owns_sessions)
        try:
            failure = self._queues.close()
        finally:
            self._turns.close()
            self._cache.clear()
            self._database.close()
        if failure:
            raise failure

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    # As a `Store`: the stored rows, read leniently.

    def entries(self) -> Sequence[Entry]:
        return self._rows.entries()

    def read(
        self, entry: Entry, after: Position | None = None, *, skim: bool = False
    ) -> Iterator[Batch]:
        return self._rows.read(entry, after, skim=skim)

    def header(self, entry: Entry) -> Header | None:
        return self._rows.header(entry)

    def is_held(self, entry: Entry, version: int) -> bool | None:
        return True if self.sessions.get(entry.name) else None

    @contextmanager
    def _turn(self, id: str, cancel: Cancel | None = None) -> Iterator[None]:
        check_id(id)
        writes, ticket = self._ledger.writes, object()
        try:
            self._turns.take(id, ticket, cancel)
            self._queues.settle(id)
            yield
        finally:
            self._turns.leave(id, ticket)
            if self._ledger.writes != writes:
                self._listeners.notify()

    def _peek(self, id: str) -> SessionView:
        if reserved := self._cache.reserved(id):
            return reserved.view
        prepared = self._ledger.current(id)
        self._cache.put(prepared)
        return prepared.view

    def _repair(self, id: str, cancel: Cancel | None, *, reserve: bool) -> Prepared:
        def check() -> None:
            _check(cancel)
            self._queues.refuse_live(id)

        while True:
            with self._turn(id, cancel):
                check()
                if not self._cache.reserved(id):
                    prepared = self._ledger.repair(id, check)
                    if reserve:
                        self._cache.reserve(prepared)
                    try:
                        check()
                    except BaseException:
                        self._cache.release(prepared, keep=False)
                        raise
                    return prepared
            self._cache.wait_for_release(id, cancel)

    def _go_live(self, view: SessionView) -> LiveSession:
        if self._closed:
            raise ClosedError
        return self.sessions.publish(LiveSession(view.meta, view.events), len(view.events))


class _MemoryRows(SqliteStore):
    def entries(self) -> Sequence[Entry]:
        """There is no file whose stamps could tell whether it changed."""
        return self._database.read(self._list) if is_lent(self.location) else []


def _check(cancel: Cancel | None) -> None:
    if cancel is not None:
        Cancel.of(cancel).check()
