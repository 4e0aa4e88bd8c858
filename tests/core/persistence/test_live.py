import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from dsh_tui.core.persistence import errors
from dsh_tui.core.persistence.live import LiveSessions
from tests.builders import Session
from tests.core.persistence.support import (
    Watch,
    connection_of,
    counter,
    crashed,
    dicts,
    disk_full,
    dump,
    finished,
    header,
    locked,
    note,
    notes,
    save,
    seqs,
    start,
    tear,
    until,
)

BIG = "x" * 100_000


@pytest.fixture
def timers(monkeypatch):
    """The write-behind timers, in the order of their start. Each expires when a test says so."""
    started = []

    class Timer(threading.Timer):
        def __init__(self, interval, function):
            super().__init__(0, function)
            self.window = interval

        def start(self):
            started.append(self)

        def expire(self, *, wait=True):
            super().start()
            if wait:
                self.join()

    monkeypatch.setattr(threading, "Timer", Timer)
    return started


def test_p26_the_first_event_opens_a_window_that_later_ones_do_not_extend(open_store, path, timers):
    store = open_store(write_batch_max_delay_ms=200)
    live, other = store.sessions.create(header()), store.sessions.create(header("b"))
    events = notes(0, 3)
    for event in events:
        live.extend([event])
    events[0]["data"]["n"] = "changed"
    assert ([timer.window for timer in timers], seqs(path)) == ([0.2], [])
    other.extend([note(0)])
    timers[0].expire()
    assert (dicts(store.read_from("a", 0)), counter(path)) == (notes(0, 3), 1)
    assert (len(timers), seqs(path, "b")) == (2, [])


def test_p26_a_real_timer_writes_the_queue(open_store, path):
    live = open_store(write_batch_max_delay_ms=1).sessions.create(header())
    event = live.append("feedback/record", {})
    until(lambda: seqs(path) == [0])
    assert event.seq == 0 and event.time > 1_700_000_000_000


@pytest.mark.parametrize("expires_during_the_write", [True, False])
def test_p27_events_during_a_write_form_the_next_batch(
    store, path, timers, expires_during_the_write
):
    live = store.sessions.create(header())
    write = Watch(store, "INSERT OR FAIL", hold=True)
    live.extend([note(0)])
    timers[0].expire(wait=False)
    write.reached()
    live.extend([note(1)])  # returns, though the write is stuck
    live.extend([note(2)])
    assert len(store.inspect("a").events) == 3
    if expires_during_the_write:
        timers[1].expire(wait=False)
    write.release()
    timers[0].join()
    if not expires_during_the_write:
        assert seqs(path) == [0]
        timers[1].expire()
    timers[1].join()
    assert (seqs(path), counter(path), len(timers)) == ([0, 1, 2], 2, 2)


def test_p28_flush_cancels_the_timer_and_takes_what_arrives_meanwhile(store, path, timers):
    live = store.sessions.create(header())
    live.extend([note(0)])
    write = Watch(store, "INSERT OR FAIL", hold=True)
    flushing = start(live.flush)
    live.extend([note(1)])
    write.release()
    flushing.result()
    assert seqs(path) == [0, 1]
    assert [timer.finished.is_set() for timer in timers] == [True, True]


def test_p28_a_writer_that_never_pauses_does_not_hold_a_flush(store, path):
    live = store.sessions.create(header())
    live.extend(notes(0, 3))
    connection_of(store).exec_trace = lambda *_: bool(live.append("plan/mode", {}))
    live.flush()
    connection_of(store).exec_trace = None
    assert 3 < len(seqs(path)) < live.next_seq


def test_p28_concurrent_flushes_share_one_outcome(store):
    live = store.sessions.create(header())
    live.extend([note(0, BIG)])
    write = Watch(store, "INSERT OR FAIL", hold=True)
    with disk_full(store):
        first, second = start(live.flush), start(live.flush)
        write.release()
        assert isinstance(first.exception(), errors.StorageError)
        assert (second.exception(), write.count) == (first.exception(), 1)


def test_p29_a_failed_batch_stays_queued_until_the_next_event(store, path, timers, caplog):
    live = store.sessions.create(header())
    live.extend([note(0, BIG)])
    with disk_full(store):
        timers[0].expire()
    assert "stay queued" in caplog.text and "full" in caplog.text
    assert (seqs(path), len(timers)) == ([], 1)
    live.extend([note(1)])
    timers[1].expire()
    assert (seqs(path), counter(path)) == ([0, 1], 1)


def test_p29_each_flush_retries_and_raises_its_own_failure(open_store, path):
    store = open_store(busy_timeout_ms=5)
    live = store.sessions.create(header())
    live.extend([note(0, BIG)])
    with locked(path), pytest.raises(errors.DatabaseBusyError):
        live.flush()
    with disk_full(store), pytest.raises(errors.StorageError, match="full"):
        live.flush()
    live.flush()
    assert dicts(store.read_from("a", 0)) == [note(0, BIG)]


def test_p30_a_seed_is_written_once_and_its_end_is_marked(store, path, timers):
    parent = save(store, finished("parent"))
    lineage = {"parentSession": "parent", "seedLength": len(parent.events)}
    with store.sessions.create(header(**lineage), store.load("parent").events) as fork:
        timers[0].expire()
        assert counter(path) == 1
        fork.flush()
    *seed, marker = dicts(store.load("a"))
    assert (seed, marker["type"], counter(path)) == (parent.events, "session/end-seed", 1)


def test_p30_a_resume_writes_only_what_is_new(store, path):
    save(store, crashed())
    repaired = dicts(store.load("a"))
    rows = dump(path)[1:]
    for _ in range(2):
        store.prepare("a").resume().close()
    with store.prepare("a").resume() as live:
        live.append("turn/start", {"turn": 3})
    added = [event.type for event in store.read_from("a", len(repaired)).events]
    assert added == ["session/end-seed", "turn/start"]
    assert dump(path)[1:-2] == rows


def test_p31_a_store_adopts_the_sessions_that_are_live(open_store, path):
    sessions = LiveSessions()
    live = sessions.create(header())
    live.extend(notes(0, 2))
    live.flush()
    with open_store(sessions=sessions, write_batch_max_delay_ms=1):
        until(lambda: seqs(path) == [0, 1])
        with pytest.raises(errors.InvalidConfigError, match="belong"):
            open_store(sessions=sessions)
        live.extend([note(2)])
    live.extend([note(3)])
    assert seqs(path) == [0, 1, 2]
    open_store(sessions=sessions).close()
    assert seqs(path) == [0, 1, 2, 3]


def test_p31_adoption_drops_a_torn_tail_and_adds_no_closers(store, path):
    session = save(store, crashed())
    tear(path, len(session.events))
    live = store.sessions.create(session.header)
    live.extend(session.result("started", "late").events)
    live.flush()
    assert dicts(store.read_from("a", 0)) == session.events


def test_p31_a_created_id_is_adopted_only_with_its_cwd(store, path):
    store.create(header(cwd="/a"))
    with store.sessions.create(header(cwd="/b")) as live, pytest.raises(errors.IdCollisionError):
        live.flush()
    with store.sessions.create(header(cwd="/a")) as live:
        live.extend([note(0)])
    assert seqs(path) == [0]


@pytest.mark.parametrize(
    ("meta", "events"),
    [
        (header(cwd="/b"), notes(0, 3)),
        (header(), notes(0, 3)),
        (header(cwd="/a"), notes(0, 1)),
        (header(cwd="/a"), [note(0), note(1, "other"), note(2)]),
    ],
)
def test_p31_a_collision_is_raised_by_flush_and_writes_nothing(store, path, meta, events):
    store.create(header(cwd="/a"))
    store.append("a", notes(0, 2))
    tear(path, 2)
    before = dump(path)
    with store.sessions.create(meta) as live:
        live.extend(events)
        with pytest.raises(errors.IdCollisionError):
            live.flush()
    assert (dicts(store.inspect("a")), dump(path)) == (notes(0, 2), before)
    with pytest.raises(errors.DrainError, match="another id"):
        store.close()


def test_p32_an_id_has_one_owner_and_an_idle_owner_frees_it(store):
    with store.sessions.create(header(cwd="/a")) as live:
        live.flush()
        for call in (store.sessions.create, store.create):
            with pytest.raises(errors.SessionLiveError):
                call(header())
        with pytest.raises(errors.SessionLiveError):
            store.append("a", [note(0)])
    with store.sessions.create(header(cwd="/b")) as second:
        second.extend([note(0)])
        live.close()
        assert store.sessions.get("a") is second
    assert store.load("a").meta.cwd == "/b"


def test_p32_reads_wait_for_the_drain_of_a_closing_session(store):
    live = store.sessions.create(header())
    live.extend(notes(0, 2))
    write = Watch(store, "BEGIN EXCLUSIVE", hold=True)
    start(live.close)
    reads = [start(store.inspect, "a"), start(store.load, "a"), start(store.read_from, "a", 0)]
    assert not any(read.done() for read in reads)
    with pytest.raises(errors.ClosedError):
        live.extend([note(2)])
    write.release()
    assert [dicts(read.result()) for read in reads] == [notes(0, 2)] * 3


def test_p32_a_failed_drain_is_logged_and_retried_at_dispose(store, path, caplog):
    session = finished().begin("Go")
    live = store.sessions.create(session.header)
    live.extend(session.events)
    live.flush()
    live.extend(session.reply(BIG).events[-1:])
    with disk_full(store):
        live.close()
        assert "events unwritten" in caplog.text
        with pytest.raises(errors.StorageError):
            store.load("a")  # closing the turn now would strand the queued reply
        with pytest.raises(errors.SessionLiveError):
            store.sessions.create(session.header)
    store.close()
    assert len(seqs(path)) == len(session.events)


def test_p33_dispose_drains_waits_and_then_refuses(store, path):
    live = store.sessions.create(header("live"))
    live.extend([note(0)])
    store.create(header())
    write = Watch(store, "BEGIN EXCLUSIVE", hold=True)
    appends = [start(store.append, "a", [note(seq)]) for seq in range(3)]
    closing = start(store.close, ready=lambda: live.closed)
    with pytest.raises(errors.ClosedError):
        live.extend([note(1)])
    assert not closing.done()
    write.release()
    assert [call.result() for call in (*appends, closing)] == [None] * 4
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert (seqs(path), seqs(path, "live")) == ([0, 1, 2], [0])
    for call in (store.list, lambda: store.load("a"), lambda: store.sessions.create(header("b"))):
        with pytest.raises(errors.ClosedError):
            call()
    live.close()
    store.close()


def test_p33_drain_failures_are_raised_together_after_closing(store, path):
    for id, data in (("a", BIG), ("b", "small"), ("c", BIG)):
        live = store.sessions.create(header(id))
        live.extend([note(0, data)])
    with pytest.raises(errors.DrainError) as raised, disk_full(store):
        store.close()
    assert list(raised.value.failures) == ["a", "c"]
    assert [file.name for file in path.parent.iterdir()] == [path.name]
    assert seqs(path, "b") == [0]
    with pytest.raises(errors.StorageError):
        live.flush()


def test_p34_a_resume_keeps_the_history_and_adds_only_repair_results(store):
    request = {"header": {"config": {"provider": "p", "model": "m"}, "system": "Be brief."}}
    session = save(store, crashed().add("request/header", request).add("assistant/chunk", {}))
    events = dicts(store.prepare("a").resume())
    assert events[: len(session.events)] == session.events
    shown = [event["type"] for event in events[len(session.events) :] if "surfaceOp" in event]
    assert shown == ["tool/result", "tool/result"]


def test_a_refused_live_batch_leaves_the_log_as_it_was():
    live = LiveSessions().create(header())
    session = finished()
    live.extend(session.events)
    good = session.compact("Summary").events[-1]
    for bad in (note(good["seq"] + 1, surfaceOp="append"), note(good["seq"] + 2)):
        with pytest.raises(errors.InvalidInputError):
            live.extend([good, bad])
    with pytest.raises(errors.InvalidInputError, match="retired"):
        live.append("mode/set", {})
    live.extend([good])
    assert dicts(live) == session.events


def test_a_header_that_the_store_could_not_load_does_not_go_live(store):
    current = Session(version=4).turn("Hello")
    with pytest.raises(errors.InvalidInputError, match="absolute"):
        store.sessions.create(header(cwd="shop"))
    with pytest.raises(errors.UnsupportedError, match="v4"):
        store.sessions.create(current.header)
    with pytest.raises(errors.InvalidInputError, match="isSeeded"):
        store.sessions.create(header(isSeeded=True))
    live = LiveSessions().create(current.header)
    live.extend(current.events)
    assert (list(store.sessions), dicts(live)) == ([], current.events)


def test_many_threads_lose_and_reorder_nothing(open_store):
    store = open_store(write_batch_max_delay_ms=1)
    sessions = [store.sessions.create(header(id)) for id in "ab"]

    def work(thread):
        live = sessions[thread % 2]
        for n in range(150):
            seq = live.append("feedback/record", [thread, n]).seq
            if n % 30 == thread:
                live.flush()
                assert store.read_from(live.id, seq).events[0].data == [thread, n]

    with ThreadPoolExecutor(6) as pool:
        list(pool.map(work, range(6)))
    store.close()
    written = [event.data for id in "ab" for event in open_store().load(id).events]
    written.sort(key=lambda data: data[0])
    assert written == [[thread, n] for thread in range(6) for n in range(150)]
