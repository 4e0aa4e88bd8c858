"""Who is whose parent: the one answer for the list, the reader, the inspector and the library."""

from collections.abc import Iterable, Iterator, Mapping

from ..log.model import Header
from ..sequences import shared_start
from .summary import SessionInfo


class Families:
    """How the sessions of one listing are related. Sessions go by their keys."""

    def __init__(self, headers: Mapping[str, Header], sources: Mapping[str, str] = {}) -> None:
        """`sources` gives the id of the source of each fork whose header names none."""
        self._headers, self._sources = headers, sources
        self._keys_by_id: dict[str, list[str]] = {}
        for key, header in headers.items():
            self._keys_by_id.setdefault(header.id, []).append(key)
        self._parents = {
            key: parent
            for key, header in headers.items()
            if (id := header.parent_session or sources.get(key))
            and (parent := self.find(id, near=key))
        }
        self.loop_roots = _cut_loops(self._parents)
        """Sessions that would be their own ancestors. Each counts as having no parent."""
        self._children: dict[str, list[str]] = {}
        for key in sorted(
            self._parents, key=lambda key: (headers[key].created_at, headers[key].id)
        ):
            self._children.setdefault(self._parents[key], []).append(key)

    @classmethod
    def of(cls, sessions: Iterable[SessionInfo]) -> "Families":
        """With the sources of forks that record none, as far as they can be inferred."""
        listed = list(sessions)
        return cls({one.key: one.header for one in listed if one.header}, _inferred_sources(listed))

    def find(self, session_id: str, *, near: str) -> str | None:
        """The key of the session with this id. Of several, the one stored closest to `near`."""
        copies = self._keys_by_id.get(session_id, ())
        if len(copies) == 1:
            return copies[0]
        return max(copies, key=lambda key: shared_start(key, near), default=None)

    def copies(self, key: str) -> list[str]:
        """All sessions with the same id, itself included."""
        return list(self._keys_by_id[self._headers[key].id])

    def parent(self, key: str) -> str | None:
        """The session that started this subagent, or that this fork was taken from."""
        return self._parents.get(key)

    def source_id(self, key: str) -> str | None:
        """The id of the session that this fork was taken from, even if that one is gone."""
        header = self._headers.get(key)
        if header is None or header.origin == "subagent":
            return None
        return header.parent_session or self._sources.get(key)

    def children(self, key: str) -> list[str]:
        """Subagents and forks, the oldest first."""
        return list(self._children.get(key, ()))

    def ancestors(self, key: str) -> Iterator[str]:
        """The keys from the session's parent up to the root."""
        while key in self._parents:
            yield (key := self._parents[key])

    def descendants(self, key: str, *, subagents_only: bool = False) -> Iterator[str]:
        """Their keys, parents first. `subagents_only` leaves out forks and all below them."""
        waiting = self.children(key)[::-1]
        while waiting:
            child = waiting.pop()
            if not subagents_only or self._headers[child].origin == "subagent":
                yield child
                waiting += reversed(self._children.get(child, ()))


def _inferred_sources(sessions: list[SessionInfo]) -> dict[str, str]:
    """By the fork's key, its source's id. `log.ancestry` explains the clues."""
    authors: dict[tuple[str, str | None], str] = {}
    forks = []
    for info in sessions:
        if (summary := info.summary) and (header := summary.header):
            for clue in filter(None, (summary.own_start, summary.own_cut)):
                authors.setdefault((clue, header.cwd), header.id)
            if header.is_seeded and not header.parent_session:
                forks.append((info, summary))
    return {
        info.key: source
        for info, summary in forks
        if (
            source := authors.get((summary.source_cut, info.cwd))
            or authors.get((summary.source_start, info.cwd))
            or summary.source_id
        )
    }


def _cut_loops(parents: dict[str, str]) -> set[str]:
    """Remove one link of each loop, and return the sessions that lost their parent."""
    reached_from: dict[str, str] = {}
    roots = set()
    for start in list(parents):
        key = start
        while key in parents and key not in reached_from:
            reached_from[key] = start
            key = parents[key]
        if reached_from.get(key) == start:
            roots.add(key)
            del parents[key]
    return roots
