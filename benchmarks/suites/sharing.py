"""`show` into a pipe and the HTML export of one very long session, against dsh-tui 0.1.0.

Whole processes, as medians of alternating runs. Rendering uses several cores, so these must be
idle. The export is masked, which 0.1.0's was not.
"""

import json
import os
import subprocess
from contextlib import closing

from benchmarks.support import DSH_TUI, medians
from dsh_tui.core import open_store
from tests.reference import REFERENCE

RUNS = 3
STEPS = 27_000
"""About 130 MB of JSON."""


def run(bench):
    programs = DSH_TUI, bench.release().command
    logs = {
        "generated": bench.store("jsonl-v4", sessions=1, steps=STEPS),
        "real text": joined_runs(bench.scratch / "runs"),
    }
    for name, store in logs.items():
        with closing(open_store(store)) as opened:
            id = opened.entries()[0].name
        commands = (("`show`", ["show"], 3), ("HTML export", ["export", "--format=html"], 2))
        for work, words, target in commands:
            runs = [
                [ms for one in programs for ms in timed(one, *words, id, "--store", store)]
                for _ in range(RUNS)
            ]
            times = medians(runs)
            bench.report(f"{work}, {name}", *times[::2], at_least=target)
            bench.report(f"{work}, {name}: processor time", *times[1::2])
        bench.report(
            f"`show` into `head`, {name}", timed(DSH_TUI, "show", id, "--store", store, lines=10)[0]
        )


def timed(*command, lines=None):
    """Elapsed time and processor time, in ms. With `lines`, the pipe closes after so many."""
    before = os.times()
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL) as process:
        for _ in range(lines or 0):
            process.stdout.readline()
        while lines is None and process.stdout.read(2**20):
            pass
    if process.returncode:
        raise RuntimeError(f"{command} ended with status {process.returncode}")
    _, _, user, system, elapsed = (now - then for now, then in zip(os.times(), before, strict=True))
    return elapsed * 1000, (user + system) * 1000


def joined_runs(root):
    """The real runs as the turns of one session."""
    log = root / "--p--" / "runs" / "session.v4.jsonl"
    log.parent.mkdir(parents=True)
    header = {"type": "session", "version": 4, "id": "runs", "createdAt": 0, "cwd": "/p"}
    seq = 0
    with (
        closing(open_store(REFERENCE / "relevance/runs/sessions")) as store,
        log.open("w", encoding="utf-8") as file,
    ):
        print(json.dumps(header | {"delegationDepth": 0, "isSeeded": False}), file=file)
        for turn, entry in enumerate(store.entries(), 1):
            first = seq
            for row in (row for batch in store.read(entry) for row in batch.rows):
                event = row.to_dict() | {"seq": seq}
                if "turn" in event["data"]:
                    event["data"]["turn"] = turn
                if row.raw_sources:
                    event["sourceEventSeqs"] = [first + one for one in row.source_event_seqs]
                print(json.dumps(event, ensure_ascii=False, separators=(",", ":")), file=file)
                seq += 1
    return root
