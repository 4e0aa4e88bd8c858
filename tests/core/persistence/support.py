"""Small logs, and ways to look at a store or stall it from outside.

Everything here uses apsw: a second copy of SQLite in one process would not see the writer's locks.
"""

import sys
import threading
import time
from concurrent.futures import Future
from contextlib import closing, contextmanager

import apsw

from dsh_tui.core.stores.sqlite.access import Database
from tests.builders import Session

NEVER = 2**31 - 1


def header(id="a", **fields):
    return {"version": 0, "id": id, "createdAt": 1, **fields}


def note(seq, data=None, type="feedback/record", **envelope):
    return {"type": type, "seq": seq, "time": 5, "data": data or {"n": seq}, **envelope}


def notes(start, stop):
    return [note(seq) for seq in range(start, stop)]


def finished(id="a"):
    return Session(id, version=0).turn("Hello")


def crashed(id="a"):
    """Its second turn has one finished call, one started and one never started."""
    calls = [(name, "bash", {"command": name}) for name in ("done", "started", "waiting")]
    session = finished(id).begin("Go").reply(calls=calls)
    return session.call(*calls[0]).result("done", "ok").call(*calls[1])


def save(store, session):
    store.create(session.header)
    store.append(session.id, session.events)
    return session


def dicts(view):
    return [event.to_dict() for event in view.events]


def sql(path, statement, *values):
    with closing(apsw.Connection(str(path))) as db:
        db.set_busy_timeout(20_000)
        return db.execute(statement, values).fetchall()


def seqs(path, id="a"):
    return [seq for (seq,) in sql(path, "SELECT seq FROM events WHERE session_id = ?", id)]


def counter(path, id="a"):
    return sql(path, "SELECT max(revision) FROM sessions WHERE id = ?", id)[0][0] or 0


def dump(path):
    return sql(path, "SELECT * FROM sessions; SELECT * FROM events")


def tear(path, seq, id="a", type="step/start", data='{"tu'):
    sql(path, "INSERT INTO events VALUES (?, ?, ?, 9, ?, NULL, NULL, NULL)", id, seq, type, data)


def connection_of(store):
    return Database(store.location).read(lambda db: db)


@contextmanager
def locked(path):
    with closing(apsw.Connection(str(path))) as db:
        db.execute("BEGIN EXCLUSIVE")
        yield


@contextmanager
def disk_full(store):
    connection_of(store).pragma("max_page_count", 1)
    yield
    connection_of(store).pragma("max_page_count", 2**30)


class Watch:
    """Counts the store's statements that contain `words`, and can hold them up."""

    def __init__(self, store, words, *, hold=False):
        self.count = 0
        self._words, self._go = words, threading.Event()
        if not hold:
            self._go.set()
        connection_of(store).exec_trace = self._trace

    def _trace(self, cursor, statement, values):
        if self._words in statement:
            self.count += 1
            assert self._go.wait(30)
        return True

    def reached(self):
        until(lambda: self.count)

    def release(self):
        self._go.set()


def until(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


def start(call, *args, ready=lambda: False, **options):
    """Run a call on a thread, and return its future once it has ended or begun to wait."""
    future = Future()

    def run():
        try:
            future.set_result(call(*args, **options))
        except BaseException as error:
            future.set_exception(error)

    thread = threading.Thread(target=run, daemon=True)
    thread.start()

    def waits():
        frame = sys._current_frames().get(thread.ident)
        return frame is not None and frame.f_code is threading.Condition.wait.__code__

    until(lambda: future.done() or waits() or ready())
    return future
