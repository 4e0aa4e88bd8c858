"""SQL for the documents of one database that a pattern and its filters match."""

import math
from collections import Counter
from collections.abc import Callable, Collection, Sequence
from typing import Any

from msgspec import Struct

from ..cancel import Cancel
from ..index import documents as d
from ..index.tokens import tokens_of
from ..log import jsontext
from ..log.surface import SURFACES
from ..log.versions import current_type
from .filters import Clause
from .patterns import MOST_PHRASE_TOKENS, Pattern, Phrase
from .selection import HIDDEN, WITHOUT_CLOSERS, DatabaseScope, in_scope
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

    def __init__(
        self,
        clauses: list[Clause],
        *,
        extended: bool,
        reasoning: bool,
        for_best: bool,
        has_words: bool,
    ) -> None:
        call = {"type": "tool/call", "surface": "log-only"}
        # A call is found as its own event, unless a filter hides that event but not the reply.
        calls_show = all(one.admits(call[one.kind]) for one in clauses if one.kind in call)
        split = (extended and calls_show) or any(one.kind == "role" for one in clauses)
        self.layers = [d.PLAIN, d.CLOSER, d.SPLIT_REPLY if split else d.WHOLE_REPLY]
        self.layers += [d.EXTRA, d.UNESCAPED] if extended else [d.ESCAPED]
        if reasoning:
            self.layers.append(d.REASONING)
        if for_best:
            self.layers += [d.BEST_ONLY, d.IDENTIFIERS] if has_words else [d.BEST_ONLY]
        else:
            self.layers += [layer + d.NOT_IN_BEST for layer in self.layers]
        self.values: dict[str, object] = {}
        self._tests = [self._one_of("layer", self.layers), _IN_SCOPE, *map(self._test, clauses)]

    @property
    def sql(self) -> str:
        return " AND ".join(self._tests)

    def require_tools(self, names: list[str]) -> None:
        """It is a call of one of these tools, or its result."""
        listed = self._bound(jsontext.dumps(names).decode())
        self._tests.append(f"lower(d.tool) IN (SELECT lower(value) FROM json_each({listed}))")

    def require_calls(self, calls: list[tuple[int, ...]], *, or_failed_turns: bool) -> None:
        """It is one of these calls or their results. Each is a session number and two seqs."""
        events = [number << 32 | seq for number, *seqs in calls for seq in seqs if seq is not None]
        is_listed = (
            f"d.session << 32 | seq IN (SELECT value FROM json_each({self._bound(str(events))}))"
        )
        is_call = f"d.tool != '' AND stranded IS NULL AND {is_listed}"
        self._tests.append(f"({is_call} OR d.failed)" if or_failed_turns else is_call)

    def leave_out_results(self) -> None:
        self._tests.append(f"role != {d.ROLE_CODES['tool-result']}")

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


class Target(Struct, frozen=True):
    """Where to look in one database."""

    scope: DatabaseScope
    conditions: Conditions

    def select(self, sql: str, values: dict[str, Any], without: Collection[int] = ()) -> list[Any]:
        return self.scope.select(sql, self.conditions.values | values, without)


class Matches(Struct, frozen=True):
    """The documents that hold some words, as the table `d`, each with a score."""

    sql: str
    score: str
    words: str
    """The value of `:words` in the SQL."""
    is_indexed: bool

    def best(self, scope: DatabaseScope, size: int) -> list[tuple[int, int]]:
        """Ids with their scores, the highest first. No document is looked up."""
        sql = f"SELECT rowid, {self.score} FROM words w WHERE {_match(scope)} ORDER BY 2 DESC"
        return scope.select(f"{sql} LIMIT :size", {"words": self.words, "size": size})

    def select(
        self, target: Target, columns: str, rest: str = "", without: Collection[int] = ()
    ) -> list[Any]:
        sql = f"SELECT {columns} FROM {self.sql} AND {target.conditions.sql} {rest}"
        return target.select(sql, {"words": self.words}, without)


def matches_of(scope: DatabaseScope, pattern: Pattern, cancel: Cancel) -> list[Matches]:
    """The better matches first. The last holds all the documents that the others do."""
    if not pattern.text:
        return [Matches("documents d WHERE d.id BETWEEN :low AND :high", "0", "", is_indexed=False)]
    if pattern.mode == "substring":
        return [
            known_by_id(scanner_of(scope.database).counts(pattern.needle, scope.sessions, cancel))
        ]
    if not pattern.phrases:
        return []
    overlap = len(pattern.phrases) > 1 or pattern.phrases[0].can_overlap
    found = [_of_phrases(scope, pattern.phrases, any, "spans" if overlap else "occurrences")]
    if pattern.words:
        found.append(_of_phrases(scope, pattern.words, all, "occurrences"))
    return found


def _match(scope: DatabaseScope) -> str:
    in_one_session = " AND w.rowid BETWEEN :low AND :high" if scope.is_single else ""
    return f"words MATCH :words{in_one_session}"


def indexed(scope: DatabaseScope, expression: str, score: str) -> Matches:
    """The documents that an FTS expression matches."""
    sql = f"words w CROSS JOIN documents d ON d.id = w.rowid WHERE {_match(scope)}"
    return Matches(sql, score, expression, is_indexed=True)


def _of_phrases(
    scope: DatabaseScope, phrases: list[Phrase], needed: Callable[[list[int]], bool], counter: str
) -> Matches:
    """`needed` is `any` or `all`."""
    operator = " OR " if needed is any else " AND "
    if sum(len(phrase.tokens) for phrase in phrases) <= 4 * MOST_PHRASE_TOKENS:
        return indexed(scope, operator.join(one.expression for one in phrases), f"{counter}(words)")
    # A long paste: FTS finds the documents that have its start, and their text settles the rest.
    tokens_each = max(MOST_PHRASE_TOKENS // len(phrases), 1)
    starts = [
        phrase if len(phrase.tokens) <= tokens_each else Phrase(phrase.tokens[:tokens_each], False)
        for phrase in phrases[:MOST_PHRASE_TOKENS]
    ]
    sql = f"SELECT rowid FROM words w WHERE {_match(scope)}"
    ids = [
        id
        for (id,) in scope.select(sql, {"words": operator.join(one.expression for one in starts)})
    ]
    scores = {}
    for (_, (head, rest)), id in zip(
        scope.database.documents(ids) if ids else (), ids, strict=True
    ):
        if needed(counts := _occurrences(phrases, tokens_of("".join((head, *rest))))):
            scores[id] = sum(counts)
    return known_by_id(scores)


def _occurrences(phrases: list[Phrase], tokens: list[str]) -> list[int]:
    # With two spaces between tokens, matches that follow one another share none.
    text, by_token = f" {'  '.join(tokens)} ", Counter(tokens)
    return [
        by_token[one.tokens[0]]
        if len(one.tokens) == 1 and not one.prefix
        else text.count(f" {'  '.join(one.tokens)}{'' if one.prefix else ' '}")
        for one in phrases
    ]


def known_by_id(scores: dict[int, int]) -> Matches:
    """Documents that are known by id already."""
    sql = "json_each(:words) j CROSS JOIN documents d ON d.id = j.key + 0 WHERE true"
    return Matches(sql, "j.value", jsontext.dumps(scores).decode(), is_indexed=False)
