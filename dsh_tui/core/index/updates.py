"""What the reader of a log hands to the writer of the index."""

from typing import Any

import msgspec
from msgspec import Struct

from ..catalog.summary import Summary
from ..language import tr_later
from ..stores.findings import Damage
from ..stores.protocol import Entry
from .packing import TextBlock


class Update(Struct):
    """What one read of a log adds to the index."""

    revision: str
    """Empty if the read failed in a way that the next one may not."""
    summary: bytes
    """A `Summary`, as JSON."""
    digest: int = 0
    checkpoint: bytes | None = None
    fresh: bool = True
    """The log was read from its start. Otherwise only its provisional documents are replaced."""
    shadowed: list[int] = []
    """Seqs among those indexed earlier."""
    blocks: list[TextBlock] = []
    # The fields of each DocumentRow, CallRow and RequestRow. Tuples pickle faster than structs.
    documents: list[tuple[Any, ...]] = []
    calls: list[tuple[Any, ...]] = []
    requests: list[tuple[Any, ...]] = []

    @classmethod
    def of_failure(cls, entry: Entry, error: Exception) -> "Update":
        """Marks the session as unreadable, so that it costs no other."""
        detail = tr_later(
            "dsh-tui cannot index this log ({cause!a:.200}); please report it", cause=error
        )
        summary = Summary(verdict="corrupt", damage=Damage("unreadable", detail, 0))
        may_pass = isinstance(error, MemoryError | OSError)
        return cls("" if may_pass else entry.revision, msgspec.json.encode(summary))
