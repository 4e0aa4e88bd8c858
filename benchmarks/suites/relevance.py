"""How often `dsh-tui search`, with its defaults, finds the session that a labelled query means."""

import json
import subprocess
from collections import defaultdict

from benchmarks.support import DSH_TUI
from benchmarks.writing import writable_copy
from tests.reference import REFERENCE

TARGETS = {
    ("runs", "keywords"): (90, 95),
    ("runs", "typo"): (85, 92),
    ("runs", "recollection"): (80, 95),
    ("chinese", "question"): (95, 98),
}
"""Percent in first place, and in the top five."""


def run(bench):
    for name in ("runs", "chinese"):
        (folder := bench.scratch / name).mkdir()
        store = writable_copy(REFERENCE / "relevance" / name / "sessions", folder)
        for kind, cases in labelled_queries(name).items():
            found = [top_five(store, folder / "index.db", case["query"]) for case in cases]
            for places, target in zip((1, 5), TARGETS[name, kind], strict=True):
                right = sum(
                    not set(case["sessions"]).isdisjoint(ids[:places])
                    for case, ids in zip(cases, found, strict=True)
                )
                place = "first" if places == 1 else "in the top five"
                work = f"{name}, {kind}: {place}, of {len(cases)}"
                bench.report(work, 100 * right / len(cases), unit="%", at_least=target)


def labelled_queries(name):
    """By kind. Each has a `query`, and the ids of the `sessions` that it means."""
    by_kind = defaultdict(list)
    for line in (REFERENCE / "relevance" / name / "queries.jsonl").read_bytes().splitlines():
        case = json.loads(line)
        by_kind[case["kind"]].append(case)
    return by_kind


def top_five(store, index, query):
    options = "--store", store, "--index", index, "--json", "--limit", "5"
    done = subprocess.run([DSH_TUI, "search", *options, "--", query], capture_output=True)
    if done.returncode > 1:  # 1 only means that nothing was found
        raise RuntimeError(done.stderr.decode())
    return [json.loads(line)["sessionId"] for line in done.stdout.splitlines()]
