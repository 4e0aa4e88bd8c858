"""Beside the last release, on a generated store: start-up, the first index and a live store.

The two take turns, and each figure is a median. `release_runs` does the same on real text, and
`release_giant` with one very long session.
"""

import random
import statistics

from benchmarks.comparing import (
    Pair,
    compare_first_index,
    compare_keystrokes,
    compare_start,
)
from benchmarks.suites.live import typed_queries, write_delays
from benchmarks.support import p95, wait_until_idle
from benchmarks.writing import Writer, writable_copy
from tests.terminal import Terminal

LIMIT = 1.15
WRITES = 20


def run(bench):
    store = writable_copy(bench.store("jsonl-v4"), bench.scratch)
    pair = Pair(bench, store)
    compare_first_index(pair, LIMIT)
    compare_start(pair, f"app{(bench.sessions - 1) % 17} ", LIMIT)
    queries = typed_queries(store, bench.seed, 8)
    compare_keystrokes(pair, {"each in its default mode": queries}, LIMIT)
    compare_keystrokes(pair, {"both in the mode `words`": queries}, LIMIT, "mode:words ")

    chance = random.Random(bench.seed)

    def writes(install, index):
        with Terminal(install.command, store, "--index", index) as terminal:
            terminal.wait_for("sessions")
            wait_until_idle(terminal)
            writer = Writer(store, f"live-{chance.getrandbits(32)}")
            return write_delays(terminal, writer, chance, WRITES)

    delays = [[ms for turn in side for ms in turn] for side in pair.in_turns(writes, 2)]
    bench.report("Write to hit, median", *map(statistics.median, delays), at_most=LIMIT)
    bench.report("Write to hit, p95", *map(p95, delays))
