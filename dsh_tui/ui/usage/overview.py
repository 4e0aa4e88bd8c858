"""Gathers what a session's overview says about money. It runs on the engine's thread."""

from collections.abc import Generator, Sequence

from ...core.config import ConfigError
from ...core.engine.engine import Engine
from ...core.reports.cache_losses import cache_losses
from ...core.reports.context_parts import context_parts
from ...core.reports.prices import Prices, Spend
from ...core.reports.usage import total_spend
from ...core.transcript.session import Moment
from ...render.overview_cards import CostRows
from ...render.usage_cards import context_rows, cost_rows, loss_rows, problem_rows


def gather_cost_rows(
    now: Moment, subagents: Sequence[str], engine: Engine
) -> Generator[None, None, CostRows]:
    """`subagents` are keys."""
    context = list(context_rows((yield from context_parts(now))))
    try:
        prices = Prices()
    except ConfigError as error:
        return CostRows(list(problem_rows(str(error))), context)
    own = prices.total(now.own_requests())
    theirs = yield from _spend_of(subagents, prices, engine)
    losses = yield from cache_losses(now, prices)
    return CostRows(
        cost=[*cost_rows(own, theirs, prices), *loss_rows(losses, prices.currency)],
        context=context,
        lost_at=[loss.request.seq for loss in losses],
    )


def _spend_of(keys: Sequence[str], prices: Prices, engine: Engine) -> Generator[None, None, Spend]:
    if not keys:
        return Spend()
    answer = engine.report(lambda query, cancel: total_spend(query, keys, prices, cancel))
    while not answer.done():
        yield  # lets the engine get to it
    return answer.result()
