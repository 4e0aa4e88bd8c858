"""Filters in the harness's shape: checked, copied, and applied."""

import math
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NoReturn

from msgspec import Struct

from ..catalog.catalog import SessionRecord
from ..errors import QueryError
from ..index.documents import ROLES
from ..index.tokens import flatten, fold_case
from ..log.surface import SURFACES

Filters = Sequence[Mapping[str, Any]]

SESSION_KINDS = ("id", "cwd", "parent", "created-at", "availability", "key")
EVENT_KINDS = ("seq", "time", "type", "surface", "role")
EXACT_KINDS = ("seq", "time", "type", "surface", "text")

_RANGES = ("created-at", "seq", "time")
_NULLABLE = ("cwd", "parent")
_CHOICES = {"availability": ("live", "persisted"), "surface": SURFACES, "role": ROLES}
_MOST_PREDICATES = 14
_MOST_VALUES = 32766 - 12


class Clause(Struct, frozen=True):
    kind: str
    values: frozenset[str | None] | None = None
    low: float = -math.inf
    high: float = math.inf
    listed: int = 0
    """How many values were given, nulls aside."""

    def admits(self, *values: Any) -> bool:
        """Whether any of `values` passes."""
        if self.values is None:
            return any(self.low <= value <= self.high for value in values)
        return not self.values.isdisjoint(values)

    def canonical(self) -> str:
        """Equal for clauses that mean the same."""
        bounds = [bound + 0.0 if abs(bound) < 2**53 else bound for bound in (self.low, self.high)]
        return repr((self.kind, sorted(map(repr, self.values or ())), bounds))


def parse_filters(filters: object, kinds: tuple[str, ...]) -> list[Clause]:
    if filters is None:
        return []
    if not isinstance(filters, list | tuple):
        _refuse("filters must be a list of clauses")
    return [_clause(one, kinds) for one in filters]


def _clause(given: object, kinds: tuple[str, ...]) -> Clause:
    if not isinstance(given, Mapping) or (kind := given.get("kind")) not in kinds:
        _refuse(f"each clause needs a kind, here one of {', '.join(kinds)}; got {given!r}")
    if kind == "text":
        text = given.get("text")
        if not isinstance(text, str) or not (needle := fold_case(flatten(text))):
            _refuse("a text clause needs text that is not blank")
        return Clause(kind, frozenset((needle,)))
    if kind in _RANGES:
        if strays := given.keys() - {"kind", "from", "to"}:  # it would admit everything
            _refuse(f"a {kind} clause takes `from` and `to`, not {strays.pop()!r}")
        for bound in (given[end] for end in ("from", "to") if end in given):
            if type(bound) is not int and not (type(bound) is float and math.isfinite(bound)):
                _refuse(f"a bound of {kind} must be a finite number, not {bound!r}")
        clause = Clause(kind, None, given.get("from", -math.inf), given.get("to", math.inf))
        if clause.low > clause.high:
            _refuse(f"{kind} has a `from` above its `to`")
        return clause
    values = given.get("values")
    if not isinstance(values, list | tuple):
        _refuse(f"a {kind} clause needs a list of values")
    for value in values:
        if kind in _CHOICES and value not in _CHOICES[kind]:
            _refuse(f"{kind} must be one of {', '.join(_CHOICES[kind])}, not {value!r}")
        if not isinstance(value, str) and not (value is None and kind in _NULLABLE):
            _refuse(f"the values of {kind} must be strings, not {value!r}")
    return Clause(kind, frozenset(values), listed=len(values) - values.count(None))


def check_budget(clauses: Iterable[Clause], *, one_session: bool) -> None:
    """The harness's limits on the size of a search. Naming the session takes one of each."""
    predicates = values = int(one_session)
    for clause in clauses:
        ends = (clause.low != -math.inf) + (clause.high != math.inf)
        if clause.values is None:
            predicates, values = predicates + ends, values + ends
        elif clause.kind == "availability":
            predicates += len(clause.values) < 2
        else:
            predicates, values = predicates + 1, values + clause.listed
    if predicates > _MOST_PREDICATES:
        _refuse(f"a search takes at most {_MOST_PREDICATES - one_session} predicates; drop some")
    if values > _MOST_VALUES:
        _refuse(f"a search takes at most {_MOST_VALUES - one_session:,} values; drop some")


def admits_session(clauses: Iterable[Clause], record: SessionRecord) -> bool:
    header = record.header
    facts = {
        "id": (header.id,),
        "key": (record.key,),
        "cwd": (header.cwd,),
        "parent": (header.parent_session,),
        "created-at": (header.created_at,),
        "availability": ("live" if record.live else "", "persisted" if record.persisted else ""),
    }
    return all(clause.admits(*facts[clause.kind]) for clause in clauses)


def _refuse(message: str) -> NoReturn:
    raise QueryError("INVALID_FILTER", message)
