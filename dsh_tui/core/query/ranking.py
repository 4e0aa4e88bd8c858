"""Orders matches as the harness does, looking up only those that can reach the page."""

from bisect import bisect_left
from collections.abc import Iterator
from itertools import groupby
from operator import itemgetter
from typing import Any

from msgspec import Struct

from ..log.surface import SURFACES
from .blocks import LAYER_BITS, LAYER_MASK, SEPARATOR, SESSION_SHIFT, id_range
from .corpus import Session
from .documents import CLOSER, ROLES, TYPES
from .matches import Match, Scope
from .patterns import Pattern
from .results import Hit
from .snippets import snippet_of

_ROWS = """SELECT d.id, length, time, seq, type, surface, role, turn, tool FROM json_each(?) j
    CROSS JOIN documents d ON d.id = j.value ORDER BY length, time DESC"""
_BLOCK = "SELECT first, text FROM blocks WHERE first <= ? ORDER BY first DESC LIMIT 1"
_VALUE = itemgetter(1)


class Ranked(Struct, gc=False):
    rank: tuple[Any, ...]
    scope: Scope
    session: Session
    row: tuple[Any, ...]
    matches: list[Match]

    def session_hits(self) -> int:
        low, high = id_range(self.row[0] >> SESSION_SHIFT)
        return bisect_left(self.matches, (high + 1,)) - bisect_left(self.matches, (low,))

    def hit(self, pattern: Pattern, snippet_chars: int) -> Hit:
        id, _, time, seq, kind, surface, role, turn, tool = self.row
        index, info = self.scope.index, self.session.info
        first, packed = index.db.execute(_BLOCK, (id,)).get
        place = id - first >> LAYER_BITS
        text = index.unpack(packed).split(SEPARATOR.encode(), place + 1)[place].decode()
        inherited = info.summary is not None and seq < info.summary.inherited
        snippet, highlights = snippet_of(text, pattern, snippet_chars)
        return Hit(
            session_id=info.id,
            seq=seq,
            type=TYPES[kind],
            time=time,
            surface=SURFACES[surface],
            snippet=snippet,
            highlights=highlights,
            key=info.key,
            path=info.entry.path,
            role=ROLES[role],
            tool=tool,
            turn=turn,
            inherited=inherited,
            synthetic=id & LAYER_MASK == CLOSER,
        )


def best(
    scope: Scope, matches: list[Match], count: int, *, per_session: bool, by_time: bool
) -> list[Ranked]:
    """At least the first `count`, in no order. A match's value is its score, or else its time."""
    shift = SESSION_SHIFT if per_session else 0
    taken: set[int] = set()
    sure: dict[int, int] = {}
    contested: dict[int, int] = {}
    for _, tier in groupby(sorted(matches, key=_VALUE, reverse=True), _VALUE):
        new = {id: value for id, value in tier if id >> shift not in taken}
        units = {id >> shift for id in new}
        if len(taken) + len(units) > count and not by_time:
            contested = new
            break
        sure |= new
        taken |= units
        if len(taken) >= count:
            break
    rows = [*_rows(scope, sure), *_winners(_rows(scope, contested), count - len(taken), shift)]
    found: dict[int, Ranked] = {}
    for row in rows:
        id, length, time, seq = row[:4]
        session = scope.sessions[id >> SESSION_SHIFT]
        value = sure[id] if id in sure else contested[id]
        tie = session.info.id, session.entry.key, -seq, id
        rank = (-value, *tie) if by_time else (-value, length, -time, *tie)
        if (other := found.get(id >> shift)) is None or rank < other.rank:
            found[id >> shift] = Ranked(rank, scope, session, row, matches)
    return list(found.values())


def _rows(scope: Scope, ids: dict[int, int]) -> Iterator[tuple[Any, ...]]:
    return scope.index.db.execute(_ROWS, (str(list(ids)),)) if ids else iter(())


def _winners(rows: Iterator[tuple[Any, ...]], count: int, shift: int) -> list[tuple[Any, ...]]:
    """Enough of these sorted rows to fill `count` places, with all that tie with the last."""
    units: set[int] = set()
    kept: list[tuple[Any, ...]] = []
    for row in rows:
        if len(units) >= count and row[1:3] != kept[-1][1:3]:
            break
        units.add(row[0] >> shift)
        kept.append(row)
    return kept
