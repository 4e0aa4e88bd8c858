"""What the suites share: generated stores, scratch space, timing and the table."""

import os
import re
import statistics
import subprocess
import sys
import tempfile
import time
from contextlib import closing, contextmanager
from pathlib import Path

import psutil

from benchmarks.installs import CURRENT, RELEASE_COMMIT, released
from benchmarks.writing import writable_copy
from dsh_tui.core import open_store
from tests.reference import CACHE, REFERENCE, Peer
from tests.terminal import Terminal

DSH_TUI = CURRENT.command
IDLE_PERCENT = 10
SEARCH_PROMPT = "Search all sessions"
"""Shows when the search screen has opened."""


class Bench:
    def __init__(self, seed, sessions, stores, release):
        self.seed, self.sessions = seed, sessions
        self._stores = stores or CACHE / "dsh-tui-benchmarks"
        self._release = release or self._stores / f"release-{RELEASE_COMMIT}"
        self._scratch = tempfile.TemporaryDirectory(prefix="dsh-tui-bench-")
        self._has_heading = False
        self.scratch = Path(self._scratch.name)
        os.environ["XDG_CONFIG_HOME"] = self._scratch.name  # the app remembers choices

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._scratch.cleanup()

    def store(self, format, sessions=None, steps=None):
        """A generated store, kept between runs. Copy it before anything writes to it."""
        sessions = sessions or self.sessions
        path = self._stores / f"{format}-{sessions}x{steps or 'any'}-seed{self.seed}"
        if not path.exists():
            self._stores.mkdir(parents=True, exist_ok=True)
            with tempfile.TemporaryDirectory(dir=self._stores) as folder:
                made = Path(folder, "store")
                options = [f"--sessions={sessions}", f"--seed={self.seed}"]
                options += [f"--steps={steps}"] if steps else []
                tool = REFERENCE / "tools/make_store.py"
                subprocess.run([sys.executable, tool, format, made, *options], check=True)
                made.rename(path)
        return path

    def release(self):
        return released(self._release.absolute())

    def giant(self):
        """One session of about 740,000 events."""
        return self.store("jsonl-v0", sessions=1, steps=18_000)

    def report(self, work, ours, baseline=None, unit="ms", *, at_least=None, at_most=None):
        """Print one row.

        `at_least` is a target for baseline / ours, and `at_most` one for ours / baseline. With no
        baseline, either is a target for our own figure.
        """
        ratio = target = ""
        if baseline is not None:
            is_share = not at_least and (at_most or ours > baseline)
            value = ours / baseline if is_share else baseline / ours
            ratio = f"{value:.2f} of it" if is_share else f"{value:.{2 if value < 10 else 1}f}x"
        else:
            value = ours
        if at_least or at_most:
            met = value >= at_least if at_least else value <= at_most
            bound = f"≥ {at_least}" if at_least else f"≤ {at_most}"
            bound += f" {unit}" if baseline is None else "x" if at_least else ""
            target = f"{bound}: {'met' if met else 'MISSED'}"
        figures = (
            "" if one is None else f"{one:,.{0 if one >= 100 else 1 if one >= 10 else 2}f} {unit}"
            for one in (ours, baseline)
        )
        self._print_row(work, *figures, ratio, target)

    def report_ratio(self, work, ratio, at_least):
        verdict = "met" if ratio >= at_least else "MISSED"
        self._print_row(work, "", "", f"{ratio:.1f}x", f"≥ {at_least}x: {verdict}")

    def _print_row(self, *cells):
        if not self._has_heading:
            print("| Work | dsh-tui | Baseline | Ratio | Target |\n|---|--:|--:|--:|---|")
            self._has_heading = True
        print(f"| {' | '.join(cells)} |", flush=True)


@contextmanager
def peer_on(bench, format):
    """The harness's own engine on a copy of a store; that copy; and its index file."""
    copy, index = (
        writable_copy(bench.store(format), bench.scratch),
        bench.scratch / f"{format}.peer",
    )
    with Peer("--jsonl" if copy.is_dir() else "--store", copy, "--index", index) as peer:
        yield peer, copy, index


def warm_up(store):
    """Put its files into the page cache."""
    for path in filter(Path.is_file, (store, *store.rglob("*"))):
        with path.open("rb") as file:
            while file.read(2**20):
                pass


def phrases_in(path, chance):
    """Pairs of words from the replies of ten sessions."""
    found = []
    with closing(open_store(path)) as store:
        for entry in chance.sample(list(store.entries()), 10):
            rows = (row for batch in store.read(entry) for row in batch.rows)
            text = b" ".join(bytes(row.raw) for row in rows if row.type == "assistant/message")
            found += re.findall(r"(?<= )[a-z]{3,} [a-z]{3,}(?= )", text.decode())
    return found


def elapsed_ms(work, *arguments, **options):
    start = time.perf_counter()
    work(*arguments, **options)
    return (time.perf_counter() - start) * 1000


def median_ms(work, runs=5):
    return statistics.median(elapsed_ms(work) for _ in range(runs))


def medians(samples):
    return [statistics.median(column) for column in zip(*samples, strict=True)]


def substring_ms(query, text):
    """A whole scan: another substring comes first, since the last one's matches are kept."""
    query.scan("\N{SNOWMAN}", 0)
    return elapsed_ms(lambda: query.search_sessions(text, mode="substring"))


def command_ms(*command, runs=9):
    """A whole process, after one run to warm the caches."""

    def run():
        done = subprocess.run(command, stdin=subprocess.DEVNULL, capture_output=True, check=False)
        if done.returncode > 1:  # 1 only means that a search found nothing
            raise RuntimeError(done.stderr.decode())

    run()
    return median_ms(run, runs)


def first_sight(text, *command):
    with Terminal(*command) as terminal:
        return (terminal.wait_for(text) - terminal.started) * 1000


def wait_until_idle(terminal, seconds=120):
    """Until the app has done its background work, such as checking logs that are new to it."""
    app, deadline = psutil.Process(terminal.process.pid), time.monotonic() + seconds
    app.cpu_percent()
    while time.monotonic() < deadline:
        terminal.drain(1.5)
        if app.cpu_percent() < IDLE_PERCENT:
            return


def p95(values):
    return statistics.quantiles(values, n=20)[-1]
