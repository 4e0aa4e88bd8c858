"""What a request cost, by the dated table in prices.toml and by the user's own rows."""

import math
import os
import tomllib
from collections.abc import Iterable
from datetime import datetime
from typing import Protocol

import msgspec
from msgspec import Struct, field

from ..config import Config, ConfigError, PriceRow, config_path, read_config
from ..language import tr
from ..log.payloads import Usage

_HOUR_MS = 3_600_000
_FIRST_WEEKDAY = 4
"""1 January 1970 was a Thursday."""
_PRICED_TOKENS = 1_000_000


class Billable(Protocol):
    """One request, such as a `RequestFacts`, or several that have one price."""

    @property
    def time(self) -> int: ...
    @property
    def provider(self) -> str: ...
    @property
    def model(self) -> str: ...
    @property
    def usage(self) -> Usage: ...


class Spend(Struct, gc=False):
    """What some requests used and cost."""

    requests: int = 0
    usage: Usage = field(default_factory=Usage)
    cost: float | None = None
    """An estimate, for the requests whose price is known. None if there are no such requests."""
    unpriced_tokens: int = 0

    def add(self, usage: Usage, cost: float | None, requests: int = 1) -> None:
        self.requests += requests
        self.usage += usage
        if cost is None:
            self.unpriced_tokens += usage.total_tokens
        else:
            self.cost = (self.cost or 0.0) + cost

    def __add__(self, other: "Spend") -> "Spend":
        costs = [one.cost for one in (self, other) if one.cost is not None]
        return Spend(
            self.requests + other.requests,
            self.usage + other.usage,
            sum(costs) if costs else None,
            self.unpriced_tokens + other.unpriced_tokens,
        )


class _PeakHours(Struct, frozen=True, forbid_unknown_fields=True):
    since: datetime
    hours: list[tuple[int, int]]
    weekdays: list[int]
    factor: float

    def factor_at(self, time: int) -> float:
        days, hour = divmod(time // _HOUR_MS, 24)
        is_peak_day = (days + _FIRST_WEEKDAY - 1) % 7 + 1 in self.weekdays
        is_peak = is_peak_day and any(start <= hour < end for start, end in self.hours)
        return self.factor if is_peak else 1


class _PriceTable(Struct, frozen=True, forbid_unknown_fields=True):
    as_of: str
    peaks: list[_PeakHours]
    prices: list[PriceRow]


class Prices:
    """Estimates costs, all in one currency. Any thread may use it."""

    def __init__(self, config: Config | None = None) -> None:
        """With no `config`, the user's file is read. Raises `ConfigError` if that is wrong."""
        config = read_config() if config is None else config
        with open(os.path.join(os.path.dirname(__file__), "prices.toml"), "rb") as file:
            table = msgspec.convert(tomllib.load(file), _PriceTable)
        self.currency = config.currency
        self.as_of = table.as_of
        """The year and month in which the built-in prices were last known to hold."""
        self.has_own_rows = bool(config.prices)
        self._worth = {"USD": config.per_dollar, self.currency: 1.0}
        """What one unit of each currency is in ours."""
        self._check_currencies(config, table)
        self._peaks = [(round(one.since.timestamp() * 1000), one) for one in reversed(table.peaks)]
        rows = [*self._best_first(config.prices), *self._best_first(table.prices)]
        self._rows = [(row.since_ms, row) for row in rows]
        self._rows_by_route: dict[tuple[str, str], list[tuple[int | None, PriceRow]]] = {}
        changes = (since for since, _ in (*self._rows, *self._peaks) if since)
        self.steady_ms = math.gcd(_HOUR_MS, *changes)
        """Prices change only at times that are multiples of this."""

    def cost(self, request: Billable, usage: Usage | None = None) -> float | None:
        """None if its price is not known. With `usage`, what that would have cost in its place."""
        row = self._row_for(request)
        if row is None or (worth := self._worth.get(row.currency or self.currency)) is None:
            return None
        usage = request.usage if usage is None else usage
        cost = (
            usage.input_tokens * row.input
            + usage.cache_read_tokens * (row.input if row.cached is None else row.cached)
            + usage.cache_write_tokens * (row.input if row.cache_write is None else row.cache_write)
            + usage.output_tokens * row.output
        )
        return cost * worth * (self._peak_factor(request.time) if row.peak else 1) / _PRICED_TOKENS

    def total(self, requests: Iterable[Billable]) -> Spend:
        spend = Spend()
        for request in requests:
            spend.add(request.usage, self.cost(request))
        return spend

    def _best_first(self, rows: Iterable[PriceRow]) -> list[PriceRow]:
        """The latest; then one that needs no exchange rate; then the one that was written last."""

        def rank(row: PriceRow) -> tuple[float, bool]:
            since = -math.inf if row.since_ms is None else row.since_ms
            return since, row.currency in (None, self.currency)

        return sorted(rows, key=rank)[::-1]

    def _row_for(self, request: Billable) -> PriceRow | None:
        route = request.provider, request.model
        if (rows := self._rows_by_route.get(route)) is None:
            rows = self._rows_by_route[route] = [
                (since, row)
                for since, row in self._rows
                if row.covers(*route) and (row.currency or self.currency) in self._worth
            ]
        for since, row in rows:
            if since is None or since <= request.time:
                return row
        return None

    def _peak_factor(self, time: int) -> float:
        for since, peak in self._peaks:
            if since <= time:
                return peak.factor_at(time)
        return 1

    def _check_currencies(self, config: Config, table: _PriceTable) -> None:
        named = {row.currency for row in config.prices if row.currency}
        if foreign := named - self._worth.keys():
            raise ConfigError(
                tr(
                    "A price in {path} is in {other}, but costs are shown in {currency}. "
                    'Give it in {currency}, or set currency = "{other}" at the top of the file.',
                    path=config_path(),
                    other=min(foreign),
                    currency=self.currency,
                )
            )
        has_table = any(row.currency == self.currency for row in table.prices)
        if self._worth["USD"] is None and ("USD" in named or not has_table):
            raise ConfigError(
                tr(
                    "The settings in {path} ask for costs in {currency}, but some prices are in "
                    "US dollars. Add per_dollar = N below currency, where $1 is N {currency}.",
                    path=config_path(),
                    currency=self.currency,
                )
            )
