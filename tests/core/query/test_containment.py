"""One log's failure costs only that log, and text that has left the disk leaves the index."""

import os
import shutil
import subprocess
import sys

import pytest

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.index.extractor import Extractor
from dsh_tui.core.stores.discovery import leaves
from tests.cli.running import COMMAND
from tests.core.query.support import bytes_at, fails, ids, query_on, record_reads, saying

SECRET = "0hunter2zyzzyva"


def raise_an_error(document):
    raise ZeroDivisionError("\udcb1")


def overflow_a_column(document):
    document.time = 2**70


@pytest.mark.parametrize("fault", [raise_an_error, overflow_a_column])
def test_any_failure_in_a_read_or_an_insert_marks_only_that_session(tmp_path, monkeypatch, fault):
    extract = Extractor.documents

    def faulty(self, events):
        documents = extract(self, events)
        for document in documents:
            if "poison" in document.text:
                fault(document)
        return documents

    monkeypatch.setattr(Extractor, "documents", faulty)
    sessions = [saying("a", "word"), saying("bad", "word poison"), saying("c", "word")]
    with query_on(tmp_path / "s", *sessions, index=tmp_path / "index.db") as query:
        page = query.search_sessions("word")
        assert sorted(item.header.id for item in page.items) == ["a", "c"]
        assert [(info.id, info.state) for info in page.incomplete] == [("bad", "corrupt")]
        sessions[0].say("later").save(tmp_path / "s")
        assert ids(query, "later") == ["a"]


def through_a_link(log):
    if sys.platform == "win32":
        pytest.skip("links need a privilege")
    (root := log.parents[3] / "linked").mkdir()
    (root / "project").symlink_to(log.parents[1])
    return root


OPENINGS = {
    "root": lambda log: log.parents[2],
    "project": lambda log: log.parents[1],
    "session": lambda log: log.parent,
    "link": through_a_link,
}
LOSSES = {
    "session deleted": lambda log: shutil.rmtree(log.parent),
    "store deleted": lambda log: shutil.rmtree(log.parents[2]),
    "masked": lambda log: log.write_bytes(log.read_bytes().replace(b"zyzzyva", b"XXXXXXX")),
}


@pytest.mark.parametrize("opening", OPENINGS)
@pytest.mark.parametrize("loss", LOSSES)
def test_lost_text_leaves_the_file_whichever_store_is_open_next(tmp_path, opening, loss):
    index, log = tmp_path / "index.db", saying("a", SECRET).save(tmp_path / "old", compressed=False)
    with SessionQuery(open_store(OPENINGS[opening](log)), index) as query:
        assert ids(query, SECRET) == ["a"]
    assert b"zyzzyva" in bytes_at(index)
    LOSSES[loss](log)
    if loss == "masked":
        os.utime(log, (1, 1))  # a coarse clock may not have moved
    with query_on(tmp_path / "other", saying("b", "word"), index=index) as query:
        assert ids(query, "word") == ["b"]
        assert b"zyzzyva" not in bytes_at(index)


def test_a_deleted_database_leaves_the_file(tmp_path):
    index, database = tmp_path / "index.db", tmp_path / "sessions.db"
    with SessionQuery(
        open_store(saying("a", SECRET, version=0).save_sqlite(database)), index
    ) as one:
        assert ids(one, SECRET) == ["a"]
    database.unlink()
    with query_on(tmp_path / "other", index=index) as query:
        assert ids(query, SECRET) == []
        assert b"zyzzyva" not in bytes_at(index)


def test_a_log_that_only_grew_while_another_store_was_open_keeps_its_row(tmp_path, monkeypatch):
    index, session = tmp_path / "index.db", saying("a", "one")
    with query_on(tmp_path / "s", session, index=index) as query:
        ids(query, "one")
    session.say("two").save(tmp_path / "s")
    with query_on(tmp_path / "other", index=index) as query:
        assert ids(query, "one") == []
    reads = record_reads(monkeypatch, store := open_store(tmp_path / "s"))
    with SessionQuery(store, index) as query:
        assert (ids(query, "two"), reads) == (["a"], [("a", 1)])


def test_identical_copies_show_once_until_they_differ(tmp_path):
    session = saying("a", "word")
    session.save(home := tmp_path / "home")
    shutil.copytree(home, backup := tmp_path / "backup")
    with SessionQuery(open_store(home, backup), ":memory:") as query:
        [item] = query.search_sessions("word").items
        assert item.path.startswith(str(home))
        assert (len(query.sessions()), len(query.listing().everything)) == (1, 2)
        assert query.read_session("a").events
        session.say("more").save(home)
        assert ids(query, "word") == ["a", "a"]


@pytest.mark.parametrize("open_at", ["never", "startup"])
def test_the_library_lists_identical_copies_once_with_or_without_an_index(tmp_path, open_at):
    homes = home, backup = tmp_path / "home", tmp_path / "backup"
    same = saying("same", "word")
    same.save(home), same.save(backup, compressed=False)
    saying("other", "word one").save(home), saying("other", "word two").save(backup)
    with SessionQuery(open_store(*homes), ":memory:", open_at=open_at) as query:
        if open_at == "startup":
            query.wait_for_index()
        records = query.list_sessions()
        assert [one.header.id for one in records] == ["other", "other", "same"]
        assert records[2].path.startswith(str(home))
        assert query.read_session("same").events
        same.say("more").save(backup, compressed=False)
        assert len(query.list_sessions()) == 4
        with fails("SOURCE_CONFLICT"):
            query.read_session("same")


def test_listing_reads_only_logs_that_may_be_copies_and_each_once(tmp_path, monkeypatch):
    for home, names in (("home", "ab"), ("backup", "bc")):
        for name in names:
            saying(name, "word").save(tmp_path / home)
    store = open_store(tmp_path / "home", tmp_path / "backup")
    reads = [record_reads(monkeypatch, one) for one in leaves(store)]
    with SessionQuery(store, open_at="never") as query:
        assert [len(query.list_sessions()) for _ in range(2)] == [3, 3]
    assert reads == [[("b", 0)], [("b", 0)]]


def test_copies_that_differ_only_in_their_text_both_show(tmp_path):
    saying("a", "hello", "word one").save(tmp_path / "home")
    saying("a", "hello", "word two").save(tmp_path / "backup")
    with SessionQuery(open_store(tmp_path / "home", tmp_path / "backup"), ":memory:") as query:
        assert ids(query, "word") == ["a", "a"]


def test_exact_reads_of_one_session_read_each_event_once(tmp_path, monkeypatch):
    session = saying("a", "one", "two")
    session.save(tmp_path)
    reads = record_reads(monkeypatch, store := open_store(tmp_path))
    with SessionQuery(store, ":memory:") as query:
        assert [query.read_event("a", seq).target.seq for seq in (0, 1, 0)] == [0, 1, 0]
        session.say("three").save(tmp_path)
        assert query.read_event("a", 2).target.seq == 2
    assert reads == [("a", 0), ("a", 2)]


def test_a_unique_start_of_an_id_names_its_session(tmp_path):
    sessions = [saying(id, "word") for id in ("session-3f2a11", "session-3f9b22", "3f2")]
    with query_on(tmp_path, *sessions) as query:
        assert query.read_session("3f9").session.id == "session-3f9b22"
        assert query.search_events("3f2a", "word").session.id == "session-3f2a11"
        assert query.read_session("3f2").session.id == "3f2"
        with fails("SOURCE_CONFLICT"):
            query.read_session("3f")


def test_a_verdict_is_kept_until_its_log_changes(tmp_path):
    index, session = tmp_path / "index.db", saying("a", "word")
    with query_on(tmp_path / "s", session, index=index) as query:
        ids(query, "word")
        [info] = query.sessions()
        query.keep_verdict(info.key, info.entry.revision, b"no", refused=True)
        query.work(60)
    with query_on(tmp_path / "s", index=index) as query:
        query.refresh()
        assert (query.verdict(info.key), query.sessions()[0].refused) == (b"no", True)
        session.say("more").save(tmp_path / "s")
        ids(query, "word")
        query.keep_verdict(info.key, info.entry.revision, b"late", refused=True)
        query.work(60)
        assert (query.verdict(info.key), query.sessions()[0].refused) == (None, None)


@pytest.mark.parametrize("command", [("show", "b"), ("export", "b"), ("show", "a")])
def test_a_command_that_needs_no_index_still_erases_lost_text(tmp_path, command):
    index, secret = tmp_path / "index.db", saying("a", SECRET)
    with query_on(root := tmp_path / "s", secret, saying("b", "word"), index=index) as query:
        ids(query, SECRET)
    secret.path_in(root).unlink()
    subprocess.run([*COMMAND, *command, "--store", root, "--index", index], capture_output=True)
    assert b"zyzzyva" not in bytes_at(index)
