"""The worker thread. It takes requests first, keeps the index current between them, and posts
what changed."""

import os
import threading
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from concurrent.futures import Future
from contextlib import closing, suppress
from contextvars import copy_context
from typing import Any, TypeVar
from weakref import WeakValueDictionary

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.family import Families
from ..catalog.listing import Listing
from ..catalog.summary import SessionInfo
from ..clock import unix_ms
from ..errors import DshError, StoreBusyError
from ..language import tr
from ..query.service import SessionQuery
from ..stores.protocol import Store
from ..transcript.session import OpenSession
from .attention import BackgroundCheck
from .requests import RequestQueue, Work
from .watch import Watcher

T = TypeVar("T")

Report = Callable[[SessionQuery, Cancel], T | Generator[Any, None, T]]

_SLICE_SECONDS = 0.015
_SHORT_SLICE_SECONDS = 0.003
"""For indexing while a screen waits for something else."""
_HEAD_START_SECONDS = 0.1
"""With no index yet, the list waits at most so long for its first titles."""
_BACKLOG_POST_SECONDS = 0.25
_WATCH_AFTER_SECONDS = 0.6
"""Setting up the watches sooner would hold back the first screen."""
_TYPING_PAUSE_SECONDS = 0.6
_SCREENS_FIRST_SECONDS = 0.1
"""After a log has changed, the screens' requests go before its background check."""
_ANY_PAGE_SIZE = 10**9


class EngineSnapshot(Struct, frozen=True):
    """The stores at one moment."""

    listing: Listing = Listing({}, frozenset())
    listed: bool = False
    indexed: int = 0
    to_index: int = 0
    generation: int = -1
    """Moves whenever a search could give another answer."""
    running: int = 0
    attention: int = 0
    problems: tuple[str, ...] = ()

    @property
    def sessions(self) -> dict[str, SessionInfo]:
        return self.listing.sessions

    @property
    def families(self) -> Families:
        return self.listing.families

    @property
    def indexing(self) -> bool:
        return self.indexed < self.to_index


Change = EngineSnapshot | OpenSession | Exception
"""An exception means that the engine has stopped."""


class Engine:
    def __init__(self, store: Store, index: str | None = None) -> None:
        """Open the index. From here on, only the engine's thread may use `store`."""
        self.store = store
        self._query = SessionQuery(store, index, max_limit=_ANY_PAGE_SIZE)
        self.snapshot = EngineSnapshot()
        self._listener: Callable[[Change], object] = lambda _: None
        self._has_listener = threading.Event()
        self._requests = RequestQueue()
        self._wake = threading.Event()
        self._has_listed = threading.Event()
        self._started_at = 0.0
        self._stopping = self._had_sessions = False
        self._posted_at = 0.0
        self._busy = True
        # A session is followed for as long as someone holds it.
        self._open: WeakValueDictionary[str, OpenSession] = WeakValueDictionary()
        self._check = BackgroundCheck(self._query, self._open)
        self._checks_resume_at = 0.0
        self._recent: deque[OpenSession] = deque(maxlen=2)
        self._loading: dict[str, Iterator[None]] = {}
        self._caught_up: dict[str, SessionInfo] = {}
        self._thread = threading.Thread(
            target=copy_context().run,  # which holds the language
            args=[self._run],
            name="dsh-tui engine",
            daemon=True,
        )

    def prepare(self, wait_seconds: float) -> None:
        """List the store and read its newest logs. Wait at most so long for that."""
        if self._thread.ident is None:
            self._thread.start()
        self._has_listed.wait(wait_seconds)

    def start(self, post: Callable[[Change], object]) -> None:
        """`post` is called on the engine's thread."""
        self._listener, self._started_at = post, time.monotonic()
        self._has_listener.set()
        self.prepare(0)

    def ask(self, work: Work[T]) -> Future[T]:
        """Run `work` before any background work. Cancelling the future interrupts it."""
        future = self._requests.add(work)
        if self._stopping:
            future.cancel()
        self._wake.set()
        return future

    def report(self, build: Report[T]) -> Future[T]:
        """Like `ask`, for a function of `reports/`. It is the only way to the index."""
        return self.ask(lambda cancel: build(self._query, cancel))

    def open(self, key: str) -> Future[OpenSession]:
        """The session, once its first slice is read. Each later change to it is posted."""
        return self.ask(lambda _: self._open_session(key))

    def note_keystroke(self) -> None:
        """Background checks wait for a pause in the typing, which they would make twice as slow."""
        self._pause_checks(_TYPING_PAUSE_SECONDS)

    def settle(self) -> Future[EngineSnapshot]:
        """Done once every change made before this call is indexed, loaded and posted."""

        def wait(_: Cancel) -> Generator[None, None, EngineSnapshot]:
            self._watcher.hint()
            yield
            while self._busy or self._loading or self._check.is_due:
                if not self._busy:
                    self._check.work()
                    self._publish()
                yield
            return self.snapshot

        return self.ask(wait)

    def stop(self) -> None:
        self._stopping = True
        self._requests.cancel_all()
        self._wake.set()
        self._has_listener.set()
        if self._thread.ident is None:
            self._query.close()
        else:
            self._thread.join()

    def _pause_checks(self, seconds: float) -> None:
        self._checks_resume_at = max(self._checks_resume_at, time.monotonic() + seconds)

    def _run(self) -> None:
        self._watcher = Watcher(self.store, self._wake.set)
        try:
            with closing(self._query), closing(self._watcher):
                while not self._stopping:
                    self._turn()
        except Exception as error:
            self._stopping = True
            self._post(error)
        self._requests.cancel_all()

    def _post(self, change: Change) -> None:
        self._has_listed.set()
        self._has_listener.wait()
        self._listener(change)

    def _turn(self) -> None:
        self._wake.clear()
        self._requests.run_round()
        polled = False
        if not self._watcher.seconds_left():
            changed, started = self._watcher.take(), time.thread_time()
            was_checked = not self._check.is_due
            self._query.refresh(changed)
            # Not again and again, or a harness that streams would keep them from ever running.
            if changed and was_checked:
                self._pause_checks(_SCREENS_FIRST_SECONDS)
            if polled := changed is None:
                self._watcher.polled(time.thread_time() - started)
        if not self.snapshot.listed:
            self._read_newest()
            self._publish()
            return
        if self._loading:
            self._load_slice()
        self._busy = self._query.work(_SHORT_SLICE_SECONDS if self._loading else _SLICE_SECONDS)
        if not self._busy or time.monotonic() - self._posted_at > _BACKLOG_POST_SECONDS:
            self._publish()
        if not (self._busy or self._loading or self._requests or self._stopping):
            self._rest(polled=polled)

    def _read_newest(self) -> None:
        """Until the first batch is in, so that the first screen has titles."""
        deadline, before = time.monotonic() + _HEAD_START_SECONDS, self._query.progress.done
        while self._query.progress.done == before and time.monotonic() < deadline:
            if not self._query.work(_SHORT_SLICE_SECONDS):
                return

    def _rest(self, *, polled: bool) -> None:
        if (early := self._started_at + _WATCH_AFTER_SECONDS - time.monotonic()) > 0:
            self._wake.wait(min(self._watcher.seconds_left(), early))
            return
        if polled or not self._watcher.has_watches:
            self._watcher.update_watches(len(self.snapshot.sessions))
        if self._check.is_due and (pause := self._checks_resume_at - time.monotonic()) > 0:
            self._wake.wait(min(self._watcher.seconds_left(), pause))
        elif self._check.is_due:
            self._check.work()
        elif not self._query.tidy():
            self._wake.wait(self._watcher.seconds_left(running=bool(self.snapshot.running)))

    def _publish(self) -> None:
        self._posted_at = time.monotonic()
        listing, old, progress = self._query.listing(), self.snapshot, self._query.progress
        sessions, running, attention = listing.sessions, old.running, old.attention
        if listing is not old.listing:
            running = sum(info.state == "running" for info in sessions.values())
            attention = sum(info.needs_attention for info in sessions.values())
        new = EngineSnapshot(
            listing,
            True,
            progress.done,
            progress.total,
            self._query.generation,
            running,
            attention,
            (*self._query.problems, *self._query.warnings, *self._loss(sessions)),
        )
        if new != old:
            self.snapshot = new
            self._post(new)
        self._caught_up = {key: info for key, info in self._caught_up.items() if key in self._open}
        for key, session in list(self._open.items()):
            info = listing.everything.get(key)
            if info and key not in self._loading and info != self._caught_up.get(key):
                self._loading = {key: self._catch_up(session, info), **self._loading}

    def _loss(self, listed: dict[str, SessionInfo]) -> list[str]:
        """Says why a list that had sessions is empty, if the store itself has gone."""
        self._had_sessions = self._had_sessions or bool(listed)
        if listed or not self._had_sessions or os.path.exists(self.store.location):
            return []
        return [tr("The store was moved or deleted: {path}", path=self.store.location)]

    def _open_session(self, key: str) -> OpenSession:
        session = self._open.get(key)
        if session is None:
            try:
                info, store = self._query.listing().everything[key], self._query.store_of(key)
            except KeyError:
                raise DshError(tr("that session is no longer in the store")) from None
            self._open[key] = session = OpenSession(store, info.entry)
            self._loading[key] = self._catch_up(session, info)
        if key in self._loading:
            self._loading[key] = self._loading.pop(key)
            self._load_slice()
        if session not in self._recent:
            self._recent.append(session)
        return session

    def _load_slice(self) -> None:
        """Of the session that was asked for last."""
        key = next(reversed(self._loading))
        deadline = time.monotonic() + _SLICE_SECONDS
        session = self._open[key]
        for _ in self._loading[key]:
            if time.monotonic() > deadline:
                break
        else:
            del self._loading[key]
        self._post(session)

    def _catch_up(self, session: OpenSession, info: SessionInfo) -> Iterator[None]:
        # A hosted session moves between memory and the database as it is opened and closed.
        try:
            session.store = self._query.store_of(info.key)
        except KeyError:  # it has just gone
            return
        with suppress(StoreBusyError):
            yield from session.catch_up(info.entry, unix_ms() if info.state == "running" else 0)
            self._caught_up[info.key] = info
