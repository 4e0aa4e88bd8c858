"""Why a query fails."""

from typing import Literal

from ..errors import DshError

Cause = Literal[
    "ABORTED",
    "CORRUPT_SESSION",
    "EVENT_NOT_FOUND",
    "INDEX_FAILED",
    "INVALID_CONFIG",
    "INVALID_CURSOR",
    "INVALID_FILTER",
    "INVALID_LIMIT",
    "INVALID_LINEAGE",
    "INVALID_QUERY",
    "INVALID_WINDOW",
    "PERSISTENCE_FAILED",
    "SEARCH_DISABLED",
    "SESSION_NOT_FOUND",
    "SOURCE_CONFLICT",
    "STALE_CURSOR",
]


class QueryError(DshError):
    def __init__(self, cause: Cause, message: str) -> None:
        super().__init__(cause, message)
        self.code = f"SESSION_QUERY_{cause}"
        """As the harness spells it."""

    def __str__(self) -> str:
        return str(self.args[1])


def whole_number(cause: Cause, name: str, value: object, low: int, high: int) -> int:
    if type(value) is not int or not low <= value <= high:
        raise QueryError(cause, f"{name} must be an integer from {low} to {high}, not {value!r}")
    return value
