"""Lets one call at a time reach the catalog and the index, and brings the index up to date."""

import threading
from collections.abc import Callable, Iterator, Set
from contextlib import contextmanager
from typing import TypeVar

import apsw

from ..cancel import Cancel
from ..catalog.catalog import Catalog
from ..errors import QueryError, StoreError
from ..index.indexer import Indexer
from ..index.keeper import IndexKeeper
from .sync import Sync

T = TypeVar("T")

_SLICE_SECONDS = 0.05
_QUEUE_SECONDS = 0.005
_LISTINGS = 8
"""A live session that closes before it is read is looked for again, in its store."""


class IndexAccess:
    def __init__(self, catalog: Catalog, keeper: IndexKeeper | None) -> None:
        """Without a keeper, search is off."""
        self.lock = threading.RLock()
        self.keeper = keeper
        self.has_searched = self.must_reread = False
        self._catalog = catalog
        self._sync: Sync | None = None
        self._closed = False

    def check_enabled(self) -> IndexKeeper:
        if self.keeper is None:
            raise QueryError("SEARCH_DISABLED", "search is off; choose another open_at")
        return self.keeper

    def run(self, work: Callable[[Sync], T], cancel: Cancel | None = None) -> T:
        """`work` runs again if the index has to be replaced under it."""
        keeper = self.check_enabled()
        with self._turn(cancel or Cancel()):
            return keeper.run(lambda indexer: work(self._sync_for(indexer)))

    def refresh(self, sync: Sync, paths: Set[str] | None = None, about: str | None = None) -> None:
        sync.refresh(paths, self._catalog.listing().named(about) if about else ())
        if self.must_reread:
            self.must_reread = False
            sync.indexer.reread()
            sync.indexer.schedule()

    def read(
        self,
        answer: Callable[[Sync, Cancel], T],
        wait: bool,
        cancel: Cancel | None,
        about: str | None = None,
    ) -> T:
        """Answer from the index: a complete one if `wait`, or else as it stands."""
        stop, known = Cancel.of(cancel), self._sync

        def current_answer(sync: Sync) -> T:
            self.has_searched = True
            with _as_query_errors(stop):
                # An index that had to be replaced is empty, which the caller cannot know.
                if wait or sync is not known:
                    self._catch_up(sync, stop, about)
                else:
                    sync.indexer.make_searchable()
                    sync.exchange()
                result = answer(sync, stop)
                stop.check()
                return result

        with _as_query_errors(stop):
            return self.run(current_answer, stop)

    def close(self) -> None:
        self._closed = True
        with self.lock:
            if self.keeper:
                self.keeper.close()

    def _sync_for(self, indexer: Indexer) -> Sync:
        if self._sync is None or self._sync.indexer is not indexer:
            self._sync = Sync(self._catalog, indexer)
        return self._sync

    def _catch_up(self, sync: Sync, cancel: Cancel, about: str | None) -> None:
        for _ in range(_LISTINGS):
            self.refresh(sync, about=about)
            for error in self._catalog.errors():
                raise error
            while not cancel.cancelled and sync.work(_SLICE_SECONDS):
                pass
            if cancel.cancelled:
                sync.indexer.stop()
                cancel.check()
            if not self._catalog.lost_a_live_session():
                return

    @contextmanager
    def _turn(self, cancel: Cancel) -> Iterator[None]:
        while not self.lock.acquire(timeout=_QUEUE_SECONDS):
            cancel.check()
        try:
            if self._closed:
                raise QueryError("INDEX_FAILED", "this SessionQuery is closed; open another")
            cancel.check()
            yield
        finally:
            self.lock.release()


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
