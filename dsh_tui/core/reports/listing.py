"""Arranges sessions for a list: filtered, sorted, and children folded under their parents."""

from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct

from ..catalog.lookup import id_starts_with, nearest
from ..catalog.summary import SessionInfo

Order = Literal["recent", "created", "turns", "title", "project"]
_SORT_KEYS: dict[Order, Callable[[SessionInfo], Any]] = {
    "recent": lambda info: 0,
    "created": lambda info: -info.header.created_at if info.header else 0,
    "turns": lambda info: -info.summary.turns if info.summary else 0,
    "title": lambda info: info.label.casefold(),
    "project": lambda info: (info.project.casefold(), info.cwd or ""),
}
ORDERS = tuple(_SORT_KEYS)


class View(Struct, frozen=True):
    text: str = ""
    project: str | None = None
    order: Order = "recent"
    archived: bool = False
    """Whether archived sessions are shown too."""
    unfolded: frozenset[str] | None = frozenset()
    """Keys of the sessions whose children show; None for all."""


class Row(Struct, frozen=True, gc=False):
    info: SessionInfo
    depth: int = 0
    descendants: tuple[SessionInfo, ...] = ()
    unfolded: bool = False
    parent: str | None = None


def is_subagent(info: SessionInfo) -> bool:
    return info.header is not None and info.header.origin == "subagent"


def matches(info: SessionInfo, words: list[str], text: str) -> bool:
    """Whether every casefolded word is in `text`, or starts the session's id."""
    text = text.casefold()
    return all(
        word in text or (len(word) > 3 and id_starts_with(info.id.casefold(), word))
        for word in words
    )


def parents_of(sessions: Iterable[SessionInfo]) -> dict[str, SessionInfo]:
    """Each child's parent, by the child's key. Of copies, the nearest one is the parent."""
    by_id: dict[str, list[SessionInfo]] = {}
    children = []
    for info in sessions:
        if header := info.header:
            by_id.setdefault(header.id, []).append(info)
            if header.parent_session:
                children.append((info.key, header.parent_session))
    parents: dict[str, SessionInfo] = {}
    for key, parent_id in children:
        parent = nearest(key, by_id.get(parent_id, ()))
        if parent and key not in lineage(parent.key, parents):  # a cycle would hide its members
            parents[key] = parent
    return parents


def lineage(key: str, parents: dict[str, SessionInfo]) -> list[str]:
    """`key`, then its ancestors."""
    keys = [key]
    while parent := parents.get(keys[-1]):
        keys.append(parent.key)
    return keys


def arrange(sessions: Iterable[SessionInfo], view: View) -> list[Row]:
    shown = list(sessions)
    parents = parents_of(shown)
    if not view.archived:
        shown = [info for info in shown if not _is_archived(info, parents)]
    if view.project is not None:
        shown = [info for info in shown if info.cwd == view.project]
    if words := view.text.casefold().split():
        shown = [i for i in shown if matches(i, words, f"{i.label} {i.project} {i.state}")]
        parents = {}  # a match must never be folded away
    keys = {info.key for info in shown}
    parents = {key: parent for key, parent in parents.items() if parent.key in keys}

    descendants: dict[str, list[SessionInfo]] = {}
    for info in shown:
        if info.key in parents:
            for ancestor in lineage(info.key, parents)[1:]:
                descendants.setdefault(ancestor, []).append(info)

    def rank(info: SessionInfo) -> tuple[Any, ...]:
        family = descendants.get(info.key)
        active = max(one.updated_at for one in (info, *family)) if family else info.updated_at
        # A file's time is only a guess, so logs still unread wait below the others.
        return (
            info.summary is None,
            not info.pinned,
            _SORT_KEYS[view.order](info),
            -active,
            info.key,
        )

    children: dict[str | None, list[SessionInfo]] = {None: []}
    for info in sorted(shown, key=rank, reverse=True):
        parent = parents.get(info.key)
        children.setdefault(parent.key if parent else None, []).append(info)
    rows = []
    stack: list[tuple[SessionInfo, int, str | None]] = [(info, 0, None) for info in children[None]]
    while stack:
        info, depth, above = stack.pop()
        key = info.key
        unfolded = key in children and (view.unfolded is None or key in view.unfolded)
        rows.append(Row(info, depth, tuple(descendants.get(key, ())), unfolded, above))
        if unfolded:
            stack += [(child, depth + 1, key) for child in children[key]]
    return rows


def _is_archived(info: SessionInfo, parents: dict[str, SessionInfo]) -> bool:
    """A subagent goes with its parent. A fork is a session in its own right."""
    while not info.archived and info.key in parents and is_subagent(info):
        info = parents[info.key]
    return info.archived
