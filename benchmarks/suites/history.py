"""`history` beside `list`, as whole processes with a current index, and how it grows.

First on 500 real runs, which use only a shell, so that it times the lookup alone. Then on stores
of `--sessions` and ten times as many in which every session changes the same file three times.
"""

from benchmarks.suites.usage import GROWTH, in_turns
from benchmarks.writing import writable_copy
from tests.builders import START, Session
from tests.editing import CART, HOUR, edit, write
from tests.reference import REFERENCE

EDITS = 3
COMMANDS = ("history cart.py", "history cart.py --json", "history cart.py --recover")


def run(bench):
    runs = writable_copy(REFERENCE / "relevance/runs", bench.scratch)
    where = "--store", runs, "--index", bench.scratch / "runs.db"
    listing, figure = in_turns([("list", *where), ("history", "models.py", *where)])
    bench.report("`history` against `list`, real runs", figure, listing, at_most=1.5)

    sizes = bench.sessions * GROWTH, bench.sessions
    places = [busy_store(bench.scratch / str(size), size) for size in sizes]
    for command in COMMANDS:
        figures = in_turns([(*command.split(), *place) for place in places])
        bench.report(f"`{command}`, {EDITS * sizes[0]:,} changes", *figures, at_most=GROWTH)


def busy_store(root, sessions):
    for number in range(sessions):
        session = Session(f"session-{number}", time=START + number * HOUR).begin("Raise the rate")
        if not number:
            write(session, CART, "RATE = 0\n")
        for rate in range(number * EDITS, (number + 1) * EDITS):
            edit(session, CART, f"RATE = {rate}", f"RATE = {rate + 1}")
        session.reply("Done.").end().save(root)
    return "--store", root, "--index", root.with_suffix(".db")
