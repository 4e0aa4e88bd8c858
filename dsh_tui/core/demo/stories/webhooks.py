"""A review of the shop's webhooks, with part of the work handed to a subagent."""

from ..calls import ScriptedCall, bash, edit, grep, read
from ..script import DAY, HOUR, Script, prose
from .storefront import CWD

_LABEL = "Check webhook handlers for replay safety"
_TASK = """
    Read every handler in shop/webhooks. For each, say what happens if the payment provider
    delivers the same event twice. Change nothing, and report with file and line.
"""
_REPORT = """
    One of the three handlers is unsafe.

    - `payment_succeeded` (handlers.py:7) is **safe**: marking an order paid twice changes nothing.
    - `refund_created` (handlers.py:13) is **unsafe**: each delivery adds store credit again.
    - `dispute_opened` (handlers.py:18) is **safe**: it upserts on the dispute id.
"""
_HANDLERS = """
    from shop.models import Credit, Dispute, Order
    from shop.webhooks.router import on


    @on("payment.succeeded")
    def payment_succeeded(event):
        Order.objects.filter(id=event.order_id, paid_at=None).update(paid_at=event.created)


    @on("refund.created")
    def refund_created(event):
        order = Order.objects.get(id=event.order_id)
        Credit.objects.create(customer=order.customer, amount=event.amount)


    @on("dispute.opened")
    def dispute_opened(event):
        Dispute.objects.update_or_create(id=event.dispute_id, defaults=event.fields)
"""


def sessions(now: int) -> list[Script]:
    s = Script("Audit the payment webhooks", CWD, now - 2 * DAY - 3 * HOUR, "deepseek-v4-pro")
    s.ask("Our payment provider is moving to at-least-once delivery. Are the webhooks ready?")
    delegate = ScriptedCall(
        "subagent", {"description": _LABEL, "prompt": prose(_TASK)}, prose(_REPORT)
    )
    [id] = s.reply(
        delegate,
        think="""
            Two separate questions: is each handler idempotent, and does the signature check allow
            a late redelivery? The first is plain reading, so a subagent can take it.
        """,
        say="I'll have a subagent go through the handlers, then check the signatures myself.",
    )
    call_seq = s.start(id, delegate)
    child = _review(s.child(_LABEL))
    s.time = child.time
    s.finish(id, delegate, call_seq)
    s.end_step()
    s.step(
        grep(
            "signature",
            """
            shop/webhooks/router.py:22:    signature = request.headers["X-Signature"]
            shop/webhooks/router.py:24:    if signature != expected:
            """,
        )
    )
    s.step(
        edit(
            "shop/webhooks/router.py",
            """
                 expected = sign(request.body, settings.WEBHOOK_SECRET)
            -    if signature != expected:
            +    if not secrets.compare_digest(signature, expected):
                     return HttpResponse(status=401)
            """,
        ),
        edit(
            "shop/webhooks/handlers.py",
            """
                 order = Order.objects.get(id=event.order_id)
            -    Credit.objects.create(customer=order.customer, amount=event.amount)
            +    Credit.objects.get_or_create(
            +        refund_id=event.refund_id,
            +        defaults={"customer": order.customer, "amount": event.amount},
            +    )
            """,
        ),
        bash("pytest -q tests/webhooks", "Test the webhooks", "«green:11 passed»", seconds=1.6),
        think="Redelivery passes the signature check. But != leaks timing, so I'll fix that too.",
    )
    s.answer("""
        They weren't, and now they are.

        ### What I changed

        1. **Refunds were not idempotent.** A repeated `refund.created` credited the customer twice.
           Credits are now keyed by `refund_id`.
        2. **The signature check leaked timing.** It now uses `secrets.compare_digest`.

        ### Before you deploy

        Two deliveries can still race, so add the constraint:

        ```sql
        CREATE UNIQUE INDEX CONCURRENTLY credit_refund_id ON shop_credit (refund_id);
        ```
    """)
    return [s, child]


def _review(s: Script) -> Script:
    s.ask(_TASK)
    s.step(read("shop/webhooks/handlers.py", _HANDLERS))
    s.step(
        grep("unique", "shop/models.py:41:    number = models.CharField(unique=True)"),
        think="refund_created inserts blindly. A unique constraint on Credit could still save it.",
    )
    s.answer(_REPORT, think="Only order numbers are unique. Nothing stops a second credit.")
    return s
