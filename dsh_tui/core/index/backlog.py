"""Logs that wait to be read: small reads in this thread, the rest in child processes."""

import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from msgspec import Struct

from ..catalog.catalog import Session
from ..errors import StoreBusyError
from ..stores.jsonl.folder import FileStore, FolderStore
from ..stores.protocol import Entry
from ..stores.sqlite.store import SqliteStore
from .database import Index, Row
from .updates import Update, Updater

if TYPE_CHECKING:
    from .workers import Workers

_REOPENABLE = (FolderStore, SqliteStore, FileStore)
"""A child process can open these from their location."""
_MANY = 32
"""Fewer new logs are read here before a child process would have started."""
_SLOW_SECONDS = 0.06
_MOST_AHEAD = 96
"""Bounds the updates that are in memory at once."""
_AT_ONCE = 10
"""So many new logs are written together. The first are read here, to show before any child's."""
_BUSY_TRIES = 3


class Job(Struct, eq=False):
    session: Session
    entry: Entry
    row: Row | None
    """What the update goes on from."""
    checkpoint: bytes | None
    update: Update | None = None
    spent: float = 0
    stay_here: bool = False


class Backlog:
    def __init__(self) -> None:
        self.ready: list[Job] = []
        self.urgent = False
        """Whether `ready` holds a job that should not wait for a batch to fill."""
        self._waiting: list[Session] = []
        """The next one is last."""
        self._queued: set[Session] = set()
        self._taken: set[Session] = set()
        self._here: list[tuple[Job, Generator[None, None, Update]]] = []
        self._away: dict[int, Job] = {}
        self._workers: Workers | None = None
        self._updater = Updater()
        self._started = 0
        self._busy: dict[Session, int] = {}

    def __len__(self) -> int:
        return len(self._queued) + len(self._taken)

    @property
    def should_flush(self) -> bool:
        """Whether waiting for more updates to join `ready` is of no use."""
        is_reading = self._here or self._away or self._waiting
        return self.urgent or not is_reading or len(self.ready) >= _MOST_AHEAD // 2

    @property
    def is_starting(self) -> bool:
        return self._started < _AT_ONCE

    @property
    def is_only_waiting(self) -> bool:
        """Whether nothing can be done until a child process has read a log."""
        return bool(self._away and not self._here and not self.ready)

    def add(self, sessions: list[Session]) -> None:
        """Before all that wait already, and the newest first."""
        new = {one for one in sessions if one not in self._queued and one not in self._taken}
        self._queued |= new
        self._waiting += sorted(new, key=lambda one: (one.entry.modified, one.entry.key))

    def drop(self, session: Session) -> None:
        self._queued.discard(session)

    def take(self, index: Index) -> list[Job]:
        """Updates for this index that are ready. Each is `done` once it is committed."""
        ready = [job for job in self.ready if job.session.index is index]
        later = [job for job in ready if not job.row][_AT_ONCE:]
        jobs = [job for job in ready if job not in later]
        self.ready = [job for job in self.ready if job not in jobs]
        self.urgent = False
        return jobs

    def done(self, job: Job) -> None:
        self._taken.discard(job.session)

    def dispatch(self) -> None:
        """Start as many reads as may run now."""
        if self._workers:
            self.collect(0)
        while self._waiting and not self._here and len(self._away) + len(self.ready) < _MOST_AHEAD:
            session = self._waiting.pop()
            if session not in self._queued:
                continue
            self._started += 1
            many = self._started > _AT_ONCE and (len(self._queued) >= _MANY or bool(self._away))
            self._queued.remove(session)
            self._taken.add(session)
            row, index, saved = session.row, session.index, None
            if row and index and session.checked is not None:
                saved = index.checkpoint(row)
            job = Job(session, session.entry, row, saved)
            if not (many and job.checkpoint is None and self._send_away(job)):
                self._start_here(job)

    def read_slice(self) -> bool:
        """Say whether there was anything to read in this thread."""
        if not self._here:
            return False
        (job, reading), started = self._here[-1], time.thread_time()
        try:
            next(reading)
        except StopIteration as stop:
            job.update = stop.value
            self.ready.append(job)
            is_growth = bool(job.checkpoint and len(self._queued) < _MANY)
            self.urgent = self.urgent or is_growth or self._started == _AT_ONCE
            self._busy.pop(job.session, None)
        except StoreBusyError:
            self._retry(job)
        else:
            job.spent += time.thread_time() - started
            if job.spent < _SLOW_SECONDS or not self._send_away(job):
                return True
        self._here.pop()[1].close()
        return True

    def collect(self, seconds: float) -> None:
        """Take in what the child processes have read, waiting this long for the first."""
        for ticket, update in self._workers.collect(seconds) if self._workers else ():
            job = self._away.pop(ticket)
            if update is None:
                job.stay_here = True
                self._start_here(job)
            else:
                job.update = update
                self.ready.append(job)

    def rest(self) -> None:
        """Let the child processes go."""
        if self._workers:
            self._workers.close()
            self._workers = None

    def close(self) -> None:
        for _, reading in self._here:
            reading.close()
        self.rest()

    def _retry(self, job: Job) -> None:
        """A session that stays out of reach remains stale, and so is named in each result."""
        self.done(job)
        self._busy[job.session] = self._busy.get(job.session, 0) + 1
        if self._busy[job.session] < _BUSY_TRIES:
            self.add([job.session])
        else:
            del self._busy[job.session]

    def _start_here(self, job: Job) -> None:
        self._here.append((job, self._updater.read(job.session.store, job.entry, job.checkpoint)))

    def _send_away(self, job: Job) -> bool:
        store = job.session.store
        if job.stay_here or not isinstance(store, _REOPENABLE) or type(store) not in _REOPENABLE:
            return False
        if self._workers is None:
            from .workers import Workers

            self._workers = Workers()
        self._away[id(job)] = job
        self._workers.submit(id(job), (type(store), store.location, job.entry, job.checkpoint))
        return True
