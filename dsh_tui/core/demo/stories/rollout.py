"""The live session: a release goes out region by region while you watch, and then it is done."""

from collections.abc import Iterator
from itertools import chain, product

from ...log.model import Json
from ..calls import ScriptedCall, bash, edit, read, todos
from ..script import Script
from .platform import CWD

_REGIONS = """
    dublin frankfurt stockholm london virginia oregon ohio montreal sao-paulo tokyo seoul singapore
    sydney mumbai jakarta cape-town
""".split()  # noqa: SIM905
_SHARES = (5, 10, 25, 50, 75, 100)
_PLAN = ("Check the release", *(f"Move every region to {share}%" for share in _SHARES))
_GO_AHEADS = (
    "Looks good. {region} next.",
    "Go on with {region}.",
    "Now {region}, same checks.",
    "OK, take {region} to {share}%.",
)
_THOUGHTS = (
    "One region at a time keeps the blast radius small. Shift {region}, let it settle, compare.",
    "The last region held steady. I'll still compare {region} with its own baseline, not theirs.",
    "Pool wait is what hurt us last time, so that is the figure to watch in {region}.",
)
_START_BEFORE_NOW_MS = 63_900  # so that `now` falls inside a streamed sentence


def session(now: int) -> tuple[Json, list[Json], Iterator[Json]]:
    """The header, the events up to `now`, and the later ones, which are made when needed."""
    s = Script("Roll out checkout 2.14, region by region", CWD, now - _START_BEFORE_NOW_MS)
    s.chunk_chars = 7
    events = _events(s)
    past = []
    while (event := next(events))["time"] < now:
        past.append(event)
    return s.header, past, chain([event], events)


def _events(s: Script) -> Iterator[Json]:
    _prepare(s)
    yield from s.events
    for number, (share, region) in enumerate(product(_SHARES, _REGIONS)):
        told = len(s.events)
        _promote(s, region, share, scare=number % 5 == 2)
        yield from s.events[told:]


def _prepare(s: Script) -> None:
    s.ask("""
        Roll out checkout 2.14. Go one region at a time, check each against the old version, and
        wait for my go-ahead in between.
    """)
    s.step(
        todos(_PLAN, done=0),
        read(
            "deploy/checkout/rollout.yaml",
            """
            service: checkout
            version: 2.13.4
            steps: [5, 10, 25, 50, 75, 100]
            abort_if:
              error_rate: "> 0.5%"
              p99: "> 250ms"
            """,
        ),
        think="First the abort thresholds, so that I know what healthy means for this service.",
    )
    s.step(
        edit(
            "deploy/checkout/rollout.yaml",
            """
             service: checkout
            -version: 2.13.4
            +version: 2.14.0
             steps: [5, 10, 25, 50, 75, 100]
             abort_if:
            +  pool_wait: "> 50ms"
            """,
        ),
        bash(
            "deployctl verify checkout",
            "Check the release",
            "«green:✓» image signed\n«green:✓» no pending migrations\n«green:✓» can be rolled back",
            seconds=2.1,
        ),
        say="Nothing here would have caught the pool exhaustion, so I'm adding a check for it.",
    )
    s.answer("""
        2.14.0 is ready. It moves the fraud check out of the order transaction. I'll stop if errors
        pass **0.5%**, p99 passes **250 ms** or requests wait **50 ms** for a connection.
    """)


def _promote(s: Script, region: str, share: int, *, scare: bool) -> None:
    name = region.replace("-", " ").title()
    pick = s.random.choice
    first = region == _REGIONS[0]
    prompt = "Start with {region} at {share}%." if first else pick(_GO_AHEADS)
    s.ask(prompt.format(region=name, share=share), after=2.5)
    before, after = s.random.randint(168, 196), s.random.randint(118, 149)
    errors, wait = s.random.randint(1, 6) / 100, s.random.randint(0, 3)

    def compare(p99: int) -> ScriptedCall:
        slow = p99 > 250
        return bash(
            f"deployctl compare checkout --region {region}",
            "Compare with the old version",
            f"""
            «bold:{region}»
                        2.13.4    2.14.0
            p99         {before} ms    «{"red" if slow else "green"}:{p99} ms»
            errors      0.06%     «green:{errors:.2f}%»
            pool wait   9 ms      «green:{wait} ms»
            """,
            seconds=s.random.uniform(2, 3.5),
            exit_code=int(slow),
        )

    s.step(
        *([todos(_PLAN, done=1 + _SHARES.index(share))] if first else []),
        bash(
            f"deployctl shift checkout --region {region} --to {share}",
            f"Send {share}% of {name} to 2.14.0",
            f"«green:✓» {region}: {share}% of traffic on 2.14.0",
            seconds=s.random.uniform(1.5, 2.5),
        ),
        compare(s.random.randint(270, 340) if scare else after),
        think=(_THOUGHTS[0] if first else pick(_THOUGHTS)).format(region=name),
        say=f"Shifting {name} to {share}%, then comparing the two versions side by side.",
    )
    if scare:
        s.step(
            compare(after),
            think="""
                Over the threshold, yet errors and pool wait are fine. The new pods are seconds old
                and their caches are cold. If it is only warm-up, a second sample will show it; if
                not, I roll this region back.
            """,
            say="p99 is over the limit. That may be cold caches, so I'll take one more sample.",
        )
    done = (share, region) == (_SHARES[-1], _REGIONS[-1])
    s.answer(f"""
        **{name} is healthy at {share}%.** {"The first sample was only warm-up." if scare else ""}

        | | 2.13.4 | 2.14.0 | Limit |
        |---|--:|--:|--:|
        | p99 | {before} ms | {after} ms | 250 ms |
        | Errors | 0.06% | {errors:.2f}% | 0.5% |
        | Pool wait | 9 ms | {wait} ms | 50 ms |

        {"That was the last one: 2.14.0 serves all traffic." if done else "Ready for the next one."}
    """)
