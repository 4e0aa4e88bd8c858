"""Cursors: an offset, sealed to one request and one generation of the index."""

from ..errors import QueryError


def _seal(*parts: object) -> str:
    """Python's string hash will do, since a cursor never outlives its process."""
    return f"{hash(repr(parts)) % 2**64:x}"


def make_cursor(request: object, generation: object, offset: int) -> str:
    position = f"{offset:x}.{_seal(generation)}"
    return f"{position}.{_seal(request, position)}"


def cursor_offset(cursor: str | None, request: object, generation: object) -> int:
    if cursor is None:
        return 0
    position, _, seal = cursor.rpartition(".")
    if seal != _seal(request, position):
        message = "the cursor belongs to another search; repeat the request that gave it"
        raise QueryError("INVALID_CURSOR", message)
    offset, _, made_at = position.partition(".")
    if made_at != _seal(generation):
        message = "the sessions have changed since that page; search again from the first"
        raise QueryError("STALE_CURSOR", message)
    return int(offset, 16)
