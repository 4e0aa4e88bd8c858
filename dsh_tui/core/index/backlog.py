"""Logs that wait to be read: small reads happen in this thread, the rest in child processes."""

import time
from collections.abc import Generator
from typing import TYPE_CHECKING

from msgspec import Struct

from ..errors import StoreBusyError
from ..stores.protocol import Entry, Store
from .database import IndexDatabase, SessionRow
from .updates import Update

if TYPE_CHECKING:
    from .updater import Updater
    from .workers import Workers

_WORTH_A_WORKER = 32
"""Fewer new logs are read here before a child process would have started."""
_SLOW_SECONDS = 0.06
"""A read that takes longer here starts over in a child process."""
_MOST_AHEAD = 96
"""Bounds the updates that are in memory at once."""
_FIRST_SCREEN = 10
"""So many logs are read here and written at once, so that the list has titles early."""
_BUSY_TRIES = 3


class TrackedLog(Struct, eq=False):
    """A session that the indexer was asked to keep current."""

    store: Store
    entry: Entry
    database: IndexDatabase
    indexed_revision: str | None
    """The revision that its row covers. None has it read again from its start."""

    @property
    def row(self) -> SessionRow | None:
        return self.database.rows.get(self.entry.key)


class Job(Struct, eq=False):
    """One read of a log, from the queue to the commit."""

    log: TrackedLog
    entry: Entry
    row: SessionRow | None
    """What the update goes on from."""
    checkpoint: bytes | None
    update: Update | None = None
    seconds_spent: float = 0
    failed_in_worker: bool = False


class Backlog:
    def __init__(self) -> None:
        self.ready: list[Job] = []
        """Read, and waiting to be written."""
        self.is_urgent = False
        """Whether `ready` holds a job that should not wait for a batch to fill."""
        self._queue: dict[TrackedLog, None] = {}
        """An ordered set. The next one is last."""
        self._in_progress: set[TrackedLog] = set()
        self._local_reads: list[tuple[Job, Generator[None, None, Update]]] = []
        self._worker_jobs: dict[int, Job] = {}
        self._workers: Workers | None = None
        self._updater: Updater | None = None
        self._started = 0
        self._busy_tries: dict[TrackedLog, int] = {}

    def __len__(self) -> int:
        return len(self._queue) + len(self._in_progress)

    @property
    def should_flush(self) -> bool:
        """Whether waiting for more updates to join `ready` is of no use."""
        is_reading = self._local_reads or self._worker_jobs or self._queue
        return self.is_urgent or not is_reading or len(self.ready) >= _MOST_AHEAD // 2

    @property
    def waits_for_workers(self) -> bool:
        """Whether nothing can be done until a child process has read a log."""
        return bool(self._worker_jobs and not self._local_reads and not self.ready)

    def add(self, logs: list[TrackedLog]) -> None:
        """They go before all that wait already, the newest first."""
        for log in sorted(logs, key=lambda log: (log.entry.modified, log.entry.key)):
            if log not in self._in_progress:
                self._queue[log] = None

    def drop(self, log: TrackedLog) -> None:
        self._queue.pop(log, None)

    def take(self, database: IndexDatabase) -> list[Job]:
        """Ready jobs for this database. Call `done` for each once it is committed."""
        ready = [job for job in self.ready if job.log.database is database]
        later = [job for job in ready if not job.row][_FIRST_SCREEN:]
        jobs = [job for job in ready if job not in later]
        self.ready = [job for job in self.ready if job not in jobs]
        self.is_urgent = False
        return jobs

    def done(self, job: Job) -> None:
        self._in_progress.discard(job.log)

    def start_reads(self) -> None:
        """As many as may run now."""
        self.collect(0)
        while self._queue and not self._local_reads:
            if len(self._worker_jobs) + len(self.ready) >= _MOST_AHEAD:
                return
            are_many = len(self._queue) >= _WORTH_A_WORKER or self._worker_jobs
            log, _ = self._queue.popitem()
            self._in_progress.add(log)
            self._started += 1
            row = log.row
            goes_on = row and log.indexed_revision is not None
            job = Job(
                log, log.entry, row, log.database.checkpoint(row) if row and goes_on else None
            )
            suits_a_worker = are_many and self._started > _FIRST_SCREEN and not job.checkpoint
            if not (suits_a_worker and self._send_to_worker(job)):
                self._start_here(job)

    def read_slice(self) -> bool:
        """Say whether there was anything to read in this thread."""
        if not self._local_reads:
            return False
        (job, reading), started = self._local_reads[-1], time.thread_time()
        try:
            next(reading)
        except StopIteration as stop:
            job.update = stop.value
            self.ready.append(job)
            is_an_append = bool(job.checkpoint and len(self._queue) < _WORTH_A_WORKER)
            self.is_urgent = self.is_urgent or is_an_append or self._started == _FIRST_SCREEN
            self._busy_tries.pop(job.log, None)
        except StoreBusyError:
            self._retry(job)
        else:
            job.seconds_spent += time.thread_time() - started
            if job.seconds_spent < _SLOW_SECONDS or not self._send_to_worker(job):
                return True
        self._local_reads.pop()[1].close()
        return True

    def collect(self, seconds: float) -> None:
        """Take in what the child processes have read, waiting this long for the first."""
        for ticket, update in self._workers.collect(seconds) if self._workers else ():
            job = self._worker_jobs.pop(ticket)
            if update is None:
                job.failed_in_worker = True
                self._start_here(job)
            else:
                job.update = update
                self.ready.append(job)

    def stop_workers(self) -> None:
        if self._workers:
            self._workers.close()
            self._workers = None

    def close(self) -> None:
        for _, reading in self._local_reads:
            reading.close()
        self.stop_workers()

    def _retry(self, job: Job) -> None:
        """A session that stays out of reach keeps lagging, and so is named in each result."""
        self.done(job)
        if (tries := self._busy_tries.pop(job.log, 0) + 1) < _BUSY_TRIES:
            self._busy_tries[job.log] = tries
            self.add([job.log])

    def _start_here(self, job: Job) -> None:
        if self._updater is None:
            from .updater import Updater

            self._updater = Updater()
        reading = self._updater.read(job.log.store, job.entry, job.checkpoint)
        self._local_reads.append((job, reading))

    def _send_to_worker(self, job: Job) -> bool:
        store = job.log.store
        if job.failed_in_worker or not (reopen := store.reopener()):
            return False
        if self._workers is None:
            from .workers import Workers

            self._workers = Workers()
        self._worker_jobs[id(job)] = job
        self._workers.submit(id(job), (reopen, store.location, job.entry, job.checkpoint))
        return True
