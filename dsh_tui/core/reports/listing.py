"""Arranges sessions for a list: filtered, sorted, and children folded under their parents."""

from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any, Literal

from msgspec import Struct, field

from ..catalog.condition import Condition, condition_of, condition_words, conditions_of
from ..catalog.family import Families
from ..catalog.lookup import id_starts_with
from ..catalog.summary import SessionInfo
from ..log.paths import path_key
from ..stores.homes import home_names

ListOrder = Literal["recent", "created", "turns", "title", "project"]
_SORT_KEYS: dict[ListOrder, Callable[[SessionInfo], Any]] = {
    "recent": lambda info: 0,
    "created": lambda info: -info.header.created_at if info.header else 0,
    "turns": lambda info: -info.summary.turns if info.summary else 0,
    "title": lambda info: info.label.casefold(),
    "project": lambda info: (info.project.casefold(), path_key(info.cwd or "")),
}
LIST_ORDERS = tuple(_SORT_KEYS)


class ListOptions(Struct, frozen=True):
    text: str = ""
    project: str | None = None
    order: ListOrder = "recent"
    hidden: bool = False
    """Whether archived and empty sessions are shown too."""
    attention: bool = False
    """Whether only those that need attention are shown."""
    unfolded: frozenset[str] | None = frozenset()
    """Keys of the sessions whose children show; None for all."""


class Descendants(Struct):
    """All the sessions below one row, counted by their condition."""

    subagents: Counter[Condition] = field(default_factory=Counter)
    forks: Counter[Condition] = field(default_factory=Counter)
    updated_at: int = 0

    def add(self, child: SessionInfo, below: "Descendants | None") -> None:
        (self.subagents if child.is_subagent else self.forks)[condition_of(child)] += 1
        self.updated_at = max(self.updated_at, child.updated_at)
        if below:
            self.subagents.update(below.subagents)
            self.forks.update(below.forks)
            self.updated_at = max(self.updated_at, below.updated_at)


class ListRow(Struct, frozen=True, gc=False):
    info: SessionInfo
    depth: int = 0
    descendants: Descendants | None = None
    unfolded: bool = False
    parent: str | None = None


def matches(info: SessionInfo, words: list[str], text: str) -> bool:
    """Whether every casefolded word is in `text`, or starts the session's id."""
    text = text.casefold()
    return all(
        word in text or (len(word) > 3 and id_starts_with(info.id.casefold(), word))
        for word in words
    )


def arrange(
    sessions: Iterable[SessionInfo], families: Families, options: ListOptions
) -> list[ListRow]:
    """A session whose parent is not shown stands at the top level."""
    shown = _filtered(list(sessions), families, options)
    # What was asked for by name, or needs attention, must never be folded away.
    is_flat = options.attention or bool(options.text.split())
    keys = set() if is_flat else {info.key for info in shown}
    children: dict[str | None, list[SessionInfo]] = {None: []}
    for info in shown:
        parent = families.parent(info.key)
        if parent and parent not in keys:  # an identical copy may stand in for it
            parent = next((key for key in families.copies(parent) if key in keys), None)
            parent = None if parent and families.parent(parent) else parent
        children.setdefault(parent, []).append(info)
    descendants = _count_descendants(children)

    def rank(info: SessionInfo) -> tuple[Any, ...]:
        below = descendants.get(info.key)
        active = max(info.updated_at, below.updated_at) if below else info.updated_at
        # A file's time is only a guess, so logs still unread wait below the others.
        group = (info.summary is None, not info.pinned, info.is_empty and not below)
        return group, _SORT_KEYS[options.order](info), -active, info.key

    rows = []
    stack: list[tuple[SessionInfo, int, str | None]]
    stack = [(info, 0, None) for info in sorted(children[None], key=rank, reverse=True)]
    while stack:
        info, depth, above = stack.pop()
        key = info.key
        unfolded = key in children and (options.unfolded is None or key in options.unfolded)
        rows.append(ListRow(info, depth, descendants.get(key), unfolded, above))
        if unfolded:
            stack += [
                (one, depth + 1, key) for one in sorted(children[key], key=rank, reverse=True)
            ]
    return rows


def names_of_homes(sessions: Iterable[SessionInfo]) -> dict[str | None, str]:
    """A short name for each `Entry.home`. Empty if there is only one, which goes without saying."""
    homes = {info.entry.home for info in sessions if info.entry.home}
    return dict(home_names(homes).items()) if len(homes) > 1 else {}


def hidden_sessions(sessions: list[SessionInfo], families: Families) -> set[str]:
    """Keys of the archived and the empty. A subagent goes with its parent, and a fork does not."""
    hidden: set[str] = set()
    subagents = {info.key for info in sessions if info.is_subagent}
    waiting = [info.key for info in sessions if info.archived]
    while waiting:
        if (key := waiting.pop()) not in hidden:
            hidden.add(key)
            waiting += [child for child in families.children(key) if child in subagents]
    hidden.update(one.key for one in sessions if one.is_empty and not (one.pinned or one.refused))
    return hidden


def _filtered(
    sessions: list[SessionInfo], families: Families, options: ListOptions
) -> list[SessionInfo]:
    if options.attention:
        sessions = [info for info in sessions if info.needs_attention]
    elif not options.hidden:
        hidden = hidden_sessions(sessions, families)
        sessions = [info for info in sessions if info.key not in hidden]
    if options.project is not None:
        project = path_key(options.project)
        sessions = [info for info in sessions if path_key(info.cwd or "") == project]
    if words := options.text.casefold().split():
        shown_as = condition_words()
        sessions = [info for info in sessions if matches(info, words, _described(info, shown_as))]
    return sessions


def _described(info: SessionInfo, shown_as: dict[str, str]) -> str:
    """A state can be typed as `--state` spells it, or as the list shows it."""
    states = (f"{state} {shown_as.get(state, '')}" for state in conditions_of(info))
    return " ".join((info.label, info.project, *states))


def _count_descendants(children: dict[str | None, list[SessionInfo]]) -> dict[str, Descendants]:
    """By the parent's key. Children are counted before their parents, so each is visited once."""
    parents = [info.key for info in children[None] if info.key in children]
    for key in parents:
        parents += [info.key for info in children[key] if info.key in children]
    counted: dict[str, Descendants] = {}
    for key in reversed(parents):
        counted[key] = Descendants()
        for child in children[key]:
            counted[key].add(child, counted.get(child.key))
    return counted
