"""SQL for the documents of one database that a pattern and its filters match."""

import math
from collections.abc import Collection, Sequence
from typing import Any

from msgspec import Struct

from ..cancel import Cancel
from ..index import documents as d
from ..log import jsontext
from ..log.surface import SURFACES
from ..log.versions import current_type
from .filters import Clause
from .patterns import Pattern, Phrase
from .selection import HIDDEN, WITHOUT_CLOSERS, Scope, in_scope
from .substring import scanner_of

_NAMES_BY_CODE: dict[str, Sequence[tuple[str, ...]]] = {
    "type": [(name, current_type(name)) for name in d.TYPES],
    "surface": [(name,) for name in SURFACES],
    "role": [(name,) for name in d.ROLES],
}
_IN_SCOPE = in_scope(
    "d.session", f"iif(layer = {d.CLOSER}, x'{WITHOUT_CLOSERS:02}', x'{HIDDEN:02}')"
)


class Conditions:
    """What a document must be, apart from its words: SQL on the table `d`, with its values."""

    def __init__(self, clauses: list[Clause], *, extended: bool, reasoning: bool) -> None:
        call = {"type": "tool/call", "surface": "log-only"}
        # A call is found as its own event, unless a filter hides that event but not the reply.
        calls_show = all(one.admits(call[one.kind]) for one in clauses if one.kind in call)
        split = (extended and calls_show) or any(one.kind == "role" for one in clauses)
        layers = [d.PLAIN, d.CLOSER, d.SPLIT_REPLY if split else d.WHOLE_REPLY]
        layers += [d.EXTRA, d.UNESCAPED] if extended else [d.ESCAPED]
        if reasoning:
            layers.append(d.REASONING)
        self.values: dict[str, object] = {}
        tests = [self._one_of("layer", layers), _IN_SCOPE, *map(self._test, clauses)]
        self.sql = " AND ".join(tests)

    def _test(self, clause: Clause) -> str:
        if clause.values is None:
            low, high = (min(max(bound, -(2**62)), 2**62) for bound in (clause.low, clause.high))
            bounds = self._bound(math.ceil(low)), self._bound(math.floor(high))
            return f"d.{clause.kind} BETWEEN {bounds[0]} AND {bounds[1]}"
        choices = enumerate(_NAMES_BY_CODE[clause.kind])
        return self._one_of(clause.kind, [code for code, names in choices if clause.admits(*names)])

    def _one_of(self, column: str, codes: list[int]) -> str:
        """The codes become the bits of one number."""
        return f"{self._bound(sum(1 << code for code in codes))} >> d.{column} & 1"

    def _bound(self, value: object) -> str:
        self.values[name := f"value{len(self.values)}"] = value
        return f":{name}"


class Matches(Struct, frozen=True):
    """The documents that hold some words, as the table `d`, each with a score."""

    sql: str
    score: str
    words: str
    """The value of `:words` in the SQL."""
    is_indexed: bool

    def best(self, scope: Scope, size: int) -> list[tuple[int, int]]:
        """Ids with their scores, the highest first. No document is looked up."""
        sql = f"SELECT rowid, {self.score} FROM words w WHERE {_match(scope)} ORDER BY 2 DESC"
        return scope.select(f"{sql} LIMIT :size", {"words": self.words, "size": size})

    def select(
        self,
        scope: Scope,
        columns: str,
        conditions: Conditions,
        rest: str = "",
        without: Collection[int] = (),
    ) -> list[Any]:
        sql = f"SELECT {columns} FROM {self.sql} AND {conditions.sql} {rest}"
        return scope.select(sql, conditions.values | {"words": self.words}, without)


def matches_of(scope: Scope, pattern: Pattern, cancel: Cancel) -> list[Matches]:
    """The better matches first. The last holds all the documents that the others do."""
    if pattern.mode == "substring":
        return [listed(scanner_of(scope.database).counts(pattern.needle, scope.sessions, cancel))]
    if not pattern.phrases:
        return []
    overlap = len(pattern.phrases) > 1 or pattern.phrases[0].can_overlap
    found = [_indexed(scope, pattern.phrases, "OR", "spans" if overlap else "occurrences")]
    if pattern.words:
        found.append(_indexed(scope, pattern.words, "AND", "occurrences"))
    return found


def _match(scope: Scope) -> str:
    in_one_session = " AND w.rowid BETWEEN :low AND :high" if scope.is_single else ""
    return f"words MATCH :words{in_one_session}"


def _indexed(scope: Scope, phrases: list[Phrase], operator: str, counter: str) -> Matches:
    sql = f"words w CROSS JOIN documents d ON d.id = w.rowid WHERE {_match(scope)}"
    expression = f" {operator} ".join(phrase.expression for phrase in phrases)
    return Matches(sql, f"{counter}(words)", expression, is_indexed=True)


def listed(scores: dict[int, int]) -> Matches:
    """Documents that are known by id already."""
    sql = "json_each(:words) j CROSS JOIN documents d ON d.id = j.key + 0 WHERE true"
    return Matches(sql, "j.value", jsontext.dumps(scores).decode(), is_indexed=False)
