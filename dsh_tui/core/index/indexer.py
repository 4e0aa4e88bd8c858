"""Keeps the index in step with the logs that it is told to track, a short slice at a time."""

import time
from collections.abc import Generator
from contextlib import suppress

import apsw
from msgspec.structs import replace

from ..stores.protocol import Entry, Store
from .backlog import Backlog, Job, TrackedLog
from .cleanup import Cleanup
from .database import DAMAGE, IndexDatabase, SessionRow
from .updates import Update

_BATCH_SECONDS = 0.05
_LONGEST_BATCH_SECONDS = 1.2
"""The first sessions of a build show soon. Later batches grow, which keeps FTS small."""
_COLLECT_SECONDS = 0.005
_PATIENCE_SECONDS = 5.0
"""Another process that holds the index this long without a commit is taken to be stopped."""

Slices = Generator[None, None, None]


class Indexer:
    """Live sessions and transient stores go to a database in memory, and all others to `file`."""

    def __init__(self, file: IndexDatabase | None) -> None:
        self.file = file
        self.logs: dict[str, TrackedLog] = {}
        """By key."""
        self.lagging: set[TrackedLog] = set()
        """Those whose row does not cover their log."""
        self._memory: IndexDatabase | None = None
        self._backlog = Backlog()
        self._cleanup = Cleanup(self.logs)
        self._changed: set[str] = set()
        self._unreadable: set[TrackedLog] = set()
        self._verdicts: dict[TrackedLog, SessionRow] = {}
        self._unmerged: set[IndexDatabase] = set()
        self._writing: Slices | None = None
        self._is_rewriting = False
        """Whether the open transaction has changed rows that searches use."""
        self._written_at = time.monotonic()
        self._batch_seconds = _BATCH_SECONDS
        self._blocked_since: float | None = None
        self.reload()

    @property
    def waiting(self) -> int:
        """How many logs are still to be read or written."""
        return len(self._backlog)

    @property
    def has_work(self) -> bool:
        return bool(self._writing or self._backlog or self._verdicts or self._cleanup.is_due)

    def track(self, store: Store, entry: Entry) -> None:
        """A session has come, or its log has changed."""
        log = self.logs.get(entry.key)
        if log and log.store is store:
            log.entry = entry
        else:
            self.untrack(entry.key)
            database = self.file if self.file and not store.transient else self._in_memory()
            row = database.rows.get(entry.key)
            log = TrackedLog(store, entry, database, row.revision if row else None)
            self.logs[entry.key] = log
            self._changed.add(entry.key)
        self._check(log)

    def untrack(self, key: str) -> None:
        """Its row stays in the file for as long as its text is on disk."""
        if log := self.logs.pop(key, None):
            self.lagging.discard(log)
            self._unreadable.discard(log)
            self._backlog.drop(log)
            self._cleanup.request(log.database)

    def schedule(self, *, everything: bool = False) -> None:
        """Queue the lagging logs. With `everything`, also retry and check what may have changed."""
        if everything:
            for log in list(self._unreadable):
                self._start_over(log)
            if self.file:
                self._cleanup.request(self.file, unless_recent=True)
        self._backlog.add(list(self.lagging))

    def reread(self) -> None:
        """Have every stored session read again from its start."""
        for log in self.logs.values():
            if not log.entry.live:
                self._start_over(log)

    def reload(self) -> bool:
        """Take in what other processes have written. Say whether it is at odds with an entry."""
        if self._writing or not self.file or not (keys := self.file.reload()):
            return False
        self._blocked_since, logs = None, [self.logs[key] for key in keys & self.logs.keys()]
        for log in (log for log in logs if log.database is self.file):
            log.indexed_revision = log.row.revision if log.row else None
            self._changed.add(log.entry.key)
            self._check(log)
        return not self.lagging.isdisjoint(logs)

    def take_changes(self) -> set[str]:
        """The keys of the sessions that have another row than at the last call."""
        changed, self._changed = self._changed, set()
        return changed

    def keep_verdict(self, key: str, revision: str, verdict: bytes, refused: bool) -> None:
        """It is dropped unless it is about the revision that the index has."""
        if (log := self.logs.get(key)) and (row := log.row) and log.indexed_revision == revision:
            self._verdicts[log] = replace(row, verdict=verdict, refused=refused)

    def step(self, seconds: float) -> None:
        """Do a slice of work, or wait at most this long for a child process."""
        backlog = self._backlog
        backlog.start_reads()
        self._writing = self._writing or self._next_write()
        if self._writing:
            self._write_slice(self._writing)
        elif not backlog.read_slice():
            backlog.collect(min(seconds, _BATCH_SECONDS))
        if not backlog:
            backlog.stop_workers()
            self._batch_seconds = _BATCH_SECONDS

    def tidy(self) -> bool:
        """Each commit leaves FTS a segment. Left to pile up, all are merged in one long commit."""
        while self._unmerged and not self._writing:
            database = self._unmerged.pop()
            with suppress(apsw.BusyError):  # whoever is writing will tidy up
                if database.merge():
                    self._unmerged.add(database)
                    return True
        return False

    def make_searchable(self) -> None:
        """Leave no session half-written, without waiting for the backlog."""
        while self._writing and self._is_rewriting:
            self._write_slice(self._writing)

    def stop(self) -> None:
        """Give up the open transaction and the child processes. `schedule` starts anew."""
        if self._writing:
            with suppress(apsw.Error):
                self._writing.close()
        self._writing = None
        self._backlog.close()
        self._backlog = Backlog()

    def close(self) -> None:
        self.stop()
        for database in filter(None, (self.file, self._memory)):
            database.close()

    def _check(self, log: TrackedLog) -> None:
        if (row := log.row) and not row.revision:
            self._unreadable.add(log)
        else:
            self._unreadable.discard(log)
        if log.indexed_revision == log.entry.revision:
            self.lagging.discard(log)
            self._backlog.drop(log)
        else:
            self.lagging.add(log)

    def _start_over(self, log: TrackedLog) -> None:
        log.indexed_revision = None
        self.lagging.add(log)

    def _is_tracked(self, log: TrackedLog) -> bool:
        return self.logs.get(log.entry.key) is log

    def _in_memory(self) -> IndexDatabase:
        self._memory = self._memory or IndexDatabase()
        return self._memory

    def _next_write(self) -> Slices | None:
        backlog = self._backlog
        has_waited = time.monotonic() - self._written_at > self._batch_seconds
        if backlog.ready and (has_waited or backlog.should_flush):
            return self._write_updates(backlog.ready[0].log.database)
        if self._verdicts:
            return self._write_verdicts(next(iter(self._verdicts)).database)
        if self._cleanup.is_due and not backlog:
            return self._clean_up()
        return None

    def _write_slice(self, writing: Slices) -> None:
        self._writing = None
        try:
            next(writing)
        except StopIteration:
            self._written_at, self._blocked_since = time.monotonic(), None
        except apsw.BusyError:
            self._blocked_since = self._blocked_since or time.monotonic()
            if time.monotonic() - self._blocked_since > _PATIENCE_SECONDS:
                self._fall_back_to_memory()
        else:
            self._writing = writing

    def _fall_back_to_memory(self) -> None:
        """For the logs that another process keeps us from writing to the file."""
        self._blocked_since, self._verdicts = None, {}
        for log in self.lagging:
            if log.database is self.file:
                log.database, log.indexed_revision = self._in_memory(), None
                self._changed.add(log.entry.key)

    def _write_updates(self, database: IndexDatabase) -> Slices:
        """One transaction, which goes on for a while if more updates are on their way."""
        backlog, taken, written = self._backlog, list[Job](), list[Job]()
        deadline = time.monotonic() + (0 if backlog.is_urgent else self._batch_seconds)
        self._batch_seconds = min(self._batch_seconds * 2, _LONGEST_BATCH_SECONDS)
        try:
            with database.transaction():
                while (jobs := backlog.take(database)) or backlog.waits_for_workers:
                    taken += jobs
                    claimed = [(job, row) for job in jobs if (row := self._claim(database, job))]
                    written += (job for job, _ in claimed)
                    self._is_rewriting = any(job.row for job, _ in claimed)
                    yield from _apply(database, claimed)
                    if self._is_rewriting or time.monotonic() >= deadline:
                        break
                    if not jobs:
                        backlog.collect(_COLLECT_SECONDS)
                        yield
            for job in written:
                job.log.indexed_revision = job.entry.revision
                self._changed.add(job.entry.key)
            self._unmerged.add(database)
            self._cleanup.notice_removals(database)
        except _UnindexableLog as failure:
            # The batch is rolled back. The others are read again, and this one is marked.
            taken.remove(failure.job)
            backlog.ready.append(failure.job)
        finally:
            self._is_rewriting = False
            for job in taken:
                backlog.done(job)
                if self._is_tracked(job.log):
                    self._check(job.log)
                else:
                    self._cleanup.request(database)
            backlog.add([job.log for job in taken if job.log in self.lagging])

    def _claim(self, database: IndexDatabase, job: Job) -> SessionRow | None:
        log, update = job.log, job.update
        assert update
        if log not in self.lagging:
            return None
        if log.row and not update.revision and log.row.summary == update.summary:
            log.indexed_revision = job.entry.revision  # it is as unreadable as it was
            return None
        return database.claim(log.store.location, job.entry, job.row, update)

    def _clean_up(self) -> Slices:
        removed = yield from self._cleanup.run(should_pause=lambda: bool(self._backlog))
        for key in self.logs.keys() & removed:  # it came back while it was being removed
            self._start_over(self.logs[key])
            self._changed.add(key)
            self.schedule()

    def _write_verdicts(self, database: IndexDatabase) -> Slices:
        logs = [log for log in self._verdicts if log.database is database]
        with database.transaction():
            for log in logs:
                database.keep_verdict(log.entry.key, self._verdicts.pop(log))
        self._changed.update(log.entry.key for log in logs)
        yield


class _UnindexableLog(Exception):
    """The database refused a value of this job's update, which now records that failure."""

    def __init__(self, job: Job, error: Exception) -> None:
        self.job, job.update = job, Update.of_failure(job.entry, error)


def _apply(database: IndexDatabase, claimed: list[tuple[Job, SessionRow]]) -> Slices:
    """FTS5 flushes when a rowid decreases, so delete for all jobs before inserting for any."""
    for job, row in claimed:
        if job.row and job.update:
            yield from database.retract(row.number, job.update)
    for job, row in claimed:
        assert job.update
        try:
            yield from database.insert(row.number, job.update)
        except Exception as error:
            if isinstance(error, (*DAMAGE, apsw.Error)) and type(error) is not apsw.TooBigError:
                raise  # the fault lies with the index, not with this log
            raise _UnindexableLog(job, error) from error
        job.update = None
