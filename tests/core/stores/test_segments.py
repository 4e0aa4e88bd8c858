import json
import os
import random
import shutil
import sqlite3
from contextlib import closing
from hashlib import sha256

import pytest

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.catalog.lookup import find_session
from dsh_tui.core.stores.guard import is_in_a_store
from tests.builders import START, Session, dumps, fingerprint, frame, lines
from tests.core.stores.samples import logs_of, stored

TABLES = """
PRAGMA journal_mode = wal; PRAGMA application_id = 1146310723; PRAGMA user_version = 3;
CREATE TABLE sessions (session_key INTEGER PRIMARY KEY, session_id TEXT UNIQUE, header TEXT,
    head_segment_id INTEGER);
CREATE TABLE segments (segment_id INTEGER PRIMARY KEY, parent_id INTEGER, base_seq INTEGER);
CREATE TABLE events (event_no INTEGER PRIMARY KEY, segment_id INTEGER, seq INTEGER, type TEXT,
    time INTEGER, surface_op TEXT, source_seqs TEXT, ignorable INTEGER, codec INTEGER, data,
    UNIQUE (segment_id, seq));
CREATE TABLE cold_segments (segment_id INTEGER PRIMARY KEY, archive TEXT, sha256 TEXT);
"""
FRAME_TABLES = """
PRAGMA application_id = 1146310723; PRAGMA user_version = 1;
CREATE TABLE traces (trace_uuid, header, tail_segment_uuid);
CREATE TABLE segments (segment_uuid, parent_segment_uuid, base_seq);
CREATE TABLE frames (segment_uuid, start_seq, codec, payload);
"""


class Segments:
    """Writes a segment store as the harness lays it out."""

    def __init__(self, root):
        self.root, self.path = root, root / ".segments/sessions.sqlite"
        self.path.parent.mkdir(parents=True)
        self.heads = {}
        with closing(sqlite3.connect(self.path)) as db:
            db.executescript(TABLES)

    def run(self, sql, *rows):
        with closing(sqlite3.connect(self.path)) as db, db:
            db.executemany(sql, rows) if rows else db.execute(sql)

    def save(self, session, source=None, cut=0):
        head = self.heads.setdefault(session.id, len(self.heads) + 1)
        header = dumps(session.header).decode()
        self.run(
            "INSERT OR IGNORE INTO sessions VALUES (?, ?, ?, ?)", (head, session.id, header, head)
        )
        self.run(
            "INSERT OR IGNORE INTO segments VALUES (?, ?, ?)", (head, self.heads.get(source), cut)
        )
        rows = []
        for event in session.events[cut:]:
            data, op, codec = dumps(event["data"]), event.get("surfaceOp"), event["seq"] % 2
            sources = json.dumps(event["sourceEventSeqs"]) if "sourceEventSeqs" in event else None
            op = json.dumps(op) if isinstance(op, dict) else op
            envelope = event["seq"], event["type"], event["time"], op, sources
            rows.append((head, *envelope, codec, frame(data) if codec else data.decode()))
        if rows:
            self.run("INSERT OR IGNORE INTO events VALUES (NULL, ?,?,?,?,?,?, NULL, ?,?)", *rows)
        (self.path.parent / f"{sha256(session.id.encode()).hexdigest()}.json").write_text("{}")
        return session

    def archive(self, session):
        content, head = frame(lines([session.header, *session.events])), self.heads[session.id]
        path = self.path.with_name("sessions.sqlite.cold") / "uuid.jsonl.zst"
        path.parent.mkdir()
        path.write_bytes(content)
        self.run(
            "INSERT INTO cold_segments VALUES (?, 'uuid', ?)", (head, sha256(content).hexdigest())
        )
        self.run("UPDATE events SET codec = 254, data = x'' WHERE segment_id = ?", (head,))
        return path


def fork(source, id, cut):
    session = Session(id)
    session.events = source.events[:cut]
    return session.say(f"only in {id}")


@pytest.fixture
def segments(tmp_path):
    return Segments(tmp_path / "sessions")


def test_forks_read_the_segments_that_they_share_and_nothing_is_touched(segments, tmp_path):
    source = segments.save(Session("source").turn("one").compact("short").turn("two"))
    first = segments.save(fork(source, "first", 9).say("later"), "source", 9)
    second = segments.save(fork(first, "second", 10), "first", 10)
    early = segments.save(fork(first, "early", 4), "first", 4)
    before = fingerprint(tmp_path)
    logs = logs_of(tmp_path)
    for session in (source, first, second, early):
        assert (stored(logs[session.id]), logs[session.id].findings.verdict) == (
            session.events,
            "ok",
        )
    assert fingerprint(tmp_path) == before
    assert is_in_a_store(segments.path.with_name("x.md"))


def test_the_row_wins_over_the_log_and_keeps_its_key(segments):
    session, store, log = Session("a").turn("old"), open_store(segments.root), SessionLog()
    path = session.save(segments.root)
    Session("b", cwd="/other").turn("never imported").save(segments.root)
    key = next(entry.key for entry in store.entries() if entry.name == "a")
    for turn in range(3):
        segments.save(session.turn("new"))
        listed = {one.name: one for one in store.relist_paths({f"{segments.path}-wal"})}
        assert (sorted(listed), listed["a"].key) == (["a", "b"], key)
        for batch in store.read(listed["a"], log.position):
            assert batch.fresh == (turn == 0)
            log.absorb(batch)
        assert stored(log) == session.events
    for place in (path.parent, path.parent.parent, segments.path):
        assert {id: stored(one) for id, one in logs_of(place).items()} == {"a": session.events}


def test_a_log_that_went_on_after_its_import_is_listed_too(segments):
    session = segments.save(Session("a").turn("old"))
    path = session.save(segments.root)
    os.utime(path, (4e9, 4e9))
    store = open_store(segments.root)
    assert (len(store.entries()), store.problems()) == (1, [])
    session.turn("without the plugin").save(segments.root)
    os.utime(path, (4e9, 4e9))
    assert sorted(entry.superseded for entry in store.entries()) == [False, True]
    assert len({entry.key for entry in store.entries()}) == 2
    assert [problem.kind for problem in store.problems()] == ["diverged-log"]


def test_a_stale_log_that_is_opened_by_name_is_marked(segments):
    stale = segments.save(Session("imported").turn("hi")).save(segments.root)
    other = Session("other").turn("hi").save(segments.root)
    marks = [one.superseded for log in (stale, other) for one in open_store(log).entries()]
    assert marks == [True, False]


def test_another_schema_is_named_and_its_stale_logs_are_marked(segments):
    segments.save(Session("imported").turn("hi")).save(segments.root)
    Session("other").turn("hi").save(segments.root)
    segments.run("PRAGMA user_version = 4")
    store = open_store(segments.root)
    assert {one.name: one.superseded for one in store.entries()} == {
        "imported": True,
        "other": False,
    }
    assert ["schema 4" in problem.message for problem in store.problems()] == [True]


def test_a_database_that_the_harness_set_aside_is_named_and_opens(segments):
    session = segments.save(Session("a").turn("hi"))
    aside = segments.path.rename(segments.path.with_name("sessions.sqlite.unreadable-1"))
    store = open_store(segments.root)
    assert (store.entries(), [one.path for one in store.problems()]) == ([], [str(aside)])
    assert stored(logs_of(aside)["a"]) == session.events


def test_an_archive_is_read_and_checked(segments):
    path = segments.archive(session := segments.save(Session("a").turn("hi")))
    log = logs_of(segments.root)["a"]
    assert (stored(log), log.header.id, log.findings.verdict) == (session.events, "a", "ok")
    path.write_bytes(frame(lines([session.header, *session.events[:2]])))
    assert logs_of(segments.root)["a"].findings.verdict == "corrupt"
    path.unlink()
    assert "archive" in logs_of(segments.root)["a"].findings.damage.detail


def test_a_session_that_is_archived_in_mid_read_is_read_whole(segments, monkeypatch):
    monkeypatch.setattr("dsh_tui.core.stores.sqlite.paging.PAGE_ROWS", 4)
    session, store, log = (
        segments.save(Session("a").turn("hi")),
        open_store(segments.root),
        SessionLog(),
    )
    reading = store.read(store.entries()[0])
    log.absorb(next(reading))
    segments.archive(session)
    for batch in reading:
        log.absorb(batch)
    assert (stored(log), log.findings.verdict) == (session.events, "ok")


@pytest.mark.parametrize(
    "sql",
    [
        "DELETE FROM events WHERE seq = 2",
        "DELETE FROM events WHERE seq >= 2 AND segment_id = 1",
        "UPDATE events SET codec = 255 WHERE seq = 2",
        "UPDATE events SET data = 'x' WHERE seq = 3",
        "UPDATE segments SET parent_id = 2 WHERE segment_id = 2",
        "UPDATE segments SET parent_id = 99 WHERE segment_id = 2",
        "UPDATE sessions SET header = '[' WHERE session_id = 'fork'",
    ],
)
def test_damage_is_corruption_and_costs_no_other_session(segments, sql):
    source = segments.save(Session("source").turn("one"))
    segments.save(fork(source, "fork", 5), "source", 5)
    segments.run(sql)
    other = segments.save(Session("other").turn("fine"))
    logs = logs_of(segments.root)
    assert (logs["fork"].findings.verdict, stored(logs["other"])) == ("corrupt", other.events)


def test_flipped_bytes_give_a_result_or_a_problem(segments):
    segments.save(fork(segments.save(Session("a").turn("hi")), "b", 3), "a", 3)
    content, chance = segments.path.read_bytes(), random.Random(1)
    for at in chance.sample([at for at, byte in enumerate(content) if byte and at >= 4096], 150):
        segments.path.write_bytes(content[:at] + bytes([chance.randrange(256)]) + content[at + 1 :])
        with closing(open_store(segments.root)) as store:
            assert [SessionLog.read(store, entry) for entry in store.entries()] or store.problems()


def test_a_truncated_database_is_rescued(segments):
    sessions = [Session(f"s{number}") for number in range(6)]
    for session in sessions:
        for turn in range(30):
            session.turn(f"turn {turn}")
        segments.save(session)
    os.truncate(segments.path, segments.path.stat().st_size * 2 // 3)
    logs = logs_of(segments.root)
    assert sum(len(log.rows) for log in logs.values()) > 3 * len(sessions[0].events)
    for session in sessions:
        assert logs[session.id].findings.damage or stored(logs[session.id]) == session.events


@pytest.mark.parametrize(
    "name",
    [
        *("segments-1", "segments-2", "segments-3", "upstream", "apply-patch", "new-events"),
        *("parentless-forks", "side-session"),
    ],
)
def test_stores_in_the_shapes_of_newer_releases(reference, tmp_path, name):
    expected = json.loads((reference / "newer/expected.json").read_bytes())[name]
    shutil.copytree(reference / "newer" / name / "sessions", tmp_path / "sessions")
    before, logs = fingerprint(tmp_path), logs_of(tmp_path)
    with closing(open_store(tmp_path)) as store, SessionQuery(store, ":memory:") as query:
        query.search_sessions("anything")
        infos = {info.id: info for info in query.sessions()}
        assert (len(query.sessions()), query.warnings) == (len(expected), [])
        for right in expected.values():
            info, usage = infos[right["id"]], infos[right["id"]].summary.usage
            assert (info.state, info.summary.title) == (right["state"], right["title"])
            assert len(stored(logs[info.id])) == right["readable_events"]
            assert {
                part: getattr(usage, f"{part}_tokens") for part in right["own_tokens"]
            } == right["own_tokens"]
            if "source" in right and not info.is_subagent:
                assert query.families().source_id(info.key) == expected[right["source"]]["id"]
            if right.get("marker"):
                assert query.search_events(info.id, right["marker"]).items
    assert fingerprint(tmp_path) == before


def test_last_goes_by_the_latest_event_in_schema_1(tmp_path):
    resumed = Session("resumed").turn("hi")
    resumed.events[-1]["time"] = START + 900_000
    (tmp_path / ".segments").mkdir()
    with closing(sqlite3.connect(tmp_path / ".segments/sessions.sqlite")) as db, db:
        db.executescript(FRAME_TABLES)
        for one in (resumed, Session("newer", time=START + 5000).turn("hi")):
            db.execute("INSERT INTO traces VALUES (?, ?, ?)", (one.id, dumps(one.header), one.id))
            db.execute("INSERT INTO segments VALUES (?, NULL, 0)", (one.id,))
            db.execute("INSERT INTO frames VALUES (?, 0, 0, ?)", (one.id, lines(one.events)[:-1]))
    with closing(open_store(tmp_path)) as store:
        assert find_session(store, "last")[1].name == "resumed"
