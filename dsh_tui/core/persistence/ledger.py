"""Where each session's log ends, and every write to it. The caller holds the id's lock."""

from collections.abc import Callable, Sequence

from ..log.closers import closers_of
from ..log.model import Event, Header
from . import tables
from .database import WritableDatabase
from .errors import (
    IdCollisionError,
    SeqMismatchError,
    SessionExistsError,
    SessionNotFoundError,
    SessionReservedError,
)
from .intake import check_seqs
from .prepared import Prepared, PreparedCache
from .strict import FORMAT_VERSION, IntactLog, SessionView, read_log


class Ledger:
    def __init__(self, database: WritableDatabase, cache: PreparedCache) -> None:
        self.writes = 0
        """Grows with every commit."""
        self._database, self._cache = database, cache
        self._next_seq: dict[str, int] = {}
        self._unwritten: dict[str, Header] = {}

    def revision(self, id: str) -> str | None:
        return self._database.read(lambda db: tables.revision(db, self._database.identity, id))

    def create(self, header: Header) -> None:
        id = header.id
        tables.check_columns(header)
        if id in self._next_seq or id in self._cache or self.revision(id):
            raise _taken(id)
        self._unwritten[id], self._next_seq[id] = header, 0

    def append(self, id: str, events: Sequence[Event]) -> None:
        if self._cache.reserved(id):
            raise SessionReservedError(f"session {id!r} is reserved; resume or release it first")
        if id not in self._next_seq:
            self.repair(id)
        check_seqs(id, events, self._next_seq[id])
        self.write(id, events)

    def write(self, id: str, events: Sequence[Event]) -> None:
        """Commit events that continue the log."""
        with self._database.transaction(write=True) as db:
            if id in self._unwritten and not tables.insert_session(db, self._unwritten[id]):
                raise _taken(id)
            if not tables.bump_revision(db, id):
                raise SessionNotFoundError(id)
            if (stored := tables.next_seq(db, id)) != events[0].seq:
                raise SeqMismatchError(
                    f"another writer changed session {id!r}, whose next seq is now {stored} "
                    f"and not {events[0].seq}; load it again"
                )
            tables.insert_events(db, id, events)
        self._unwritten.pop(id, None)
        self._next_seq[id] = events[-1].end
        self._cache.take(id)
        self.writes += 1

    def current(self, id: str) -> Prepared:
        """The session as it is stored now. It leaves the cache, if it was there."""
        cached = self._cache.take(id)
        if cached and cached.revision == self.revision(id):
            return cached
        log = read_log(self._database, id)
        view = SessionView(log.meta, (*log.events, *closers_of(log.events, FORMAT_VERSION)))
        return Prepared(view, log.revision, len(log.events), log.torn)

    def repair(self, id: str, check: Callable[[], None] = lambda: None) -> Prepared:
        """Make the stored log equal its view. `check` may raise to call that off."""
        revision = None
        while revision is None:
            found = self.current(id)
            closers = found.view.events[found.stored :]
            revision = found.revision
            if closers or found.torn:
                revision = self._replace_tail(id, found.revision, found.stored, closers, check)
        self._unwritten.pop(id, None)
        self._next_seq[id] = len(found.view.events)
        return Prepared(found.view, revision, len(found.view.events))

    def adopt(self, header: Header, events: Sequence[Event]) -> int:
        """Give the id to a live session, and return how many of its events are stored."""
        id = header.id
        if id in self._unwritten:
            _check_continues(header, events, IntactLog(self._unwritten[id], [], "", False))
            return 0
        while self.revision(id):
            log = read_log(self._database, id)
            _check_continues(header, events, log)
            if not log.torn or self._replace_tail(id, log.revision, len(log.events), ()):
                return len(log.events)
        self.forget(id)
        self.create(header)
        return 0

    def forget(self, id: str) -> None:
        self._unwritten.pop(id, None)
        self._next_seq.pop(id, None)

    def _replace_tail(
        self,
        id: str,
        revision: str,
        from_seq: int,
        closers: Sequence[Event],
        check: Callable[[], None] = lambda: None,
    ) -> str | None:
        """The new revision, or None if another process has written since `revision`."""
        with self._database.transaction(write=True) as db:
            check()
            if tables.revision(db, self._database.identity, id) != revision:
                return None
            tables.delete_events(db, id, from_seq)
            tables.insert_events(db, id, closers)
            tables.bump_revision(db, id)
            repaired = tables.revision(db, self._database.identity, id)
        self.writes += 1
        return repaired


def _taken(id: str) -> SessionExistsError:
    return SessionExistsError(f"session {id!r} already exists; load it, or choose another id")


def _check_continues(header: Header, events: Sequence[Event], log: IntactLog) -> None:
    if header.cwd != log.meta.cwd:
        reason = f"its cwd is {log.meta.cwd!r}, not {header.cwd!r}"
    elif len(log.events) > len(events) or not all(map(_same, log.events, events)):
        reason = "its events are not how the live log begins"
    else:
        return
    raise IdCollisionError(
        f"the store already has a session {header.id!r}, and {reason}; "
        "resume that one, or give the live session another id"
    )


def _same(stored: Event, live: Event) -> bool:
    return stored == live or stored.to_dict() == live.to_dict()
