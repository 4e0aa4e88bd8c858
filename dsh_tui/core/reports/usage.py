"""Tokens and their estimated cost across sessions, in groups, and their JSON."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Mapping
from typing import Literal, get_args

from msgspec import Struct

from ..cancel import Cancel
from ..catalog.listing import fullest_copies
from ..catalog.scope import EVERYTHING, Scope
from ..catalog.summary import SessionInfo
from ..errors import DshError
from ..language import tr
from ..log.model import Json
from ..log.paths import path_key
from ..query.service import SessionQuery
from ..search.facts import RequestSum
from .prices import Billable, Prices, Spend
from .sessions import usage_record
from .usage_periods import QUARTER_HOUR_MS, Period

Grouping = Literal["day", "week", "month", "project", "model", "session"]
GROUPINGS: tuple[Grouping, ...] = get_args(Grouping)
GroupKey = Period | str | None
"""A period, a project's `path_key`, a model, or a session's key. None if the log does not tell."""

_COST_DIGITS = 12
"""Enough for a single token, and few enough to hide the noise of adding floats."""


class UsageGroup(Struct, frozen=True, gc=False):
    key: GroupKey
    name: str | None
    """The period, the project's folder, the model, or the session's id."""
    spend: Spend
    session: SessionInfo
    """The session or, in any other grouping, one of its sessions."""


class UsageReport(Struct, frozen=True):
    by: Grouping
    groups: list[UsageGroup]
    """Periods from the oldest on; others from the dearest on, and then by tokens."""
    total: Spend
    unpriced: dict[tuple[str, str], int]
    """Tokens by provider and model, the most first."""
    prices: Prices


def find_usage(
    query: SessionQuery,
    scope: Scope = EVERYTHING,
    *,
    by: Grouping = "day",
    within: Mapping[Grouping, GroupKey] | None = None,
    prices: Prices | None = None,
    wait: bool = True,
    cancel: Cancel | None = None,
) -> UsageReport:
    """Each request counts once, for the session that made it: not for its forks or its parent.

    `within` narrows it to groups of other reports, as `{report.by: group.key}`. `prices` default
    to the user's. Without `wait`, the answer comes from the index as it stands.
    """
    key_of, is_within = _key_function(by), membership(within or {})
    prices = prices or Prices()
    if wait:  # the scope needs every session's header
        query.wait_for_index(cancel)
    keys = [info.key for info in fullest_copies(scope.in_projects(query.sessions()))]
    if within and "session" in within:  # spares the sums of all others
        keys = [key for key in keys if key == within["session"]]
    groups: dict[GroupKey, UsageGroup] = {}
    total, unpriced = Spend(), Counter[tuple[str, str]]()
    for info, one in _request_sums(query, keys, scope, prices, cancel):
        if not is_within(info, one):
            continue
        key, cost = key_of(info, one), prices.cost(one)
        if (group := groups.get(key)) is None:
            group = groups[key] = UsageGroup(key, _name(by, key, info), Spend(), info)
        group.spend.add(one.usage, cost, one.requests)
        total.add(one.usage, cost, one.requests)
        if cost is None:
            unpriced[one.provider, one.model] += one.usage.total_tokens
    return UsageReport(
        by, sorted(groups.values(), key=_rank), total, dict(unpriced.most_common()), prices
    )


def total_spend(
    query: SessionQuery, keys: Iterable[str], prices: Prices, cancel: Cancel | None = None
) -> Spend:
    """Of the sessions with these keys, from the index as it stands."""
    total = Spend()
    for _, one in _request_sums(query, keys, EVERYTHING, prices, cancel):
        total.add(one.usage, prices.cost(one), one.requests)
    return total


def _request_sums(
    query: SessionQuery, keys: Iterable[str], scope: Scope, prices: Prices, cancel: Cancel | None
) -> list[tuple[SessionInfo, RequestSum]]:
    """Requests in sums, each of which lies within one local day and has one price."""
    span_ms = math.gcd(QUARTER_HOUR_MS, prices.steady_ms)
    return query.read_facts(
        lambda facts: list(facts.request_sums(span_ms, scope.since, scope.until)),
        keys,
        wait=False,
        cancel=cancel,
    )


def membership(groups: Mapping[Grouping, GroupKey]) -> Callable[[SessionInfo, Billable], bool]:
    """A test of whether a session's request belongs to all of these groups."""
    tests = [(_key_function(by), key) for by, key in groups.items()]
    return lambda info, request: all(key_of(info, request) == key for key_of, key in tests)


def group_record(group: UsageGroup, report: UsageReport) -> Json:
    spend = group.spend
    record: Json = {
        "key": group.name,
        **usage_record(spend.usage),
        "requests": spend.requests,
        "cost": None if spend.cost is None else round(spend.cost, _COST_DIGITS),
        "currency": report.prices.currency,
        "unpricedTokens": spend.unpriced_tokens,
        "pricesAsOf": report.prices.as_of,
    }
    if report.by == "session":
        info = group.session
        record |= {"path": info.entry.path, "title": info.label, "cwd": info.cwd}
    return record


def _key_function(by: Grouping) -> Callable[[SessionInfo, Billable], GroupKey]:
    if by not in GROUPINGS:
        choices = ", ".join(GROUPINGS)
        raise DshError(tr("usage is grouped by {choices}, not by {by!r}", choices=choices, by=by))
    if by == "session":
        return lambda info, _: info.key
    if by == "model":
        return lambda _, request: request.model or None
    if by == "project":
        return lambda info, _: path_key(info.cwd) if info.cwd else None
    return lambda _, request: Period.at(request.time, by)


def _name(by: Grouping, key: GroupKey, info: SessionInfo) -> str | None:
    if isinstance(key, Period):
        return key.name
    return {"project": info.cwd or None, "session": info.id}.get(by, key)


def _rank(group: UsageGroup) -> tuple[float, int, str]:
    if isinstance(group.key, Period):
        return group.key.number, 0, ""
    return -(group.spend.cost or 0), -group.spend.usage.total_tokens, group.name or ""
