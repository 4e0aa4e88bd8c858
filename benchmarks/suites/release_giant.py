"""Beside the last release, with one session of about 740,000 events, timed as in `giant`."""

from benchmarks.comparing import Pair, remove_index
from benchmarks.suites.giant import browse, identify
from benchmarks.support import medians

LIMIT = 1.15
RUNS = 3
FIGURES = {"First screen": "ms", "Whole timeline": "ms", "Peak memory": "MB"}


def run(bench):
    pair = Pair(bench, bench.giant())
    id, last_seq = identify(pair.store)

    def indexed(install, index):
        return browse(install.command, pair.store, index, id, last_seq)

    def unindexed(install, index):
        remove_index(index)
        return indexed(install, index)

    compare(bench, pair.in_turns(unindexed, RUNS), ", no index yet")
    pair.command_ms("index", runs=1)
    compare(bench, pair.in_turns(indexed, RUNS), "")


def compare(bench, sides, note):
    for (work, unit), *both in zip(FIGURES.items(), *map(medians, sides), strict=True):
        bench.report(work + note, *both, unit, at_most=LIMIT)
