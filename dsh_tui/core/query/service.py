"""`SessionQuery`: searches that keep their own index current."""

import os
import time
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from typing import Literal, Self, TypeVar, get_args

import apsw

from ..cancel import Cancel
from ..catalog.catalog import Corpus
from ..catalog.summary import SessionInfo
from ..errors import QueryError, StoreError, failing
from ..index.documents import HARNESS_LAYERS
from ..index.indexer import Indexer
from ..index.keeper import IndexKeeper
from ..limits import MAX_SAFE_INTEGER, whole_number
from ..search.cursors import cursor_offset, make_cursor
from ..search.filters import (
    EVENT_KINDS,
    SESSION_KINDS,
    Clause,
    Filters,
    check_budget,
    parse_filters,
)
from ..search.hits import hits_of
from ..search.patterns import Mode, Pattern
from ..search.ranking import Ranked
from ..search.results import Counts, EventPage, Hit, Progress, SessionMatch, SessionPage
from ..search.searcher import Order, Request, Selection
from ..stores.protocol import Store
from ..stores.sqlite.access import JOURNAL_MODES
from .exact import ExactReads

T = TypeVar("T")
OpenAt = Literal["startup", "first-search", "never"]

_SLICE_SECONDS = 0.05
_QUEUE_SECONDS = 0.005
_OBSERVATIONS = 8
"""A live session that closes before it is read is looked for again, in its store."""


class SessionQuery(ExactReads):
    """Safe to call from any thread. Calls run one at a time, and none changes a store."""

    def __init__(
        self,
        store: Store | None = None,
        index: str | os.PathLike[str] | None = None,
        *,
        live: Store | None = None,
        index_everything: bool = False,
        journal_mode: str = "wal",
        open_at: OpenAt = "startup",
        default_limit: int = 20,
        max_limit: int = 100,
        snippet_chars: int = 240,
        read_window_max: int = 50,
        persisted_inspect_concurrency: int = 4,
    ) -> None:
        """`live` defaults to the live sessions of a mounted `SqlitePersistence`."""
        path = os.fspath(index) if isinstance(index, os.PathLike) else index
        if path is not None and (not isinstance(path, str) or not path.strip() or "\0" in path):
            raise QueryError("INVALID_CONFIG", f"index must be a path or ':memory:', not {index!r}")
        _check_choice("journal_mode", journal_mode, JOURNAL_MODES)
        _check_choice("open_at", open_at, get_args(OpenAt))
        for name, value, low, high in (
            ("max_limit", max_limit, 1, MAX_SAFE_INTEGER - 1),
            ("default_limit", default_limit, 1, max_limit),
            ("snippet_chars", snippet_chars, 1, MAX_SAFE_INTEGER),
            ("read_window_max", read_window_max, 0, MAX_SAFE_INTEGER),
            ("persisted_inspect_concurrency", persisted_inspect_concurrency, 1, MAX_SAFE_INTEGER),
        ):
            whole_number(failing("INVALID_CONFIG"), name, value, low, high)
        super().__init__(Corpus(live), read_window_max)
        self._default_limit, self._max_limit = default_limit, max_limit
        self._snippet_chars, self._disabled = snippet_chars, open_at == "never"
        self._keeper = IndexKeeper(self._corpus, path, journal_mode)
        self._keeper.all_layers = index_everything
        self._has_own_live, self._instance = live is not None, os.urandom(8)
        self._closed = self._searched = self._must_reread = False
        self._selected: tuple[object, Selection] | None = None
        if store is not None:
            self.mount(store)
        if open_at == "startup":
            self._keeper.run(lambda _: None)

    def mount(self, store: Store) -> None:
        """Search this store instead. It stays the caller's to close."""
        if not hasattr(store, "entries"):
            message = f"{store!r} is not a store; pass what open_store(path) returns"
            raise QueryError("INVALID_CONFIG", message)
        with self._lock:
            self._must_reread = self._searched
            if not self._has_own_live:
                self._corpus.live = getattr(store, "sessions", None) or self._corpus.live
            self._corpus.mount(store)

    def unmount(self) -> None:
        """Hide the stored sessions. Their rows stay in the index."""
        with self._lock:
            self._corpus.mount(None)

    def close(self) -> None:
        self._closed = True
        with self._lock:
            self._keeper.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def search_sessions(
        self,
        query: str,
        *,
        session_filters: Filters | None = None,
        event_filters: Filters | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        mode: Mode = "phrase",
        order: Order = "relevance",
        prefix: bool = False,
        extended: bool = False,
        reasoning: bool = False,
        wait: bool = True,
        cancel: Cancel | None = None,
    ) -> SessionPage:
        """Each matching session, with its best hit."""
        request = self._request(
            query, session_filters, event_filters, cursor, mode, order, prefix, extended, reasoning
        )
        size = self._limit(limit)

        def answer(indexer: Indexer, stop: Cancel) -> SessionPage:
            selection = self._selection(request.session_clauses)
            with selection.reading(stop):
                generation = self._corpus.generation
                found, more = self._page(request, selection, None, generation, size, cursor, stop)
                hits = hits_of(found, request.pattern, self._snippet_chars)
                return SessionPage(
                    list(map(_session_match, found, hits)),
                    next_cursor=more,
                    mode=request.pattern.mode,
                    incomplete=selection.incomplete(indexer.behind),
                )

        return self._search(answer, wait, cancel)

    def search_events(
        self,
        session_id: str,
        query: str,
        *,
        filters: Filters | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        mode: Mode = "phrase",
        order: Order = "relevance",
        prefix: bool = False,
        extended: bool = False,
        reasoning: bool = False,
        wait: bool = True,
        cancel: Cancel | None = None,
    ) -> EventPage:
        """The hits in one session."""
        self._check_enabled()
        if not isinstance(session_id, str):
            raise QueryError("INVALID_FILTER", f"a session id is a string, not {session_id!r}")
        request = self._request(
            query, None, filters, cursor, mode, order, prefix, extended, reasoning
        )
        size = self._limit(limit)

        def answer(indexer: Indexer, stop: Cancel) -> EventPage:
            session = self._session(session_id)
            selection, generation = Selection([session]), session.changes
            with selection.reading(stop):
                found, more = self._page(
                    request, selection, session_id, generation, size, cursor, stop
                )
                return EventPage(
                    session.record(session.info.header).header,
                    hits_of(found, request.pattern, self._snippet_chars),
                    next_cursor=more,
                    mode=request.pattern.mode,
                    incomplete=selection.incomplete(indexer.behind),
                )

        return self._search(answer, wait, cancel, session_id)

    def count_matches(
        self,
        query: str,
        *,
        session_filters: Filters | None = None,
        event_filters: Filters | None = None,
        mode: Mode = "phrase",
        prefix: bool = False,
        extended: bool = False,
        reasoning: bool = False,
        wait: bool = True,
        cancel: Cancel | None = None,
    ) -> Counts:
        filters = session_filters, event_filters
        request = self._request(
            query, *filters, None, mode, "relevance", prefix, extended, reasoning
        )

        def answer(_: Indexer, stop: Cancel) -> Counts:
            check_budget(request.session_clauses + request.event_clauses, one_session=False)
            selection = self._selection(request.session_clauses)
            with selection.reading(stop):
                return selection.counts(request, stop)

        return self._search(answer, wait, cancel)

    # For a caller that wants to index step by step, and searches with `wait=False`.

    def refresh(self, changed: Set[str] | None = None) -> None:
        """List the stores again, or only what these changed paths concern."""
        self._indexing(lambda indexer: self._refresh(indexer, changed))

    def work(self, seconds: float) -> bool:
        """Index for about this long, newest sessions first. Say whether more remains."""
        return self._indexing(lambda indexer: indexer.work(seconds))

    def scan(
        self,
        substring: str,
        seconds: float,
        session_filters: Filters | None = None,
        cancel: Cancel | None = None,
    ) -> bool:
        """Do a part of a search for `substring` ahead of it. Say whether more may remain."""
        needle = Pattern(substring, "substring", prefix=False, lenient=False).needle
        clauses = parse_filters(session_filters, SESSION_KINDS)
        deadline = time.monotonic() + seconds

        def answer(_: Indexer, stop: Cancel) -> bool:
            with (selection := self._selection(clauses)).reading(stop):
                return any(time.monotonic() > deadline for _ in selection.scan(needle, stop))

        return self._search(answer, wait=False, cancel=cancel)

    def tidy(self) -> bool:
        """A few milliseconds of upkeep for idle moments. Say whether more may remain."""
        return self._indexing(Indexer.tidy)

    def rebuild(self) -> None:
        """Have every stored session read again."""
        self._must_reread = True
        self.refresh()

    def sessions(self) -> list[SessionInfo]:
        """As last listed and indexed. The same list for as long as nothing changes."""
        with self._lock:
            return self._corpus.infos()

    def store_of(self, key: str) -> Store:
        """The single store that holds this session. Raises KeyError if it is gone."""
        return self._corpus.sessions[key].store

    @property
    def progress(self) -> Progress:
        return self._indexing(lambda indexer: indexer.progress)

    @property
    def generation(self) -> int:
        """Moves whenever a search could give another answer."""
        return self._corpus.generation

    @property
    def problems(self) -> list[str]:
        """Why stores could not be listed."""
        return [str(error) for error in self._corpus.problems.values()]

    @property
    def warnings(self) -> list[str]:
        return self._keeper.warnings

    def _check_enabled(self) -> None:
        if self._disabled:
            raise QueryError("SEARCH_DISABLED", "search is off; choose another open_at")

    def _request(
        self,
        query: str,
        session_filters: Filters | None,
        event_filters: Filters | None,
        cursor: object,
        mode: Mode,
        order: Order,
        prefix: bool,
        extended: bool,
        reasoning: bool,
    ) -> Request:
        self._check_enabled()
        sessions = parse_filters(session_filters, SESSION_KINDS)
        events = parse_filters(event_filters, EVENT_KINDS)
        if not isinstance(cursor, str | None):
            raise QueryError("INVALID_CURSOR", "pass the next_cursor of a page, or None")
        pattern = Pattern(query, mode, prefix=prefix, lenient=extended)
        if order not in get_args(Order):
            raise QueryError("INVALID_QUERY", f"order must be relevance or newest, not {order!r}")
        reasoning = reasoning or any(c.kind == "role" and c.admits("reasoning") for c in events)
        request = Request(pattern, sessions, events, bool(extended), bool(reasoning), order)
        if not request.conditions().layers <= HARNESS_LAYERS:
            self._keeper.all_layers = True
        return request

    def _limit(self, limit: int | None) -> int:
        if limit is None:
            return self._default_limit
        return whole_number(failing("INVALID_LIMIT"), "limit", limit, 1, self._max_limit)

    def _refresh(
        self, indexer: Indexer, changed: Set[str] | None = None, target: str | None = None
    ) -> None:
        indexer.refresh(changed, self._corpus.named(target))
        if self._must_reread:
            self._must_reread = False
            indexer.reread()

    def _indexing(self, work: Callable[[Indexer], T]) -> T:
        self._check_enabled()
        with self._turn(Cancel()):
            return self._keeper.run(work)

    @contextmanager
    def _turn(self, cancel: Cancel) -> Iterator[None]:
        while not self._lock.acquire(timeout=_QUEUE_SECONDS):
            cancel.check()
        try:
            if self._closed:
                raise QueryError("INDEX_FAILED", "this SessionQuery is closed; open another")
            cancel.check()
            yield
        finally:
            self._lock.release()

    def _search(
        self,
        answer: Callable[[Indexer, Cancel], T],
        wait: bool,
        cancel: Cancel | None,
        target: str | None = None,
    ) -> T:
        stop = Cancel.of(cancel)

        def current_answer(indexer: Indexer) -> T:
            self._searched = True
            with _as_query_errors(stop):
                # An index that had to be replaced is empty, which the caller cannot know.
                if wait or self._keeper.openings != openings:
                    self._catch_up(indexer, stop, target)
                else:
                    indexer.make_searchable()
                result = answer(indexer, stop)
                stop.check()
                return result

        with _as_query_errors(stop), self._turn(stop):
            openings = self._keeper.openings
            return self._keeper.run(current_answer)

    def _catch_up(self, indexer: Indexer, cancel: Cancel, target: str | None) -> None:
        for _ in range(_OBSERVATIONS):
            self._refresh(indexer, target=target)
            self._check_listed()
            while not cancel.cancelled and indexer.work(_SLICE_SECONDS):
                pass
            if cancel.cancelled:
                indexer.stop()
                cancel.check()
            if not self._corpus.lost_a_live_session():
                return

    def _selection(self, clauses: list[Clause]) -> Selection:
        wanted = self._corpus.shape, clauses
        if self._selected is None or self._selected[0] != wanted:
            self._selected = wanted, Selection.of(self._corpus, clauses)
        return self._selected[1]

    def _page(
        self,
        request: Request,
        selection: Selection,
        target: str | None,
        generation: int,
        size: int,
        cursor: str | None,
        cancel: Cancel,
    ) -> tuple[list[Ranked], str | None]:
        identity = self._instance, target, size, request.canonical()
        start = cursor_offset(cursor, identity, generation)
        check_budget(request.session_clauses + request.event_clauses, one_session=bool(target))
        found = selection.ranked(request, start + size + 1, cancel, per_session=target is None)
        more = make_cursor(identity, generation, start + size) if found[start + size :] else None
        return found[start : start + size], more


def _session_match(ranked: Ranked, hit: Hit) -> SessionMatch:
    session = ranked.session
    one = session.record(session.info.header)
    return SessionMatch(one.header, one.live, one.persisted, one.key, one.path, hit)


@contextmanager
def _as_query_errors(cancel: Cancel) -> Iterator[None]:
    try:
        yield
    except StoreError as error:
        raise QueryError("PERSISTENCE_FAILED", str(error)) from error
    except BaseException as error:
        if error is cancel.reason or isinstance(error, apsw.InterruptError):
            raise QueryError("ABORTED", "the search was cancelled") from cancel.reason
        raise


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        message = f"{name} must be one of {', '.join(choices)}, not {value!r}"
        raise QueryError("INVALID_CONFIG", message)
