"""The app while a store changes under it.

Write to hit, idle and quitting drive the real process in a pseudo-terminal of 160x48. A hit counts
when its text is written to the terminal. Keystrokes and stalls are timed inside a headless app: a
keystroke counts when a frame with its results is drawn, and a stall is the lateness of a 1 ms timer
on the UI thread. Words are typed a letter at a time, and are drawn from the store's own text.
"""

import asyncio
import random
import time

import psutil
from textual import events

from benchmarks.support import DSH_TUI, p95, phrases_in
from benchmarks.writing import Writer, writable_copy
from tests.terminal import Terminal
from tests.ui.driving import WIDE, app_on, press, running

WRITES = 60
IDLE_SECONDS = 20


def run(bench):
    for format in ("jsonl-v4", "sqlite-15"):
        store = writable_copy(bench.store(format), bench.scratch)
        index = bench.scratch / f"{format}.index"
        stall = asyncio.run(longest_stall(store, index))
        bench.report(f"Longest UI stall in the first index, {format}", stall, at_most=50)
        with Terminal(DSH_TUI, store, "--index", index) as terminal:
            terminal.wait_for("sessions")
            terminal.drain(3)
            bench.report(f"Idle, {format}", idle_percent(terminal), unit="% of a core", at_most=1)
            delays = write_delays(terminal, Writer(store, "live"), random.Random(bench.seed))
            bench.report(f"Write to hit on screen, p95, {format}", p95(delays), at_most=110)
    chance = random.Random(bench.seed)
    queries = [*chance.sample(phrases_in(store, chance), 20), "self", "error", "the", "数据库连接"]
    for mode, keys in (("words", ()), ("phrase", ("ctrl+r",))):
        delays = asyncio.run(keystroke_delays(store, index, keys, queries))
        bench.report(f"Keystroke to painted results, p95, {mode}", p95(delays), at_most=100)
    bench.report("Quit in mid-index", quit_delay(store, bench.scratch / "unfinished.index"))


async def longest_stall(store, index):
    with app_on(store, index) as app:
        async with app.run_test(size=WIDE):
            longest = 0
            while app.snapshot.indexing or not app.snapshot.listed:
                started = time.perf_counter()
                await asyncio.sleep(0.001)
                longest = max(longest, time.perf_counter() - started - 0.001)
    return longest * 1000


def idle_percent(terminal):
    app = psutil.Process(terminal.process.pid)
    app.cpu_percent()
    terminal.drain(IDLE_SECONDS)
    return app.cpu_percent()


def write_delays(terminal, writer, chance):
    terminal.send("/")
    terminal.wait_for("Type to search")
    terminal.send("\x0fqzbeacon")  # Ctrl+O: newest first
    delays = []
    for _ in range(WRITES):
        terminal.drain(chance.uniform(0.2, 0.4))
        terminal.send("")
        marker = f"mk{chance.getrandbits(40):010x}"
        written = writer.write_turn("How is the build?", f"qzbeacon {marker}")
        delays.append((terminal.wait_for(marker) - written) * 1000)
    return delays


async def keystroke_delays(store, index, keys, queries):
    async with running(store, index=index) as pilot:
        app = pilot.app
        await press(pilot, "slash")
        await press(pilot, *keys)
        finder, draw, painted, typed = app.screen.finder, app._display, asyncio.Event(), ""

        def note_frame(*frame):
            draw(*frame)
            if finder.is_current and finder.search.text == typed:
                painted.set()

        app._display = note_frame
        delays = []
        for query in queries:
            await press(pilot, "ctrl+u")
            for length, letter in enumerate(query, 1):
                typed, started = query[:length], time.perf_counter()
                painted.clear()
                app.post_message(events.Key("space" if letter == " " else letter, letter))
                await painted.wait()
                delays.append((time.perf_counter() - started) * 1000)
                await asyncio.sleep(
                    max(0, started + 0.12 - time.perf_counter())
                )  # 100 words a minute
    return delays


def quit_delay(store, index):
    with Terminal(DSH_TUI, store, "--index", index) as terminal:
        terminal.wait_for("indexing")
        terminal.drain(0.7)
        started = time.perf_counter()
        terminal.send("q")
        terminal.wait_for_exit()
        return (time.perf_counter() - started) * 1000
