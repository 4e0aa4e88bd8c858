"""Each feature through the library, the command line and the app, on five homes.

Three are generated, with a hundredth of `--sessions`, that many, and ten times as many. One has 500
real runs, and one has four huge logs. Each also gets sessions that edit one file: one for every
ten, and among the huge logs one with 5,000 edits. What concerns a single session is timed on the
largest log, or on one of those that edit.

Commands are whole processes. The app runs in a pseudo-terminal of 160x48, and a key is timed until
the last thing that it draws. Each figure is the median of three rounds, except for what can happen
only once. The last column is the largest generated home against the middle one.
"""

import os
import shutil
import statistics
import subprocess
import time
from collections import defaultdict
from contextlib import closing
from pathlib import Path

import psutil

from benchmarks.suites.indexing import first_index
from benchmarks.support import DSH_TUI, SEARCH_PROMPT, elapsed_ms, substring_ms, wait_until_idle
from dsh_tui import core
from dsh_tui.ui.preferences import preferences_path
from tests.builders import Session
from tests.editing import CART, edit
from tests.reference import REFERENCE
from tests.terminal import Terminal

GROWTH = 10
ROUNDS = 3
HUGE_LOGS, HUGE_STEPS, HUGE_EDITS = 4, 18_000, 5_000
QUIET_SECONDS = 0.5
EDITOR = "editor-0"
SEARCHES = {
    "a rare word": "deadlock",
    "a common word": "error",
    "a typo": "conection timeout",
    "a sentence": "the test fails when the file is closed before the thread reads it",
}
COMMANDS = (
    "list",
    *(f"search {text}" for text in SEARCHES.values()),
    "calls --tool bash",
    "history cart.py",
    f"diff {EDITOR}",
    "usage",
    "inspect",
    "inspect LARGEST",
    "repair LARGEST",
    "resume LARGEST",
    "show LARGEST",
    "export LARGEST --format html",
)
READER_KEYS = {
    "go to its end": "G",
    "its context": "2",
    "its events": "3",
    "its overview": "4",
    "its changes": "5",
    "its conversation": "1",
}
LIST_KEYS = {"sort the list": "s", "usage": "u", "check the store": "I"}


def run(bench):
    sizes = bench.sessions // 100, bench.sessions, bench.sessions * GROWTH
    homes = {f"{size:,}": (bench.store("jsonl-v4", size), size // 10, 3) for size in sizes}
    homes["Real runs"] = REFERENCE / "relevance/runs/sessions", 50, 3
    homes["Huge logs"] = bench.store("jsonl-v4", HUGE_LOGS, HUGE_STEPS), 1, HUGE_EDITS
    samples = defaultdict(lambda: defaultdict(list))
    for name, (source, editors, edits) in homes.items():
        home = Home(source, bench.scratch, editors, edits)
        for work, ms in home.measure():
            samples[work][name].append(ms)
        shutil.rmtree(home.folder)
    print(f"| ms | {' | '.join(homes)} | Growth |\n|---|{'--:|' * (len(homes) + 1)}")
    for work, by_home in samples.items():
        figures = [statistics.median(times) for times in by_home.values()]
        cells = " | ".join(f"{ms:,.{1 if ms < 10 else 0}f}" for ms in figures)
        print(f"| {work} | {cells} | {figures[2] / figures[1]:.1f} |")


class Home:
    def __init__(self, source, scratch, editors, edits):
        self.folder = scratch / "home"
        self.store, self.index = self.folder / "sessions", self.folder.with_name("index.db")
        shutil.copytree(source, self.store, copy_function=shutil.copy)
        logs = list(self.store.rglob("session*.jsonl*"))
        self.largest = max(logs, key=os.path.getsize).parent.name
        for number in range(editors):
            session = Session(f"editor-{number}").begin("Raise the rate")
            for rate in range(number * edits, (number + 1) * edits):
                edit(session, CART, f"RATE = {rate}", f"RATE = {rate + 1}")
            session.reply("Done.").end().save(self.store)
        self.where = "--store", self.store, "--index", self.index

    def measure(self):
        yield "First index", first_index(self.store, self.index)[0] * 1000
        yield "First check of every log", self.command_ms("inspect")
        for _ in range(ROUNDS):
            yield from ((f"Library: {name}", ms) for name, ms in self.library())
            for command in COMMANDS:
                yield f"Command: `{command}`", self.command_ms(command)
            yield from ((f"App: {name}", ms) for name, ms in self.app())

    def command_ms(self, command):
        words = [DSH_TUI, *command.replace("LARGEST", self.largest).split(), *self.where]
        started = time.perf_counter()
        done = subprocess.run(words, stdout=subprocess.DEVNULL, stderr=subprocess.PIPE, check=False)
        # 1 only means that nothing was found. `resume` refuses, since the project is not here.
        if done.returncode > 1 and not command.startswith("resume"):
            raise RuntimeError(done.stderr.decode())
        return (time.perf_counter() - started) * 1000

    def library(self):
        """With the index open. Each call checks the store for changes."""
        with closing(core.open_store(self.store)) as store:
            with core.SessionQuery(store, self.index) as query:
                query.search_sessions("warm", mode="best")
                for name, text in SEARCHES.items():
                    yield f"`best`, {name}", elapsed_ms(query.search_sessions, text, mode="best")
                yield "`phrase`, a common word", elapsed_ms(query.search_sessions, "error")
                yield "`substring`", substring_ms(query, "eadlo")
                yield "`list_sessions`", elapsed_ms(query.list_sessions)
                yield "`search_events`", elapsed_ms(query.search_events, self.largest, "error")
                yield "`read_session`", elapsed_ms(query.read_session, self.largest)
                yield "`find_calls`", elapsed_ms(core.find_calls, query, tools=["bash"], limit=50)
                yield "`find_history`", elapsed_ms(core.find_history, query, "cart.py")
                yield "`find_changes`", elapsed_ms(core.find_changes, query, EDITOR)
                yield "`find_usage`", elapsed_ms(core.find_usage, query)
            yield "`plan_repairs`", elapsed_ms(core.plan_repairs, store, [self.largest])

    def app(self):
        with Terminal(DSH_TUI, *self.where) as terminal:
            yield "start", (terminal.wait_for(" turn") - terminal.started) * 1000
            wait_until_idle(terminal)
            for name, key in LIST_KEYS.items():
                yield name, drawing_ms(terminal, key)
                drawing_ms(terminal, "\x1b")
            terminal.send("/")
            terminal.wait_for(SEARCH_PROMPT)
            for name, text in SEARCHES.items():
                drawing_ms(terminal, "\x15")  # Ctrl+U
                sent = terminal.send(f"\x1b[200~{text}\x1b[201~")  # as a paste
                yield f"search, {name}", (terminal.wait_for(" · ") - sent) * 1000
                drawing_ms(terminal, "")
        Path(preferences_path()).unlink()
        with Terminal(DSH_TUI, *self.where, "--session", self.largest) as terminal:
            yield "start at a session", (terminal.wait_for("Turn 1 ") - terminal.started) * 1000
            wait_until_idle(terminal)
            for name, key in READER_KEYS.items():
                yield name, drawing_ms(terminal, key)


def drawing_ms(terminal, keys):
    """Until the last output before the app has been silent and idle for a while."""
    app = psutil.Process(terminal.process.pid)
    sent = drawn = terminal.send(keys)
    while True:
        app.cpu_percent()
        quiet_until = time.perf_counter() + QUIET_SECONDS
        while (left := quiet_until - time.perf_counter()) > 0:
            written = len(terminal.output)
            assert terminal.read(left), "the app has ended"
            if len(terminal.output) > written:
                drawn = time.perf_counter()
        if drawn < quiet_until - QUIET_SECONDS and app.cpu_percent() < 25:
            return (drawn - sent) * 1000
