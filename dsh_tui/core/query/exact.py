"""Reads that go to the logs themselves, and need no index."""

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import chain, islice

from msgspec import field

from ..cancel import Cancel
from ..catalog.catalog import Corpus, Session
from ..catalog.family import Families
from ..catalog.loaded import SessionLog
from ..catalog.summary import judge
from ..errors import QueryError, StoreError, failing
from ..index.tokens import flatten, fold_case
from ..limits import whole_number
from ..log import payloads as p
from ..log.model import CHUNK, Event, Header
from ..log.text import searchable_text
from ..log.versions import current_type, decode_as, interpret, upgrade_legacy
from ..search import results as r
from ..search.filters import (
    EXACT_KINDS,
    SESSION_KINDS,
    Clause,
    Filters,
    admits_session,
    parse_filters,
)


class _Title(p.Title):
    message_seqs: list[int] = field(default_factory=list)
    source: object = None


class _Log:
    """A session's readable events, with the closers that a resume would add."""

    def __init__(self, session: Session, cancel: Cancel) -> None:
        self.stored = log = SessionLog()
        for batch in session.store.read(session.entry):
            log.absorb(batch)
            cancel.check()
        if log.header is None:
            detail = log.findings.damage.detail if log.findings.damage else "it has no header"
            message = f"cannot read {session.entry.path}: {detail}; `dsh-tui inspect` says more"
            raise QueryError("CORRUPT_SESSION", message)
        self.header: Header = log.header
        state, _ = judge(session.store, session.entry, log.summary(), session.grew_at)
        self.closers = [] if state == "running" else log.state.closers()
        self.length = log.state.next_seq + len(self.closers)

    def events(self, from_seq: int = 0) -> Iterator[Event]:
        closers = (one for one in self.closers if one.seq >= from_seq)
        events = chain(self.stored.events(from_seq), closers)
        if self.header.version:
            return events
        return (upgrade_legacy(event, self.header.id) for event in events)

    def event(self, seq: object) -> Event:
        if type(seq) is not int or not 0 <= seq < self.length:
            message = (
                f"session {self.header.id!r} has {self.length} events, and none with seq {seq!r}"
            )
            raise QueryError("EVENT_NOT_FOUND", message)
        return next(self.events(seq))

    def record(self, event: Event) -> r.EventRecord:
        surface = self.stored.surface_of(event)
        return r.EventRecord(self.header.id, event.seq, event.type, event.time, surface)


class ExactReads:
    """Each takes a session's id or, where two sessions have one id, its key."""

    def __init__(self, corpus: Corpus, read_window_max: int) -> None:
        self._corpus, self._read_window_max = corpus, read_window_max
        self._lock = threading.RLock()

    def list_sessions(self, *, cancel: Cancel | None = None) -> list[r.SessionRecord]:
        """The newest first."""
        with self._reading(cancel) as stop:
            self._observe()
            return self._corpus.records(stop).copy()

    def filter_sessions(
        self, filters: Filters, *, cancel: Cancel | None = None
    ) -> list[r.SessionRecord]:
        clauses = parse_filters(filters, SESSION_KINDS)
        return [one for one in self.list_sessions(cancel=cancel) if admits_session(clauses, one)]

    def list_events(self, session_id: str, *, cancel: Cancel | None = None) -> list[r.EventRecord]:
        log = self._log(session_id, cancel)
        return list(map(log.record, log.events()))

    def filter_events(
        self, session_id: str, filters: Filters, *, cancel: Cancel | None = None
    ) -> list[r.EventDocument]:
        clauses = parse_filters(filters, EXACT_KINDS)
        log, found = self._log(session_id, cancel), []
        for event in (*log.stored.rows, *log.closers):
            if event.type != CHUNK and (text := searchable_text(interpret(event))):
                surface = log.stored.surface_of(event)
                one = r.EventDocument(
                    log.header.id, event.seq, event.type, event.time, surface, text
                )
                if all(_admits(clause, one) for clause in clauses):
                    found.append(one)
        return found

    def read_session(self, session_id: str, *, cancel: Cancel | None = None) -> r.SessionEvents:
        log = self._log(session_id, cancel)
        return r.SessionEvents(log.header, list(log.events()))

    def read_surface(self, session_id: str, *, cancel: Cancel | None = None) -> r.SurfaceView:
        """What the model would see next, in its order."""
        log = self._log(session_id, cancel)
        events = [*map(log.event, log.stored.state.surface)]
        events += [closer for closer in log.closers if closer.surface_op]
        return r.SurfaceView(log.header, events, log.length - 1 if log.length else None)

    def read_event(
        self,
        session_id: str,
        seq: int,
        *,
        before: int = 0,
        after: int = 0,
        cancel: Cancel | None = None,
    ) -> r.EventWindow:
        whole_number(failing("INVALID_WINDOW"), "before", before, 0, self._read_window_max)
        whole_number(failing("INVALID_WINDOW"), "after", after, 0, self._read_window_max)
        log = self._log(session_id, cancel)
        target = log.event(seq)
        start, end = max(seq - before, 0), min(seq + after, log.length - 1)
        events = list(islice(log.events(start), end - start + 1))
        return r.EventWindow(log.header, events, target, start, end)

    def read_title(self, session_id: str, *, cancel: Cancel | None = None) -> r.SessionTitle | None:
        return self.read_title_snapshot(session_id, cancel=cancel).title

    def read_title_snapshot(
        self, session_id: str, *, cancel: Cancel | None = None
    ) -> r.TitleSnapshot:
        return _title_of(self._log(session_id, cancel))

    def read_title_snapshots(
        self, session_ids: Iterable[str], *, cancel: Cancel | None = None
    ) -> list[r.TitleOutcome]:
        """A failure affects only its own id."""
        outcomes, listed = [], False
        with self._reading(cancel) as stop:
            for id in dict.fromkeys([session_ids] if isinstance(session_ids, str) else session_ids):
                stop.check()
                try:
                    with self._reading(stop):
                        if not (session := self._live_session(id)):
                            if not listed:
                                listed = True
                                self._corpus.observe()
                            session = self._session(id)
                        value = _title_of(_Log(session, stop))
                    outcomes.append(r.TitleOutcome(id, "fulfilled", value))
                except QueryError as error:
                    stop.check()
                    outcomes.append(r.TitleOutcome(id, "rejected", reason=error))
        return outcomes

    def trace_session(self, session_id: str, *, cancel: Cancel | None = None) -> r.SessionTrace:
        with self._reading(cancel) as stop:
            self._observe(self._corpus.named(session_id))
            key, families = self._session(session_id).entry.key, self._families(stop)
            members = [key, *families.ancestors(key), *families.descendants(key)]
            self._observe([self._corpus.sessions[key] for key in members] + self._corpus.headless)
            key, families = self._session(session_id).entry.key, self._families(stop)
            records = {one.key: one for one in self._corpus.records(stop)}
            line = [records[one] for one in (key, *families.ancestors(key))]
            if line[-1].key in families.loop_roots:
                raise QueryError("INVALID_LINEAGE", "a session is its own ancestor")
            nodes = {key: r.Descendant(line[0], [])}
            for child in families.descendants(key):
                nodes[child] = r.Descendant(records[child], [])
                nodes[families.parent(child) or key].descendants.append(nodes[child])
            missing = line[-1].header.parent_session
            root = line[-1] if missing is None else None
            below = nodes[key].descendants
            return r.SessionTrace(line[0], line[1:], below, missing is None, root, missing)

    def trace_event(
        self, session_id: str, seq: int, *, cancel: Cancel | None = None
    ) -> r.EventTrace:
        log = self._log(session_id, cancel)
        target, replaced_by = log.event(seq), log.stored.replaced_by
        replacers = [seq]
        while replacers[-1] in replaced_by:
            replacers.append(replaced_by[replacers[-1]])
        citing = (row for row in (*log.stored.rows, *log.closers) if row.seq > seq)
        return r.EventTrace(
            log.header,
            log.record(target),
            replaced_by.get(seq),
            replacers[1:],
            [hidden for hidden, by in replaced_by.items() if by == seq],
            target.source_event_seqs or [],
            [row.seq for row in citing if seq in (row.source_event_seqs or ())],
        )

    @contextmanager
    def _reading(self, cancel: Cancel | None) -> Iterator[Cancel]:
        cancel = Cancel.of(cancel)
        cancel.check()
        try:
            with self._lock:
                yield cancel
        except StoreError as error:
            cancel.check()
            raise QueryError("PERSISTENCE_FAILED", str(error)) from error
        cancel.check()

    def _observe(self, about: Sequence[Session] = ()) -> None:
        self._corpus.observe(about=about)
        self._check_listed()

    def _families(self, cancel: Cancel) -> Families:
        return Families({one.key: one.header for one in self._corpus.records(cancel)})

    def _check_listed(self) -> None:
        for error in self._corpus.problems.values():
            raise QueryError("PERSISTENCE_FAILED", str(error)) from error

    def _log(self, session_id: str, cancel: Cancel | None) -> _Log:
        with self._reading(cancel) as stop:
            if not (session := self._live_session(session_id)):
                self._corpus.observe(about=self._corpus.named(session_id))
                session = self._session(session_id)
            return _Log(session, stop)

    def _live_session(self, id: str) -> Session | None:
        """Found without touching the store."""
        live = self._corpus.live
        entry = next((e for e in live.entries() if id in (e.name, e.key)), None) if live else None
        return Session.new(live, entry) if live and entry else None

    def _session(self, id: str) -> Session:
        """Among the sessions last listed."""
        sessions = self._corpus.sessions
        if isinstance(id, str) and id in sessions:
            return sessions[id]
        self._check_listed()
        if not (isinstance(id, str) and (found := self._corpus.with_id(id))):
            raise QueryError("SESSION_NOT_FOUND", f"no session has the id {id!r}")
        if len(found := [one for one in found if one.entry.live] or found) > 1:
            keys = ", ".join(one.entry.key for one in found)
            message = f"{len(found)} sessions have the id {id!r}; give one of their keys: {keys}"
            raise QueryError("SOURCE_CONFLICT", message)
        return found[0]


def _admits(clause: Clause, document: r.EventDocument) -> bool:
    if clause.kind == "text":
        text = fold_case(flatten(document.text))
        return all(needle and needle in text for needle in clause.values or ())
    if clause.kind == "type":
        return clause.admits(document.type, current_type(document.type))
    return clause.admits(getattr(document, clause.kind))


def _title_of(log: _Log) -> r.TitleSnapshot:
    event = next((row for row in reversed(log.stored.rows) if row.type == "session/title"), None)
    if event is None:
        return r.TitleSnapshot(log.header, None)
    data = decode_as(event.raw, _Title)
    title = r.SessionTitle(data.title, data.message_seqs, data.source, event.seq, event.time)
    return r.TitleSnapshot(log.header, title)
