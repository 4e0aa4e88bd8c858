"""Keeps the index in step with the corpus, a short slice of work at a time."""

import time
from collections.abc import Generator, Sequence, Set
from contextlib import suppress

import apsw

from ..errors import StoreError
from ..stores.protocol import Entry
from .backlog import Backlog, Job
from .corpus import Corpus, Session
from .index import Index, Row
from .results import Progress

_BATCH_SECONDS = 0.05
_LONGEST_BATCH_SECONDS = 1.2
"""The first sessions of a build show soon. Later batches grow, which keeps FTS small."""
_JUDGE_SECONDS = 0.5
_PATIENCE_SECONDS = 5.0
"""Another process that holds the index this long without a commit is taken to be stopped."""

Slices = Generator[None, None, None]


class Indexer:
    """Live sessions and transient stores go to an index in memory, and all others to `file`."""

    def __init__(self, corpus: Corpus, file: Index | None) -> None:
        self.corpus, self.file = corpus, file
        self.lagging: set[Session] = set()
        """Sessions whose row does not cover their log."""
        self._memory: Index | None = None
        self._backlog = Backlog()
        self._rows: dict[str, dict[str, Row]] = {}
        """What the file holds, by store and key."""
        self._swept: dict[str, Sequence[Entry]] = {}
        self._removals: list[tuple[Index, str]] = []
        self._outside_writes = -1
        self._writing: Slices | None = None
        self._scrub_due = False
        self._written_at = self._judged_at = time.monotonic()
        self._batch_seconds = _BATCH_SECONDS
        self._blocked_since: float | None = None
        for session in corpus.sessions.values():
            session.index = session.row = session.checked = None
        corpus.touched.update(corpus.sessions.values())

    @property
    def progress(self) -> Progress:
        total = len(self.corpus.sessions)
        return Progress(max(total - len(self._backlog), 0), total)

    def refresh(self, changed: Set[str] | None = None) -> None:
        self.corpus.observe(changed)
        self.corpus.judge_unfinished()
        self._judged_at = time.monotonic()
        self.take_changes()
        self._backlog.add(list(self.lagging))

    def reread(self) -> None:
        """Have every stored session read again from its start."""
        self.take_changes()
        for session in self.corpus.sessions.values():
            if not session.entry.live:
                session.checked = None
                self.lagging.add(session)
        self._backlog.add(list(self.lagging))

    def work(self, seconds: float) -> bool:
        """Say whether more remains."""
        backlog, now = self._backlog, time.monotonic()
        deadline = now + seconds
        if now - self._judged_at > _JUDGE_SECONDS:
            self.corpus.judge_unfinished()
            self._judged_at = now
        self.take_changes()
        while self._has_work():
            backlog.dispatch()
            if self._writing is None:
                self._writing = self._next_write()
            if self._writing:
                self._write_slice(self._writing)
            elif not backlog.read_slice():
                backlog.collect(min(deadline - time.monotonic(), _BATCH_SECONDS))
            if time.monotonic() >= deadline:
                break
        if not backlog:
            backlog.rest()
            self._batch_seconds = _BATCH_SECONDS
        return self._has_work()

    def _has_work(self) -> bool:
        return bool(self._writing or self._backlog or self._removals or self._scrub_due)

    def close(self) -> None:
        if self._writing:
            with suppress(apsw.Error):
                self._writing.close()
        self._backlog.close()
        for index in filter(None, (self.file, self._memory)):
            index.close()

    def take_changes(self) -> None:
        corpus = self.corpus
        if self.file and not self._writing:
            self._follow_other_processes(self.file)
        touched, corpus.touched = corpus.touched, set()
        stale = []
        for session in touched:
            if corpus.sessions.get(session.entry.key) is not session:
                self._release(session)
                continue
            if session.index is None:
                self._place(session)
            corpus.describe(session)
            if session.is_stale:
                stale.append(session)
        self.lagging.update(stale)
        self._backlog.add(stale)
        if self.file and not self._writing:
            self._sweep(self.file)

    def _follow_other_processes(self, file: Index) -> None:
        if self._outside_writes == (writes := file.outside_writes()):
            return
        self._outside_writes, self._blocked_since, self._swept = writes, None, {}
        self._scrub_due = file.needs_scrub()
        self._rows = {store: file.rows(store, rows) for store, rows in self._rows.items()}
        for session in self.corpus.sessions.values():
            if session.index is file:
                row = self._rows[session.store.location].get(session.entry.key)
                if row is not session.row:
                    self._adopt(session, row)
                    self.corpus.touched.add(session)

    def _adopt(self, session: Session, row: Row | None) -> None:
        """Take a row that another process, or an earlier run, has written."""
        if row is None or session.is_stale or row.revision == session.entry.revision:
            session.checked = row.revision if row else None
        session.row = row
        self.corpus.note_change(session)
        if not session.is_stale:
            self.lagging.discard(session)
            self._backlog.drop(session)

    def _place(self, session: Session) -> None:
        if self.file and not session.store.transient:
            session.index = self.file
            self._adopt(
                session, self._rows_of(self.file, session.store.location).get(session.entry.key)
            )
        else:
            session.index = self._memory = self._memory or Index()
            self.corpus.note_change(session)

    def _rows_of(self, file: Index, store: str) -> dict[str, Row]:
        if store not in self._rows:
            self._rows[store] = file.rows(store, {})
        return self._rows[store]

    def _release(self, session: Session) -> None:
        """Rows in the file outlive an unmount, and the time that their session is live."""
        self.lagging.discard(session)
        self._backlog.drop(session)
        if session.index and session.index is not self.file and session.row:
            self._removals.append((session.index, _memory_name(session)))

    def _sweep(self, file: Index) -> None:
        """Rows go only when their own store was listed without them."""
        for store in self.corpus.stores:
            listing = self.corpus.listings.get(store.location)
            if store.transient or listing is None or listing is self._swept.get(store.location):
                continue
            self._swept[store.location], rows = listing, self._rows_of(file, store.location)
            if gone := rows.keys() - {entry.key for entry in listing}:
                # Another process may have indexed a session that is newer than that listing.
                with suppress(StoreError):
                    gone -= {entry.key for entry in store.entries()}
                    self._removals += [(file, key) for key in gone]
                    for key in gone:
                        del rows[key]

    def _next_write(self) -> Slices | None:
        backlog = self._backlog
        if self._removals:
            return self._remove(self._removals[0][0])
        waited = time.monotonic() - self._written_at > self._batch_seconds
        if backlog.ready and (
            waited or backlog.urgent or backlog.is_full or not backlog.is_reading
        ):
            return self._write(backlog.ready[0].session.index)
        return self._scrub(self.file) if self.file and self._scrub_due and not backlog else None

    def _write_slice(self, writing: Slices) -> None:
        self._writing = None
        try:
            next(writing)
            self._writing = writing
        except StopIteration:
            self._written_at, self._blocked_since = time.monotonic(), None
            self.take_changes()
        except apsw.BusyError:
            self._blocked_since = self._blocked_since or time.monotonic()
            if time.monotonic() - self._blocked_since > _PATIENCE_SECONDS:
                self._go_round_the_file()
            self.take_changes()

    def _go_round_the_file(self) -> None:
        """Index in memory what another process keeps us from writing."""
        self._blocked_since, self._scrub_due = None, False
        self._removals = [one for one in self._removals if one[0] is not self.file]
        self._memory = self._memory or Index()
        for session in self.lagging:
            if session.index is self.file:
                session.index, session.row, session.checked = self._memory, None, None
                self.corpus.note_change(session)

    def _write(self, index: Index | None) -> Slices:
        """One transaction, which goes on for a while if updates keep coming."""
        assert index
        backlog, taken, written = self._backlog, list[Job](), list[tuple[Job, Row]]()
        self._batch_seconds = min(self._batch_seconds * 2, _LONGEST_BATCH_SECONDS)
        with index.transaction(patient=False):
            deadline = time.monotonic() + self._batch_seconds
            while jobs := backlog.take(index):
                claimed = [(job, row) for job in jobs if (row := self._claim(index, job))]
                for job, row in claimed:
                    if job.row and job.update:
                        yield from index.retract(row.number, job.update)
                for job, row in claimed:
                    assert job.update
                    yield from index.insert(row.number, job.update)
                    job.update = None
                taken, written = taken + jobs, written + claimed
                if time.monotonic() > deadline:
                    break
        for job, row in written:
            self._commit(job, row, index)
        for job in taken:
            backlog.done(job)
            self.corpus.touched.add(job.session)
        if index is self.file:
            self._scrub_due = index.needs_scrub()

    def _claim(self, index: Index, job: Job) -> Row | None:
        session = job.session
        if self.corpus.sessions.get(job.entry.key) is not session or not session.is_stale:
            return None
        assert job.update
        name = job.entry.key if index is self.file else _memory_name(session)
        return index.claim(session.store.location, name, job.row, job.update)

    def _commit(self, job: Job, row: Row, index: Index) -> None:
        session = job.session
        session.row, session.checked = row, row.revision
        if index is self.file:
            self._rows[session.store.location][job.entry.key] = row
            if self.corpus.sessions.get(job.entry.key) is not session:
                self._swept.pop(session.store.location, None)
        self.lagging.discard(session)
        self.corpus.note_change(session)

    def _remove(self, index: Index) -> Slices:
        with index.transaction(patient=False):
            keys = [key for owner, key in self._removals if owner is index]
            self._removals = [one for one in self._removals if one[0] is not index]
            for key in keys:
                yield from index.remove(key)
        if index is self.file:
            self._outside_writes = -1  # it may have taken rows of other stores too

    def _scrub(self, file: Index) -> Slices:
        """It gives way to new events, and goes on later."""
        for _ in file.scrub():
            yield
            if self._backlog or self.corpus.touched:
                return
        self._scrub_due = False


def _memory_name(session: Session) -> str:
    """A key can come back, as another session, before the rows of the first are removed."""
    return f"{session.born}:{session.entry.key}"
