"""Configuration, and the guards around the index file."""

import os
import sqlite3
import stat
import sys
from contextlib import closing

import pytest

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.index.location import clear_index, default_index_path
from tests.builders import Session, fingerprint
from tests.core.query.support import fails, ids, query_on, saying


def run_sql(path, script):
    with closing(sqlite3.connect(path)) as db:
        db.executescript(script)


@pytest.mark.parametrize(
    "config",
    [
        {"index": " "},
        {"index": 5},
        {"journal_mode": "off"},
        {"open_at": "later"},
        {"default_limit": 0},
        {"default_limit": 101},
        {"max_limit": 2**53 - 1},
        {"max_limit": 30.0},
        {"snippet_chars": 0},
        {"read_window_max": -1},
        {"persisted_inspect_concurrency": True},
        {"store": "a/path"},
    ],
)
def test_q1_bad_configuration(config):
    with fails("INVALID_CONFIG"):
        SessionQuery(**{"index": ":memory:"} | config)


@pytest.mark.parametrize("mode", ["wal", "delete", "truncate", "persist"])
def test_q1_journal_modes(tmp_path, mode):
    index = tmp_path / "index.db"
    with query_on(tmp_path / "s", saying("a", "hi"), index=index, journal_mode=mode) as query:
        assert ids(query, "hi") == ["a"]
        assert index.with_name("index.db-wal").exists() == (mode == "wal")


def test_q2_first_search_opens_nothing_earlier(tmp_path):
    index = tmp_path / "cache/index.db"
    with query_on(tmp_path / "s", saying("a", "hi"), index=index, open_at="first-search") as query:
        assert len(query.list_sessions()) == len(query.list_events("a")) == 1
        assert not index.parent.exists()
        assert ids(query, "hi") == ["a"]
    assert index.exists()


def test_q2_never_fails_before_validation_and_keeps_exact_reads(tmp_path):
    with query_on(tmp_path, saying("a", "hi"), open_at="never") as query:
        with fails("SEARCH_DISABLED"):
            query.search_sessions(None, session_filters=5)
        with fails("SEARCH_DISABLED"):
            query.search_events(5, None)
        assert query.filter_events("a", [])[0].text == "hi"


def test_q2_a_failed_open(tmp_path):
    (tmp_path / "file").write_text("")
    with fails("INDEX_FAILED"):
        SessionQuery(index=tmp_path / "file/index.db")


@pytest.mark.skipif(sys.platform == "win32", reason="has no file modes")
def test_q3_the_index_is_private_and_has_its_own_id(tmp_path):
    index = tmp_path / "a/b/index.db"
    with query_on(tmp_path / "s", saying("a", "hi"), index=index) as query:
        ids(query, "hi")
        modes = {stat.S_IMODE(path.stat().st_mode) for path in index.parent.iterdir()}
    assert (modes, stat.S_IMODE(index.parents[1].stat().st_mode)) == ({0o600}, 0o700)
    assert index.read_bytes()[68:72] == b"DSTI"


def in_wal_alone(path):
    with closing(sqlite3.connect(path.with_name("source"))) as db:
        db.executescript("PRAGMA journal_mode = WAL; CREATE TABLE mine (a)")
        for suffix in ("", "-wal"):
            path.with_name(path.name + suffix).write_bytes(
                path.with_name(f"source{suffix}").read_bytes()
            )


def ours_with_a_strange_table(path):
    SessionQuery(index=path).close()
    run_sql(path, "CREATE TABLE mine (a); PRAGMA user_version = 99")


FOREIGN = {
    "a store": lambda path: Session(version=0).turn("hi").save_sqlite(path),
    "the harness's index": lambda path: run_sql(path, f"PRAGMA application_id = {0x44534851}"),
    "tables": lambda path: run_sql(path, "CREATE TABLE sessions (a)"),
    "tables in a WAL": in_wal_alone,
    "ours and more": ours_with_a_strange_table,
    "text": lambda path: path.write_text("my notes" * 100),
    "one byte": lambda path: path.write_text("x"),
    "a folder": lambda path: path.mkdir(),
}


@pytest.mark.parametrize("kind", FOREIGN)
def test_q4_any_other_file_is_refused_untouched(tmp_path, kind):
    FOREIGN[kind](path := tmp_path / "index.db")
    before = fingerprint(tmp_path)
    for attempt in (lambda: SessionQuery(index=path), lambda: clear_index(str(path))):
        with fails("INDEX_FAILED") as caught:
            attempt()
        assert "left as it is" in str(caught.value)
    assert fingerprint(tmp_path) == before


def overwrite(path, start, count):
    with open(path, "r+b") as file:
        file.seek(start)
        file.write(b"\xa5" * count)


DAMAGE = {
    "another version": lambda path: run_sql(path, "PRAGMA user_version = 99"),
    "a lost table": lambda path: run_sql(path, "DROP TABLE blocks"),
    "bad text": lambda path: run_sql(path, "UPDATE blocks SET text = x'00'"),
    "bad edges": lambda path: run_sql(
        path, "UPDATE blocks SET edges = x'9292000192cf0000010000000000cf0000010000000009'"
    ),
    "no edges": lambda path: run_sql(path, "UPDATE blocks SET edges = NULL"),
    "no text": lambda path: run_sql(path, "UPDATE blocks SET text = NULL"),
    "a frame that claims an exabyte": lambda path: run_sql(
        path, "UPDATE blocks SET text = x'28b52ffde4000000000000001001000000000000'"
    ),
    "lost text": lambda path: run_sql(path, "DELETE FROM blocks"),
    "bad summaries": lambda path: run_sql(path, "UPDATE sessions SET summary = x'00'"),
    "cut short": lambda path: os.truncate(path, 6000),
    "a bad first page": lambda path: overwrite(path, 100, 3000),
    "bad pages": lambda path: overwrite(path, 4096, path.stat().st_size - 4096),
}


@pytest.mark.parametrize("wait", [True, False])
@pytest.mark.parametrize("kind", DAMAGE)
def test_q4_a_damaged_or_outdated_index_of_ours_is_rebuilt(tmp_path, kind, wait):
    index = tmp_path / "index.db"
    with query_on(tmp_path / "s", saying("a", "hi"), saying("b", "ho"), index=index) as query:
        ids(query, "hi")
    DAMAGE[kind](index)
    with query_on(tmp_path / "s", index=index) as query:
        query.refresh()
        while query.work(1):
            pass
        assert ids(query, "hi", wait=wait) == ["a"]


def test_an_unwritable_cache_still_searches(tmp_path):
    saying("a", "hi").save(tmp_path)
    folder = os.path.dirname(default_index_path())
    os.makedirs(os.path.dirname(folder), exist_ok=True)
    with open(folder, "w"), SessionQuery(open_store(tmp_path)) as query:
        assert ids(query, "hi") == ["a"]
        assert "in memory" in query.warnings[0]


def test_q5_close_can_be_repeated_and_ends_searching(tmp_path):
    query = query_on(tmp_path, saying("a", "hi"))
    query.close()
    query.close()
    with fails("INDEX_FAILED"):
        query.search_sessions("hi")
