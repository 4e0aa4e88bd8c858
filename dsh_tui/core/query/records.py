"""Sessions as the library lists and traces them, with no need for an index."""

from functools import cached_property
from itertools import pairwise

from ..cancel import Cancel
from ..catalog.catalog import Catalog
from ..catalog.family import Families
from ..errors import QueryError
from .results import Descendant, SessionTrace


class SessionRecords:
    """The sessions of one version of the catalog, with the headers that their logs have."""

    def __init__(self, catalog: Catalog, cancel: Cancel) -> None:
        self.version, records = catalog.version, []
        self.headless: list[str] = []
        """The keys of those without a header, which may be on its way."""
        for key, session in catalog.sessions.items():
            cancel.check()
            records.append(session.record(header := session.header()))
            if header is None:
                self.headless.append(key)
        records.sort(key=lambda one: (-one.header.created_at, one.header.id, one.key))
        self.by_key = {record.key: record for record in records}
        # Copies have one time and one id, so they are neighbours.
        self.repeats_an_id = len(catalog.stores) > 1 and any(
            one.header.id == following.header.id for one, following in pairwise(records)
        )

    @cached_property
    def families(self) -> Families:
        return Families({key: record.header for key, record in self.by_key.items()})

    def trace(self, key: str) -> SessionTrace:
        families = self.families
        line = [self.by_key[one] for one in (key, *families.ancestors(key))]
        if line[-1].key in families.loop_roots:
            message = f"session {line[-1].header.id!r} is its own ancestor; check its parentSession"
            raise QueryError("INVALID_LINEAGE", message)
        nodes = {key: Descendant(line[0], [])}
        for child in families.descendants(key):
            nodes[child] = Descendant(self.by_key[child], [])
            nodes[families.parent(child) or key].descendants.append(nodes[child])
        missing = line[-1].header.parent_session
        root, below = line[-1] if missing is None else None, nodes[key].descendants
        return SessionTrace(line[0], line[1:], below, missing is None, root, missing)
