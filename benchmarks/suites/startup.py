"""Whole processes, from start to the first useful output.

The app runs in a pseudo-terminal of 160x48. Its list counts as usable when the newest session's
project is on screen; the baseline is a Textual app with one label. Medians of alternating runs.
"""

import random
import statistics
import subprocess
import sys

from benchmarks.suites.relevance import labelled_queries
from benchmarks.support import DSH_TUI, command_ms, first_sight, medians
from benchmarks.writing import writable_copy
from tests.reference import REFERENCE

RUNS = 9
WORDS = ["deadlock", "timeout", "socket", "checksum", "buffer", "unicode", "overflow", "semaphore"]
BARE_APP = """
from textual.app import App
from textual.widgets import Label
class Bare(App):
    def compose(self):
        yield Label("ready")
Bare().run()
"""


def run(bench):
    store, index = bench.store("jsonl-v4"), bench.scratch / "index.db"
    where = ["--store", store, "--index", index]
    subprocess.run([DSH_TUI, "index", *where], check=True, capture_output=True)
    newest = f"app{(bench.sessions - 1) % 17} "
    bare, warm, cold = [], [], []
    for number in range(RUNS):
        bare.append(first_sight("ready", sys.executable, "-c", BARE_APP))
        warm.append(first_sight(newest, DSH_TUI, *where))
        cold.append(first_sight(newest, DSH_TUI, store, "--index", bench.scratch / f"{number}.db"))
    bare, warm, cold = map(statistics.median, (bare, warm, cold))
    bench.report("Start to a usable list, against a bare Textual app", warm, bare, at_most=2)
    bench.report("The same with no index yet", cold, bare, at_most=3)

    for word in random.Random(bench.seed).sample(WORDS, 3):
        ours, grep = in_turns((DSH_TUI, "search", word, *where), ("rg", "-z", "-l", word, store))
        bench.report(f"`dsh-tui search {word}`, against `rg -z -l`", ours, grep, at_least=8)
    search_real_runs(bench)
    for option in ("--help", "--version"):
        ours, python = in_turns((DSH_TUI, option), (sys.executable, "-c", "pass"))
        bench.report(f"`dsh-tui {option}`, against `python -c pass`", ours, python, at_most=4)


def search_real_runs(bench):
    store = writable_copy(REFERENCE / "relevance/runs/sessions", bench.scratch)
    where = ["--store", store, "--index", bench.scratch / "runs.db"]
    subprocess.run([DSH_TUI, "index", *where], check=True, capture_output=True)
    for case in random.Random(bench.seed).sample(labelled_queries("runs")["keywords"], 3):
        word = max(case["query"].split(), key=len)
        search, grep = (DSH_TUI, "search", word, *where), ("rg", "-z", "-i", "-l", word, store)
        bench.report(f"`dsh-tui search {word}` on real runs, likewise", *in_turns(search, grep))


def in_turns(*commands):
    rounds = [[command_ms(*command, runs=1) for command in commands] for _ in range(RUNS)]
    return medians(rounds)
