"""A session's ancestors and descendants."""

from ..errors import QueryError
from ..search.results import Descendant, SessionRecord, SessionTrace
from .lookup import nearest


class Families:
    """How the sessions of one listing are related."""

    def __init__(self, records: list[SessionRecord]) -> None:
        self.records = records
        self._by_key = {record.key: record for record in records}
        by_id: dict[str | None, list[SessionRecord]] = {}
        for record in records:
            by_id.setdefault(record.header.id, []).append(record)
        self._parents: dict[str, SessionRecord] = {}
        self._children: dict[str, list[SessionRecord]] = {}
        for record in sorted(records, key=lambda one: (one.header.created_at, one.header.id)):
            if parent := nearest(record.key, by_id.get(record.header.parent_session, ())):
                self._parents[record.key] = parent
                self._children.setdefault(parent.key, []).append(record)

    def members(self, key: str) -> set[str]:
        """The keys of all that its trace can show."""
        found, below = set(self._line(key)), self._children.get(key, []).copy()
        while below:
            if (child := below.pop().key) not in found:
                found.add(child)
                below += self._children.get(child, ())
        return found

    def trace(self, key: str) -> SessionTrace:
        line = list(self._line(key).values())
        if above := self._parents.get(line[-1].key):
            message = f"session {above.header.id!r} is its own ancestor; check its parentSession"
            raise QueryError("INVALID_LINEAGE", message)
        tree = Descendant(line[0], [])
        open_nodes = [tree]
        while open_nodes:
            node = open_nodes.pop()
            children = self._children.get(node.session.key, ())
            node.descendants.extend(Descendant(one, []) for one in children)
            open_nodes += node.descendants
        missing = line[-1].header.parent_session
        root = line[-1] if missing is None else None
        return SessionTrace(line[0], line[1:], tree.descendants, missing is None, root, missing)

    def _line(self, key: str) -> dict[str, SessionRecord]:
        """The session and its ancestors, as far as the first that would come twice."""
        line = {key: self._by_key[key]}
        while (above := self._parents.get(key)) and (key := above.key) not in line:
            line[key] = above
        return line
