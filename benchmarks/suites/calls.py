"""`dsh-tui calls` against `dsh-tui list` on 500 real runs, as processes with a current index."""

from benchmarks.support import DSH_TUI, command_ms
from tests.reference import REFERENCE


def run(bench):
    where = [
        "--store",
        REFERENCE / "relevance/runs/sessions",
        "--index",
        bench.scratch / "index.db",
    ]
    listing = command_ms(DSH_TUI, "list", *where)
    for options in ("--json", "--limit 40", "--failed", "--file no/such.py"):
        ours = command_ms(DSH_TUI, "calls", *options.split(), *where)
        bench.report(f"`dsh-tui calls {options}`, against `list`", ours, listing, at_most=1.5)
    bench.report("Every call, as JSON", command_ms(DSH_TUI, "calls", "--json", "--limit=0", *where))
