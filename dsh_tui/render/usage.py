"""Costs, as people read them."""

from ..core.language import tr
from ..core.reports.prices import Prices, Spend

_SYMBOLS = {"USD": "$", "CNY": "¥", "EUR": "€", "GBP": "£"}
_SMALLEST = 0.0001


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
        return tr("estimated at your prices and those of {month}", month=prices.as_of)
    return tr("estimated at the prices of {month}", month=prices.as_of)
