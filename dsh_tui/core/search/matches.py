"""SQL for the documents of one index that a pattern and its filters match."""

import math
from collections.abc import Collection, Iterable, Sequence
from typing import Any

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.catalog import Session
from ..index import documents as d
from ..index.database import Index
from ..log import jsontext
from ..log.surface import SURFACES
from ..log.versions import current_type
from .filters import Clause
from .patterns import Pattern, Phrase

_HIDDEN, _WITHOUT_CLOSERS, _WHOLE = range(3)
_SHOWN = "substr(:shown, session - :first + 1, 1)"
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
        self.first = min(self.sessions)
        self.shown = bytearray(max(self.sessions) - self.first + 1)
        """A byte for each session number from `first` on: cheaper than a list of numbers."""
        self.is_single = len(self.shown) == 1
        for number, one in self.sessions.items():
            running = one.info.state == "running"
            self.shown[number - self.first] = _WITHOUT_CLOSERS if running else _WHOLE

    def values(self, without: Collection[int] = ()) -> dict[str, Any]:
        shown = self.shown.copy()
        for number in without:
            shown[number - self.first] = _HIDDEN
        low, high = self.index.id_range(self.first) if self.is_single else (0, 2**62)
        return {"shown": bytes(shown), "first": self.first, "low": low, "high": high}


class Conditions:
    """What a document must be, apart from its words."""

    def __init__(self, clauses: list[Clause], *, extended: bool, reasoning: bool) -> None:
        call = {"type": "tool/call", "surface": "log-only"}
        # A call is found as its own event, unless a filter hides that event but not the reply.
        calls_show = all(one.admits(call[one.kind]) for one in clauses if one.kind in call)
        split = (extended and calls_show) or any(one.kind == "role" for one in clauses)
        layers = [d.PLAIN, d.CLOSER, d.SPLIT_REPLY if split else d.WHOLE_REPLY]
        layers += [d.EXTRA, d.UNESCAPED] if extended else [d.ESCAPED]
        layers += [d.REASONING] * reasoning
        self.layers = frozenset(layers)
        self.sql = " AND ".join(
            [
                f"{sum(1 << layer for layer in layers)} >> layer & 1",
                "session >= :first",
                f"{_SHOWN} > iif(layer = {d.CLOSER}, x'{_WITHOUT_CLOSERS:02}', x'{_HIDDEN:02}')",
                *dict.fromkeys(map(_condition, clauses)),
            ]
        )


def _condition(clause: Clause) -> str:
    """Only numbers of our own making reach the SQL."""
    if clause.values is None:
        low, high = (min(max(bound, -(2**62)), 2**62) for bound in (clause.low, clause.high))
        return f"d.{clause.kind} BETWEEN {math.ceil(low)} AND {math.floor(high)}"
    codes = [code for code, names in enumerate(_CODES[clause.kind]) if clause.admits(*names)]
    return f"d.{clause.kind} IN ({', '.join(map(str, codes))})"


class Source(Struct, frozen=True):
    """Documents that hold some words, as the table `d`, each with a score."""

    sql: str
    score: str
    words: str
    is_indexed: bool

    def best(self, scope: Scope, size: int) -> list[tuple[int, int]]:
        """Ids with their scores, the highest first. No document is looked up."""
        sql = f"""SELECT rowid, {self.score} FROM words w WHERE {_match(scope)}
            ORDER BY 2 DESC LIMIT {size}"""
        return scope.index.select(sql, scope.values() | {"words": self.words})

    def select(
        self,
        scope: Scope,
        columns: str,
        conditions: Conditions,
        rest: str = "",
        without: Collection[int] = (),
    ) -> list[Any]:
        sql = f"SELECT {columns} FROM {self.sql} AND {conditions.sql} {rest}"
        return scope.index.select(sql, scope.values(without) | {"words": self.words})


def sources_of(scope: Scope, pattern: Pattern, cancel: Cancel) -> list[Source]:
    """The better matches first. The last source holds all that the others do."""
    if pattern.mode == "substring":
        return [listed(scope.index.scanner.counts(pattern.needle, scope.sessions, cancel))]
    if not pattern.phrases:
        return []
    overlap = len(pattern.phrases) > 1 or pattern.phrases[0].can_overlap
    sources = [_indexed(scope, pattern.phrases, "OR", "spans" if overlap else "occurrences")]
    if pattern.words:
        sources.append(_indexed(scope, pattern.words, "AND", "occurrences"))
    return sources


def _match(scope: Scope) -> str:
    return "words MATCH :words" + " AND w.rowid BETWEEN :low AND :high" * scope.is_single


def _indexed(scope: Scope, phrases: list[Phrase], operator: str, counter: str) -> Source:
    sql = f"words w CROSS JOIN documents d ON d.id = w.rowid WHERE {_match(scope)}"
    expression = f" {operator} ".join(phrase.expression for phrase in phrases)
    return Source(sql, f"{counter}(words)", expression, is_indexed=True)


def listed(scores: dict[int, int]) -> Source:
    sql = "json_each(:words) j CROSS JOIN documents d ON d.id = j.key + 0 WHERE true"
    return Source(sql, "j.value", jsontext.dumps(scores).decode(), is_indexed=False)
