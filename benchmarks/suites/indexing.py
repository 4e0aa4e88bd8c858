"""The first index, as the first search of a fresh process on a store in the page cache.

Time is for the search call. Memory is the sum of the peak resident sizes of the process and its
children. Ours is the median of three runs, made before and after the harness's one.
"""

import json
import statistics
import subprocess
import sys

from benchmarks.support import medians, peer_on, warm_up

FIRST_SEARCH = """
import json, sys, threading, time, psutil
from dsh_tui.core import SessionQuery, open_store
peaks = {}
def sample():
    for process in (psutil.Process(), *psutil.Process().children()):
        try:
            with open(f"/proc/{process.pid}/status") as status:
                peaks[process.pid] = int(status.read().split("VmHWM:")[1].split()[0])
        except (OSError, IndexError):
            pass
def watch():
    while True:
        time.sleep(0.25)
        sample()
threading.Thread(target=watch, daemon=True).start()
started = time.perf_counter()
store, index = sys.argv[1:]
with SessionQuery(open_store(store), index) as query:
    query.search_sessions("deadlock")
    print(json.dumps([time.perf_counter() - started, sample() or sum(peaks.values()) / 1024]))
"""


def first_index(store, index):
    """Seconds, MB of memory and MB of index."""
    index.unlink(missing_ok=True)
    warm_up(store)
    figures = json.loads(
        subprocess.check_output([sys.executable, "-c", FIRST_SEARCH, store, index])
    )
    return *figures, index.stat().st_size / 1e6


def run(bench):
    index, times = bench.scratch / "ours.db", {}
    for format in ("sqlite-15", "jsonl-v0"):
        store = bench.store(format)
        runs = [first_index(store, index)]
        with peer_on(bench, format) as (peer, _, their_index):
            peer.call("searchSessions", query="deadlock", quiet=True)
            seconds, memory = peer.last_ms / 1000, peer.call("stats")["maxRssKb"] / 1024
        size = their_index.stat().st_size / 1e6
        runs += [first_index(store, index) for _ in range(2)]
        ours = medians(runs)
        bench.report(f"First index, {format}", ours[0], seconds, "s", at_least=15)
        bench.report(f"Peak memory, {format}", ours[1], memory, "MB", at_most=0.5)
        bench.report(f"Index file, {format}", ours[2], size, "MB", at_most=0.5)
    for _ in range(3):
        for format in ("jsonl-v4", "jsonl-v0"):
            times.setdefault(format, []).append(first_index(bench.store(format), index)[0])
    bench.report(
        "First index, v4 against v0", *map(statistics.median, times.values()), "s", at_most=1
    )
