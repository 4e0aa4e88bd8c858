"""Opens the index, and replaces it when it is damaged, cleared or cannot be written."""

import os
import time
from collections.abc import Callable
from typing import TypeVar

import apsw

from ..errors import QueryError
from ..language import tr
from ..stores.guard import is_in_a_store
from ..stores.sqlite.access import MEMORY
from .database import DAMAGE, IndexDatabase
from .indexer import Indexer
from .location import clear_index, default_index_path, file_id

T = TypeVar("T")

_TRIES = 4
_PAUSE_SECONDS = 0.01


class IndexKeeper:
    def __init__(self, path: str | None, journal_mode: str) -> None:
        """With no path, the default one; if that cannot be written, memory."""
        self.warnings: list[str] = []
        self._journal_mode = journal_mode
        self._may_fall_back = path is None
        path = path or default_index_path()
        self._path = path if path == MEMORY else os.path.realpath(os.path.expanduser(path))
        self._indexer: Indexer | None = None

    def run(self, work: Callable[[Indexer], T]) -> T:
        """`work` runs again if the index had to be replaced under it."""
        for attempt in range(1, _TRIES + 1):
            file = file_id(self._path)
            try:
                return work(self._open())
            except QueryError:
                raise
            except (*DAMAGE, apsw.Error, OSError) as error:
                self.close()
                if attempt == _TRIES:
                    self._fall_back(error)
                elif isinstance(error, DAMAGE) and file == file_id(self._path):
                    self._discard(error)
                else:
                    time.sleep(attempt * _PAUSE_SECONDS)  # another process may be replacing it
            except BaseException:
                self.close()  # an interruption can leave it in any state
                raise
        return work(self._open())

    def close(self) -> None:
        if self._indexer:
            self._indexer.close()
            self._indexer = None

    def _open(self) -> Indexer:
        if self._indexer and self._indexer.file and self._indexer.file.was_replaced():
            self.close()
        if self._indexer is None:
            if self._path != MEMORY and is_in_a_store(self._path):
                message = tr(
                    "The index {path} would lie in a session store, which was left as it is. "
                    "Choose a place outside it.",
                    path=self._path,
                )
                if not self._may_fall_back:
                    raise QueryError("INDEX_FAILED", message)
                self.warnings.append(message)
                self._path = MEMORY
            file = None if self._path == MEMORY else IndexDatabase(self._path, self._journal_mode)
            try:
                self._indexer = Indexer(file)
            except BaseException:
                if file:
                    file.close()  # or Windows would not let a damaged one be removed
                raise
        return self._indexer

    def _discard(self, damage: Exception) -> None:
        try:
            if self._path != MEMORY:
                clear_index(self._path)
        except QueryError:
            self._fall_back(damage)

    def _fall_back(self, error: Exception) -> None:
        cause = error.strerror if isinstance(error, OSError) and error.strerror else error
        if not self._may_fall_back or self._path == MEMORY:
            message = tr(
                "cannot use the index {path}: {cause}; "
                "check its permissions and the free space, or choose another path",
                path=self._path,
                cause=cause,
            )
            raise QueryError("INDEX_FAILED", message) from error
        message = tr(
            "cannot use the index {path}: {cause}; "
            "indexing in memory, which is slower at each start",
            path=self._path,
            cause=cause,
        )
        self.warnings.append(message)
        self._path = MEMORY
