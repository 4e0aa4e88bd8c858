"""The errors that callers catch."""

from collections.abc import Callable
from functools import partial
from typing import Literal


class DshError(Exception):
    """A failure whose message names the cause and, where there is one, the next step."""


class StoreError(DshError):
    """A store cannot be opened or listed."""


class StoreBusyError(StoreError):
    """A writer kept changing the store during a read. A later read may succeed."""


QueryCause = Literal[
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
    def __init__(self, cause: QueryCause, message: str) -> None:
        super().__init__(cause, message)
        self.code = f"SESSION_QUERY_{cause}"
        """As the harness spells it."""

    def __str__(self) -> str:
        return str(self.args[1])


class UnusableIndexError(Exception):
    """The index is ours, but at odds with itself."""


def failing(cause: QueryCause) -> Callable[[str], QueryError]:
    return partial(QueryError, cause)
