"""Opens a SQLite store for reading in a way that leaves its files alone and never blocks a writer.

A plain read-only connection would create sidecar files, rewrite `-shm`, or hold a lock that fails
a writer with no busy timeout. So the way in depends on the files that lie beside the database.
"""

import os
import re
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager, suppress
from typing import TYPE_CHECKING, Literal, Protocol, TypeVar

import apsw

from ...errors import StoreBusyError
from ...language import tr
from ..opener import first_bytes
from ..stamps import Stamp, is_settled, stamp

if TYPE_CHECKING:
    from .private_copy import PrivateFiles

T = TypeVar("T")
Stamps = tuple[Stamp | None, Stamp | None, Stamp | None]
"""Of the database, its `-wal` and its `-journal`."""
Access = Literal["shared", "at-rest", "copy", "wait"]
Rescue = Callable[[apsw.Connection, apsw.Connection], None]
"""Fills an empty database, the second, with all that can be read of a damaged one."""


class Loan(Protocol):
    """Runs a query on the connection of this process's writer."""

    def __call__(self, query: Callable[[apsw.Connection], T], /) -> T: ...


STORE_APPLICATION_ID = 0x44534850
HARNESS_INDEX_APPLICATION_ID = 0x44534851
SEGMENTS_APPLICATION_ID = 0x44535043
HARNESS_APPLICATION_IDS = (
    STORE_APPLICATION_ID,
    HARNESS_INDEX_APPLICATION_ID,
    SEGMENTS_APPLICATION_ID,
)
MEMORY = ":memory:"
JOURNAL_MODES = ("wal", "delete", "truncate", "persist")

_SHM_HEADER_BYTES = 48
_WAL_HEADER_BYTES = 32
_SUFFIXES = ("", "-wal", "-journal")
_TRIES_IN_PLACE = 24
_TRIES = 28
_ABANDONED_NS = 2 * 10**9
_IN_PLACE = {"shared": "mode=ro&readonly_shm=1", "at-rest": "immutable=1"}
_WRITER_IN_THE_WAY = (apsw.BusyError, apsw.ReadOnlyError, apsw.CantOpenError)

# SQLite shares one `-shm` mapping within a process: a read-only one would cripple our own writer.
# And closing any descriptor of a file drops all of the process's locks on it. So while a writer
# of ours has a database open, readers borrow its connection, and `gate` keeps the two apart.
gate = threading.RLock()
_loans: dict[str, list[Loan]] = {}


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


def choose_access(stamps: Stamps, *, has_shm: bool, has_hot_journal: bool, now_ns: int) -> Access:
    """How to read a database whose files are in this state, without changing any of them."""
    wal_bytes = stamps[1][1] if stamps[1] else None
    if wal_bytes == _WAL_HEADER_BYTES:
        wal_bytes = None  # it holds nothing, and read-only SQLite would retry it for ten seconds
    if wal_bytes is not None and has_shm:
        return "shared"
    if not (wal_bytes or has_hot_journal):
        return "at-rest"
    # SQLite must write to recover these files. But a writer passes through this state too.
    is_recent = any(0 <= now_ns - one[2] < _ABANDONED_NS for one in stamps if one)
    return "wait" if is_recent else "copy"


class Database:
    """A database that is only read: in place where that is safe, or else from a private copy."""

    def __init__(self, path: str, rescue: Rescue | None = None) -> None:
        self._path, self._rescue = os.path.realpath(path), rescue
        self._copy: tuple[Stamps, PrivateFiles, apsw.Connection] | None = None
        """It serves every read for as long as the original has these stamps."""
        self.is_rescued = False
        """SQLite met damage, so the copy holds what could be rescued."""

    def stamps(self) -> Stamps:
        wal = stamp(f"{self._path}-wal")
        # For root, each read resets the owner of `-wal`, and with it the change time.
        return stamp(self._path), wal and (*wal[:3], 0), stamp(f"{self._path}-journal")

    def version(self) -> object:
        """Differs after each commit. None if the files are too fresh to tell."""
        with gate:
            if loans := _loans.get(self._path):
                return loans[0](lambda db: (db, db.data_version()))
            stamps, committed = self.stamps(), b""
            if not all(map(is_settled, stamps)):
                return None
            if stamps[1]:
                # A commit happens in shared memory, some time after the last write to `-wal`.
                with suppress(FileNotFoundError):
                    committed = first_bytes(f"{self._path}-shm", _SHM_HEADER_BYTES)
            return stamps, committed

    def read(self, query: Callable[[apsw.Connection], T]) -> T:
        """Run `query` on one consistent state. It may run again, so keep it short and pure."""
        for attempt in range(_TRIES):
            with gate:
                if loans := _loans.get(self._path):
                    return loans[0](query)
                with suppress(StoreBusyError):
                    return self._read_once(query, must_copy=attempt >= _TRIES_IN_PLACE)
            time.sleep(0.002 * attempt)
        raise StoreBusyError(
            tr("{path} kept changing while it was read. Try again.", path=self._path)
        )

    def close(self) -> None:
        copy, self._copy, self.is_rescued = self._copy, None, False
        if copy:
            copy[1].close()

    def _read_once(self, query: Callable[[apsw.Connection], T], *, must_copy: bool) -> T:
        """Raises StoreBusyError if a writer got in the way."""
        stamps = self.stamps()
        if self._copy and self._copy[0] != stamps:
            self.close()
        try:
            access = "copy" if self._copy or must_copy else self._access(stamps)
            if access == "copy":
                return query(self._private_copy(stamps))
            return self._read_in_place(query, access, stamps)
        except (apsw.Error, OSError) as error:
            if self.stamps() != stamps:
                raise StoreBusyError from error
            if not isinstance(error, apsw.CorruptError) or not self._rescue or self.is_rescued:
                raise
        return query(self._private_copy(stamps, self._rescue))

    def _access(self, stamps: Stamps) -> Access:
        is_hot = stamps[2] is not None and any(first_bytes(f"{self._path}-journal", 1))
        has_shm = os.path.exists(f"{self._path}-shm")
        return choose_access(stamps, has_shm=has_shm, has_hot_journal=is_hot, now_ns=time.time_ns())

    def _read_in_place(
        self, query: Callable[[apsw.Connection], T], access: Access, stamps: Stamps
    ) -> T:
        if access == "wait":
            raise StoreBusyError
        try:
            result = _run(query, database_uri(self._path, _IN_PLACE[access]))
        except apsw.ProtocolError:  # SQLite has waited long for the shared memory already
            return query(self._private_copy(stamps))
        except _WRITER_IN_THE_WAY as error:
            if access == "shared":
                raise StoreBusyError from error
            raise
        if access == "at-rest" and self.stamps() != stamps:  # no lock kept a writer out
            raise StoreBusyError
        return result

    def _private_copy(self, stamps: Stamps, rescue: Rescue | None = None) -> apsw.Connection:
        if self._copy and not rescue:
            return self._copy[2]
        from .private_copy import PrivateFiles

        self.close()
        files = PrivateFiles()
        try:
            for suffix, present in zip(_SUFFIXES, stamps, strict=True):
                if present:
                    files.copy(self._path + suffix, f"store{suffix}")
            if self.stamps() != stamps:
                raise StoreBusyError
            connection = files.connect("store")
            if rescue:
                damaged, connection = connection, files.connect("rescued")
                rescue(damaged, connection)
        except BaseException:
            files.close()
            raise
        self._copy, self.is_rescued = (stamps, files, connection), rescue is not None
        return connection


def database_uri(path: str, options: str) -> str:
    """A `file:` URI for SQLite. It escapes bytes, so the path need not be UTF-8."""
    raw = os.fsencode(path.replace(os.sep, "/"))
    path = re.sub(rb"[%?#\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], raw).decode()
    return f"file://{'' if path.startswith('/') else '/'}{path}?{options}"


def _run(query: Callable[[apsw.Connection], T], uri: str) -> T:
    with closing(
        apsw.Connection(uri, flags=apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI)
    ) as db:
        db.execute("PRAGMA trusted_schema = OFF; PRAGMA cache_size = 16; BEGIN")
        return query(db)
