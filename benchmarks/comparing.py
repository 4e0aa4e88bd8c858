"""Measures this checkout and the last release in turns, on one store."""

import statistics
from pathlib import Path

from benchmarks.installs import CURRENT
from benchmarks.support import command_ms, first_sight, medians, p95, warm_up

INDEX_RUNS, START_RUNS, TYPING_RUNS = 3, 9, 2


class Pair:
    def __init__(self, bench, store):
        self.bench, self.store = bench, store
        self._sides = [
            (CURRENT, bench.scratch / "current.db"),
            (bench.release(), bench.scratch / "released.db"),
        ]
        warm_up(store)

    def in_turns(self, measure, runs):
        """All results of `measure(install, index)`: ours, and the release's."""
        rounds = [[measure(*side) for side in self._sides] for _ in range(runs)]
        return list(zip(*rounds, strict=True))

    def median(self, measure, runs):
        return [statistics.median(side) for side in self.in_turns(measure, runs)]

    def command_ms(self, command, *arguments, runs):
        def measure(install, index):
            where = "--store", self.store, "--index", index
            return command_ms(install.command, command, *where, *arguments, runs=1)

        return self.median(measure, runs)


def remove_index(index):
    for suffix in ("", "-wal", "-shm"):
        Path(f"{index}{suffix}").unlink(missing_ok=True)


def compare_first_index(pair, limit, file_limit=None):
    """It leaves both indexes complete."""

    def measure(install, index):
        remove_index(index)
        seconds, _ = install.headless("first-index", pair.store, index)
        return seconds, index.stat().st_size / 1e6

    seconds, sizes = zip(*map(medians, pair.in_turns(measure, INDEX_RUNS)), strict=True)
    pair.bench.report("The app's first index", *seconds, "s", at_most=limit)
    pair.bench.report("Its file", *sizes, "MB", at_most=file_limit)


def compare_start(pair, first_row, limit):
    def start(install, index):
        return first_sight(first_row, install.command, pair.store, "--index", index)

    pair.bench.report("Start to the first rows", *pair.median(start, START_RUNS), at_most=limit)
    pair.bench.report("`dsh-tui list`", *pair.command_ms("list", runs=START_RUNS), at_most=limit)


def compare_keystrokes(pair, queries_by_kind, limit, fields=""):
    """`fields` are typed first, in this checkout alone."""
    for kind, queries in queries_by_kind.items():

        def measure(install, index, queries=queries):
            first = fields if install is CURRENT else ""
            typed = install.headless("keystrokes", pair.store, index, first, *queries)
            return [ms for query in typed for ms in query]

        sides = [[ms for run in side for ms in run] for side in pair.in_turns(measure, TYPING_RUNS)]
        for name, figure in (("median", statistics.median), ("p95", p95)):
            work = f"Keystroke to results, {kind}, {name}"
            pair.bench.report(work, *map(figure, sides), at_most=limit)
