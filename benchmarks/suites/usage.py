"""`usage` beside `list`, as whole processes with a current index, and how it grows.

First on 500 real runs. Then on generated stores of `--sessions` and ten times as many, with the
larger as the figure and the smaller as its baseline. The commands take turns.
"""

from contextlib import closing

from benchmarks.support import DSH_TUI, command_ms, median_ms, medians
from benchmarks.writing import writable_copy
from dsh_tui.core import SessionQuery, find_usage, open_store
from tests.reference import REFERENCE

GROWTH = 10
ROUNDS = 7
COMMANDS = ("usage", "usage --by project", "usage --by session", "usage --by session --json")


def run(bench):
    runs = writable_copy(REFERENCE / "relevance/runs", bench.scratch)
    where = "--store", runs, "--index", bench.scratch / "runs.db"
    listing, *figures = in_turns([(*one.split(), *where) for one in ("list", *COMMANDS)])
    for command, figure in zip(COMMANDS, figures, strict=True):
        bench.report(f"`{command}` against `list`, real runs", figure, listing, at_most=1.5)

    sizes = bench.sessions * GROWTH, bench.sessions
    places = [(bench.store("jsonl-v4", size), bench.scratch / f"{size}.db") for size in sizes]
    for command in ("usage", "usage --by session"):
        lines = [(*command.split(), "--store", store, "--index", index) for store, index in places]
        bench.report(f"`{command}`, {sizes[0]:,} sessions", *in_turns(lines), at_most=GROWTH)
    # Without the start of a process, whose fixed time would hide the growth.
    figures = [library_ms(*place) for place in places]
    bench.report(f"`find_usage`, {sizes[0]:,} sessions", *figures, at_most=GROWTH)


def in_turns(commands):
    return medians([command_ms(DSH_TUI, *one, runs=1) for one in commands] for _ in range(ROUNDS))


def library_ms(store, index):
    with closing(open_store(store)) as opened, SessionQuery(opened, index) as query:
        find_usage(query)
        return median_ms(lambda: find_usage(query, wait=False))
