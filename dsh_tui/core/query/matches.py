"""Finds the documents of one index that a pattern and its filters match."""

import math
import re
from collections.abc import Iterable, Sequence

from ..cancel import Cancel
from ..log.surface import SURFACES
from ..log.versions import current_type
from . import documents as d
from .blocks import LAYER_MASK, SEPARATOR, SESSION_SHIFT, id_range, ids_in
from .corpus import Session
from .filters import Clause
from .index import Index
from .patterns import Pattern, Phrase
from .tokens import fold_case

Match = tuple[int, int]
"""A document's id, and its score or a column of it. Lists of these are in the order of ids."""

_PHRASE_SCORE = 2**40
"""Puts the whole phrase above any number of separate words."""
_HIDDEN, _WITHOUT_CLOSERS, _WHOLE = range(3)
_FOLD_TO_ASCII = {b"k": "\u212a".encode(), b"s": "\u017f".encode()}
_CODES: dict[str, Sequence[tuple[str, ...]]] = {
    "type": [(name, current_type(name)) for name in d.TYPES],
    "surface": [(name,) for name in SURFACES],
    "role": [(name,) for name in d.ROLES],
}


class Scope:
    """The sessions to search in one index."""

    def __init__(self, index: Index, sessions: Iterable[Session]) -> None:
        self.index = index
        self.sessions = {one.row.number: one for one in sessions if one.row}
        self.first, last = min(self.sessions), max(self.sessions)
        self.ids = id_range(self.first)[0], id_range(last)[1]
        shown = bytearray(last - self.first + 1)
        for number, one in self.sessions.items():
            shown[number - self.first] = _WITHOUT_CLOSERS if one.info.state == "running" else _WHOLE
        self.shown = bytes(shown)
        self.is_plain = shown.count(_WHOLE) == len(shown)


class Conditions:
    """What a document must be, apart from its words."""

    def __init__(self, clauses: list[Clause], *, extended: bool, reasoning: bool) -> None:
        self.sql = "".join(f" AND {_condition(clause)}" for clause in clauses)
        kinds = {clause.kind for clause in clauses}
        call = {"type": "tool/call", "surface": "log-only"}
        # A call is found as its own event, unless a filter hides that event but not the reply.
        calls_show = all(one.admits(call[one.kind]) for one in clauses if one.kind in call)
        split = "role" in kinds or (extended and calls_show)
        layers = [d.PLAIN, d.CLOSER, d.SPLIT_REPLY if split else d.WHOLE_REPLY]
        layers += [d.EXTRA] * extended + [d.REASONING] * reasoning
        self.layers = sum(1 << layer for layer in layers)


def _condition(clause: Clause) -> str:
    """Only numbers of our own making reach the SQL."""
    if clause.values is None:
        low, high = (min(max(bound, -(2**62)), 2**62) for bound in (clause.low, clause.high))
        return f"d.{clause.kind} BETWEEN {math.ceil(low)} AND {math.floor(high)}"
    codes = [code for code, names in enumerate(_CODES[clause.kind]) if clause.admits(*names)]
    return f"d.{clause.kind} IN ({', '.join(map(str, codes))})"


def find_matches(
    scope: Scope, pattern: Pattern, conditions: Conditions, column: str | None, cancel: Cancel
) -> list[Match]:
    """Each with its score, or else with this column of its row."""
    if pattern.mode == "substring":
        return _joined(scope, _scan(scope, pattern.needle, conditions, cancel), conditions, column)
    if not pattern.phrases:
        return []
    if not pattern.words:
        return _look_up(scope, pattern.phrases, "OR", conditions, column)
    words = _look_up(scope, pattern.words, "AND", conditions, column)
    if column or not words:
        return words
    whole = dict(_look_up(scope, pattern.phrases, "OR", conditions, None))
    return [(id, _PHRASE_SCORE + whole[id] if id in whole else score) for id, score in words]


def _look_up(
    scope: Scope, phrases: list[Phrase], operator: str, conditions: Conditions, column: str | None
) -> list[Match]:
    overlap = operator == "OR" and (len(phrases) > 1 or phrases[0].can_overlap)
    value = f"d.{column}" if column else "spans(words)" if overlap else "occurrences(words)"
    join = "CROSS JOIN documents d ON d.id = w.rowid" if column or conditions.sql else ""
    layer = f"(w.rowid & {LAYER_MASK})"
    shown = f"""AND substr(:shown, (w.rowid >> {SESSION_SHIFT}) - :first + 1, 1)
        > iif({layer} = {d.CLOSER}, x'{_WITHOUT_CLOSERS:02}', x'{_HIDDEN:02}')"""
    sql = f"""SELECT w.rowid, {value} FROM words w {join}
        WHERE words MATCH :words AND w.rowid BETWEEN :low AND :high AND :layers >> {layer} & 1
        {"" if scope.is_plain else shown} {conditions.sql} ORDER BY w.rowid"""
    values: dict[str, str | int | bytes] = {
        "words": f" {operator} ".join(phrase.expression for phrase in phrases),
        "low": scope.ids[0],
        "high": scope.ids[1],
        "layers": conditions.layers,
        "shown": scope.shown,
        "first": scope.first,
    }
    return scope.index.select(sql, values)


def _scan(scope: Scope, needle: str, conditions: Conditions, cancel: Cancel) -> list[Match]:
    clue, found, unpack = _clue(needle), [], scope.index.unpack
    odd = [other for letter, other in _FOLD_TO_ASCII.items() if letter in clue]
    sql = f"""SELECT * FROM blocks WHERE first BETWEEN ? AND ?
        AND substr(?, (first >> {SESSION_SHIFT}) - ? + 1, 1) > x'{_HIDDEN:02}'"""
    blocks = scope.index.db.execute(sql, (*scope.ids, scope.shown, scope.first))
    for first, layers, packed in blocks:
        text = unpack(packed)
        if clue not in text.lower() and (text.isascii() or not any(one in text for one in odd)):
            continue
        cancel.check()
        wanted = conditions.layers
        if scope.shown[(first >> SESSION_SHIFT) - scope.first] == _WITHOUT_CLOSERS:
            wanted &= ~(1 << d.CLOSER)
        texts = fold_case(text.decode()).split(SEPARATOR)
        for id, one in zip(ids_in(first, layers), texts, strict=True):
            if wanted >> (id & LAYER_MASK) & 1 and (count := one.count(needle)):
                found.append((id, count))
    return found


def _clue(needle: str) -> bytes:
    """The longest part that can be sought in UTF-8 with ASCII's case alone folded."""
    plain = "".join(c if c.isascii() or c.upper() == c.lower() else SEPARATOR for c in needle)
    return max(re.split(b"\0", plain.encode()), key=len)


def _joined(
    scope: Scope, matches: list[Match], conditions: Conditions, column: str | None
) -> list[Match]:
    if not (column or conditions.sql):
        return matches
    scores = dict(matches)
    sql = f"""SELECT d.id, d.{column or "id"} FROM json_each(?) j
        CROSS JOIN documents d ON d.id = j.value WHERE true {conditions.sql}"""
    rows = scope.index.select(sql, (str(list(scores)),))
    return rows if column else [(id, scores[id]) for id, _ in rows]
