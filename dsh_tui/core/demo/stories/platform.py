"""An incident review that grew long enough to be compacted."""

from random import Random

from ..calls import bash, read, write
from ..script import DAY, HOUR, Script

CWD = "/home/dev/platform"


def sessions(now: int) -> list[Script]:
    s = Script("Postmortem: checkout latency spike", CWD, now - 5 * DAY - 2 * HOUR)
    s.ask("""
        Checkout p99 went from 180 ms to 9 s between 14:02 and 14:19. On-call suspects a noisy
        neighbour on the database host, or a deadlock. Work out what really happened.
    """)
    s.step(
        bash(
            "logcli query '{app=\"checkout\"}' --from 14:00 --to 14:20 --limit 240",
            "Fetch the logs of the incident",
            _incident_log(s.random),
            seconds=2.6,
        ),
        bash(
            "scripts/db-stats --from 14:00 --to 14:20",
            "Check the database itself",
            """
            cpu steal        «green:0.0%»
            cpu used         «green:11%»
            deadlocks        «green:0»
            pgbouncer wait   «red:8.7 s»   (20 of 20 connections in use)
            """,
            seconds=1.1,
        ),
        think="Each theory leaves a trace: CPU steal for one, the deadlock counter for the other.",
        say="I'll test both theories against the logs and the database's own counters.",
    )
    s.answer("""
        Neither theory holds: there was no CPU steal and no deadlock. The database was nearly idle
        while requests **queued in pgbouncer** for one of its 20 connections.
    """)
    s.ask("Why would the pool run dry at normal traffic?", after=75)
    s.step(
        bash(
            "git log --oneline --since 13:30 --until 14:05 -- services/checkout",
            "List what shipped just before",
            "«yellow:9c1f0ae» Score orders for fraud before confirming them",
        ),
        read(
            "services/checkout/confirm.py",
            """
            def confirm(order_id: int) -> Order:
                with db.transaction():
                    order = Order.lock(order_id)
                    order.risk = fraud.score(order, timeout=8)
                    order.confirm()
                return order
            """,
        ),
        think="At equal traffic, each connection must have been held longer. What was deployed?",
    )
    s.answer("""
        `9c1f0ae` calls the fraud service **inside the transaction**. When that service slowed down
        at 14:02, each checkout held its connection for up to 8 s. Clients then retried in lockstep,
        and that thundering herd kept the queue full until 14:19.
    """)
    s.wait(130)
    s.compact("""
        **Goal.** Explain the checkout latency spike of 14:02 to 14:19.

        **Findings**

        - The database was healthy. Its pool of 20 connections was exhausted.
        - `9c1f0ae` calls the fraud service inside the transaction in `confirm.py`.
        - Client retries without jitter prolonged the incident.
    """)
    s.ask("Write it up for the incident review. Blameless, one page.", after=20)
    s.step(
        write(
            "docs/incidents/checkout-latency.md",
            """
            # Checkout was slow for 17 minutes

            ## What happened
            A new fraud check ran inside the order transaction. When the fraud service slowed
            down, checkouts held all 20 database connections, and the rest queued behind them.

            ## Why it lasted
            Clients retry after a fixed delay, so each wave of timeouts came back at once.

            ## What we will change
            - [ ] Score orders before the transaction opens
            - [ ] Set `idle_in_transaction_session_timeout` to 2 s
            - [ ] Add jitter to client retries
            """,
        )
    )
    s.answer("""
        The draft is in `docs/incidents/checkout-latency.md`. It proposes three actions:

        | Action | Prevents | Effort |
        |---|---|---|
        | Score orders before the transaction | this incident | an hour |
        | Time out idle transactions | the whole class of them | a config line |
        | Add jitter to retries | the long tail | a client release |
    """)
    return [s]


def _incident_log(random: Random) -> str:
    lines = []
    for second in range(0, 1200, 5):
        waited = random.randint(5200, 8900) if 120 <= second < 1140 else random.randint(0, 4)
        level = "«yellow:WARN»" if waited > 100 else "«green:INFO»"
        lines.append(
            f"«dim:14:{second // 60:02}:{second % 60:02}» {level} POST /checkout/confirm "
            f"request={random.getrandbits(32):08x} pool_wait={waited}ms "
            f"took={waited + random.randint(90, 180)}ms"
        )
    return "\n".join(lines)
