"""Ctrl+C at any moment. INTERRUPT_MOMENTS=2000 runs the long version."""

import itertools
import os
import random
import signal
import sys
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import pytest

from dsh_tui.core import LiveSessions, SqlitePersistence, persistence
from dsh_tui.core.persistence.errors import ClosedError, SessionExistsError
from dsh_tui.core.stores.sqlite.access import is_lent
from tests.core.persistence.support import (
    NEVER,
    crashed,
    dicts,
    finished,
    header,
    locked,
    note,
    notes,
    save,
    seqs,
    sql,
    start,
    until,
)

MOMENTS = int(os.environ.get("INTERRUPT_MOMENTS", "60"))
WRITER_FOLDER = str(Path(persistence.__file__).parent)

needs_alarm = pytest.mark.skipif(not hasattr(signal, "setitimer"), reason="needs a timer signal")


@contextmanager
def interrupt_after(seconds, then_every=0):
    """A real signal, which raises wherever the main thread is within the writer."""

    def interrupt(_, frame):
        while frame and not frame.f_code.co_filename.startswith(WRITER_FOLDER):
            frame = frame.f_back
        if frame:
            raise KeyboardInterrupt
        signal.setitimer(signal.ITIMER_REAL, 0.0001, then_every)

    before = signal.signal(signal.SIGALRM, interrupt)
    signal.setitimer(signal.ITIMER_REAL, seconds, then_every)
    try:
        with pytest.raises(KeyboardInterrupt):
            yield
    finally:
        signal.signal(signal.SIGALRM, signal.SIG_IGN)
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, before)


def interrupted_at(step, call):
    """Interrupt `call` at its nth entry to a function or return from C, as a signal can.

    False if it has fewer such steps.
    """
    steps = itertools.count()

    def profile(frame, event, _):
        if event in ("call", "c_return") and next(steps) == step:
            raise KeyboardInterrupt

    try:
        sys.setprofile(profile)
        call()
    except KeyboardInterrupt:
        return True
    finally:
        sys.setprofile(None)
    return False


def at_every_step(check):
    """`check(number, interrupt)` sets the scene, hands one call to `interrupt`, and goes on."""
    reached = []
    while all(reached):
        step = len(reached)
        check(step, lambda call, step=step: reached.append(interrupted_at(step, call)))
    assert len(reached) > 5


def test_append_at_every_step(store, path):
    def check(number, interrupt):
        id = str(number)
        store.create(header(id))
        interrupt(lambda: store.append(id, notes(0, 2)))
        stored = len(seqs(path, id))
        assert stored in (0, 2)
        store.append(id, notes(stored, 4))
        assert seqs(path, id) == [0, 1, 2, 3]

    at_every_step(check)


def test_create_at_every_step(store, path):
    def check(number, interrupt):
        id, live_id = f"stored {number}", f"live {number}"
        interrupt(lambda: (store.create(header(id)), store.sessions.create(header(live_id))))
        with suppress(SessionExistsError):
            store.create(header(id))
        store.append(id, [note(0)])
        with store.sessions.get(live_id) or store.sessions.create(header(live_id)) as live:
            live.extend([note(0)])
        assert seqs(path, id) == seqs(path, live_id) == [0]

    at_every_step(check)


def test_a_live_session_at_every_step(store, path):
    def check(number, interrupt):
        session = finished(str(number))
        first_message = next(one["seq"] for one in session.events if "surfaceOp" in one)
        live = store.sessions.create(session.header)
        batch = session.events[: first_message + 1]
        interrupt(lambda: (live.extend(batch), live.flush(), live.close()))
        if live.closed:
            live = store.prepare(session.id).resume()
            live.append("plan/mode", {})
        else:
            live.extend(session.events[live.next_seq :])
        live.close()
        assert dicts(store.read_from(session.id, 0)) == dicts(live)

    at_every_step(check)


def test_an_event_that_an_interrupted_append_took_is_written_in_time(open_store, path):
    store = open_store(write_batch_max_delay_ms=1)

    def check(number, interrupt):
        live = store.sessions.create(header(str(number)))
        interrupt(lambda: live.append("plan/mode", {}))
        until(lambda: len(seqs(path, live.id)) == live.next_seq)

    at_every_step(check)


def test_repair_and_resume_at_every_step(store):
    def check(number, interrupt):
        session, reservations = save(store, crashed(str(number))), []

        def resume():
            reservation = store.prepare(session.id)
            reservations[:] = [reservation]
            reservation.resume()

        interrupt(resume)
        for reservation in reservations:
            reservation.release()
        live = (
            store.sessions.get(session.id) or start(store.prepare, session.id).result(30).resume()
        )
        live.close()
        assert dicts(store.read_from(session.id, 0)) == dicts(live)

    at_every_step(check)


def test_a_with_block_leaves_no_reservation_at_any_step(store):
    def check(number, interrupt):
        session = save(store, finished(str(number)))

        def look():
            with store.prepare(session.id):
                store.inspect(session.id)

        look()  # a first call takes more steps, which would shift the later ones out of reach
        interrupt(look)
        store.append(session.id, [note(len(session.events))])

    at_every_step(check)


def test_leaving_a_with_block_wakes_a_waiting_load_and_ends_the_reservation(store):
    session = save(store, finished())
    with ExitStack() as stack:
        reservation = stack.enter_context(store.prepare("a"))
        loading = start(store.load, "a")
    assert len(loading.result(30).events) == len(session.events)
    with store.prepare("a") as other:
        pass
    for over in (reservation, other):
        with pytest.raises(ClosedError):
            over.resume()


def test_reading_at_every_step(store, path):
    save(store, finished())

    def check(number, interrupt):
        interrupt(lambda: (store.list(), store.inspect("a"), store.load("a")))
        start(save, store, finished(str(number))).result(30)

    at_every_step(check)


def test_close_at_every_step(open_store, tmp_path):
    def check(number, interrupt):
        store = open_store(path := tmp_path / f"{number}.db")
        for id in "ab":
            store.sessions.create(header(id)).extend([note(0)])
        interrupt(store.close)
        assert seqs(path, "a") == seqs(path, "b")
        store.close()
        assert (seqs(path, "a"), seqs(path, "b"), is_lent(path)) == ([0], [0], False)

    at_every_step(check)


@needs_alarm
@pytest.mark.parametrize("then_every", [0, 0.0002], ids=["once", "again and again"])
def test_real_signals_at_random_moments(open_store, path, then_every, caplog):
    moments, store = random.Random(1), open_store(write_batch_max_delay_ms=1)
    live = store.sessions.create(header("live"))
    store.create(header())
    store.append("a", [note(0)])
    for _ in range(MOMENTS):
        seq = len(store.read_from("a", 0).events)
        with interrupt_after(moments.uniform(0.0001, 0.003), then_every):
            while True:
                live.append("plan/mode", {})
                live.flush()
                store.append("a", [note(seq)])
                seq += 1
    live.append("plan/mode", "last")
    store.close()
    assert seqs(path, "live") == list(range(live.next_seq))
    assert (sql(path, "PRAGMA integrity_check"), caplog.records) == ([("ok",)], [])


@needs_alarm
def test_an_interrupt_ends_a_wait_and_loses_nothing(open_store, path):
    store = open_store(busy_timeout_ms=NEVER)
    save(store, finished())
    with store.prepare("a"), interrupt_after(0.01):
        store.load("a")
    live = store.sessions.create(header("b"))
    live.extend([note(0)])
    with locked(path):
        for call in (live.flush, live.close, store.close):
            with interrupt_after(0.01):
                call()
    store.close()
    assert seqs(path, "b") == [0]


def test_opening_at_every_step(path):
    sessions = LiveSessions()

    def check(number, interrupt):
        opened = []
        interrupt(lambda: opened.append(SqlitePersistence(path, sessions=sessions)))
        for store in opened:
            store.close()
        assert not is_lent(path)

    at_every_step(check)


def test_subscribers_are_still_called_on_the_callers_thread(store):
    threads = []
    for source in (store, store.sessions):
        source.subscribe(lambda: threads.append(threading.current_thread()))
    with store.sessions.create(header()) as live:
        live.extend([note(0)])
    assert threads == [threading.current_thread()] * 4
