"""Costs and tokens, as people read them."""

import math
from collections.abc import Mapping

from ..core.language import listed, tr, with_remark
from ..core.log.payloads import Usage
from ..core.reports.prices import Prices, Spend
from .safe import safe_line
from .units import amount

_SYMBOLS = {"USD": "$", "CNY": "¥", "EUR": "€", "GBP": "£"}
_SMALLEST = 0.0001
_NAMED_MODELS = 3
_HEIGHTS = " ▁▂▃▄▅▆▇█"
_WIDTHS = " ▏▎▍▌▋▊▉"


def money(cost: float, currency: str) -> str:
    """Such as $12.30 or $0.0042: one request often costs less than a cent."""
    symbol = _SYMBOLS.get(currency, f"{currency} ")
    if 0 < cost < _SMALLEST:
        return f"<{symbol}{_SMALLEST}"
    return f"{symbol}{cost:,.{4 if 0 < cost < 0.1 else 2}f}"


def cost_text(spend: Spend, currency: str) -> str:
    """A `+` marks a cost that leaves unpriced tokens out."""
    if spend.cost is None:
        return tr("unpriced") if spend.requests else ""
    return money(spend.cost, currency) + ("+" if spend.unpriced_tokens else "")


def estimate_note(prices: Prices) -> str:
    """To stand beside any cost."""
    if prices.has_own_rows:
        return tr("Costs are estimates, at your prices and those of {month}.", month=prices.as_of)
    return tr("Costs are estimates, at the prices of {month}.", month=prices.as_of)


def unpriced_note(unpriced: Mapping[tuple[str, str], int]) -> str:
    """`unpriced` has tokens by provider and model, the most first."""
    names = [with_remark(model or "?", provider or "?") for provider, model in unpriced]
    if len(names) > _NAMED_MODELS:
        names[_NAMED_MODELS:] = ["…"]
    return tr(
        "{amount} tokens have no known price: {models}.",
        amount=amount(sum(unpriced.values())),
        models=safe_line(listed(names)),
    )


def token_texts(usage: Usage) -> list[str]:
    """Input that the cache did not serve, input that it did, and output."""
    uncached = usage.input_tokens + usage.cache_write_tokens
    return [amount(uncached), amount(usage.cache_read_tokens), amount(usage.output_tokens)]


def bar(share: float, cells: int) -> str:
    """Anything above nothing shows."""
    full, eighths = divmod(math.ceil(share * cells * 8), 8)
    return ("█" * full + _WIDTHS[eighths]).rstrip()


def column_block(eighths: int, line: int) -> str:
    """What a column of this height shows in a line, counted from 0 at the bottom."""
    return _HEIGHTS[min(max(eighths - line * 8, 0), 8)]


def mostly_priced(total: Spend) -> bool:
    """Whether bars can show cost. Otherwise they would hide most of the usage, and show tokens."""
    return bool(total.cost) and 2 * total.unpriced_tokens < total.usage.total_tokens


def size_of(spend: Spend, *, by_cost: bool) -> float:
    return (spend.cost or 0) if by_cost else spend.usage.total_tokens
