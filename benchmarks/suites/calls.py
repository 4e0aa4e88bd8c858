"""`dsh-tui calls` against `dsh-tui list`, as whole processes on an index that is up to date."""

from benchmarks.support import DSH_TUI, command_ms


def run(bench):
    where = ["--store", bench.store("jsonl-v4"), "--index", bench.scratch / "index.db"]
    listing = command_ms(DSH_TUI, "list", *where)
    for options in ("--limit 40", "--failed", "--file no/such.py"):
        ours = command_ms(DSH_TUI, "calls", *options.split(), *where)
        bench.report(f"`dsh-tui calls {options}`, against `list`", ours, listing, at_most=1.5)
    bench.report("Every call, as JSON", command_ms(DSH_TUI, "calls", "--json", *where))
