import os
import random
import shutil
import subprocess
import sys
import tempfile
from contextlib import closing, suppress

import pytest

from dsh_tui.core import StoreError, open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.stores.sqlite import access as sqlite_access
from tests.builders import Session, connect, dumps, fingerprint, frame
from tests.core.stores.samples import chat, logs_of, packed, stored

WRITER = """
import sqlite3, sys
db = sqlite3.connect(sys.argv[1], isolation_level=None, timeout=0)
for line in sys.stdin:
    db.executescript(line)
    print("done", flush=True)
"""
ONE_MORE = "INSERT INTO events SELECT 'session-a', count(*), 'x', 1, '1', NULL, NULL, 1 FROM events"
# More than the cache holds, so that the uncommitted rows reach the file itself.
SPILL = "PRAGMA cache_size = 1; BEGIN; UPDATE events SET data = hex(zeroblob(40000))"


class Writer:
    """Another process, like the harness: it never waits for a lock."""

    def __init__(self, path):
        pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
        self.process = subprocess.Popen([sys.executable, "-c", WRITER, path], **pipes)

    def run(self, sql):
        print(sql, file=self.process.stdin, flush=True)
        assert self.process.stdout.readline() == "done\n"

    def close(self):
        self.process.kill()
        self.process.communicate()


def database(folder, *sessions, **options):
    (folder / "store").mkdir()
    path = folder / "store" / ("s#%.db" if os.name == "nt" else "s?#%.db")  # awkward in a URI
    with closing(connect(path, **options)) as db, db:
        for session in sessions:
            session.insert(db)
    return path


def change(path, sql, *values):
    with closing(connect(path)) as db, db:
        db.execute(sql, values)


@pytest.mark.parametrize("schema", [15, 17])
@pytest.mark.parametrize(
    "situation", ["closed", "rollback", "live", "crashed", "no-shm", "hot-journal"]
)
def test_every_sidecar_situation_is_read_untouched(tmp_path, monkeypatch, schema, situation):
    session = Session(version=0).turn("hi")
    journal = "delete" if situation in ("rollback", "hot-journal") else "wal"
    path = database(tmp_path, session, schema=schema, journal_mode=journal)
    (private := tmp_path / "private").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(private))
    with closing(Writer(path)) as writer:
        if situation in ("live", "crashed", "no-shm"):
            writer.run(ONE_MORE)
            session.add("x", 1, ignorable=True).events[-1]["time"] = 1
        if situation == "hot-journal":
            writer.run(SPILL)
        if situation != "live":
            writer.process.kill()
            writer.process.wait()
        if situation == "no-shm":
            path.with_name(f"{path.name}-shm").unlink()
        before = fingerprint(path.parent)
        assert stored(logs_of(path)[session.id]) == session.events
        assert (fingerprint(path.parent), list(private.iterdir())) == (before, [])


@pytest.mark.parametrize("journal", ["wal", "delete"])
def test_following_reads_only_new_rows_and_never_blocks_the_writer(tmp_path, journal):
    path, log = database(tmp_path, session := chat(0), journal_mode=journal), SessionLog()
    with closing(open_store(path)) as store, closing(Writer(path)) as writer:
        for added in range(1, 5):
            writer.run(f"{ONE_MORE}; UPDATE sessions SET revision = revision + 1")
            for batch in store.read(store.entries()[0], log.position):
                assert batch.fresh == (added == 1)
                log.absorb(batch)
            assert len(log.rows) == len(session.events) + added


def test_schema_17_packing(tmp_path):
    path = database(tmp_path, Session(version=0), schema=17)
    insert = "INSERT INTO events VALUES ('session-a', ?, ?, 100, ?, ?, NULL, ?)"
    change(
        path, insert, 0, "text-chunks", dumps(packed(0, [*"abcdefgh"])["data"]).decode(), None, 0
    )
    change(path, insert, 8, "text-chunks", frame(b'{"big":1}'), b"\x05\x02\x02\x03", None)
    events = stored(logs_of(path)["session-a"])
    assert "".join(event["data"]["chunk"]["text"] for event in events[:8]) == "abcdefgh"
    assert (events[8]["data"], events[8]["sourceEventSeqs"]) == ({"big": 1}, [5, 6, 7, 5])


@pytest.mark.parametrize(
    ("sql", "words"),
    [
        ("PRAGMA application_id = 1146308689", "search index"),
        ("PRAGMA application_id = 7", "not a harness session store"),
        ("PRAGMA user_version = 19", "schema 19, from a 0.1.2 alpha"),
        ("PRAGMA user_version = 20", "schema 20, from a 0.1.2 alpha"),
        ("PRAGMA user_version = 16", "schema 16, of unknown origin"),
        ("ALTER TABLE events RENAME data TO payload", "has other tables"),
    ],
)
def test_other_databases_are_refused_by_name(tmp_path, sql, words):
    change(path := database(tmp_path, chat(0)), sql)
    before = fingerprint(path.parent)
    with pytest.raises(StoreError, match=words):
        open_store(path)
    assert fingerprint(path.parent) == before


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    sessions = [chat(0, turns=12, id=f"s{number}") for number in range(8)]
    return database(tmp_path_factory.mktemp("large"), *sessions), sessions


def damaged_logs(tmp_path, content):
    (tmp_path / "s.db").write_bytes(content)
    before = fingerprint(tmp_path)
    logs = logs_of(tmp_path / "s.db")
    assert fingerprint(tmp_path) == before
    return logs


@pytest.mark.parametrize("share", [0.3, 0.5, 0.77, 0.9, 0.995])
def test_a_truncated_file_gives_every_row_on_its_whole_pages(tmp_path, large, share):
    content, sessions = large[0].read_bytes(), large[1]
    content = content[: int(len(content) * share)]
    logs, whole_pages = damaged_logs(tmp_path, content), content[: len(content) // 4096 * 4096]
    for session in sessions:
        log = logs[session.id]
        assert stored(log) == session.events[: len(log.rows)]
        assert log.findings.damage or stored(log) == session.events
    prompts = sum(row.type == "user/message" for log in logs.values() for row in log.rows)
    assert prompts >= whole_pages.count(b'"kind":"user"') - 1  # a split leaves one stale copy
    assert any(log.findings.damage for log in logs.values())


def test_a_zeroed_page_costs_only_its_rows(tmp_path, large):
    content, sessions = large[0].read_bytes(), large[1]
    for start in range(4096, len(content), 3 * 4096):
        logs = damaged_logs(tmp_path, content[:start] + bytes(4096) + content[start + 4096 :])
        found = sum(len(log.rows) + len(log.findings.stranded) for log in logs.values())
        is_events_root = found == 0
        assert is_events_root or found > sum(len(one.events) for one in sessions) - 60
        for session in sessions:
            log = logs[session.id]
            assert log.findings.damage or stored(log) == session.events


def test_events_outlive_the_row_of_their_session(tmp_path, large):
    content, sessions = large[0].read_bytes(), large[1]
    start = content.index(b"/home/dev/shop") // 4096 * 4096
    logs = damaged_logs(tmp_path, content[:start] + bytes(4096) + content[start + 4096 :])
    assert [stored(logs[one.id]) for one in sessions] == [one.events for one in sessions]
    assert {log.findings.verdict for log in logs.values()} == {"torn"}


def test_flipped_bytes_give_a_result_or_a_clear_error(tmp_path):
    content = database(tmp_path, chat(0), chat(0, id="b")).read_bytes()
    shutil.rmtree(tmp_path / "store")
    used, outcomes = [at for at, byte in enumerate(content) if byte and at >= 16], []
    for at in random.Random(1).sample(used, 300):
        try:
            logs = damaged_logs(
                tmp_path, content[:at] + bytes([content[at] ^ 1 << at % 8]) + content[at + 1 :]
            )
            outcomes.append(sum(len(stored(log)) for log in logs.values()))
        except StoreError:
            outcomes.append(0)
    assert sum(map(bool, outcomes)) > 250


def test_a_writer_killed_between_the_wal_header_and_its_first_frame(tmp_path, monkeypatch):
    (source := tmp_path / "source").mkdir()
    session = Session(version=0).turn("hi")
    path = session.save_sqlite(source / "s.db")
    with closing(connect(path)) as db:
        db.executescript("UPDATE sessions SET revision = 9")
        copy = shutil.copytree(source, tmp_path / "copy")
    os.truncate(copy / "s.db-wal", 32)
    uris, run = [], sqlite_access._run
    monkeypatch.setattr(sqlite_access, "_run", lambda q, uri: uris.append(uri) or run(q, uri))
    before = fingerprint(copy)
    assert stored(logs_of(copy / "s.db")[session.id]) == session.events
    assert fingerprint(copy) == before
    assert not any("readonly_shm" in uri for uri in uris)  # SQLite would retry for ten seconds


@pytest.mark.parametrize(
    "sql",
    [
        "UPDATE sessions SET revision = revision + 9 WHERE id = 'b'",
        "UPDATE sessions SET incarnation = 'reborn' WHERE id = 'b'",
        "UPDATE sessions SET id = 'a,b' WHERE id = 'b'",
        "UPDATE sessions SET created_at = 5 WHERE id = 'c'",
        "DELETE FROM sessions WHERE id = 'a'",
        "DELETE FROM sessions",
    ],
)
def test_a_listing_that_builds_on_the_last_equals_a_fresh_one(tmp_path, sql):
    path = database(tmp_path, *(Session(id, version=0).turn("hi") for id in "abc"))
    with closing(open_store(path)) as store:
        before = list(store.entries())
        change(path, sql)
        with closing(open_store(path)) as fresh:
            assert list(store.entries()) == list(fresh.entries()) != before


def read_on(store, position):
    (batch,) = store.read(store.entries()[0], position)
    return [row.seq for row in batch.rows], batch.fresh, batch.position


def test_a_followed_session_that_cannot_be_read_does_not_fail_the_listing(tmp_path):
    path = database(tmp_path, *(Session(id, version=0).say("one") for id in "ab"))
    with closing(open_store(path)) as store:
        read_on(store, None)
        change(path, "UPDATE sessions SET revision = 2, cwd = CAST(x'ff' AS TEXT) WHERE id = 'a'")
        assert [entry.name for entry in store.entries()] == ["a", "b"]


@pytest.mark.parametrize(
    "change_of_chunk",
    [
        f"data = '{'[' * 300}{']' * 300}'",
        "time = 9223372036854775807",
        "data = '{}' || char(0) || 'x'",
        "data = '{'",
        "data = '{a: 1}'",
        "seq = 9223372036854775807",
    ],
)
def test_a_skimming_read_finds_the_same_damage(tmp_path, change_of_chunk):
    session = Session(version=0).begin("hi")
    for _ in range(5):
        session.add("assistant/chunk", {"turn": 1, "step": 1, "chunk": {"type": "text-delta"}})
    seq, path = len(session.events) - 3, database(tmp_path, session.reply("ok").end())
    change(path, f"UPDATE events SET {change_of_chunk} WHERE seq = ?", seq)
    with closing(open_store(path)) as store:
        (entry,) = store.entries()
        whole, skimmed = ([*store.read(entry, skim=skim)][-1].findings for skim in (False, True))
    assert (whole.verdict, whole.damage.seq) == ("corrupt", seq)
    assert (skimmed.verdict, skimmed.damage) == (whole.verdict, whole.damage)


def test_an_id_that_is_not_utf8_or_a_time_that_overflows_costs_no_other_session(tmp_path):
    path = database(tmp_path, *(Session(id, version=0).say("one") for id in "abc"))
    change(path, "UPDATE sessions SET id = CAST(x'ff' AS TEXT) WHERE id = 'a'")
    change(path, "UPDATE sessions SET created_at = 9223372036854775807 WHERE id = 'b'")
    logs = logs_of(path)
    assert [len(logs[id].rows) for id in "bc"] == [1, 1] and len(logs) == 3
    assert max(entry.modified for entry in open_store(path).entries()) < 2**53


def test_only_the_store_that_met_damage_reports_it(tmp_path, large):
    (path := tmp_path / "s.db").write_bytes(large[0].read_bytes()[:40_000])
    with closing(open_store(path)) as damaged, closing(open_store(large[0])) as sound:
        assert [problem.kind for problem in damaged.problems()] == ["damaged-database"]
        assert not sound.problems()
        shutil.copyfile(large[0], path)
        assert len(damaged.entries()) == 8 and not damaged.problems()


def test_a_database_can_be_deleted_while_it_is_copied(tmp_path, large, monkeypatch):
    (path := tmp_path / "会话.db").write_bytes(large[0].read_bytes()[:40_000])
    monkeypatch.setattr(shutil, "copyfileobj", lambda *_: path.unlink())
    with suppress(StoreError), closing(open_store(path)) as store:
        store.entries()
    assert not path.exists()


def test_a_killed_reader_leaves_no_private_copy(tmp_path, large):
    (path := tmp_path / "s.db").write_bytes(large[0].read_bytes()[:40_000])
    (private := tmp_path / "private").mkdir()
    script = "import sys, dsh_tui.core as c; s = c.open_store(sys.argv[1]); "
    script += "print(len(s.problems()), flush=True); sys.stdin.read()"
    env = os.environ | {"TMPDIR": str(private)}
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    with subprocess.Popen([sys.executable, "-c", script, path], env=env, **pipes) as reader:
        assert reader.stdout.readline() == "1\n"
        reader.kill()
    assert list(private.iterdir()) == []
