"""Pages of results. A cursor is an offset, sealed to one request and one state of the sessions."""

from typing import TypeVar

from ..errors import QueryError

T = TypeVar("T")


class Paging:
    def __init__(self, cursor: str | None, size: int, request: object, state: object) -> None:
        self._request, self._state = (request, size), _seal(state)
        self._start = 0 if cursor is None else self._offset_in(cursor)
        self._stop = self._start + size
        self.wanted = self._stop + 1
        """How many results to rank. The one after the page tells whether more follow."""

    def cut(self, ranked: list[T]) -> tuple[list[T], str | None]:
        """The page, and the cursor of the next one."""
        position = f"{self._stop:x}.{self._state}"
        cursor = f"{position}.{_seal(self._request, position)}"
        return ranked[self._start : self._stop], cursor if len(ranked) > self._stop else None

    def _offset_in(self, cursor: str) -> int:
        position, _, seal = cursor.rpartition(".")
        if seal != _seal(self._request, position):
            message = "the cursor belongs to another search; repeat the request that gave it"
            raise QueryError("INVALID_CURSOR", message)
        offset, _, state = position.partition(".")
        if state != self._state:
            message = "the sessions have changed since that page; search again from the first"
            raise QueryError("STALE_CURSOR", message)
        return int(offset, 16)


def _seal(*parts: object) -> str:
    """Python's string hash will do, since a cursor never outlives its process."""
    return f"{hash(repr(parts)) % 2**64:x}"
