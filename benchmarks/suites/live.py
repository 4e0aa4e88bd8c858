"""The app while a store changes under it.

Write to hit, idle and quitting drive the real process in a pseudo-terminal of 160x48. A hit counts
when its text is written to the terminal. Keystrokes and stalls are timed inside a headless app: a
keystroke counts when a frame with its results is drawn, and a stall is the lateness of a 1 ms timer
on the UI thread. Words are typed a letter at a time, and are drawn from the store's own text.
"""

import random
import time

import psutil

from benchmarks.installs import CURRENT
from benchmarks.support import DSH_TUI, SEARCH_PROMPT, p95, phrases_in, wait_until_idle
from benchmarks.writing import Writer, writable_copy
from tests.terminal import Terminal

WRITES = 60
IDLE_SECONDS = 20


def run(bench):
    for format in ("jsonl-v4", "sqlite-15"):
        store = writable_copy(bench.store(format), bench.scratch)
        index = bench.scratch / f"{format}.index"
        _, stall = CURRENT.headless("first-index", store, index)
        bench.report(f"Longest UI stall in the first index, {format}", stall, at_most=50)
        with Terminal(DSH_TUI, store, "--index", index) as terminal:
            terminal.wait_for("sessions")
            wait_until_idle(terminal)
            bench.report(f"Idle, {format}", idle_percent(terminal), unit="% of a core", at_most=1)
            delays = write_delays(terminal, Writer(store, "live"), random.Random(bench.seed))
            bench.report(f"Write to hit on screen, p95, {format}", p95(delays), at_most=110)
    queries = typed_queries(store, bench.seed, 12)
    for mode, fields in (("best", ""), ("words", "mode:words "), ("phrase", "mode:phrase ")):
        typed = CURRENT.headless("keystrokes", store, index, fields, *queries)
        delays = [ms for query in typed for ms in query]
        bench.report(f"Keystroke to painted results, p95, {mode}", p95(delays), at_most=100)
    bench.report("Quit in mid-index", quit_delay(store, bench.scratch / "unfinished.index"))


def typed_queries(store, seed, pairs):
    chance = random.Random(seed)
    return [*chance.sample(phrases_in(store, chance), pairs), "self", "error", "the", "数据库连接"]


def idle_percent(terminal):
    app = psutil.Process(terminal.process.pid)
    app.cpu_percent()
    terminal.drain(IDLE_SECONDS)
    return app.cpu_percent()


def write_delays(terminal, writer, chance, writes=WRITES):
    terminal.send("/")
    terminal.wait_for(SEARCH_PROMPT)
    terminal.send("\x0fqzbeacon")  # Ctrl+O: newest first
    delays = []
    for _ in range(writes):
        terminal.drain(chance.uniform(0.2, 0.4))
        terminal.send("")
        marker = f"mk{chance.getrandbits(40):010x}"
        written = writer.write_turn("How is the build?", f"qzbeacon {marker}")
        delays.append((terminal.wait_for(marker) - written) * 1000)
    return delays


def quit_delay(store, index):
    with Terminal(DSH_TUI, store, "--index", index) as terminal:
        terminal.wait_for("indexing")
        terminal.drain(0.7)
        started = time.perf_counter()
        terminal.send("q")
        terminal.wait_for_exit()
        return (time.perf_counter() - started) * 1000
