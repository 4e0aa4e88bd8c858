"""Opens a SQLite store for reading in a way that leaves its files alone and never blocks a writer.

A plain read-only connection would create sidecar files, rewrite `-shm`, or hold a lock that fails
a writer with no busy timeout. So the way in depends on the files that lie beside the database.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import AbstractContextManager, ExitStack, closing, contextmanager, suppress
from functools import lru_cache
from typing import TYPE_CHECKING, TypeVar

import apsw

from ...errors import StoreBusyError
from ..stamps import Stamp, is_settled, stamp

if TYPE_CHECKING:
    from tempfile import TemporaryDirectory

T = TypeVar("T")
Stamps = tuple[Stamp | None, Stamp | None, Stamp | None]
Loan = Callable[[], AbstractContextManager[apsw.Connection]]

MEMORY = ":memory:"
JOURNAL_MODES = ("wal", "delete", "truncate", "persist")

_SHM_HEADER_BYTES = 48
_WAL_HEADER_BYTES = 32
_SUFFIXES = ("", "-wal", "-journal")
_TRIES_IN_PLACE = 24
_TRIES = 28
_ABANDONED_NS = 2 * 10**9

# SQLite shares one `-shm` mapping within a process: a read-only one would cripple our own writer.
# And closing any descriptor of a file drops all of the process's locks on it. So while a writer
# of ours has a database open, readers borrow its connection, and `gate` keeps the two apart.
gate = threading.RLock()
_loans: dict[str, list[Loan]] = {}
_damaged: dict[str, Stamps] = {}
"""Files in which SQLite met damage. Until they change, they are read from a rescued copy."""


@contextmanager
def lending(path: str, loan: Loan) -> Iterator[None]:
    """Route this process's reads of `path` through `loan`. Open the writer while holding `gate`."""
    path = os.path.realpath(path)
    with gate:
        _loans.setdefault(path, []).append(loan)
    try:
        yield
    finally:
        with gate:
            _loans[path].remove(loan)
            if not _loans[path]:
                del _loans[path]


def is_lent(path: str) -> bool:
    return os.path.realpath(path) in _loans


def damaged_databases() -> list[str]:
    """Those that reading has shown to be damaged so far."""
    return [path for path, stamps in list(_damaged.items()) if Database(path).stamps() == stamps]


class Database:
    may_stay_open = False
    """Only for a short-lived process that never writes to a store: see `gate`."""

    def __init__(self, path: str) -> None:
        self._path = os.path.realpath(path)
        self._at_rest: tuple[Stamps, apsw.Connection] | None = None
        self._copy: tuple[Stamps, TemporaryDirectory[str]] | None = None

    def stamps(self) -> Stamps:
        wal = stamp(f"{self._path}-wal")
        # For root, each read resets the owner of `-wal`, and with it the change time.
        return stamp(self._path), wal and (*wal[:3], 0), stamp(f"{self._path}-journal")

    def version(self) -> object:
        """Differs after each commit. None if the files are too fresh to tell."""
        with gate:
            if loans := _loans.get(self._path):
                with loans[0]() as connection:
                    return connection, connection.data_version()
            stamps, committed = self.stamps(), b""
            if not all(map(is_settled, stamps)):
                return None
            if stamps[1]:
                # A commit happens in shared memory, some time after the last write to `-wal`.
                with suppress(FileNotFoundError), open(f"{self._path}-shm", "rb") as shared:
                    committed = shared.read(_SHM_HEADER_BYTES)
            return stamps, committed

    def read(self, query: Callable[[apsw.Connection], T]) -> T:
        """Run `query` on one consistent state. It may run again, so keep it short and pure."""
        for attempt in range(_TRIES):
            with gate:
                if loans := _loans.get(self._path):
                    with loans[0]() as connection:
                        return query(connection)
                with suppress(StoreBusyError):
                    return self._try(query, in_place=attempt < _TRIES_IN_PLACE)
            time.sleep(0.002 * attempt)
        raise StoreBusyError(f"{self._path} kept changing while it was read; try again")

    def close(self) -> None:
        self._let_go()
        if self._copy:
            self._copy[1].cleanup()
            self._copy = None

    def _try(self, query: Callable[[apsw.Connection], T], *, in_place: bool) -> T:
        before = self.stamps()
        # A WAL of a header alone holds nothing, and read-only SQLite retries it for ten seconds.
        wal = before[1] if before[1] and before[1][1] != _WAL_HEADER_BYTES else None
        shared = wal is not None and os.path.exists(f"{self._path}-shm")
        try:
            if before == _damaged.get(self._path):
                return _run(query, database_uri(self._rescued_copy(before), "mode=rw"))
            has_copy = self._copy is not None and self._copy[0] == before
            if shared and in_place and not has_copy:
                return _run(query, database_uri(self._path, "mode=ro&readonly_shm=1"))
            if has_copy or not in_place or (wal and wal[1]) or self._has_hot_journal():
                # A writer passes through these states too, and waiting is cheaper than copying.
                ages = (time.time_ns() - one[2] for one in before if one)
                if in_place and not has_copy and any(0 <= age < _ABANDONED_NS for age in ages):
                    raise StoreBusyError
                return _run(query, database_uri(self._private_copy(before), "mode=rw"))
            result = self._read_at_rest(query, before)
        except (apsw.Error, OSError) as error:
            if isinstance(error, apsw.ProtocolError) and in_place:
                return self._try(query, in_place=False)  # SQLite has waited long already
            waiting = (apsw.BusyError, apsw.ReadOnlyError, apsw.CantOpenError)
            if self.stamps() != before or (shared and in_place and isinstance(error, waiting)):
                raise StoreBusyError from error
            if isinstance(error, apsw.CorruptError) and before != _damaged.get(self._path):
                _damaged[self._path] = before
                return self._try(query, in_place=False)
            raise
        if self.stamps() != before:
            raise StoreBusyError
        return result

    def _read_at_rest(self, query: Callable[[apsw.Connection], T], stamps: Stamps) -> T:
        """It takes no lock and notices no change, so a connection serves one state of the file."""
        if self._at_rest is None or self._at_rest[0] != stamps:
            self._let_go()
            self._at_rest = stamps, _connect(database_uri(self._path, "immutable=1"))
        reusable = self.may_stay_open and all(map(is_settled, stamps))
        try:
            return query(self._at_rest[1])
        finally:
            if not reusable:
                self._let_go()

    def _let_go(self) -> None:
        if self._at_rest:
            self._at_rest[1].close()
            self._at_rest = None

    def _has_hot_journal(self) -> bool:
        try:
            with open(f"{self._path}-journal", "rb") as journal:
                return any(journal.read(1))
        except FileNotFoundError:
            return False

    def _rescued_copy(self, stamps: Stamps) -> str:
        from .rescue import rescue

        damaged = self._private_copy(stamps)
        if not os.path.exists(rescued := f"{damaged}.rescued"):
            rescue(damaged, rescued)
        return rescued

    def _private_copy(self, stamps: Stamps) -> str:
        """SQLite must write to recover these files, so it gets a copy that only we can read."""
        import shutil
        from tempfile import TemporaryDirectory

        if self._copy is None or self._copy[0] != stamps:
            self.close()
            folder = TemporaryDirectory(prefix="dsh-tui-")
            try:
                for suffix, present in zip(_SUFFIXES, stamps, strict=True):
                    if present:
                        shutil.copyfile(self._path + suffix, f"{folder.name}/store{suffix}")
                if self.stamps() != stamps:
                    raise StoreBusyError
            except BaseException:
                folder.cleanup()
                raise
            self._copy = (stamps, folder)
        return f"{self._copy[1].name}/store"


@lru_cache(maxsize=64)
def database_uri(path: str, options: str) -> str:
    """By its bytes, so that it also names a file whose path is not UTF-8."""
    raw = os.fsencode(path.replace(os.sep, "/"))
    path = re.sub(rb"[%?#\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], raw).decode()
    return f"file://{'' if path.startswith('/') else '/'}{path}?{options}"


def _connect(uri: str) -> apsw.Connection:
    access = apsw.SQLITE_OPEN_READWRITE if uri.endswith("mode=rw") else apsw.SQLITE_OPEN_READONLY
    with ExitStack() as unless_ready:
        connection = apsw.Connection(uri, flags=access | apsw.SQLITE_OPEN_URI)
        unless_ready.callback(connection.close)
        connection.execute("PRAGMA trusted_schema = OFF; PRAGMA cache_size = 16; BEGIN")
        unless_ready.pop_all()
    return connection


def _run(query: Callable[[apsw.Connection], T], uri: str) -> T:
    with closing(_connect(uri)) as connection:
        return query(connection)
