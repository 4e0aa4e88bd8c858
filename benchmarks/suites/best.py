"""The mode `best` on ten times `--sessions`, against that many.

The queries are drawn by the seed from the smaller store's replies. Library figures are means over
the queries, each asked once, with the index open and the store not listed again.
"""

import random
import statistics
from contextlib import closing

from benchmarks.installs import CURRENT
from benchmarks.support import DSH_TUI, command_ms, elapsed_ms, p95, phrases_in
from dsh_tui.core import SessionQuery, open_store

GROWTH = 10
EACH = 10


def run(bench):
    pairs = phrases_in(bench.store("jsonl-v4"), chance := random.Random(bench.seed))
    keywords = chance.sample(pairs, EACH)
    queries = {
        "keywords": keywords,
        "typos": [text[0] + text[2] + text[1] + text[3:] for text in chance.sample(pairs, EACH)],
        "sentences": [" ".join(chance.sample(pairs, 5)) for _ in range(EACH)],
    }
    size = bench.sessions * GROWTH
    large, small = (dict(measure(bench, one, queries)) for one in (size, bench.sessions))
    for work, figure in large.items():
        bench.report(f"{work}, {size:,} sessions", figure, small[work], at_most=GROWTH)


def measure(bench, size, queries):
    store, index = bench.store("jsonl-v4", size), bench.scratch / f"{size}.db"
    with closing(open_store(store)) as opened, SessionQuery(opened, index) as query:
        query.search_sessions("warm", mode="best")

        def library_ms(text):
            return elapsed_ms(lambda: query.search_sessions(text, mode="best", wait=False))

        for kind, texts in queries.items():
            yield f"Library, {kind}", statistics.mean(map(library_ms, texts))
    for kind, texts in queries.items():
        where = "--store", store, "--index", index
        times = (command_ms(DSH_TUI, "search", text, *where, runs=1) for text in texts[:3])
        yield f"`dsh-tui search`, {kind}", statistics.mean(times)
    typed = CURRENT.headless(
        "keystrokes", store, index, "", *queries["keywords"][:5], queries["sentences"][0]
    )
    yield "Keystroke to results, p95", p95([ms for query in typed for ms in query])
