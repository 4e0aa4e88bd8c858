"""The index follows its sources: stores, live sessions, and other processes."""

import errno
import os
import shutil
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from functools import partial
from itertools import count

import apsw
import psutil
import pytest

from dsh_tui.core import (
    Cancel,
    LiveSessions,
    QueryError,
    SessionQuery,
    SqlitePersistence,
    StoreError,
    open_store,
)
from dsh_tui.core.errors import StoreBusyError
from dsh_tui.core.index import indexer
from dsh_tui.core.index.database import IndexDatabase
from dsh_tui.core.index.location import clear_index
from dsh_tui.core.stores.sqlite.store import SqliteStore
from tests.builders import Session
from tests.cli.running import COMMAND
from tests.core.query.support import (
    bytes_at,
    fails,
    header,
    ids,
    query_on,
    record_reads,
    say,
    saying,
    seqs,
)


@pytest.fixture
def index(tmp_path):
    return tmp_path / "index.db"


@pytest.fixture
def root(tmp_path):
    (tmp_path / "sessions").mkdir()
    return tmp_path / "sessions"


def flags(query, text):
    return {one.header.id: (one.live, one.persisted) for one in query.search_sessions(text).items}


def many_sessions(root, count=80):
    for number in range(count):
        Session(f"s{number}").turn(f"word n{number}").save(root)


def test_q6_q26_q30_live_sessions_overlay_the_store_and_stay_out_of_the_file(tmp_path, index):
    saying("stored", "word", version=0).save_sqlite(tmp_path / "s.db")
    with (
        SqlitePersistence(tmp_path / "s.db", write_batch_max_delay_ms=10**8) as store,
        SessionQuery(store, index) as query,
    ):
        live = store.sessions.create(header("live"))
        say(live, "word zyzzyva")
        assert flags(query, "word") == {"stored": (False, True), "live": (True, False)}
        live.flush()
        say(live, "word unflushed")
        assert flags(query, "word")["live"] == (True, True)
        assert len(seqs(query, "live", "word")) == 2
        assert b"zyzzyva" not in bytes_at(index)
        live.close()
        assert flags(query, "unflushed") == {"live": (False, True)}
        assert b"zyzzyva" in bytes_at(index)


def test_q6_a_live_log_wins_over_a_stored_one_with_its_header(root):
    live = LiveSessions()
    stored = saying("a", "stored", version=0)
    with query_on(root, stored, saying("b", "stored", version=0), live=live) as query:
        say(live.create(stored.header), "fresh")
        say(live.create(header("b")), "fresh")
        assert flags(query, "fresh") == {"a": (True, True), "b": (True, False)}
        assert flags(query, "stored") == {"b": (False, True)}
        assert query.filter_events("a", [])[0].text == "fresh"


def test_q24_what_makes_a_cursor_stale(root):
    a, b = saying("a", "x", "x"), saying("b", "x")
    with query_on(root, a, b, default_limit=1) as query:

        def check(change):
            searches = {
                "sessions": lambda **at: query.search_sessions("x", **at),
                "events": lambda **at: query.search_events("a", "x", **at),
            }
            cursors = {name: search().next_cursor for name, search in searches.items()}
            stale = change()
            for name, search in searches.items():
                if name in stale:
                    with fails("STALE_CURSOR"):
                        search(cursor=cursors[name])
                else:
                    assert search(cursor=cursors[name]).items

        check(lambda: ())
        check(lambda: b.say("y").save(root) and ["sessions"])
        check(lambda: a.say("y").save(root) and ["sessions", "events"])
        check(lambda: query.unmount() or query.mount(open_store(root)) or ["sessions", "events"])


def test_q24_a_live_target_ignores_the_mount_but_not_its_persisted_flag(tmp_path):
    with (
        SqlitePersistence(":memory:", write_batch_max_delay_ms=10**8) as store,
        SessionQuery(store, ":memory:", default_limit=1) as query,
    ):
        live = store.sessions.create(header("a"))
        say(live, "x")
        say(live, "x")
        cursor = query.search_events("a", "x").next_cursor
        query.unmount()
        assert seqs(query, "a", "x", cursor=cursor)
        query.mount(store)
        live.flush()
        with fails("STALE_CURSOR"):
            query.search_events("a", "x", cursor=cursor)


@pytest.mark.parametrize("kind", ["jsonl", "sqlite"])
def test_q27_only_new_events_are_read(root, index, monkeypatch, kind):
    a, b = saying("a", "one", "two", version=0), saying("b", "one", version=0)
    path = root if kind == "jsonl" else root / "s.db"
    save = Session.save if kind == "jsonl" else Session.save_sqlite
    save(a, path), save(b, path)
    store = open_store(path)
    reads = record_reads(monkeypatch, store)
    for _ in range(2):
        with SessionQuery(store, index) as query:
            assert ids(query, "two") == ids(query, "two") == ["a"]
    assert sorted(reads) == [("a", 0), ("b", 0)]
    save(a.compact("three"), path)
    with SessionQuery(store, index) as query:
        assert query.search_events("a", "two").items[0].surface == "shadowed"
    assert reads[2:] == [("a", 2)]


def test_q28_a_writer_never_fails_a_search(root):
    session, stop = saying("a", "word"), threading.Event()

    def write():
        while not stop.is_set() and len(session.events) < 3000:
            session.say("word").save(root)

    with query_on(root, session) as query, ThreadPoolExecutor() as pool:
        writer = pool.submit(write)
        try:
            for _ in range(50):
                written = session.saved
                assert query.count_matches("word").hits >= written
        finally:
            stop.set()
        writer.result()


def test_q29_a_store_that_cannot_be_listed_fails_the_search_and_keeps_its_rows(
    root, index, monkeypatch
):
    saying("a", "word").save(root)
    store = open_store(root)
    with SessionQuery(store, index) as query:
        ids(query, "word")
        reads = record_reads(monkeypatch, store)
        with monkeypatch.context() as patch:
            patch.setattr(store, "entries", lambda: (_ for _ in ()).throw(StoreError("gone")))
            for attempt in (lambda: ids(query, "word"), query.list_sessions):
                with fails("PERSISTENCE_FAILED"):
                    attempt()
        assert (ids(query, "word"), reads) == (["a"], [])


def test_q31_unmounting_hides_rows_and_a_later_mount_reads_again(root, index, monkeypatch):
    saying("a", "word").save(root)
    store = open_store(root)
    reads = record_reads(monkeypatch, store)
    with SessionQuery(store, index) as query:
        assert ids(query, "word") == ["a"]
        query.unmount()
        assert ids(query, "word") == query.list_sessions() == []
    with SessionQuery(None, index) as query:
        query.mount(store)
        assert (ids(query, "word"), len(reads)) == (["a"], 1)
        query.mount(store)
        assert (ids(query, "word"), len(reads)) == (["a"], 2)


def test_q5_q32_cancelling_and_closing_beside_a_running_search(root, monkeypatch):
    saying("a", "word").save(root)
    store, entered, release = open_store(root), threading.Event(), threading.Event()
    entries, running, queued = store.entries, Cancel(), Cancel()
    monkeypatch.setattr(store, "entries", lambda: (entered.set(), release.wait(), entries())[2])
    reads = record_reads(monkeypatch, store)
    query = SessionQuery(store, ":memory:")
    with ThreadPoolExecutor() as pool:
        first = pool.submit(ids, query, "word", cancel=running)
        entered.wait()
        second = pool.submit(ids, query, "word", cancel=queued)
        running.cancel(), queued.cancel()
        with fails("ABORTED"):
            second.result()
        closing = pool.submit(query.close)
        assert not (first.done() or closing.done())
        release.set()
        with fails("ABORTED"):
            first.result()
    assert reads == []


def test_q32_a_cancel_interrupts_running_sql(root, monkeypatch):
    cancel, seen = Cancel(), []
    monkeypatch.setattr(
        "dsh_tui.core.index.database._count_spans",
        lambda _: (seen.append(1), cancel.cancel(), 1)[2],
    )
    with query_on(root, saying("a", *["la la"] * 50)) as query:
        with fails("ABORTED"):
            ids(query, "la la", cancel=cancel)
        assert len(seen) < 5
        assert ids(query, "la la") == ["a"]


@pytest.mark.parametrize("journal_mode", ["wal", "persist"])
@pytest.mark.parametrize("change", ["deleted", "rewritten"])
def test_removed_words_leave_the_bytes_of_the_index(root, index, change, journal_mode):
    many_sessions(root, 5)
    secret = Session("secret").turn("0hunter2zyzzyva").title("qwertyuiop")
    log = secret.save(root)
    with query_on(root, index=index, journal_mode=journal_mode) as query:
        ids(query, "word")
        secret.begin("1swordfishxylem").save(root)
        assert ids(query, "1swordfishxylem") == ["secret"]
        words = (b"hunter2zyzzyva", b"swordfishxylem", b"qwertyuiop")
        assert all(word in bytes_at(index) for word in words)
        shutil.rmtree(log.parent)
        if change == "rewritten":
            saying("secret", "clean").save(root)
        assert len(ids(query, "word")) == 5
        assert [word for word in words if word in bytes_at(index)] == []


def test_stores_share_an_index_without_showing_or_evicting_each_other(tmp_path, index, monkeypatch):
    stores = [open_store(saying(id, "word").save(tmp_path / id).parents[2]) for id in "ab"]
    reads = [record_reads(monkeypatch, store) for store in stores]
    for store, id in zip(stores * 2, "abab", strict=True):
        with SessionQuery(store, index) as query:
            assert ids(query, "word") == ids(query, "ord", mode="substring") == [id]
    assert reads == [[("a", 0)], [("b", 0)]]


def test_a_single_log_stays_out_of_the_file(root, index):
    with SessionQuery(open_store(saying("a", "zyzzyva").save(root)), index) as query:
        assert ids(query, "zyzzyva") == ["a"]
        assert b"zyzzyva" not in bytes_at(index)


def test_two_services_take_turns_on_one_index_and_survive_its_removal(root, index):
    session = saying("a", "word")
    with query_on(root, session, index=index) as one, query_on(root, index=index) as two:
        for turn, query in enumerate((one, two, two, one), 2):
            session.say("word").save(root)
            one.refresh(), two.refresh()
            assert query.count_matches("word").hits == turn
        if sys.platform != "win32":  # which removes no open file
            clear_index(str(index))
        assert one.count_matches("word").hits == two.count_matches("word").hits == 5


def test_a_stopped_process_that_holds_the_index_does_not_stop_a_search(root, index, monkeypatch):
    monkeypatch.setattr(indexer, "_PATIENCE_SECONDS", 0.05)
    session = saying("a", "one")
    with query_on(root, session, index=index) as query:
        ids(query, "one")
        hold = "db = sqlite3.connect(sys.argv[1]); db.execute('BEGIN IMMEDIATE')"
        script = f"import sqlite3, sys; {hold}; print(flush=True); input()"
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
        with subprocess.Popen([sys.executable, "-c", script, index], **pipes) as holder:
            holder.stdout.readline()
            session.say("two").save(root)
            assert ids(query, "two") == ids(query, "one") == ["a"]


def test_processes_build_one_index_together(root, index):
    many_sessions(root)
    command = [*COMMAND, "search", "word", "--limit=0", "--json", "--store", root, "--index", index]
    searches = [subprocess.Popen(command, stdout=subprocess.PIPE) for _ in range(4)]
    assert [one.communicate()[0].count(b'"hits":1') for one in searches] == [80] * 4


def test_a_killed_build_resumes(root, index, monkeypatch):
    many_sessions(root, 200)
    script = """if True:
        import os, sys
        from dsh_tui.core import SessionQuery, open_store
        query = SessionQuery(open_store(sys.argv[1]), sys.argv[2])
        query.refresh()
        while query.progress.done == 0:
            query.work(0)
        query.work(0), query.work(0)
        os.kill(os.getpid(), 9)  # SIGKILL; Windows ends the process with this status
    """
    done = subprocess.run([sys.executable, "-c", script, root, index], check=False)
    assert abs(done.returncode) == 9
    with query_on(root, index=index) as query:
        query.refresh()
        assert 0 < query.progress.done < 200
        assert (
            len(query.search_sessions("word", wait=False).incomplete) == 200 - query.progress.done
        )
        assert query.count_matches("word").hits == 200


def test_child_processes_end_with_the_build_and_are_not_needed(root, monkeypatch):
    many_sessions(root)
    before = psutil.Process().children()
    with query_on(root) as query:
        query.refresh()
        while psutil.Process().children() == before:
            assert query.work(0), "the build ended without a child process"
        assert query.count_matches("word").hits == 80
        assert psutil.Process().children() == before
    for broken in (str(root / "missing"), shutil.which("false") or str(root)):
        monkeypatch.setattr(sys, "executable", broken)
        with query_on(root) as query:
            assert query.count_matches("word").hits == 80


def test_a_passing_read_error_is_not_remembered(root, index, monkeypatch):
    saying("a", "word").save(root)

    def exhausted(*_, **__):
        raise OSError(errno.EMFILE, "Too many open files")

    for restart in (False, True):
        clear_index(str(index))
        with query_on(root, index=index) as query, query_on(root, index=index) as later:
            with monkeypatch.context() as patch:
                patch.setattr("dsh_tui.core.stores.jsonl.files.open", exhausted, raising=False)
                assert len(query.search_sessions("word").incomplete) == 1
                generation = query.generation
                assert (ids(query, "word"), query.generation) == ([], generation)
            assert ids(later if restart else query, "word") == ["a"]


@pytest.mark.parametrize("stop", ["interrupt", "cancel"])
def test_a_search_that_is_stopped_in_mid_write_holds_nothing_up(root, index, monkeypatch, stop):
    many_sessions(root)
    cancel, insert, children = Cancel(), IndexDatabase.insert, psutil.Process().children()

    def stopping(*arguments):
        cancel.cancel()
        if stop == "interrupt":
            raise KeyboardInterrupt
        yield from insert(*arguments)

    monkeypatch.setattr("dsh_tui.core.query.access._SLICE_SECONDS", 0)
    with query_on(root, index=index) as query:
        with monkeypatch.context() as patch, pytest.raises((KeyboardInterrupt, QueryError)):
            patch.setattr(IndexDatabase, "insert", stopping)
            ids(query, "word", cancel=cancel)
        assert psutil.Process().children() == children
        with closing(apsw.Connection(str(index))) as other:
            other.execute("BEGIN IMMEDIATE; ROLLBACK")
        assert query.count_matches("word").hits == 80


def test_a_service_with_an_old_listing_does_not_undo_a_newer_one(root, index):
    with query_on(root, saying("a", "old", version=3), index=index) as slow:
        slow.refresh()
        with query_on(root, saying("a", "new"), index=index) as quick:
            assert ids(quick, "new") == ["a"]
            while slow.work(1):
                pass
            assert ids(quick, "new") == ids(slow, "new", wait=False) == ["a"]


def test_a_live_session_that_closes_during_a_search_is_found_in_its_store(monkeypatch):
    with SqlitePersistence(":memory:") as store, SessionQuery(store, ":memory:") as query:
        say(live := store.sessions.create(header("a")), "word")
        read = store.sessions.read
        monkeypatch.setattr(store.sessions, "read", lambda *a, **k: live.close() or read(*a, **k))
        assert flags(query, "word") == {"a": (False, True)}


def test_a_search_never_sees_a_session_half_rewritten(root):
    log = saying("a", *["word " * 1000] * 100).save(root)
    with query_on(root) as query:
        counts = {query.count_matches("word").hits}
        os.utime(log, (1, 1))
        query.refresh()
        while query.work(0):
            counts.add(query.count_matches("word", wait=False).hits)
    assert counts == {100}


def test_processes_rebuild_an_outdated_index_together(root, index):
    with query_on(root, saying("a", "word"), index=index) as query:
        ids(query, "word")
    with closing(apsw.Connection(str(index))) as db:
        db.execute("PRAGMA user_version = 77")
    command = [*COMMAND, "search", "word", "--store", root, "--index", index]
    searches = [subprocess.Popen(command, stdout=subprocess.DEVNULL) for _ in range(4)]
    assert [one.wait() for one in searches] == [0] * 4


@pytest.mark.skipif(sys.platform != "linux", reason="needs a file name that is not UTF-8")
def test_paths_that_are_not_utf8(tmp_path):
    folder = tmp_path / os.fsdecode(b"caf\xe9 ?%#")
    with (
        SqlitePersistence(folder / "sessions.db") as store,
        store.sessions.create(header("a")) as a,
    ):
        say(a, "word")
    saying("b", "word").save(folder / "sessions")
    with query_on(folder, index=folder / "index.db") as query:
        assert sorted(ids(query, "word")) == ["a", "b"]


def test_a_store_too_busy_to_list_has_its_sessions_named_as_incomplete(tmp_path, monkeypatch):
    session = saying("a", "word", version=0)
    store = SqliteStore(str(session.save_sqlite(tmp_path / "s.db")))

    def busy():
        raise StoreBusyError("it kept changing")

    with SessionQuery(store, ":memory:") as query:
        assert query.search_sessions("word").incomplete == ()
        session.say("later").save_sqlite(tmp_path / "s.db")
        with monkeypatch.context() as patch:
            patch.setattr(store, "entries", busy)
            page = query.search_sessions("later")
        assert (page.items, [info.id for info in page.incomplete]) == ([], ["a"])
        page = query.search_sessions("later")
        assert (len(page.items), page.incomplete) == (1, ())


@pytest.mark.parametrize("mode", ["phrase", "words", "substring"])
def test_q32_a_cancel_at_any_step_of_the_sql_costs_only_that_search(root, index, mode):
    sessions = [saying(id, "needle in hay " * 700, "needle in") for id in "abc"]
    with query_on(root, *sessions, index=index) as query:
        expected, db = (
            query.search_sessions("needle in", mode=mode),
            query._index.run(lambda sync: sync.indexer.file.db),
        )
        kept = []  # a traceback keeps alive whatever the search had open
        for steps in count():
            cancel, left = Cancel(), count(steps, -1)
            db.set_progress_handler(partial(cancel_at_zero, cancel, left), 1)
            try:
                query.search_sessions("needle in", mode=mode, cancel=cancel, wait=False)
            except QueryError as error:
                kept.append(error)
            db.set_progress_handler(None)
            if not cancel.cancelled:
                break
            assert not db.in_transaction
            assert query.search_sessions("needle in", mode=mode) == expected
        assert {error.code for error in kept} == {"SESSION_QUERY_ABORTED"}
        assert query._index.run(lambda sync: sync.indexer.file.db) is db


def cancel_at_zero(cancel, left):
    if next(left) == 0:
        cancel.cancel()
    return False
