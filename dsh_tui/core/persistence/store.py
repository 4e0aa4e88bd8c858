"""A schema-15 session store that the harness can read and write too."""

import atexit
import builtins
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import NoReturn, Self, TypeVar

import apsw

from ..cancel import Cancel
from ..limits import MAX_SAFE_INTEGER, whole_number
from ..log.closers import closers_of
from ..log.model import Header
from ..stores.protocol import Batch, Entry, Position, Store, StoreProblem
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
from .interrupts import shielded
from .ledger import Ledger
from .listeners import Listeners
from .live import LiveSessions
from .locks import SessionLocks
from .prepared import Prepared, PreparedCache, Reservation
from .session import LiveSession
from .strict import FORMAT_VERSION, SessionView, read_log
from .write_behind import WriteQueues

T = TypeVar("T")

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

        def open() -> None:
            database = WritableDatabase(os.path.expanduser(name), journal_mode, busy_timeout_ms)
            self.location, self.transient = database.location, database.in_memory
            self._database = database
            self._rows = (_MemoryRows if self.transient else SqliteStore)(self.location)
            self.home = self._rows.home
            self._ledger = Ledger(database, self._cache)
            self._queues = WriteQueues(
                self.location, self._ledger, self._cache, self._with_lock, write_batch_max_delay_ms
            )
            try:
                self.sessions.attach(self._queues)
            except InvalidConfigError:
                database.close()
                raise
            self._closed = False
            atexit.register(self.close)

        self.sessions = sessions or LiveSessions()
        self._owns_sessions = sessions is None
        self._cache = PreparedCache(prepared_session_cache_size)
        self._locks, self._listeners = SessionLocks(), Listeners()
        self._detached, self._closed = False, True
        try:
            shielded(open)
            self.sessions.notify()
        except BaseException:  # the caller will never get the store
            shielded(self._close)
            raise

    def create(self, header: HeaderLike) -> None:
        """Take the id. Nothing is stored or listed until the first append."""
        checked = take_header(header)

        def create() -> None:
            self._queues.refuse_live(checked.id)
            self._ledger.create(checked)

        self._with_lock(checked.id, create)

    def append(self, id: str, events: Iterable[EventLike]) -> None:
        """Commit all of the events, or none."""

        def append() -> None:
            self._queues.refuse_live(id)
            self._ledger.append(id, copies)

        if copies := take_events(events):
            self._with_lock(id, append)

    def load(self, id: str) -> SessionView:
        """The whole log, after deleting a torn tail and closing an interrupted turn."""
        check_id(id)
        while not (live := self.sessions.get(id)):
            try:
                return self._repair(id, None, lambda prepared: prepared.view)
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
        if live := self.sessions.get(id):
            return SessionView(live.header, live.events)
        view = self._with_lock(id, lambda: self._peek(id), cancel)
        _check(cancel)
        return view

    def read_from(self, id: str, from_seq: int, *, cancel: Cancel | None = None) -> SessionView:
        """The stored events from `from_seq` on, without closers."""
        whole_number(InvalidInputError, "from_seq", from_seq, 0, MAX_SAFE_INTEGER)
        log = self._with_lock(id, lambda: read_log(self._database, id, from_seq), cancel)
        _check(cancel)
        return SessionView(log.meta, tuple(log.events))

    def prepare(self, id: str, *, cancel: Cancel | None = None) -> Reservation:
        """Repair the session as `load` does, and reserve it for a resume."""
        reservations: builtins.list[Reservation] = []

        def reserve(prepared: Prepared) -> Reservation:
            reservations.append(Reservation(prepared, self._cache, self._go_live))
            self._cache.reserve(reservations[0])
            return reservations[0]

        try:
            return self._repair(id, cancel, reserve)
        except BaseException:  # the caller will never get it
            for reservation in reservations:
                reservation.release()
            raise

    def list(self, *, cancel: Cancel | None = None) -> builtins.list[Header]:
        return [snapshot.header for snapshot in self.list_snapshots(cancel=cancel)]

    def list_snapshots(self, *, cancel: Cancel | None = None) -> builtins.list[tables.Snapshot]:
        _check(cancel)

        def query(db: apsw.Connection) -> builtins.list[tables.Snapshot]:
            _check(cancel)
            return tables.snapshots(db, self._database.identity)

        found = self._database.read(query)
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
        try:
            shielded(self._close)
        finally:
            self.sessions.notify()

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

    def last_write(self, entries: Sequence[Entry]) -> builtins.list[int]:
        return self._rows.last_write(entries)

    def live_sessions(self) -> LiveSessions:
        return self.sessions

    def problems(self) -> Sequence[StoreProblem]:
        return self._rows.problems()

    def _close(self) -> None:
        if self._closed:
            return
        self._closed = True
        if not self._detached:
            self._detached = True
            self.sessions.detach(end=self._owns_sessions)
        try:
            failure = self._queues.close()
            self._locks.close()
        except BaseException:
            self._closed = False  # what is queued waits for the next call, or for the exit
            raise
        atexit.unregister(self.close)
        self._cache.clear()
        self._database.close()
        if failure:
            raise failure

    def _with_lock(self, id: str, call: Callable[[], T], cancel: Cancel | None = None) -> T:
        """Make `call` while nothing else works on this id. Subscribers hear of it afterwards."""

        def run() -> T:
            with self._locks.holding(id, cancel):
                self._queues.finish_closed(id)
                return call()

        check_id(id)
        writes = self._ledger.writes
        try:
            return shielded(run)
        finally:
            if self._ledger.writes != writes:
                self._listeners.notify()

    def _peek(self, id: str) -> SessionView:
        """The stored session, unless it has gone live in the meantime."""
        try:
            prepared = self._cache.reserved(id)
            if prepared is None:
                self._cache.put(prepared := self._ledger.current(id))
        except SessionNotFoundError:
            if not (live := self.sessions.get(id)):
                raise
            return SessionView(live.header, live.events)
        live = self.sessions.get(id)
        return SessionView(live.header, live.events) if live else prepared.view

    def _repair(self, id: str, cancel: Cancel | None, use: Callable[[Prepared], T]) -> T:
        """Wait until the session is not reserved, repair it, and `use` it under its lock."""

        def check() -> None:
            _check(cancel)
            self._queues.refuse_live(id)

        def repair() -> T | None:
            check()
            if self._cache.reserved(id):
                return None
            result = use(self._ledger.repair(id, check))
            check()
            return result

        while (result := self._with_lock(id, repair, cancel)) is None:
            shielded(lambda: self._cache.wait_for_release(id, cancel))
        return result

    def _go_live(self, view: SessionView) -> LiveSession:
        if self._detached:
            raise ClosedError
        return self.sessions.publish(LiveSession(view.meta, view.events), len(view.events))


class _MemoryRows(SqliteStore):
    def entries(self) -> Sequence[Entry]:
        """There is no file whose stamps could tell whether it changed."""
        return self._database.read(self._list) if is_lent(self.location) else []


def _check(cancel: Cancel | None) -> None:
    if cancel is not None:
        Cancel.of(cancel).check()
