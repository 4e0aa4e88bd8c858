"""Warm `search_sessions` with snippets, 20 to a page, through the library.

Each call checks the store for changes, and neither side caches results. Six queries are fixed.
Twelve are drawn by the seed from the store's replies: rare words (in 5 to 500 documents), common
words (in 2,000 or more) and pairs of words. Figures are medians of five rounds through the queries,
so that a slow moment of the machine spoils only one. A round has one call of the harness for each
query, and the median of five of ours. Twelve queries can be a lucky draw, so SQLite also gets a
wide one, of fifty of each kind in three rounds.
"""

import random
import statistics
import time
from contextlib import closing
from itertools import chain

from benchmarks.support import (
    command_ms,
    elapsed_ms,
    median_ms,
    medians,
    peer_on,
    phrases_in,
    substring_ms,
)
from benchmarks.writing import Writer
from dsh_tui.core import SessionQuery, open_store

FIXED = ["self", "error", "timeout", "deadlock", "return self", "the file"]
EACH = 4
ROUNDS = 5
WIDE_EACH = 50
WIDE_ROUNDS = 3
LONG_SESSION = 5000
APPENDS = 7


def run(bench):
    for format in ("sqlite-15", "jsonl-v0"):
        with (
            peer_on(bench, format) as (peer, path, _),
            closing(open_store(path)) as store,
            SessionQuery(store, bench.scratch / f"{format}.index") as query,
        ):
            peer.call("searchSessions", query="warm", quiet=True)
            chance = random.Random(bench.seed)
            drawn = [*chain(*draw_queries(query, path, chance, EACH).values())]
            for name, texts in (("fixed", FIXED), ("drawn", drawn)):
                mean = statistics.geometric_mean(compare(bench, format, query, peer, texts))
                bench.report_ratio(f"Geometric mean of the {name} queries, {format}", mean, 50)
            if format == "sqlite-15":
                compare_widely(bench, query, peer, draw_queries(query, path, chance, WIDE_EACH))
            ours, theirs = after_an_append(query, peer, path)
            bench.report(f"After one append to a long session, {format}", ours, theirs)
    substring(bench)


def time_both(query, peer, texts, rounds):
    """The harness's time and ours, by query."""

    def both(text):
        return peer_ms(peer, text), median_ms(lambda: query.search_sessions(text), 5)

    samples = [[both(text) for text in texts] for _ in range(rounds)]
    return dict(zip(texts, map(medians, zip(*samples, strict=True)), strict=True))


def compare(bench, format, query, peer, texts):
    for text, (theirs, ours) in time_both(query, peer, texts, ROUNDS).items():
        if format == "sqlite-15":
            bench.report(f"`{text}`, {format}", ours, theirs)
        yield theirs / ours


def compare_widely(bench, query, peer, kinds):
    ratios = []
    for kind, texts in kinds.items():
        times = time_both(query, peer, texts, WIDE_ROUNDS)
        found = {text: theirs / ours for text, (theirs, ours) in times.items()}
        ratios += found.values()
        theirs, ours = map(statistics.geometric_mean, zip(*times.values(), strict=True))
        bench.report(f"Wide draw, {kind}: mean", ours, theirs)
        theirs, ours = times[worst := min(found, key=found.get)]
        bench.report(f"Wide draw, {kind}: the worst, `{worst}`", ours, theirs)
    bench.report_ratio("Geometric mean of the wide draw", statistics.geometric_mean(ratios), 30)


def peer_ms(peer, text):
    peer.call("searchSessions", query=text, quiet=True)
    return peer.last_ms


def draw_queries(query, path, chance, each):
    phrases = phrases_in(path, chance)
    words = sorted({word for phrase in phrases for word in phrase.split()})
    chance.shuffle(words)
    rare, common = [], []
    for word in words:
        hits = query.count_matches(word).hits
        if len(rare) < each and 5 <= hits <= 500:
            rare.append(word)
        elif len(common) < each and hits >= 2000:
            common.append(word)
        elif len(rare) == len(common) == each:
            break
    kinds = {"rare words": rare, "common words": common, "pairs": chance.sample(phrases, each)}
    return {kind: texts for kind, texts in kinds.items() if texts}  # a small store may have none


def after_an_append(query, peer, path):
    writer, ours, theirs = Writer(path, "long", version=0), [], []
    while len(writer.session.events) < LONG_SESSION:
        writer.session.turn("How is the build going?", "It is slow, but all the tests pass.")
    writer.save()
    query.search_sessions("warm"), peer_ms(peer, "warm")
    for number in range(APPENDS):
        marker = f"marker{number}"
        writer.session.say(marker)
        writer.save()
        ours.append(elapsed_ms(lambda: query.search_sessions(marker).items[0]))  # noqa: B023
        time.sleep(0.05)
        theirs.append(peer_ms(peer, marker))
    return statistics.median(ours), statistics.median(theirs)


def substring(bench):
    path = bench.store("jsonl-v4")
    with SessionQuery(open_store(path), bench.scratch / "v4.index") as query:
        query.search_sessions("warm")
        for text in random.Random(bench.seed).sample(
            ["eadloc", "maphor", "ecksu", "=> ", "zipf"], 2
        ):
            ours = statistics.median(substring_ms(query, text) for _ in range(5))
            grep = command_ms("rg", "-z", "-i", "-F", "-l", text, path, runs=5)
            bench.report(f"Substring `{text}`, against `rg -z`, jsonl-v4", ours, grep, at_least=2)
