"""`SessionQuery`: searches that keep their own index current."""

import os
import time
from collections.abc import Callable, Iterable, Set
from typing import TYPE_CHECKING, Literal, Self, TypeVar, Unpack, get_args

from ..cancel import Cancel
from ..catalog.catalog import Catalog
from ..catalog.family import Families
from ..catalog.listing import Listing, fullest_copies
from ..catalog.summary import SessionInfo
from ..errors import QueryError, failing
from ..index.keeper import IndexKeeper
from ..limits import MAX_SAFE_INTEGER, whole_number
from ..search.cursors import Paging
from ..search.filters import Filters
from ..search.request import SearchOptions, SearchRequest
from ..search.results import Counts, EventPage, SessionPage
from ..search.searcher import Searcher
from ..search.selection import Selection, chosen_by_fields
from ..search.substring import scanner_of
from ..stores.protocol import Store, StoreProblem
from ..stores.sqlite.access import JOURNAL_MODES
from .access import IndexAccess
from .exact import ExactReads
from .results import Progress
from .sync import Sync

if TYPE_CHECKING:
    from ..search.facts import Facts

T = TypeVar("T")
OpenAt = Literal["startup", "first-search", "never"]


class SessionQuery(ExactReads):
    """Safe to call from any thread. Calls run one at a time, and none changes a store."""

    def __init__(
        self,
        store: Store | None = None,
        index: str | os.PathLike[str] | None = None,
        *,
        live: Store | None = None,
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
        catalog = Catalog(live)
        keeper = None if open_at == "never" else IndexKeeper(path, journal_mode)
        self._index = IndexAccess(catalog, keeper)
        super().__init__(catalog, self._index.lock, read_window_max)
        self._default_limit, self._max_limit = default_limit, max_limit
        self._snippet_chars = snippet_chars
        self._has_own_live, self._instance = live is not None, os.urandom(8)
        self._selected: tuple[object, Selection] | None = None
        if store is not None:
            self.mount(store)
        if open_at == "startup":
            self._index.run(lambda _: None)

    def mount(self, store: Store) -> None:
        """Search this store instead. It stays the caller's to close."""
        if not hasattr(store, "entries"):
            message = f"{store!r} is not a store; pass what open_store(path) returns"
            raise QueryError("INVALID_CONFIG", message)
        with self._lock:
            self._index.must_reread = self._index.has_searched
            if not self._has_own_live:
                self._catalog.live = store.live_sessions() or self._catalog.live
            self._catalog.mount(store)

    def unmount(self) -> None:
        """Hide the stored sessions. Their rows stay in the index."""
        with self._lock:
            self._catalog.mount(None)

    def close(self) -> None:
        self._index.close()
        self._last_log = None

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
        wait: bool = True,
        cancel: Cancel | None = None,
        **options: Unpack[SearchOptions],
    ) -> SessionPage:
        """Each matching session, with its best hit."""
        self._index.check_enabled()
        request = SearchRequest.of(query, session_filters, event_filters, cursor, **options)
        size = self._page_size(limit)

        def answer(sync: Sync, stop: Cancel) -> SessionPage:
            paging = Paging(cursor, size, (self._instance, request.identity), self.generation)
            return self._searcher(request, sync, stop).sessions(paging, self._snippet_chars)

        return self._index.read(answer, wait, cancel)

    def search_events(
        self,
        session_id: str,
        query: str,
        *,
        filters: Filters | None = None,
        limit: int | None = None,
        cursor: str | None = None,
        wait: bool = True,
        cancel: Cancel | None = None,
        **options: Unpack[SearchOptions],
    ) -> EventPage:
        """The hits in one session."""
        self._index.check_enabled()
        if not isinstance(session_id, str):
            raise QueryError("INVALID_FILTER", f"a session id is a string, not {session_id!r}")
        request = SearchRequest.of(query, None, filters, cursor, **options)
        size = self._page_size(limit)

        def answer(sync: Sync, stop: Cancel) -> EventPage:
            session, logs = self._session(session_id), sync.indexer.logs
            row = logs[session.entry.key].row
            state = row and (row.number, row.writes), session.info.state, session.persisted
            paging = Paging(cursor, size, (self._instance, session_id, request.identity), state)
            request.check_budget(one_session=True)
            # `best` weighs a word by how rare it is among all sessions.
            selection = (
                self._selection(request, sync) if request.pattern.is_ranked_loosely else None
            )
            if not (selection and session.entry.key in selection):
                is_chosen = self._fields_choose(request, session.info)
                selection = Selection([session] if is_chosen else [], logs)
            searcher = Searcher(request, selection, sync.behind(), stop)
            return searcher.events(session, paging, self._snippet_chars)

        return self._index.read(answer, wait, cancel, session_id)

    def count_matches(
        self,
        query: str,
        *,
        session_filters: Filters | None = None,
        event_filters: Filters | None = None,
        wait: bool = True,
        cancel: Cancel | None = None,
        **options: Unpack[SearchOptions],
    ) -> Counts:
        self._index.check_enabled()
        request = SearchRequest.of(query, session_filters, event_filters, **options)
        return self._index.read(
            lambda sync, stop: self._searcher(request, sync, stop).counts(), wait, cancel
        )

    def read_facts(
        self,
        answer: Callable[["Facts"], T],
        keys: Iterable[str] | None = None,
        *,
        wait: bool = True,
        cancel: Cancel | None = None,
    ) -> T:
        """Give `answer` the calls and requests of these sessions, or of one copy of each."""
        from ..search.facts import Facts

        given = None if keys is None else list(keys)

        def read(sync: Sync, stop: Cancel) -> T:
            listed = self._catalog.sessions
            chosen = (
                [one.key for one in fullest_copies(self.sessions())] if given is None else given
            )
            selection = Selection(
                (listed[key] for key in chosen if key in listed), sync.indexer.logs
            )
            with selection.reading(stop):
                return answer(Facts(selection))

        return self._index.read(read, wait, cancel)

    def wait_for_index(self, cancel: Cancel | None = None) -> None:
        """List the stores, and index all that is new."""
        self._index.read(lambda *_: None, wait=True, cancel=cancel)

    # For a caller that wants to index step by step, and searches with `wait=False`.

    def refresh(self, changed: Set[str] | None = None) -> None:
        """List the stores again, or only what these changed paths concern."""
        self._index.run(lambda sync: self._index.refresh(sync, changed))

    def work(self, seconds: float) -> bool:
        """Index for about this long, newest sessions first. Say whether more remains."""
        return self._index.run(lambda sync: sync.work(seconds))

    def scan(
        self,
        substring: str,
        seconds: float,
        session_filters: Filters | None = None,
        cancel: Cancel | None = None,
    ) -> bool:
        """Do a part of a search for `substring` ahead of it. Say whether more may remain."""
        request = SearchRequest.of(substring, session_filters, None, mode="substring")
        needle, deadline = request.pattern.needle, time.monotonic() + seconds

        def answer(sync: Sync, stop: Cancel) -> bool:
            with (selection := self._selection(request, sync)).reading(stop):
                return any(
                    time.monotonic() > deadline
                    for scope in selection.scopes
                    for _ in scanner_of(scope.database).catch_up(needle, scope.sessions, stop)
                )

        return self._index.read(answer, wait=False, cancel=cancel)

    def tidy(self) -> bool:
        """A few milliseconds of upkeep for idle moments. Say whether more may remain."""
        return self._index.run(lambda sync: sync.indexer.tidy())

    def map_index(self) -> None:
        """Read the index through a memory map, which speeds up the first search.

        For short-lived processes only: if the file is cut short meanwhile, the process dies.
        """
        self._index.run(
            lambda sync: file.map_into_memory() if (file := sync.indexer.file) else None
        )

    def rebuild(self) -> None:
        """Have every stored session read again."""
        self._index.must_reread = True
        self.refresh()

    @property
    def progress(self) -> Progress:
        waiting, total = self._index.run(lambda it: (it.indexer.waiting, len(it.catalog.sessions)))
        return Progress(max(total - waiting, 0), total)

    # What the catalog and the index know, as last listed and indexed.

    def listing(self) -> Listing:
        """The same object for as long as nothing changes."""
        with self._lock:
            return self._catalog.listing()

    def sessions(self) -> list[SessionInfo]:
        return list(self.listing().sessions.values())

    def families(self) -> Families:
        return self.listing().families

    def store_of(self, key: str) -> Store:
        """The single store that holds this session. Raises KeyError if it is gone."""
        return self._catalog.sessions[key].store

    def verdict(self, key: str) -> bytes | None:
        """What `keep_verdict` was given for this session, unless its log has changed since."""

        def kept(sync: Sync) -> bytes | None:
            log = sync.indexer.logs.get(key)
            return log.row.verdict if log and log.row and log not in sync.indexer.lagging else None

        return self._index.run(kept)

    def keep_verdict(self, key: str, revision: str, verdict: bytes, *, refused: bool) -> None:
        """The next `work` stores it, and shows it as `SessionInfo.refused`."""
        self._index.run(lambda sync: sync.indexer.keep_verdict(key, revision, verdict, refused))

    @property
    def generation(self) -> int:
        """Moves whenever a search could give another answer."""
        return self._catalog.version

    @property
    def problems(self) -> list[str]:
        """Why stores could not be listed."""
        return [str(error) for error in self._catalog.errors()]

    @property
    def warnings(self) -> list[str]:
        """What is amiss with the stores or the index, though searches go on."""
        of_index = self._index.keeper.warnings if self._index.keeper else []
        return [*(problem.message for problem in self.store_problems), *of_index]

    @property
    def store_problems(self) -> list[StoreProblem]:
        return self._catalog.problems()

    def _page_size(self, limit: int | None) -> int:
        if limit is None:
            return self._default_limit
        return whole_number(failing("INVALID_LIMIT"), "limit", limit, 1, self._max_limit)

    def _searcher(self, request: SearchRequest, sync: Sync, cancel: Cancel) -> Searcher:
        request.check_budget(one_session=False)
        return Searcher(request, self._selection(request, sync), sync.behind(), cancel)

    def _fields_choose(self, request: SearchRequest, info: SessionInfo) -> bool:
        """Whether the query's `project:` and `session:` take in this session."""
        projects, ids = (request.typed.values.get(name, []) for name in ("project", "session"))
        if not (projects or ids):
            return True
        return info in chosen_by_fields([*self.listing().everything.values()], projects, ids)[0]

    def _selection(self, request: SearchRequest, sync: Sync) -> Selection:
        """The last one is kept, since each keystroke of a search asks for the same."""
        fields = request.typed.values
        choice = request.session_clauses, fields.get("project", []), fields.get("session", [])
        if self._selected is None or self._selected[0] != (self.generation, sync, choice):
            selection = Selection.of(self._catalog, sync.indexer.logs, *choice)
            self._selected = (self.generation, sync, choice), selection
        return self._selected[1]


def _check_choice(name: str, value: object, choices: tuple[str, ...]) -> None:
    if value not in choices:
        message = f"{name} must be one of {', '.join(choices)}, not {value!r}"
        raise QueryError("INVALID_CONFIG", message)
