"""The writer's one connection: opening, transactions, and waiting for other processes."""

import os
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import ExitStack, closing, contextmanager, suppress
from functools import partial
from typing import TypeVar

import apsw

from ..errors import StoreBusyError
from ..private import create_privately
from ..stores.sqlite import access as sqlite_access
from ..stores.sqlite.access import MEMORY, database_uri
from .errors import ClosedError, DatabaseBusyError, StorageError
from .interrupts import shielded, stop_if_interrupted
from .schema import create_tables, new_id, refusal, store_id_of

T = TypeVar("T")

# SQLite's own waits grow to 100 ms, which lets eager writers starve a patient one. Short waits,
# repeated, also free the connection for this process's readers in between.
_SQLITE_WAIT_MS = 3
_Failures = tuple[type[Exception], ...]
_SQL_FAILURES: _Failures = (apsw.Error, UnicodeDecodeError)
_OPEN_FAILURES: _Failures = (*_SQL_FAILURES, OSError)


class WritableDatabase:
    def __init__(self, path: str, journal_mode: str, busy_timeout_ms: int) -> None:
        self.in_memory = path == MEMORY
        self.location = os.path.realpath(f"/memory/{new_id()}" if self.in_memory else path)
        self._busy_timeout_ms = busy_timeout_ms
        self._lock = threading.Lock()
        self._closed = False
        with self._explained(_OPEN_FAILURES), sqlite_access.gate, ExitStack() as opened:
            if not self.in_memory:
                create_privately(self.location)
                _screen(self.location)
            target = MEMORY if self.in_memory else database_uri(self.location, "mode=rw")
            self._db = apsw.Connection(
                target, flags=apsw.SQLITE_OPEN_READWRITE | apsw.SQLITE_OPEN_URI
            )
            opened.callback(self._db.close)
            self.identity = self._set_up(journal_mode)
            """Tells this store from others, and from copies of its file."""
            opened.enter_context(sqlite_access.lending(self.location, self.lend))
            self._opened = opened.pop_all()

    def read(self, query: Callable[[apsw.Connection], T], explain: _Failures = _SQL_FAILURES) -> T:
        def run() -> T:
            with self.transaction(explain=explain) as db:
                return query(db)

        return shielded(run)

    def lend(self, query: Callable[[apsw.Connection], T]) -> T:
        """Run a query for one of this process's readers, which gets SQLite's own errors."""
        return self.read(query, explain=())

    @contextmanager
    def transaction(
        self, *, write: bool = False, explain: _Failures = _SQL_FAILURES
    ) -> Iterator[apsw.Connection]:
        """One transaction. Use it within `shielded`, or Ctrl+C could leave it locked."""
        # Each takes all the file locks that it will need, so nothing after it can be busy.
        begin = "BEGIN EXCLUSIVE" if write else "BEGIN; PRAGMA schema_version"
        try:
            self._patiently(self._begin, begin)
            try:
                yield self._db
                self._db.execute("COMMIT")
            finally:
                self._end()
        except explain as error:
            raise self._explanation(error) from error

    def close(self) -> None:
        with self._explained(_SQL_FAILURES), sqlite_access.gate, self._lock:
            self._closed = True
            self._opened.close()

    def _set_up(self, journal_mode: str) -> str:
        self._db.set_busy_timeout(_SQLITE_WAIT_MS)
        settings = "foreign_keys = ON", "synchronous = FULL", "trusted_schema = OFF"
        for setting in settings:
            self._patiently(self._db.execute, f"PRAGMA {setting}")
        with self.transaction() as db:
            store_id = store_id_of(db, self.location)
        if store_id is None:
            with self.transaction(write=True) as db:
                store_id = store_id_of(db, self.location) or create_tables(db)
        self._patiently(
            lambda sql: self._db.execute(sql).get, f"PRAGMA journal_mode = {journal_mode}"
        )
        return f"{store_id}:{'' if self.in_memory else os.stat(self.location).st_ino}"

    def _begin(self, sql: str) -> None:
        self._lock.acquire()
        try:
            if self._closed:
                raise ClosedError
            self._db.execute(sql).fetchall()
        except BaseException:
            self._end()
            raise

    def _end(self) -> None:
        try:
            if not self._closed and self._db.in_transaction:
                self._db.execute("ROLLBACK")
        finally:
            self._lock.release()

    def _patiently(self, run: Callable[[str], object], sql: str) -> None:
        deadline = time.monotonic() + self._busy_timeout_ms / 1000
        while True:
            try:
                run(sql)
                return
            except apsw.BusyError:
                pass
            if time.monotonic() >= deadline:
                raise DatabaseBusyError(
                    f"another program kept {self.location} locked for {self._busy_timeout_ms} ms; "
                    "try again, or raise busy_timeout_ms"
                )
            stop_if_interrupted()
            time.sleep(0.001)

    @contextmanager
    def _explained(self, failures: _Failures) -> Iterator[None]:
        try:
            yield
        except failures as error:
            raise self._explanation(error) from error

    def _explanation(self, error: Exception) -> Exception:
        if isinstance(error, apsw.NotADBError):
            return refusal(self.location, "is not a SQLite database")
        advice = (
            "run sqlite3's .recover on a copy"
            if isinstance(error, apsw.CorruptError | UnicodeDecodeError)
            else "check the path, its permissions and the free space, then try again"
        )
        return StorageError(f"cannot use {self.location}: {error}; {advice}")


def _screen(path: str) -> None:
    """Refuse a foreign database before a writing connection recovers or checkpoints it."""
    undecided = suppress(StoreBusyError, *_OPEN_FAILURES)  # the writer will look again
    with closing(sqlite_access.Database(path)) as database, undecided:
        database.read(partial(store_id_of, path=path))
