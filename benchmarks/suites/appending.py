"""From an append to a giant session until a search finds it, as processor time.

"On a file event" is what the app does: it names the changed file, and the check of the log's old
part is put off. "On a search" is a library call, which lists the store and checks all of that log.
"""

import statistics
import time
from contextlib import closing

from benchmarks.writing import writable_copy
from dsh_tui.core import SessionQuery, open_store
from tests.builders import connect, dumps, frame, lines

APPENDS = 9


def run(bench):
    for format in ("jsonl-v0", "sqlite-15"):
        path = writable_copy(bench.store(format, sessions=1, steps=18_000), bench.scratch)
        for when, delay in delays(path, bench.scratch / f"{format}.index").items():
            bench.report(f"Append to hit, giant {format}, {when}", delay)


def delays(path, index):
    with closing(open_store(path)) as store, SessionQuery(store, index) as query:
        query.search_sessions("anything")
        (entry,) = store.entries()
        seq, medians = [*store.read(entry, skim=True)][-1].position.seq, {}
        for when in ("on a search", "on a file event"):
            times = []
            for _ in range(APPENDS):
                append(entry, seq, marker := f"qzmarker{seq}")
                seq, started = seq + 1, time.process_time()
                if when == "on a file event":
                    query.refresh({entry.path})
                    while query.work(1):
                        pass
                assert query.search_sessions(marker, wait=when == "on a search").items
                times.append((time.process_time() - started) * 1000)
            medians[when] = statistics.median(times)
    return medians


def append(entry, seq, text):
    content = [{"type": "text", "text": text}]
    data = {"id": text, "role": "user", "content": content, "source": {"kind": "user"}}
    if entry.path.endswith(".zstd"):
        event = {"type": "user/message", "seq": seq, "time": 1, "data": data, "surfaceOp": "append"}
        with open(entry.path, "ab") as log:
            log.write(frame(lines([event])))
        return
    with closing(connect(entry.path)) as db, db:
        insert = (
            """INSERT INTO events VALUES (?, ?, 'user/message', 1, ?, NULL, '"append"', NULL)"""
        )
        db.execute(insert, (entry.name, seq, dumps(data).decode()))
        db.execute("UPDATE sessions SET revision = revision + 1")
