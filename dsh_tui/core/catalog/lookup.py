"""Finds a session by the id that a user typed, without an index."""

from collections.abc import Iterable
from itertools import pairwise
from typing import Protocol, TypeVar

from ..errors import DshError
from ..stores.discovery import leaves
from ..stores.protocol import Entry, Store

_PREFIX = "session-"
_CANDIDATES_SHOWN = 20
_SHORT_ID_CHARS = 8
_UUID_CHARS = 36


class _Keyed(Protocol):
    @property
    def key(self) -> str: ...


K = TypeVar("K", bound=_Keyed)


class SessionLookupError(DshError):
    """No session has this id, or several do."""


def id_starts_with(session_id: str, typed: str) -> bool:
    return session_id.startswith((typed, _PREFIX + typed, typed.removeprefix(_PREFIX) or typed))


def shared_start(first: str, second: str) -> int:
    """How many leading characters are equal."""
    differing = (
        at for at, pair in enumerate(zip(first, second, strict=False)) if pair[0] != pair[1]
    )
    return next(differing, min(len(first), len(second)))


def nearest(key: str, copies: Iterable[K]) -> K | None:
    """One id can be in several places. A session's relative is the one stored closest to it."""
    return max(copies, key=lambda one: shared_start(one.key, key), default=None)


def short_ids(ids: Iterable[str]) -> dict[str, str]:
    """For each id, a short form that still finds it. One that a person chose stays whole."""
    short = {id: id for id in ids}
    bare = sorted((id.removeprefix(_PREFIX), id) for id in short)
    needed = dict.fromkeys(short, _SHORT_ID_CHARS)
    for (first, first_id), (second, second_id) in pairwise(bare):
        if first[:_SHORT_ID_CHARS] == second[:_SHORT_ID_CHARS]:
            length = shared_start(first, second) + 1
            needed[first_id], needed[second_id] = max(needed[first_id], length), length
    for text, id in bare:
        if len(text) == _UUID_CHARS and text.count("-") == 4 and needed[id] <= _UUID_CHARS:
            short[id] = text[: needed[id]]
    return short


def find_session(store: Store, typed: str) -> tuple[Store, Entry]:
    """The session with this id or unique prefix, and the single store that holds it."""
    listed = {entry.key: (one, entry) for one in leaves(store) for entry in one.entries()}
    # A name is nearly always the id, so the other headers are read only when names give nothing.
    named = [place for place in listed.values() if id_starts_with(place[1].name, typed)]
    found = _matching(named, typed) or _matching(list(listed.values()), typed)
    if not found or not typed:
        raise SessionLookupError(f"no session has the id {typed!r}; `dsh-tui list` shows the ids")
    if len(found) > 1 and not _are_copies(found):
        lines = [f"  {id}  {entry.path}" for id, _, entry in found[:_CANDIDATES_SHOWN]]
        lines += ["  …"] * (len(found) > _CANDIDATES_SHOWN)
        advice = "type more of the id, or pick one with --store PATH"
        raise SessionLookupError(
            "\n".join([f"{len(found)} sessions match {typed!r}; {advice}:", *lines])
        )
    return found[0][1:]


def _matching(places: list[tuple[Store, Entry]], typed: str) -> list[tuple[str, Store, Entry]]:
    found = []
    for store, entry in places:
        header = store.header(entry)
        if id_starts_with(id := header.id if header else entry.name, typed):
            found.append((id, store, entry))
    for exact in (typed, _PREFIX + typed, typed.removeprefix(_PREFIX)):
        if same := [one for one in found if one[0] == exact]:
            return same
    return found


def _are_copies(found: list[tuple[str, Store, Entry]]) -> bool:
    if len({id for id, _, _ in found}) > 1:
        return False
    logs = ([row for batch in store.read(one) for row in batch.rows] for _, store, one in found)
    first = next(logs)
    return all(log == first for log in logs)
