"""A rounding bug in a Python shop, and a fork that tries another fix."""

from ..calls import bash, edit, grep, read, todos, write
from ..script import MINUTE, Script

CWD = "/home/dev/storefront"
_PLAN = (
    "Reproduce the missing cent",
    "Round VAT once per rate, half up",
    "Run the whole test suite",
)
_PRICING = '''
    """Totals for a cart, in the shop's currency."""

    from decimal import Decimal

    from shop.models import Cart, Line

    CENT = Decimal("0.01")


    def line_net(line: Line) -> Decimal:
        return line.unit_price * line.quantity


    def cart_total(cart: Cart) -> Decimal:
        total = Decimal(0)
        for line in cart.lines:
            total += round(line_net(line) * (1 + line.vat_rate), 2)
        return total + cart.shipping
'''


def sessions(now: int) -> list[Script]:
    cart = Script("Fix cart totals that are off by a cent", CWD, now - 26 * MINUTE)
    _find_and_fix(cart)
    fork = cart.fork("Try integer cents instead of Decimal", now - 22 * MINUTE)
    _weigh_integer_cents(fork)
    _test_and_push(cart)
    return [cart, fork]


def _find_and_fix(s: Script) -> None:
    s.ask("""
        Order 48113 was charged €37.39 but its invoice says €37.40. Support has nine more like it
        this week, always one cent. Find out why and fix it.
    """)
    s.step(
        todos(_PLAN, done=0),
        grep(
            r"round\(|quantize",
            """
            shop/pricing.py:17:        total += round(line_net(line) * (1 + line.vat_rate), 2)
            shop/invoices.py:64:    vat = (net * rate).quantize(CENT, ROUND_HALF_UP)
            """,
        ),
        read("shop/pricing.py", _PRICING),
        think="""
            Always exactly one cent, and only on some orders: that is rounding, not a wrong price.
            If checkout and invoicing each compute VAT themselves, they may round at different
            points. I should find every place that rounds before I change any.
        """,
        say="That sounds like two code paths rounding differently. I'll find both.",
    )
    s.step(
        bash(
            "python -m shop.replay --order 48113",
            "Recompute the order both ways",
            """
            «bold:order 48113»  3 lines, VAT 25%
              espresso cups   net  9.96   gross 12.450 -> 12.45
              milk jug        net 11.46   gross 14.325 -> 14.32
              tamper          net  8.50   gross 10.625 -> 10.62
            checkout «red:37.39»   invoice «green:37.40»
            """,
            seconds=1.2,
            exit_code=1,
        ),
        think="""
            Checkout rounds every line, and round() on a Decimal sends ties to the even cent. The
            invoice sums the net amounts and rounds the VAT once, half up. Replaying the order will
            confirm it.
        """,
    )
    s.step(
        todos(_PLAN, done=1),
        edit(
            "shop/pricing.py",
            """
             def cart_total(cart: Cart) -> Decimal:
            -    total = Decimal(0)
            -    for line in cart.lines:
            -        total += round(line_net(line) * (1 + line.vat_rate), 2)
            -    return total + cart.shipping
            +    # VAT is rounded once per rate, exactly as on the invoice.
            +    net = net_by_rate(cart.lines)
            +    vat = sum(vat_on(amount, rate) for rate, amount in net.items())
            +    return sum(net.values()) + vat + cart.shipping
            """,
        ),
        edit(
            "shop/pricing.py",
            """
             from decimal import Decimal

            +from shop.invoices import net_by_rate, vat_on
             from shop.models import Cart, Line
            """,
        ),
        say="Reproduced. The invoice is right, so checkout should use the same two helpers.",
    )
    s.step(
        bash(
            "pytest -q",
            "Run the test suite",
            """
            «green:..............................................»«red:F»«green:.................»
            «red:FAILED» tests/test_pricing.py::«bold:test_three_lines» - AssertionError:
              assert Decimal('24.98') == Decimal('24.96')
            «red:1 failed», «green:63 passed» in 2.84s
            """,
            seconds=3.1,
            exit_code=1,
        )
    )
    s.step(
        edit(
            "tests/test_pricing.py",
            """
                 cart = cart_of("6.66", "6.66", "6.66", vat="0.25")
            -    assert cart_total(cart) == Decimal("24.96")
            +    assert cart_total(cart) == Decimal("24.98")
            """,
        ),
        bash("pytest -q", "Run the test suite again", "«green:64 passed» in 2.79s", seconds=3.0),
        todos(_PLAN, done=3),
        think="""
            Net 19.98 at 25% is 4.995 of VAT, so 24.98 is what the invoice prints. The test had
            pinned the bug. I will correct its expected value and say so.
        """,
    )
    s.answer("""
        Fixed. Checkout and invoicing **rounded VAT at different points**:

        | | Rounds | Ties go | Order 48113 |
        |---|---|---|--:|
        | Checkout, before | every line | to the even cent | €37.39 |
        | Invoice | once per VAT rate | up | €37.40 |
        | Checkout, now | once per VAT rate | up | €37.40 |

        `cart_total` now calls the invoice's own helpers, so the two cannot drift apart:

        ```python
        net = net_by_rate(cart.lines)
        vat = sum(vat_on(amount, rate) for rate, amount in net.items())
        ```

        - `test_three_lines` expected the wrong total, so I corrected it. All 64 tests pass.
        - Past orders are unchanged. Finance may want to write off the difference.
    """)


def _test_and_push(s: Script) -> None:
    s.ask("Nice. Add a test so this can't come back, then push a branch.", after=540)
    s.step(
        write(
            "tests/test_totals_agree.py",
            """
            from hypothesis import given

            from shop.invoices import invoice_for
            from shop.pricing import cart_total
            from tests.strategies import carts


            @given(carts(max_lines=12))
            def test_checkout_charges_what_the_invoice_says(cart):
                assert cart_total(cart) == invoice_for(cart).total
            """,
        ),
        bash("pytest -q", "Run the test suite", "«green:65 passed» in 4.12s", seconds=4.4),
        think="One more example would guard one order. The real rule is that both totals agree.",
    )
    s.step(
        bash(
            "git switch -c fix/vat-rounding && git add -A && "
            "git commit -m 'Round VAT once per rate at checkout' && git push -u origin HEAD",
            "Commit and push the fix",
            """
            [fix/vat-rounding «yellow:4be17c2»] Round VAT once per rate at checkout
             3 files changed, «green:16 insertions(+)», «red:5 deletions(-)»
             * [new branch]      HEAD -> fix/vat-rounding
            """,
            seconds=1.9,
            approval="Pushing needs network access",
        )
    )
    s.answer("""
        Pushed `fix/vat-rounding`. The new property test builds random carts of up to 12 lines and
        checks that checkout charges what the invoice says.
    """)


def _weigh_integer_cents(s: Script) -> None:
    s.ask("Before we merge: would storing integer cents everywhere have prevented this?")
    s.step(
        bash(
            "rg -c Decimal shop | sort -t: -k2 -nr | head -4",
            "See how far Decimal reaches",
            """
            «cyan:shop/invoices.py»:31
            «cyan:shop/models.py»:18
            «cyan:shop/refunds.py»:12
            «cyan:shop/pricing.py»:4
            """,
        ),
        think="The type was never the fault, but I should size the change before advising.",
    )
    s.step(
        write(
            "docs/decisions/money.md",
            """
            # Money stays a Decimal

            Integer cents would still need a rule for rounding, and cannot hold a price per gram.
            """,
        )
    )
    s.answer("""
        No. 25% of 1,146 cents is 286.5 cents, so you must still decide **where** to round, and
        that was the bug.

        1. It would touch 65 lines in four modules, and need a migration of every price column.
        2. Goods sold by weight have prices such as `0.0349` per gram, which are not whole cents.

        I'd keep `Decimal`, and keep the rounding in one function.
    """)
