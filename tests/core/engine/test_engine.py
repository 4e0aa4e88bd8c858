import errno
import os
import queue
import shutil
import sqlite3
import threading
import time
from contextlib import closing, contextmanager, suppress

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.engine import watch
from dsh_tui.core.engine.engine import Engine
from dsh_tui.core.engine.file_events import FileEvents
from dsh_tui.core.engine.follow import follow
from dsh_tui.core.recovery import survey
from dsh_tui.core.reports.search import Search, best_hits
from dsh_tui.core.transcript.builder import Transcript
from tests.builders import Session, connect
from tests.writers import holding_lock, needs_lock_table, needs_prompt_deletion

PATIENCE = 60


@contextmanager
def engine_on(path, index=":memory:"):
    """The engine, and a function that waits until what it has posted meets a condition."""
    changes = queue.Queue()

    def until(condition):
        while not condition():
            change = changes.get(timeout=PATIENCE)
            assert not isinstance(change, Exception), change

    with closing(open_store(path)) as store:
        engine = Engine(store, index)
        engine.start(changes.put)
        try:
            engine.settle().result(PATIENCE)
            yield engine, until
        finally:
            engine.stop()


def found(engine, text):
    page = engine.report(lambda query, cancel: best_hits(query, Search(text), 20, cancel))
    return [item.header.id for item in page.result(PATIENCE).items]


def states(engine):
    return {info.id: info.state for info in engine.snapshot.sessions.values() if info.summary}


def between_steps(engine, change, *paths):
    """Move or delete a folder while the engine rests, so that a handle it keeps fails the test.

    On Windows any handle is in the way, even that of a `stat`. The file watcher makes such calls
    on its own thread, so the change is tried again.
    """

    def keep_trying(_):
        deadline = time.monotonic() + PATIENCE
        while time.monotonic() < deadline:
            with suppress(OSError):
                return change(*paths)
        return change(*paths)

    engine.ask(keep_trying).result()


@pytest.fixture(params=["events", "poll"])
def only(request, monkeypatch):
    """Changes must be noticed by file events alone, and by the poll alone.

    The event is set once the watches are. What changed earlier is found without a file event, and
    Wine would never watch a folder that is already there.
    """
    watching, update = threading.Event(), FileEvents.update_watches
    monkeypatch.setattr(FileEvents, "update_watches", lambda *args: update(*args) or watching.set())
    if request.param == "events":
        monkeypatch.setattr(watch, "_POLL_SECONDS", (3600, 3600))
    else:
        monkeypatch.setattr(watch, "_POLL_SECONDS", (0.02, 0.02))
        monkeypatch.setattr(FileEvents, "_targets", lambda *_: set())
    return watching


def test_new_growing_migrated_moved_and_deleted_sessions_show_by_themselves(tmp_path, only):
    with engine_on(tmp_path) as (engine, until):
        assert only.wait(PATIENCE)
        session = Session("a", version=0).turn("alpha")
        session.save(tmp_path)
        until(lambda: found(engine, "alpha") == ["a"])
        opened = engine.open(*engine.snapshot.sessions).result(PATIENCE)
        session.turn("beta").save(tmp_path)
        until(lambda: found(engine, "beta") == ["a"] and opened.now.summary.turns == 2)
        log = Session("a", version=4).turn("gamma").save(tmp_path)
        until(lambda: found(engine, "gamma") == ["a"] and opened.now.version == 4)
        assert found(engine, "beta") == []
        between_steps(engine, os.rename, log.parent.parent, moved := tmp_path / "--moved--")
        until(lambda: [*engine.snapshot.sessions] == [str(moved / "a")] and found(engine, "gamma"))
        between_steps(engine, shutil.rmtree, moved)
        until(lambda: not engine.snapshot.sessions)
        assert found(engine, "gamma") == []


@needs_prompt_deletion
def test_a_database_that_appears_and_grows_under_an_open_writer_shows(tmp_path, only):
    (tmp_path / "sessions").mkdir()
    with engine_on(tmp_path) as (engine, until):
        assert only.wait(PATIENCE)
        session = Session("a", version=0)
        for word in ("alpha", "beta"):
            session.turn(word).save_sqlite(tmp_path / "sessions.db")
            until(lambda word=word: found(engine, word) == ["a"])
    with closing(connect(tmp_path / "sessions.db")) as db:
        assert db.execute("SELECT count(*) FROM events").fetchone() == (12,)


@needs_lock_table
def test_a_killed_harness_is_noticed_though_no_file_changes(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_POLL_SECONDS", (3600, 3600))
    log = Session("a").begin("hi").save(tmp_path)
    with holding_lock(log) as harness, engine_on(tmp_path) as (engine, until):
        opened = engine.open(*engine.snapshot.sessions).result(PATIENCE)
        assert (states(engine), found(engine, "interrupted")) == ({"a": "running"}, [])
        harness.kill()
        until(lambda: states(engine) == {"a": "interrupted"} and found(engine, "interrupted"))
        until(lambda: opened.info.state == "interrupted")


def test_requests_are_answered_while_the_watches_are_set_up(tmp_path, monkeypatch):
    began, answered = threading.Event(), threading.Event()
    monkeypatch.setattr(
        FileEvents, "update_watches", lambda *_: began.set() or answered.wait(2 * PATIENCE)
    )
    Session("a").turn("alpha").save(tmp_path)
    with engine_on(tmp_path) as (engine, _):
        assert began.wait(PATIENCE)
        try:
            assert found(engine, "alpha") == ["a"]
        finally:
            answered.set()


def test_a_store_is_not_watched_again_after_the_watches_ran_out(tmp_path, monkeypatch):
    tries = []

    def schedule(*_, **__):
        tries.append(1)
        raise OSError(errno.ENOSPC, "inotify watch limit reached")

    monkeypatch.setattr("watchdog.observers.api.BaseObserver.schedule", schedule)
    with closing(FileEvents([str(tmp_path)], print)) as events:
        events.update_watches(1)
        events.update_watches(1)
    assert tries == [1]


def test_a_folder_that_windows_does_not_open_in_time_is_tried_again(tmp_path, monkeypatch):
    hints = []
    with closing(FileEvents([str(tmp_path)], hints.append)) as events:
        with monkeypatch.context() as patch:
            patch.setattr(events._observer, "schedule", lambda *_, **__: queue.Queue().get_nowait())
            events.update_watches(1)
        assert hints == []
        events.update_watches(1)
        assert None in hints


def test_an_error_in_setting_up_the_watches_is_posted(tmp_path, monkeypatch):
    monkeypatch.setattr(watch, "_POLL_SECONDS", (0.02, 0.02))
    monkeypatch.setattr(FileEvents, "update_watches", lambda *_: 1 / 0)
    with engine_on(tmp_path) as (_, until), pytest.raises(AssertionError, match="division"):
        until(lambda: False)


@pytest.mark.parametrize("error", [MemoryError(), KeyError("x")])
def test_a_failure_in_an_open_session_costs_only_that_session(tmp_path, monkeypatch, error):
    def feed(transcript, events, feed=Transcript.feed):
        if any(b"poison" in bytes(one.event.raw) for one in events):
            raise error
        feed(transcript, events)

    monkeypatch.setattr(Transcript, "feed", feed)
    for id, prompt in (("bad", "poison"), ("good", "alpha")):
        Session(id).turn(prompt).save(tmp_path)
    with engine_on(tmp_path) as (engine, _):
        bad, good = (engine.open(key).result(PATIENCE) for key in sorted(engine.snapshot.sessions))
        engine.settle().result(PATIENCE)
        assert (bad.loading, bad.info.state, good.info.state) == (False, "corrupt", "ok")
        assert type(error).__name__ in bad.now.findings.damage.detail
        assert found(engine, "alpha") == ["good"]


def test_cancelling_reaches_running_work_and_skips_queued_work(tmp_path):
    started, stopped, ran = threading.Event(), threading.Event(), []

    def slow(cancel):
        with cancel.calling(stopped.set):
            started.set()
            ran.append(stopped.wait(PATIENCE))

    with engine_on(tmp_path) as (engine, _):
        running, queued = engine.ask(slow), engine.ask(lambda _: ran.append("queued"))
        assert started.wait(PATIENCE)
        assert queued.cancel()
        assert running.cancel()
        assert engine.ask(lambda _: threading.current_thread().name).result() == "dsh-tui engine"
    assert ran == [True]


def test_a_long_request_lets_others_in_and_a_failure_stays_with_its_request(tmp_path):
    def endless(_):
        while True:
            yield

    with engine_on(tmp_path) as (engine, _):
        long = engine.ask(endless)
        with pytest.raises(ZeroDivisionError):
            engine.ask(lambda _: 1 / 0).result(PATIENCE)
        assert engine.ask(lambda _: 5).result(PATIENCE) == 5
    assert long.cancelled()


@pytest.mark.parametrize(("head_start", "read_at_first"), [(0, [0]), (PATIENCE, range(1, 11))])
def test_a_request_goes_before_the_backlog_and_the_list_waits_only_for_the_newest_logs(
    tmp_path, monkeypatch, head_start, read_at_first
):
    monkeypatch.setattr("dsh_tui.core.engine.engine._HEAD_START_SECONDS", head_start)
    monkeypatch.setattr("dsh_tui.core.index.indexer._BATCH_SECONDS", PATIENCE)
    for number in range(60):
        os.utime(Session(f"s{number}").turn("hi").save(tmp_path), (number, number))
    engine = Engine(open_store(tmp_path), ":memory:")
    read_so_far = engine.report(lambda query, _: query.progress.done)
    posted = []
    engine.start(posted.append)
    engine.settle().result(PATIENCE)
    engine.stop()
    assert read_so_far.result() == 0
    assert len(posted[0].sessions) == 60
    titled = {info.id for info in posted[0].sessions.values() if info.summary}
    assert len(titled) in read_at_first
    assert titled == {f"s{59 - age}" for age in range(len(titled))}
    assert all(info.summary.turns == 1 for info in posted[-1].sessions.values())


def test_an_engine_that_was_prepared_and_never_started_stops(tmp_path):
    Session().turn("hi").save(tmp_path)
    engine = Engine(open_store(tmp_path), ":memory:")
    engine.prepare(PATIENCE)
    assert len(engine.snapshot.sessions) == 1
    engine.stop()
    assert "dsh-tui engine" not in [thread.name for thread in threading.enumerate()]


def test_follow_yields_after_each_change(tmp_path):
    session = Session().turn("one")
    session.save(tmp_path)
    store = open_store(tmp_path)
    with closing(follow(store, store.entries()[0])) as changes:
        assert next(changes).now.summary.turns == 1
        session.turn("two").save(tmp_path)
        assert next(changes).now.summary.turns == 2


def test_the_segments_of_many_small_commits_are_merged_at_rest(tmp_path):
    root, index = tmp_path / "sessions", tmp_path / "index.db"
    session = Session("a").turn("first")
    session.save(root)
    with engine_on(root, str(index)) as (engine, _), closing(sqlite3.connect(index)) as db:
        for number in range(20):
            session.turn(f"word{number}").save(root)
            engine.settle().result(PATIENCE)
        deadline = time.monotonic() + PATIENCE
        while db.execute("SELECT count(DISTINCT segid) FROM words_idx").fetchall()[0][0] >= 16:
            assert time.monotonic() < deadline
            time.sleep(0.01)
        assert [found(engine, word) for word in ("first", "word0", "word19")] == [["a"]] * 3


def test_logs_are_checked_in_the_background_and_only_until_they_change(tmp_path, monkeypatch):
    root, index, checked = tmp_path / "sessions", tmp_path / "index.db", []
    (well := Session("well").turn("hi")).save(root)
    Session("plugin").turn("hi").add("mine/x", {}).save(root)
    check = survey.check_session
    monkeypatch.setattr(
        survey,
        "check_session",
        lambda store, entry: checked.append(entry.name) or check(store, entry),
    )

    def refused():
        return {info.id: info.refused for info in engine.snapshot.sessions.values()}

    with engine_on(root, index) as (engine, until):
        assert (refused(), engine.snapshot.attention) == ({"well": False, "plugin": True}, 1)
    with engine_on(root, index) as (engine, until):
        assert sorted(checked) == ["plugin", "well"]
        well.turn("half an emoji \ud83d").save(root)
        until(lambda: refused() == {"well": True, "plugin": True})


def test_the_check_of_an_open_session_does_not_read_its_log_again(tmp_path, monkeypatch):
    (session := Session("a").turn("hi")).save(tmp_path)
    with engine_on(tmp_path) as (engine, until):
        (key,) = engine.snapshot.sessions
        opened = engine.open(key).result(PATIENCE)
        monkeypatch.delattr(survey, "check_session")
        engine.note_keystroke()  # it only puts the check off
        session.add("mine/x", {}).save(tmp_path)
        until(lambda: engine.snapshot.sessions[key].refused)
        assert opened.now.events == len(session.events)
