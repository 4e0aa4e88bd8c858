"""Finds a session by the id that a user typed, without an index."""

from collections.abc import Iterable
from itertools import groupby, pairwise, repeat
from math import inf

from ..errors import DshError
from ..language import tr
from ..sequences import shared_start
from ..stores.discovery import list_each
from ..stores.protocol import Entry, Store
from .copies import fingerprint

LAST = "last"
_PREFIX = "session-"
_CANDIDATES_SHOWN = 20
_SHORT_ID_CHARS = 8
_UUID_CHARS = 36


class SessionLookupError(DshError):
    """No session has this id, or several do."""


def id_starts_with(session_id: str, typed: str) -> bool:
    return session_id.startswith((typed, _PREFIX + typed, typed.removeprefix(_PREFIX) or typed))


def matching_ids(ids: Iterable[str], typed: str) -> list[str]:
    """The id that was typed, with or without `session-`; failing that, all that start so."""
    found = {id for id in ids if typed and id_starts_with(id, typed)}
    spellings = typed, _PREFIX + typed, typed.removeprefix(_PREFIX)
    return [id for id in spellings if id in found][:1] or sorted(found)


def whole_id(ids: Iterable[str], typed: str) -> str:
    """The one among `ids` that `typed` stands for. Raises SessionLookupError."""
    match matching_ids(ids, typed):
        case [id]:
            return id
        case []:
            raise SessionLookupError(_no_such_id(typed))
    raise SessionLookupError(tr("Several ids start with {id}, so type more of it.", id=typed))


def _no_such_id(typed: str) -> str:
    return tr("No session has the id {id!r}. `{program} list` shows the ids.", id=typed)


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
    """The session with this id or unique prefix, or the `last` one, and the store that holds it.

    A store that cannot be listed matters only if no other has the session.
    """
    listed, failures = list_each(store)
    places = list(listed.values())
    if typed == LAST and not any(entry.name == LAST for _, entry in places):
        found = last_active(places)
    else:
        # A name is nearly always the id, so other headers are read only if names give nothing.
        named = [place for place in places if id_starts_with(place[1].name, typed)]
        found = _matching(named, typed) or _matching(places, typed)
    if not found:
        causes = [*map(str, failures), *(problem.message for problem in store.problems())]
        raise SessionLookupError("\n".join([_no_such_id(typed), *causes]))
    if len(found) > 1 and not _are_copies(found):
        message = tr(
            "{count} sessions match {id!r}. Type more of the id, or pick one with --store PATH:",
            count=len(found),
            id=typed,
        )
        lines = [f"  {id}  {entry.path}" for id, _, entry in found[:_CANDIDATES_SHOWN]]
        more = ["  …"] if len(found) > _CANDIDATES_SHOWN else []
        raise SessionLookupError("\n".join([message, *lines, *more]))
    return found[0][1:]


def last_active(places: list[tuple[Store, Entry]]) -> list[tuple[str, Store, Entry]]:
    """The session with the latest event. Subagents and empty sessions count only if all are."""
    from .loaded import SessionLog

    best: list[tuple[str, Store, Entry]] = []
    best_rank = (False, -inf)
    # No event is later than the file that holds it, so most logs need not be read.
    bounds: list[tuple[int, Store, Entry]] = []
    for store, group in groupby(places, key=lambda place: place[0]):
        entries = [entry for _, entry in group]
        bounds += zip(store.last_write(entries), repeat(store), entries)
    for bound, store, entry in sorted(bounds, key=lambda one: -one[0]):
        if best_rank >= (True, bound):
            break
        header = store.header(entry)
        is_subagent = header is not None and header.origin == "subagent"
        if is_subagent and best_rank[0]:
            continue
        summary = SessionLog.read(store, entry).summary()
        rank = not is_subagent and summary.turns > 0, min(summary.last_time, bound)
        if rank > best_rank:
            best, best_rank = [(entry.name, store, entry)], rank
    return best


def _matching(places: list[tuple[Store, Entry]], typed: str) -> list[tuple[str, Store, Entry]]:
    found = []
    for store, entry in places:
        header = store.header(entry)
        found.append((header.id if header else entry.name, store, entry))
    ids = set(matching_ids((id for id, _, _ in found), typed))
    return [one for one in found if one[0] in ids]


def _are_copies(found: list[tuple[str, Store, Entry]]) -> bool:
    has_one_id = len({id for id, _, _ in found}) == 1
    return has_one_id and len({fingerprint(store, entry) for _, store, entry in found}) == 1
