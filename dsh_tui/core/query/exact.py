"""Reads that go to the logs themselves, and need no index."""

from __future__ import annotations

import threading
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from itertools import islice
from typing import TYPE_CHECKING

from msgspec import field
from msgspec.structs import asdict

from ..cancel import Cancel
from ..catalog.catalog import Catalog, ListedSession, SessionRecord, repeated_keys
from ..catalog.lookup import LAST, id_starts_with, last_active
from ..catalog.summary import SessionInfo, judge
from ..errors import QueryError, StoreError, failing
from ..index.tokens import flatten, fold_case
from ..limits import whole_number
from ..log import payloads as p
from ..log.model import CHUNK, Event, Header
from ..log.text import searchable_text
from ..log.versions import current_type, decode_as, interpret, upgrade_legacy
from ..search.filters import (
    EXACT_KINDS,
    SESSION_KINDS,
    Clause,
    Filters,
    admits_session,
    parse_filters,
)
from ..search.results import EventRecord
from . import results as r
from .records import SessionRecords

if TYPE_CHECKING:
    from ..catalog.loaded import LoadedLog, SessionLog


class _Title(p.Title):
    message_seqs: list[int] = field(default_factory=list)
    source: object = None


class ExactReads:
    """Each takes a session's id or, where two sessions have one id, its key."""

    def __init__(self, catalog: Catalog, lock: threading.RLock, read_window_max: int) -> None:
        self._catalog, self._lock, self._read_window_max = catalog, lock, read_window_max
        self._records: SessionRecords | None = None
        self._last_log: tuple[str, str, SessionLog] | None = None
        """With its key and revision. Calls about one session tend to come in a row."""

    def list_sessions(self, *, cancel: Cancel | None = None) -> list[SessionRecord]:
        """The newest first, and identical copies in several stores once."""
        with self._reading(cancel) as stop:
            self._observe()
            records = self._all_records(stop)
            if not records.repeats_an_id:
                return list(records.by_key.values())
            copies = repeated_keys(self._catalog.sessions.values(), read=stop)
            return [record for key, record in records.by_key.items() if key not in copies]

    def filter_sessions(
        self, filters: Filters, *, cancel: Cancel | None = None
    ) -> list[SessionRecord]:
        clauses = parse_filters(filters, SESSION_KINDS)
        return [one for one in self.list_sessions(cancel=cancel) if admits_session(clauses, one)]

    def list_events(self, session_id: str, *, cancel: Cancel | None = None) -> list[EventRecord]:
        log = self._log(session_id, cancel)
        return [_record(log, event) for event in _events(log)]

    def filter_events(
        self, session_id: str, filters: Filters, *, cancel: Cancel | None = None
    ) -> list[r.EventDocument]:
        clauses, found = parse_filters(filters, EXACT_KINDS), []
        log = self._log(session_id, cancel)
        for event in log.rows_from(0):
            if event.type != CHUNK and (text := searchable_text(interpret(event))):
                document = r.EventDocument(**asdict(_record(log, event)), text=text)
                if all(_admits(clause, document) for clause in clauses):
                    found.append(document)
        return found

    def read_session(self, session_id: str, *, cancel: Cancel | None = None) -> r.SessionEvents:
        log = self._log(session_id, cancel)
        return r.SessionEvents(_header(log), list(_events(log)))

    def read_surface(self, session_id: str, *, cancel: Cancel | None = None) -> r.SurfaceView:
        """What the model would see next, in its order."""
        log = self._log(session_id, cancel)
        events = [_event(log, event.seq) for event in log.surface()]
        return r.SurfaceView(_header(log), events, _length(log) - 1 if _length(log) else None)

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
        target = _event(log, seq)
        start, end = max(seq - before, 0), min(seq + after, _length(log) - 1)
        events = list(islice(_events(log, start), end - start + 1))
        return r.EventWindow(_header(log), events, target, start, end)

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
                                self._catalog.refresh()
                            session = self._session(id)
                        value = _title_of(self._load(session, stop))
                    outcomes.append(r.TitleOutcome(id, "fulfilled", value))
                except QueryError as error:
                    stop.check()
                    outcomes.append(r.TitleOutcome(id, "rejected", reason=error))
        return outcomes

    def trace_session(self, session_id: str, *, cancel: Cancel | None = None) -> r.SessionTrace:
        with self._reading(cancel) as stop:
            self._observe(self._named(session_id))
            key, known = self._session(session_id).entry.key, self._all_records(stop)
            relatives = (*known.families.ancestors(key), *known.families.descendants(key))
            self._observe([key, *relatives, *known.headless])
            return self._all_records(stop).trace(self._session(session_id).entry.key)

    def trace_event(
        self, session_id: str, seq: int, *, cancel: Cancel | None = None
    ) -> r.EventTrace:
        log = self._log(session_id, cancel)
        links = log.links(target := _event(log, seq))
        return r.EventTrace(
            _header(log),
            _record(log, target),
            log.replaced_by(seq),
            links.replacers,
            links.replaced,
            links.sources,
            links.derived,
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

    def _observe(self, about: Sequence[str] = ()) -> None:
        self._catalog.refresh(about=about)
        self._check_listed()

    def _check_listed(self) -> None:
        for error in self._catalog.errors():
            raise QueryError("PERSISTENCE_FAILED", str(error)) from error

    def _all_records(self, cancel: Cancel) -> SessionRecords:
        if self._records is None or self._records.version != self._catalog.version:
            self._records = SessionRecords(self._catalog, cancel)
        return self._records

    def _named(self, name: object) -> list[str]:
        return self._catalog.listing().named(name) if isinstance(name, str) else []

    def _log(self, session_id: str, cancel: Cancel | None) -> LoadedLog:
        with self._reading(cancel) as stop:
            if not (session := self._live_session(session_id)):
                self._catalog.refresh(about=self._named(session_id))
                session = self._session(session_id)
            return self._load(session, stop)

    def _load(self, session: ListedSession, cancel: Cancel) -> LoadedLog:
        from ..catalog.loaded import LoadedLog, SessionLog

        entry, last, self._last_log = session.entry, self._last_log, None
        _, revision, log = last if last and last[0] == entry.key else ("", None, SessionLog())
        if revision != entry.revision or log.findings.damage:
            for batch in session.store.read(entry, log.position):
                log.absorb(batch)
                cancel.check()
        self._last_log = entry.key, entry.revision, log
        if log.header is None:
            detail = log.findings.damage.detail if log.findings.damage else "it has no header"
            message = f"cannot read {entry.path}: {detail}; `dsh-tui inspect` says more"
            raise QueryError("CORRUPT_SESSION", message)
        state, _ = judge(session.store, entry, log.summary(), session.grew_at)
        return LoadedLog(log, with_closers=state != "running")

    def _live_session(self, id: str) -> ListedSession | None:
        """Found without touching the store."""
        live = self._catalog.live
        entry = next((e for e in live.entries() if id in (e.name, e.key)), None) if live else None
        return ListedSession(live, entry, SessionInfo(entry)) if live and entry else None

    def _session(self, id: str) -> ListedSession:
        """By its key, its id, a unique start of its id or `last`, in the latest listing."""
        sessions = self._catalog.sessions
        if isinstance(id, str) and id in sessions:
            return sessions[id]
        self._check_listed()
        if not (id and isinstance(id, str) and (found := self._with_id(id))):
            raise QueryError("SESSION_NOT_FOUND", f"no session has the id {id!r}")
        found = [one for one in found if one.entry.live] or found
        copies = repeated_keys(found, read=Cancel()) if len(found) > 1 else ()
        found = [one for one in found if one.entry.key not in copies]
        if len(found) > 1:
            keys = ", ".join(one.entry.key for one in found)
            message = f"{len(found)} sessions have the id {id!r}; give one of their keys: {keys}"
            raise QueryError("SOURCE_CONFLICT", message)
        return found[0]

    def _with_id(self, id: str) -> list[ListedSession]:
        """A name is nearly always the id, so other headers are read only if names give nothing."""
        sessions = self._catalog.sessions
        named = (sessions[key] for key in self._named(id))
        if found := [one for one in named if one.record(one.header()).header.id == id]:
            return found
        ids = {key: one.header.id for key, one in self._all_records(Cancel()).by_key.items()}
        keys = [key for key, other in ids.items() if other == id]
        if id == LAST and not keys:
            places = [(one.store, one.entry) for one in sessions.values()]
            keys = [entry.key for _, _, entry in last_active(places)]
        keys = keys or [key for key, other in ids.items() if id_starts_with(other, id)]
        return [sessions[key] for key in keys]


def _header(log: LoadedLog) -> Header:
    assert log.header, "a log without one is refused when it is loaded"
    return log.header


def _length(log: LoadedLog) -> int:
    return log.events + len(log.closers)


def _events(log: LoadedLog, from_seq: int = 0) -> Iterator[Event]:
    """As the harness returns them: with the oldest shapes of v0 brought up to date."""
    events = log.events_from(from_seq)
    return events if log.version else (upgrade_legacy(one, _header(log).id) for one in events)


def _event(log: LoadedLog, seq: object) -> Event:
    if type(seq) is not int or not 0 <= seq < _length(log):
        message = (
            f"session {_header(log).id!r} has {_length(log)} events, and none with seq {seq!r}"
        )
        raise QueryError("EVENT_NOT_FOUND", message)
    return next(_events(log, seq))


def _record(log: LoadedLog, event: Event) -> EventRecord:
    return EventRecord(_header(log).id, event.seq, event.type, event.time, log.surface_of(event))


def _admits(clause: Clause, document: r.EventDocument) -> bool:
    if clause.kind == "text":
        text = fold_case(flatten(document.text))
        return all(needle and needle in text for needle in clause.values or ())
    if clause.kind == "type":
        return clause.admits(document.type, current_type(document.type))
    return clause.admits(getattr(document, clause.kind))


def _title_of(log: LoadedLog) -> r.TitleSnapshot:
    event = next((row for row in reversed(log.rows) if row.type == "session/title"), None)
    if event is None:
        return r.TitleSnapshot(_header(log), None)
    data = decode_as(event.raw, _Title)
    title = r.SessionTitle(data.title, data.message_seqs, data.source, event.seq, event.time)
    return r.TitleSnapshot(_header(log), title)
