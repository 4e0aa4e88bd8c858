"""One search, with its arguments checked and the fields of its query applied."""

import math
from typing import Any, Literal, TypedDict, Unpack, get_args

from msgspec import Struct
from msgspec.structs import replace

from ..errors import QueryError
from ..index.tokens import tokens_of
from .call_filter import CallFilter, select_calls
from .fields import ROLES_BY_WORD, TypedQuery
from .filters import EVENT_KINDS, SESSION_KINDS, Clause, Filters, check_budget, parse_filters
from .matches import Conditions, Target, indexed
from .patterns import MOST_PHRASE_TOKENS, Mode, Pattern, Phrase, checked_query
from .selection import DatabaseScope, Selection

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
    typed: TypedQuery
    session_clauses: list[Clause]
    event_clauses: list[Clause]
    """As the caller gave them, without those of the fields."""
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
        text, has_fields = checked_query(query), options.get("mode") == "best"
        typed = TypedQuery.parse(text) if has_fields else TypedQuery(text)
        mode: Any = typed.last("mode") or options.get("mode", "phrase")
        order: Any = typed.last("sort") or options.get("order", "relevance")
        extended = has_fields or bool(options.get("extended"))
        prefix = bool(options.get("prefix")) and text.endswith(typed.text)
        pattern = Pattern(typed.text.strip(), mode, prefix=prefix, lenient=extended)
        if order not in get_args(SearchOrder):
            raise QueryError("INVALID_QUERY", f"order must be relevance or newest, not {order!r}")
        reasoning = bool(options.get("reasoning"))
        return cls(pattern, typed, sessions, events, extended, reasoning, order)

    @property
    def filtering(self) -> object:
        """Equal for requests that look at the same documents."""
        lists = self.session_clauses, self.event_clauses
        clauses = [sorted(clause.canonical() for clause in some) for some in lists]
        return clauses, self.typed.values, self.extended, self.reasoning

    @property
    def identity(self) -> object:
        """Equal for requests that mean the same."""
        return self.filtering, self.pattern.text, self.pattern.mode, self.pattern.prefix, self.order

    @property
    def is_empty(self) -> bool:
        """Whether nothing is left to search for, as when its only field has a bad value."""
        return not (self.pattern.text or self.typed.values.keys() - {"mode", "sort"})

    def check_budget(self, *, one_session: bool) -> None:
        check_budget(self.session_clauses + self.event_clauses, one_session=one_session)

    def targets(self, selection: Selection) -> list[Target]:
        """Where to look in each database."""
        narrowed = (self._narrowed(scope) for scope in selection.scopes)
        return [Target(scope, self._conditions(scope)) for scope in narrowed if scope]

    def on_every_surface(self) -> "SearchRequest":
        fields = {name: values for name, values in self.typed.values.items() if name != "surface"}
        clauses = [clause for clause in self.event_clauses if clause.kind != "surface"]
        return replace(self, typed=replace(self.typed, values=fields), event_clauses=clauses)

    def _clauses(self) -> list[Clause]:
        typed, clauses = self.typed, self.event_clauses.copy()
        if words := typed.values.get("in"):
            roles = frozenset(role for word in words for role in ROLES_BY_WORD[word])
            clauses.append(Clause("role", roles))
        if surfaces := typed.values.get("surface"):
            clauses.append(Clause("surface", frozenset(surfaces)))
        since, until = typed.time("since"), typed.time("until")
        if since is not None:
            clauses.append(Clause("time", None, since, math.inf))
        if until is not None:
            clauses.append(Clause("time", None, -math.inf, until))
        return clauses

    def _conditions(self, scope: DatabaseScope) -> Conditions:
        clauses, fields = self._clauses(), self.typed.values
        asks_for_reasoning = any(one.kind == "role" and one.admits("reasoning") for one in clauses)
        conditions = Conditions(
            clauses,
            extended=self.extended,
            reasoning=self.reasoning or asks_for_reasoning,
            for_best=self.pattern.mode == "best",
            has_words=bool(self.pattern.text),
        )
        tools, failed = fields.get("tool", []), "is" in fields
        files = fields.get("file", []) if tools or failed or not self.pattern.text else []
        if files or failed:
            only = CallFilter(tools=tools, files=files, failed=failed, inherited=True)
            calls = select_calls(scope, "session, seq, result_seq", only)
            conditions.require_calls(calls, or_failed_turns=not (tools or files))
        elif tools:
            conditions.require_tools(tools)
        if (tools or files or failed) and not self.pattern.text and "in" not in fields:
            conditions.leave_out_results()
        return conditions

    def _narrowed(self, scope: DatabaseScope) -> DatabaseScope | None:
        """To the sessions that touched a `file:`, and that have no word of a `not:`."""
        files, unwanted = self.typed.values.get("file"), self.typed.values.get("not", [])
        phrases = [tokens_of(text)[:MOST_PHRASE_TOKENS] for text in unwanted]
        if not (files or phrases):
            return scope
        numbers = set(scope.sessions)
        if files:
            touching = select_calls(scope, "session", CallFilter(files=files, inherited=True))
            numbers = {number for (number,) in touching}
        if phrases:
            expression = " OR ".join(Phrase(tokens, False).expression for tokens in phrases)
            # Anywhere in the session, also in text that the other filters hide.
            anywhere = Conditions(
                [], extended=True, reasoning=self.reasoning, for_best=True, has_words=True
            )
            target = Target(scope, anywhere)
            having = indexed(scope, expression, "0").select(target, "DISTINCT d.session")
            numbers -= {number for (number,) in having}
        return scope.only(numbers)
