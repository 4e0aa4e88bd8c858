"""Repairing the giant session against inspecting it, and a second store check against `list`.

Each figure is for a whole process with a warm index: its processor time and peak memory.
Medians of alternating runs.
"""

import os
import shutil
import subprocess

from benchmarks.support import DSH_TUI, medians

RUNS = 3


def run(bench):
    options = ("--index", bench.scratch / "index.db", "--store")
    root = shutil.copytree(bench.giant(), bench.scratch / "giant/sessions")
    (log,) = root.rglob("session*.jsonl*")
    id, output = log.parent.name, bench.scratch / "output"

    def compare(work, repair, take_back):
        runs = []
        for _ in range(RUNS):
            cost("index", *options, root)
            runs.append(cost("inspect", id, *options, root) + cost(*repair, *options, root))
            take_back()
        inspect_ms, inspect_mb, repair_ms, repair_mb = medians(runs)
        bench.report(f"{work}, against `inspect`", repair_ms, inspect_ms, at_most=3)
        bench.report(f"{work}: peak memory", repair_mb, inspect_mb, "MB", at_most=2)

    compare("`repair --output`", ("repair", id, "--output", output), lambda: shutil.rmtree(output))
    with log.open("r+b") as file:
        file.seek(log.stat().st_size // 2)
        file.write(bytes(4096))
    compare(
        "`repair --apply` of a hole in the middle",
        ("repair", id, "--apply"),
        lambda: cost("repair", id, "--undo", *options, root),
    )

    store = bench.store("jsonl-v0")
    cost("index", *options, store)
    bench.report("First store check", cost("inspect", *options, store)[0])
    runs = [
        (cost("inspect", *options, store)[0], cost("list", *options, store)[0]) for _ in range(9)
    ]
    bench.report("Second store check, against `list`", *medians(runs), at_most=2)


def cost(*arguments):
    """Milliseconds and megabytes."""
    with subprocess.Popen([DSH_TUI, *arguments], stdout=subprocess.DEVNULL) as process:
        _, status, usage = os.wait4(process.pid, 0)
    if status:
        raise RuntimeError(f"{arguments} failed")
    return (usage.ru_utime + usage.ru_stime) * 1000, usage.ru_maxrss / 1024
