"""Each feature through the library, the command line and the app, on stores of three sizes.

The stores are v4, with a hundredth of `--sessions`, that many, and ten times as many. Commands are
whole processes, and the app runs in a pseudo-terminal, timed until the text is written. Each row
has the largest store as its figure and the middle one as its baseline; the smallest is in its name.
The sizes take turns, and each figure is the median of three rounds. Library calls run five in a
row, unless they come after a pause.
"""

import os
import statistics
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

from benchmarks.suites.indexing import first_index
from benchmarks.support import (
    DSH_TUI,
    SEARCH_PROMPT,
    command_ms,
    elapsed_ms,
    median_ms,
    substring_ms,
)
from dsh_tui.core import SessionQuery, open_store
from dsh_tui.ui.preferences import preferences_path
from tests.terminal import Terminal

GROWTH = 10
ROUNDS = 3
PAUSE_SECONDS = 0.2
LIMITS = {"First index": 13, "First index, memory": 2}
UNITS = {"First index": "s", "First index, memory": "MB"}


def run(bench):
    sizes = bench.sessions // 100, bench.sessions, bench.sessions * GROWTH
    samples = defaultdict(lambda: [[] for _ in sizes])
    for _ in range(ROUNDS):
        # In step, so that each figure has its baseline right beside it.
        for figures in zip(*(measure(bench, size) for size in sizes), strict=True):
            for column, (_, figure) in zip(samples[figures[0][0]], figures, strict=True):
                column.append(figure)
    for work, columns in samples.items():
        small, middle, large = map(statistics.median, columns)
        unit = UNITS.get(work, "ms")
        name = f"{work} ({small:,.{1 if small < 10 else 0}f} {unit} for {sizes[0]})"
        bench.report(name, large, middle, unit, at_most=LIMITS.get(work, GROWTH))


def measure(bench, size):
    store, index = bench.store("jsonl-v4", size), bench.scratch / f"{size}.db"
    yield from zip(LIMITS, first_index(store, index), strict=False)
    with closing(open_store(store)) as opened, SessionQuery(opened, index) as query:
        id = query.search_sessions("error").items[0].header.id
        calls = {
            "`search_sessions`, rare": lambda: query.search_sessions("deadlock"),
            "`search_sessions`, common": lambda: query.search_sessions("self"),
            "`search_events`": lambda: query.search_events(id, "error"),
            "`list_sessions`": query.list_sessions,
            "`trace_session`": lambda: query.trace_session(id),
        }
        yield "Library: `search_sessions`, substring", substring_ms(query, "eadlo")
        for name, call in calls.items():
            yield f"Library: {name}", median_ms(call)
        paused = (time.sleep(PAUSE_SECONDS) or elapsed_ms(query.list_sessions) for _ in range(5))
        yield "Library: `list_sessions`, after a pause", statistics.median(paused)
        paths = [path for one in query.list_sessions() for path in (one.key, one.path)]
        yield "Bare `stat` of each folder and log", median_ms(lambda: all(map(os.stat, paths)))
        id = query.list_sessions()[-1].header.id  # the same session in every store
        yield "Library: `read_session`", median_ms(lambda: query.read_session(id))
    where = ["--store", store, "--index", index]
    for command in ("list", "search deadlock", "inspect", "inspect ID", "show ID", "export ID"):
        words = command.replace("export ID", "export ID --format html").replace("ID", id).split()
        yield f"Command: `{command}`", command_ms(DSH_TUI, *words, *where, runs=1)
    yield from [(f"App: {name}", ms) for name, ms in browse(where, size)]


def browse(where, size):
    with Terminal(DSH_TUI, *where) as terminal:
        listed = terminal.wait_for(f"app{(size - 1) % 17} ")
        yield "start", (listed - terminal.started) * 1000
        for name, keys, text in (
            ("sort the list", "s", "by "),
            ("check the store", "I", "Inspect the store"),
            ("open the search", "/", SEARCH_PROMPT),
            ("search a pasted word", "\x1b[200~error\x1b[201~", "turn "),
        ):
            terminal.drain(0.7)
            sent = terminal.send(keys)
            yield name, (terminal.wait_for(text, 20) - sent) * 1000
    Path(preferences_path()).unlink()
