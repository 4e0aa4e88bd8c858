"""A session's ancestors and descendants."""

from ..stores.lookup import nearest
from .errors import QueryError
from .results import Descendant, SessionRecord, SessionTrace


def trace_family(records: list[SessionRecord], key: str) -> SessionTrace:
    by_id: dict[str | None, list[SessionRecord]] = {}
    for record in records:
        by_id.setdefault(record.header.id, []).append(record)
    parents: dict[str, SessionRecord] = {}
    children: dict[str, list[SessionRecord]] = {}
    for record in sorted(records, key=lambda one: (one.header.created_at, one.header.id)):
        if parent := nearest(record.key, by_id.get(record.header.parent_session, ())):
            parents[record.key] = parent
            children.setdefault(parent.key, []).append(record)

    target = last = next(record for record in records if record.key == key)
    line = {key: target}
    while above := parents.get(last.key):
        if above.key in line:
            message = f"session {above.header.id!r} is its own ancestor; check its parentSession"
            raise QueryError("INVALID_LINEAGE", message)
        last = line[above.key] = above

    tree = Descendant(target, [])
    open_nodes = [tree]
    while open_nodes:
        node = open_nodes.pop()
        node.descendants.extend(Descendant(one, []) for one in children.get(node.session.key, ()))
        open_nodes += node.descendants
    missing = last.header.parent_session
    root = last if missing is None else None
    return SessionTrace(
        target, list(line.values())[1:], tree.descendants, missing is None, root, missing
    )
