"""The roots of the error hierarchy."""


class DshError(Exception):
    """A failure whose message names the cause and, where there is one, the next step."""


class StoreError(DshError):
    """A store cannot be opened or listed."""


class StoreBusyError(StoreError):
    """A writer kept changing the store during a read. A later read may succeed."""
