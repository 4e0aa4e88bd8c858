"""One session of about 740,000 events, against the time and memory that the harness needs to
`inspect` it.

The app runs in a pseudo-terminal of 160x48, and its times include starting Python. The harness's
time is for the call alone. G is pressed as soon as the first screen shows, and the whole timeline
counts as navigable when its last item is on screen. Memory is the peak resident size of the app's
process, once its background work is done. Medians of alternating runs.

Moves are timed in a headless app, as processor time to move and to render every row, against the
same moves in a session of 200 steps.
"""

import asyncio
import shutil
import statistics
import subprocess
import time
from contextlib import closing

from benchmarks.support import DSH_TUI, elapsed_ms, medians, wait_until_idle
from dsh_tui.core import open_store
from dsh_tui.core.transcript.session import OpenSession
from tests.reference import Peer
from tests.terminal import Terminal
from tests.ui.driving import running, screen_text, settle

RUNS = 5
MOVES = 40


def run(bench):
    store, index = bench.giant(), bench.scratch / "index.db"
    copy = shutil.copytree(store, bench.scratch / "peer")
    id, last_seq = identify(store)
    subprocess.run(
        [DSH_TUI, "index", "--store", store, "--index", index], check=True, capture_output=True
    )
    runs = [
        (
            *inspect(copy, id),
            *browse(DSH_TUI, store, index, id, last_seq),
            *browse(DSH_TUI, store, bench.scratch / f"{number}.db", id, last_seq),
        )
        for number in range(RUNS)
    ]
    peer_ms, peer_mb, *ours = medians(runs)
    for note, (first, whole, memory) in (("", ours[:3]), (", no index yet", ours[3:])):
        bench.report(f"First screen{note}", first, peer_ms, at_most=0.5)
        bench.report(f"Whole timeline{note}", whole, peer_ms, at_most=1)
        bench.report(f"Peak memory{note}", memory, peer_mb, "MB", at_most=0.5)

    small = asyncio.run(moves(bench.store("jsonl-v0", sessions=1, steps=200), ":memory:"))
    for name, ms in asyncio.run(moves(store, index)).items():
        bench.report(f"{name}, against a small session", ms, small[name], at_most=1.5)
    show = [DSH_TUI, "show", id, "--store", store]
    bench.report(
        "`show`, all of it",
        elapsed_ms(lambda: subprocess.run(show, capture_output=True, check=True)),
    )


def identify(path):
    with closing(open_store(path)) as store:
        now = OpenSession.read(store, store.entries()[0]).now
    return now.info.id, now.timeline[len(now.timeline) - 1].seq


def inspect(root, id):
    with Peer("--jsonl", root) as peer:
        peer.call("inspect", sessionId=id, quiet=True)
        return peer.last_ms, peer.call("stats")["maxRssKb"] / 1024


def browse(command, store, index, id, last_seq):
    with Terminal(command, store, "--index", index, "--session", id) as terminal:
        first = terminal.wait_for("Turn 1 ")
        terminal.send("G")
        whole = terminal.wait_for(f"#{last_seq} ")
        wait_until_idle(terminal)
        with open(f"/proc/{terminal.process.pid}/status", encoding="ascii") as status:
            peak_kb = next(int(line.split()[1]) for line in status if line.startswith("VmHWM"))
    return (first - terminal.started) * 1000, (whole - terminal.started) * 1000, peak_kb / 1024


async def moves(store, index):
    async with running(store, index=index) as pilot:
        app, key = pilot.app, next(iter(pilot.app.sessions))
        app.go_to(key)
        await settle(pilot)
        reader, view = app.main.reader, app.main.reader.main
        session, costs = reader.session, {}

        async def resize(number):
            await pilot.resize_terminal(120 + number, 48)

        def to_end(_):
            reader.show(None)  # forgets what has been laid out
            reader.show(session)
            view.action_end()

        kinds = {
            "Scroll a page": lambda _: view.action_page(1),
            "G": to_end,
            "Resize": resize,
            "Jump to a hit": lambda n: reader.show(
                session, session.now.events * n // MOVES, ["the"]
            ),
        }
        for name, move in kinds.items():
            times = []
            for number in range(MOVES):
                started = time.thread_time()
                if pending := move(number):
                    await pending
                screen_text(app)
                times.append((time.thread_time() - started) * 1000)
                await pilot.pause()
            costs[name] = statistics.median(times)
        return costs
