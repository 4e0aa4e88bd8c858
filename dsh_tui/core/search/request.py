"""One search, with its arguments checked."""

from typing import Literal, TypedDict, Unpack, get_args

from msgspec import Struct

from ..errors import QueryError
from .filters import EVENT_KINDS, SESSION_KINDS, Clause, Filters, parse_filters
from .matches import Conditions
from .patterns import Mode, Pattern

SearchOrder = Literal["relevance", "newest"]


class SearchOptions(TypedDict, total=False):
    mode: Mode
    order: SearchOrder
    prefix: bool
    """The last word may be unfinished."""
    extended: bool
    """Search what a person reads, which is more than the harness searches."""
    reasoning: bool


class SearchRequest(Struct, frozen=True):
    pattern: Pattern
    session_clauses: list[Clause]
    event_clauses: list[Clause]
    extended: bool
    reasoning: bool
    order: SearchOrder

    @classmethod
    def of(
        cls,
        query: str,
        session_filters: Filters | None,
        event_filters: Filters | None,
        cursor: object = None,
        **options: Unpack[SearchOptions],
    ) -> "SearchRequest":
        if unknown := options.keys() - SearchOptions.__annotations__:
            raise TypeError(f"a search has no option {unknown.pop()!r}")
        sessions = parse_filters(session_filters, SESSION_KINDS)
        events = parse_filters(event_filters, EVENT_KINDS)
        if not isinstance(cursor, str | None):
            raise QueryError("INVALID_CURSOR", "pass the next_cursor of a page, or None")
        extended, order = bool(options.get("extended")), options.get("order", "relevance")
        mode, prefix = options.get("mode", "phrase"), bool(options.get("prefix"))
        pattern = Pattern(query, mode, prefix=prefix, lenient=extended)
        if order not in get_args(SearchOrder):
            raise QueryError("INVALID_QUERY", f"order must be relevance or newest, not {order!r}")
        asks_for_reasoning = any(one.kind == "role" and one.admits("reasoning") for one in events)
        reasoning = bool(options.get("reasoning")) or asks_for_reasoning
        return cls(pattern, sessions, events, extended, reasoning, order)

    def conditions(self, without: str = "") -> Conditions:
        """`without` names a kind of clause to leave out."""
        clauses = [clause for clause in self.event_clauses if clause.kind != without]
        return Conditions(clauses, extended=self.extended, reasoning=self.reasoning)

    def canonical(self) -> object:
        """Equal for requests that mean the same."""
        lists = (self.session_clauses, self.event_clauses)
        filters = [sorted(clause.canonical() for clause in clauses) for clauses in lists]
        pattern = self.pattern
        terms = pattern.text, pattern.mode, [one.prefix for one in pattern.phrases]
        return terms, filters, self.extended, self.reasoning, self.order
