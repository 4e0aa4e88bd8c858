"""Keeps the index in step with the corpus, a short slice of work at a time."""

import time
from collections.abc import Generator, Sequence, Set
from contextlib import suppress

import apsw

from ..catalog.catalog import Corpus, Session
from ..search.results import Progress
from .backlog import Backlog, Job
from .database import Index, Row
from .mirror import Mirror

_BATCH_SECONDS = 0.05
_LONGEST_BATCH_SECONDS = 1.2
"""The first sessions of a build show soon. Later batches grow, which keeps FTS small."""
_LULL_SECONDS = 0.005
_JUDGE_SECONDS = 0.5
_SCRUB_AGAIN_SECONDS = 2.0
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
        self._mirror = Mirror(file, corpus) if file else None
        self._backlog = Backlog()
        self._removals: list[tuple[Index, str]] = []
        self._writing: Slices | None = None
        self._untidy: set[Index] = set()
        self._all_layers = False
        self._rewriting = False
        """The open transaction has changed rows that searches use."""
        self._scrub_at: float | None = None
        self._written_at = self._judged_at = time.monotonic()
        self._batch_seconds = _BATCH_SECONDS
        self._blocked_since: float | None = None
        corpus.forget_index()

    @property
    def progress(self) -> Progress:
        total = len(self.corpus.sessions)
        return Progress(max(total - len(self._backlog), 0), total)

    @property
    def behind(self) -> set[Session]:
        """Sessions that may have text that the index lacks."""
        return self.lagging | self.corpus.unverified()

    def refresh(self, changed: Set[str] | None = None, about: Sequence[Session] = ()) -> None:
        self.corpus.observe(changed, about)
        if changed is None:  # reading the lock table can sleep, and would delay a new event
            self.corpus.judge_unfinished()
            self._judged_at = time.monotonic()
        self._take_changes()
        for session in self.corpus.unreadable if changed is None else ():
            session.checked = None  # the cause may have passed
            self.lagging.add(session)
        self._backlog.add(list(self.lagging))

    def reread(self) -> None:
        """Have every stored session read again from its start."""
        self._take_changes()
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
        self._take_changes()
        while self._has_work():
            backlog.dispatch()
            self._writing = self._writing or self._next_write()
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

    def tidy(self) -> bool:
        """Each commit leaves FTS a segment. Left to pile up, all are merged in one long commit."""
        while self._untidy and not self._writing:
            index = self._untidy.pop()
            with suppress(apsw.BusyError):  # whoever is writing will tidy up
                if index.merge():
                    self._untidy.add(index)
                    return True
        return False

    def add_all_layers(self) -> None:
        if not self._all_layers:
            while self._writing:
                self._write_slice(self._writing)
            for index in filter(None, (self.file, self._memory)):
                index.add_all_layers()
            self._all_layers = True

    def make_searchable(self) -> None:
        """Leave no session half-written, without waiting for the backlog."""
        while self._writing and self._rewriting:
            self._write_slice(self._writing)
        self._take_changes()

    def stop(self) -> None:
        """Give up the open transaction and the child processes. A refresh starts anew."""
        if self._writing:
            with suppress(apsw.Error):
                self._writing.close()
        self._writing = None
        self._backlog.close()
        self._backlog = Backlog()

    def close(self) -> None:
        self.stop()
        for index in filter(None, (self.file, self._memory)):
            index.close()

    def _has_work(self) -> bool:
        return bool(self._writing or self._backlog or self._removals or self._may_scrub())

    def _may_scrub(self) -> bool:
        return self._scrub_at is not None and self._scrub_at <= time.monotonic()

    def _take_changes(self) -> None:
        corpus, mirror = self.corpus, None if self._writing else self._mirror
        if mirror and mirror.catch_up():
            self._blocked_since = None
            self._note_chores()
        touched, corpus.touched = corpus.touched, set()
        stale = []
        for session in touched:
            if corpus.holds(session):
                if session.index is None:
                    self._place(session)
                corpus.describe(session)
                if session.is_stale:
                    stale.append(session)
                    continue
            elif session.index and session.index is not self.file and session.row:
                # Rows in the file outlive an unmount, and the time that their session is live.
                self._removals.append((session.index, _memory_name(session)))
            self.lagging.discard(session)
            self._backlog.drop(session)
        self.lagging.update(stale)
        self._backlog.add(stale)
        if mirror:
            self._removals += [(mirror.file, key) for key in mirror.deleted_keys()]

    def _note_chores(self) -> None:
        if self.file and self._scrub_at is None and self.file.needs_scrub():
            self._scrub_at = 0

    def _place(self, session: Session) -> None:
        if self._mirror and not session.store.transient:
            self._mirror.place(session)
        else:
            session.index = self._in_memory()
            self.corpus.note_change(session)

    def _in_memory(self) -> Index:
        if self._memory is None:
            self._memory = Index()
            if self._all_layers:
                self._memory.add_all_layers()
        return self._memory

    def _next_write(self) -> Slices | None:
        backlog = self._backlog
        if self._removals:
            return self._remove(self._removals[0][0])
        waited = time.monotonic() - self._written_at > self._batch_seconds
        if backlog.ready and (waited or backlog.should_flush):
            return self._write(backlog.ready[0].session.index)
        return self._scrub(self.file) if self.file and self._may_scrub() and not backlog else None

    def _write_slice(self, writing: Slices) -> None:
        self._writing = None
        try:
            next(writing)
        except StopIteration:
            self._written_at, self._blocked_since = time.monotonic(), None
        except apsw.BusyError:
            self._blocked_since = self._blocked_since or time.monotonic()
            if time.monotonic() - self._blocked_since > _PATIENCE_SECONDS:
                self._go_round_the_file()
        else:
            self._writing = writing
            return
        self._take_changes()

    def _go_round_the_file(self) -> None:
        """Index in memory what another process keeps us from writing."""
        self._blocked_since = None
        self._removals = [one for one in self._removals if one[0] is not self.file]
        memory = self._in_memory()
        for session in self.lagging:
            if session.index is self.file:
                session.index, session.row, session.checked = memory, None, None
                self.corpus.note_change(session)

    def _write(self, index: Index | None) -> Slices:
        """One transaction, which goes on for a while if more updates are on their way."""
        assert index
        backlog, taken, written = self._backlog, list[Job](), list[tuple[Job, Row]]()
        if not backlog.is_starting:  # slow first reads must not hold back the next titles
            self._batch_seconds = min(self._batch_seconds * 2, _LONGEST_BATCH_SECONDS)
        try:
            with index.transaction(patient=False):
                deadline = time.monotonic() + (0 if backlog.urgent else self._batch_seconds)
                while (jobs := backlog.take(index)) or backlog.is_only_waiting:
                    taken += jobs
                    claimed = [(job, row) for job in jobs if (row := self._claim(index, job))]
                    written += claimed
                    self._rewriting = any(job.row for job, _ in claimed)
                    yield from _apply(index, claimed)
                    if self._rewriting or time.monotonic() >= deadline:
                        break
                    if not jobs:
                        backlog.collect(_LULL_SECONDS)
                        yield
            for job, row in written:
                self._commit(job, row, index)
            self._untidy.add(index)
            self._note_chores()
        finally:
            self._rewriting = False
            for job in taken:
                backlog.done(job)
                self.corpus.touched.add(job.session)

    def _claim(self, index: Index, job: Job) -> Row | None:
        session, update = job.session, job.update
        assert update
        if not (self.corpus.holds(session) and session.is_stale):
            return None
        if session.row and not update.revision and session.row.summary == update.summary:
            session.checked = job.entry.revision  # it is as unreadable as it was
            return None
        name = job.entry.key if index is self.file else _memory_name(session)
        return index.claim(session.store.location, name, job.row, update)

    def _commit(self, job: Job, row: Row, index: Index) -> None:
        session = job.session
        session.row, session.checked = row, job.entry.revision
        if self._mirror and index is self.file:
            self._mirror.record(session, row)
        self.corpus.note_change(session)

    def _remove(self, index: Index) -> Slices:
        removals = [one for one in self._removals if one[0] is index]
        with index.transaction(patient=False):
            for _, key in removals:
                yield from index.remove(key)
        self._removals = list(set(self._removals) - set(removals))
        if self._mirror and index is self.file:
            self._mirror.distrust()  # it may have taken rows of other stores too

    def _scrub(self, file: Index) -> Slices:
        """It gives way to new events and to other processes, and goes on later."""
        try:
            for _ in file.scrub():
                yield
                if self._backlog or self.corpus.touched:
                    return
            self._scrub_at = None
        except apsw.BusyError:
            self._scrub_at = time.monotonic() + _SCRUB_AGAIN_SECONDS


def _apply(index: Index, claimed: list[tuple[Job, Row]]) -> Slices:
    """Removals come first, since FTS writes out all that it holds whenever an id falls."""
    for job, row in claimed:
        if job.row and job.update:
            yield from index.retract(row.number, job.update)
    for job, row in claimed:
        assert job.update
        yield from index.insert(row.number, job.update)
        job.update = None


def _memory_name(session: Session) -> str:
    """A key can come back, as another session, before the rows of the first are removed."""
    return f"{session.born}:{session.entry.key}"
