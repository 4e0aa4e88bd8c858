"""The writer beside the harness's own, both in WAL mode with `synchronous = FULL`.

The events are those of one generated session. Each figure is a median, and the sides take turns:
appends in runs of 20, reads one by one. The harness's time is taken inside its process, so it
leaves out the pipe. A cold read is the first call on a newly opened store, with the file in the
page cache.

Bare SQLite inserts ready-made rows into the same tables and commits. It is the floor. A batch of
one has no target: its floor is the wait for one fsync, which both sides share.
"""

import json
import shutil
from contextlib import closing
from functools import partial
from itertools import chain, islice

import apsw

from benchmarks.support import elapsed_ms, medians
from dsh_tui.core import open_store
from dsh_tui.core.log.model import expand
from dsh_tui.core.persistence.store import SqlitePersistence
from tests.builders import Session
from tests.reference import Peer

ID = "session-8c1f5a52-5d0e-4a57-9f0b-6f3f0c1d2e47"
HEADER = {"version": 0, "id": ID, "createdAt": 1, "cwd": "/home/dev/shop"}
EVENTS = 100_000
SESSIONS = 10_000
RUN = 20


def run(bench):
    source = open_store(bench.store("jsonl-v0", sessions=1, steps=3_000))
    rows = (row for batch in source.read(source.entries()[0]) for row in batch.rows)
    events = [event.to_dict() for event in islice(expand(rows), EVENTS)]
    assert len(events) == EVENTS
    for size, batches in ((1, 1000), (50, 1000), (1000, 100)):
        appending(bench, events, size, batches)
    reading(bench, events)
    listing(bench)


def appending(bench, events, size, batches):
    paths = [bench.scratch / f"{side}-{size}.db" for side in ("ours", "peer", "bare")]
    with SqlitePersistence(paths[2]) as empty:
        empty.create(HEADER)
        empty.append(ID, events[:1])
    with (
        SqlitePersistence(paths[0]) as store,
        Peer("--store", paths[1]) as peer,
        closing(apsw.Connection(str(paths[2]))) as bare,
    ):
        store.create(HEADER)
        peer.call("create", meta=HEADER)
        bare.execute("PRAGMA synchronous = FULL; PRAGMA foreign_keys = ON; DELETE FROM events")

        def peer_ms(batch):
            peer.call("append", sessionId=ID, events=batch)
            return peer.last_ms

        def samples(start):
            run = [events[at : at + size] for at in range(start, start + size * RUN, size)]
            rows = [list(map(row_of, batch)) for batch in run]
            return zip(
                [elapsed_ms(partial(store.append, ID, batch)) for batch in run],
                [peer_ms(batch) for batch in run],
                [elapsed_ms(partial(commit, bare, batch)) for batch in rows],
                strict=True,
            )

        starts = range(0, size * batches, size * RUN)
        ours, theirs, floor = medians(chain.from_iterable(map(samples, starts)))
    work = f"Append {size:,}"
    bench.report(work, ours, theirs, at_least=2 if size > 1 else None)
    bench.report(f"{work}: bare SQLite in our place", floor, theirs)


def row_of(event):
    keys = ("data", "sourceEventSeqs", "surfaceOp")
    texts = [
        json.dumps(event[key], separators=(",", ":")) if key in event else None for key in keys
    ]
    return ID, event["seq"], event["type"], event["time"], *texts


def commit(db, rows):
    with db:
        db.executemany("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, NULL)", rows)
        db.execute("UPDATE sessions SET revision = revision + 1")


def reading(bench, events):
    original = bench.scratch / "long.db"
    with SqlitePersistence(original) as store:
        store.create(HEADER)
        store.append(ID, events)

    def sample(op):
        ours, theirs = (shutil.copy(original, bench.scratch / name) for name in ("a.db", "b.db"))
        with Peer("--store", theirs) as peer:
            peer.call(op, sessionId=ID, quiet=True)
        with SqlitePersistence(ours) as store:
            return elapsed_ms(lambda: getattr(store, op)(ID)), peer.last_ms

    for op in ("load", "inspect"):
        figures = medians(sample(op) for _ in range(5))
        bench.report(f"Cold `{op}` of {EVENTS:,} events", *figures, at_least=2)


def listing(bench):
    ours = bench.scratch / "many.db"
    with SqlitePersistence(ours) as store:
        for number in range(SESSIONS):
            session = Session(f"{ID[:-6]}{number:06}", version=0).turn("Hello")
            store.create(session.header)
            store.append(session.id, session.events)
    theirs = shutil.copy(ours, bench.scratch / "many-peer.db")
    with SqlitePersistence(ours) as store, Peer("--store", theirs) as peer:

        def sample():
            peer.call("listSnapshots", quiet=True)
            return elapsed_ms(store.list_snapshots), peer.last_ms

        figures = medians(sample() for _ in range(15))
    bench.report(f"`list_snapshots` of {SESSIONS:,} sessions", *figures, at_least=2)
