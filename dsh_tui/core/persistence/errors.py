"""Why the writer refuses a call. A refusal leaves the rows and the next seq as they were."""

from ..errors import DshError, StoreBusyError, StoreError


class PersistenceError(DshError):
    """The root of this module's errors."""


class InvalidConfigError(PersistenceError):
    pass


class ForeignDatabaseError(PersistenceError, StoreError):
    """The file is not a schema-15 session store, and was left untouched."""


class StorageError(PersistenceError, StoreError):
    """The file system or SQLite failed: a full disk, say, or a damaged file."""


class DatabaseBusyError(StorageError, StoreBusyError):
    """Another connection kept the database locked for the whole timeout."""


class ClosedError(PersistenceError):
    """The store or live session is closed, or the reservation is over."""

    def __init__(self, message: str = "the store is closed; open it again") -> None:
        super().__init__(message)


class InvalidInputError(PersistenceError):
    """A header, an event or an argument cannot be used."""


class SeqMismatchError(InvalidInputError):
    """The events do not continue the log."""


class SessionNotFoundError(PersistenceError):
    def __init__(self, id: str) -> None:
        super().__init__(
            f"session {id!r} is not stored; a session is stored from its first append after create"
        )


class SessionExistsError(PersistenceError):
    """The id is taken."""


class IdCollisionError(SessionExistsError):
    """A live session has the id of a stored one, which it does not continue."""


class SessionLiveError(PersistenceError):
    """The call is not allowed while the session is open in this process."""


class SessionReservedError(PersistenceError):
    """The call is not allowed while `prepare` holds the session."""


class UnsupportedError(PersistenceError):
    """Not damage: another format version, an unknown event type, a missing feature."""


class CorruptSessionError(PersistenceError):
    """The harness would refuse the stored session, so it is neither loaded nor repaired."""


class DrainError(PersistenceError):
    """The store was closed with events that could not be written."""

    def __init__(self, failures: dict[str, PersistenceError]) -> None:
        causes = "; ".join(f"{id!r}: {error}" for id, error in failures.items())
        super().__init__(f"the store is closed, but some events were not written. {causes}")
        self.failures = failures
        """By session id."""
