"""How `shop/pricing.py` came to be, over a session whose prompt cache is lost twice."""

from random import Random

from ..calls import approved_plan, bash, edit, write
from ..script import DAY, HOUR, Script
from .storefront import CWD


def sessions(now: int) -> list[Script]:
    return [_extract(now - 13 * DAY - 4 * HOUR), _shipping(now - 6 * DAY - 7 * HOUR)]


def _extract(start: int) -> Script:
    s = Script("Move pricing out of the checkout view", CWD, start)
    s.ask("Totals are computed inside the checkout view. Give them a module of their own.")
    s.step(
        bash("rg -n 'total|vat' shop", "Find every use of totals", _uses(s.random), seconds=0.4),
        think="First everything that touches a total, so that no caller is left behind.",
    )
    s.step(
        approved_plan("""
            # Give totals a module of their own

            1. Move `line_net` and `cart_total` to `shop/pricing.py`, as they are.
            2. Run the tests. No total may change.
        """)
    )
    s.step(
        write(
            "shop/pricing.py",
            '''
            """Totals for a cart, in the shop's currency."""

            from decimal import Decimal

            from shop.models import Cart, Line

            CENT = Decimal("0.01")


            def line_net(line: Line) -> Decimal:
                return line.unit_price * line.quantity


            def cart_total(cart: Cart) -> Decimal:
                total = Decimal(0)
                for line in cart.lines:
                    total += line_net(line) * (1 + line.vat_rate)
                return total
            ''',
        ),
        bash("pytest -q", "Run the test suite", "«green:58 passed» in 2.51s", seconds=2.8),
    )
    s.answer("`cart_total` now lives in `shop/pricing.py`, and the view only calls it.")
    s.lose_cache()
    s.ask("Back from lunch. The cart page shows 14.325 for one line; round it.", after=3 * 3600)
    s.step(
        edit(
            "shop/pricing.py",
            """
                 for line in cart.lines:
            -        total += line_net(line) * (1 + line.vat_rate)
            +        total += round(line_net(line) * (1 + line.vat_rate), 2)
                 return total
            """,
        )
    )
    s.answer("Each line is now rounded to the cent before it is added.")
    s.switch_model("deepseek-v4-pro")
    s.ask("Have a last look before I merge.", after=40)
    s.answer("It reads well. I did not compare it with how `shop/invoices.py` rounds.")
    return s


def _shipping(start: int) -> Script:
    s = Script("Charge shipping at checkout", CWD, start, "qwen3-coder", provider="local")
    s.ask("The total leaves out shipping. Add it.")
    s.step(
        edit(
            "shop/pricing.py",
            """
                     total += round(line_net(line) * (1 + line.vat_rate), 2)
            -    return total
            +    return total + cart.shipping
            """,
        ),
        bash("pytest -q", "Run the test suite", "«green:61 passed» in 2.66s", seconds=2.9),
    )
    s.answer("`cart_total` now includes `cart.shipping`, which already has its VAT.")
    return s


def _uses(random: Random) -> str:
    modules = ("checkout/views", "invoices", "refunds", "reports/sales", "admin/orders", "emails")
    lines = ('context["total"] = order.total', "vat = net * line.vat_rate", "total += line.gross")
    return "\n".join(
        f"«cyan:shop/{module}.py»:{number}:    {random.choice(lines)}"
        for module in modules
        for number in sorted(random.sample(range(10, 900), 70))
    )
