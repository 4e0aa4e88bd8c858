"""Beside the last release, on 500 real runs, with queries that the seed draws from their labels.

Each searches in its default mode. The last release finds nothing for most typos and sentences, so
it has no hits to rank and show.
"""

import random
import statistics

from benchmarks.comparing import (
    Pair,
    compare_first_index,
    compare_keystrokes,
    compare_start,
)
from benchmarks.suites.relevance import labelled_queries
from benchmarks.writing import writable_copy
from tests.reference import REFERENCE

LIMIT, START_LIMIT, FILE_LIMIT = 1.25, 1.15, 1.3
SEARCHED = 15
TYPED = {"keywords": 4, "typo": 4, "recollection": 2}


def run(bench):
    pair = Pair(bench, writable_copy(REFERENCE / "relevance/runs/sessions", bench.scratch))
    compare_first_index(pair, LIMIT, FILE_LIMIT)
    compare_start(pair, "django ", START_LIMIT)
    chance = random.Random(bench.seed)
    queries = {
        kind: [case["query"] for case in chance.sample(cases, SEARCHED)]
        for kind, cases in labelled_queries("runs").items()
    }
    for kind, texts in queries.items():
        times = [pair.command_ms("search", "--", text, runs=3) for text in texts]
        means = map(statistics.mean, zip(*times, strict=True))
        bench.report(f"`dsh-tui search`, {kind}, mean", *means, at_most=LIMIT)
        bench.report("The worst of these", *max(times, key=lambda both: both[0] / both[1]))
    compare_keystrokes(pair, {kind: queries[kind][:count] for kind, count in TYPED.items()}, LIMIT)
