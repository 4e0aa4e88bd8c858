"""Ten minutes beside four writers, with a search open in the real process.

Each writer appends a turn every half second and starts a new session every 40 turns. Memory and
descriptors are compared between the end of the second minute and the end. Then the index that the
app kept must answer as a fresh one does.
"""

import random
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor

import psutil

from benchmarks.support import DSH_TUI, SEARCH_PROMPT
from benchmarks.writing import Writer, writable_copy
from tests.terminal import Terminal

SECONDS, WARM_UP_SECONDS, WRITERS = 600, 120, 4


def run(bench):
    store = writable_copy(bench.store("jsonl-v4"), bench.scratch)
    kept, fresh = bench.scratch / "kept.index", bench.scratch / "fresh.index"
    with Terminal(DSH_TUI, store, "--index", kept) as terminal, ThreadPoolExecutor() as pool:
        app = psutil.Process(terminal.process.pid)
        terminal.wait_for("sessions")
        terminal.send("/")
        terminal.wait_for(SEARCH_PROMPT)
        terminal.send("\x0fbeacon")
        writers = [pool.submit(keep_writing, store, number) for number in range(WRITERS)]
        samples = []
        for second in range(1, SECONDS + 1):
            terminal.output = b""
            terminal.drain(1)
            if WARM_UP_SECONDS - 10 < second <= WARM_UP_SECONDS or second > SECONDS - 10:
                samples.append((app.memory_info().rss / 1e6, app.num_fds()))
        turns = sum(writer.result() for writer in writers)
    early, late = (
        [min(one) for one in zip(*half, strict=True)] for half in (samples[:10], samples[10:])
    )
    bench.report(
        f"Memory after {turns:,} turns, against minute 2", late[0], early[0], "MB", at_most=1.1
    )
    bench.report("Open descriptors, likewise", late[1], early[1], "open", at_most=1)
    different = sum(
        answer(store, kept, query) != answer(store, fresh, query)
        for query in ("beacon", "error", "w7 beacon", "interrupted")
    )
    bench.report("Answers unlike a fresh index's", different, unit="of 4")


def keep_writing(store, number):
    chance, deadline, turns = random.Random(number), time.monotonic() + SECONDS, 0
    while time.monotonic() < deadline:
        if turns % 40 == 0:
            writer = Writer(store, f"writer-{number}-{turns}")
        output = " ".join(f"w{chance.randrange(5000)}" for _ in range(200))
        writer.write_turn(f"beacon {turns}", f"beacon {output}")
        turns += 1
        time.sleep(0.5)
    return turns


def answer(store, index, query):
    options = ["--store", store, "--index", index, "--limit", "0", "--json"]
    return subprocess.check_output([DSH_TUI, "search", query, *options])
