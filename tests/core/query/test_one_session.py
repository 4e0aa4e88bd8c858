"""Calls about one session leave the other logs alone, and miss nothing that concerns it."""

import os
import shutil
import time

import pytest

from dsh_tui.core import QueryError, SessionQuery, open_store
from tests.builders import Session
from tests.core.query.support import query_on, saying

CALLS = {
    "read_session": lambda query: query.read_session("a"),
    "search_events": lambda query: query.search_events("a", "word"),
    "trace_session": lambda query: query.trace_session("a"),
}


def settle(query):
    """A folder that has just changed is listed at each call, since file times move in ticks."""
    time.sleep(0.04)
    query.list_sessions()


def outcome(call, query):
    try:
        return call(query)
    except QueryError as error:
        return error.code


@pytest.mark.parametrize("call", CALLS.values(), ids=CALLS)
def test_other_sessions_are_not_looked_at(tmp_path, monkeypatch, call):
    others = [saying(f"other{n}", "word") for n in range(5)]
    with query_on(tmp_path, saying("a", "word"), *others) as query:
        settle(query)
        expected, looked_at, stat = call(query), [], os.stat
        monkeypatch.setattr(os, "stat", lambda path: looked_at.append(path) or stat(path))
        found = call(query)
        monkeypatch.undo()
    assert found == expected
    assert str(Session("a").path_in(tmp_path)) in looked_at
    assert not [path for path in looked_at if "/other" in path.removeprefix(str(tmp_path))]


def child(id, **header):
    return saying(id, "word", parentSession="a", **header)


def rewrite(root, session):
    session.path_in(root).write_bytes(session.save(root.parent / "elsewhere").read_bytes())


CHANGES = {
    "it grows": lambda root, a: a.say("word").save(root),
    "it gains a generation": lambda root, _: saying("a", "word", "word").save(root),
    "its log goes": lambda root, a: a.path_in(root).unlink(),
    "its folder goes": lambda root, a: shutil.rmtree(a.path_in(root).parent),
    "the store goes": lambda root, _: shutil.rmtree(root),
    "a twin in another project": lambda root, _: saying("a", cwd="/other").save(root),
    "a twin in a new project": lambda root, _: saying("a", cwd="/new").save(root),
    "a new child": lambda root, _: child("new").save(root),
    "a child's folder gets its log": lambda root, _: child("no-log").save(root),
    "a child's log gets its header": lambda root, _: rewrite(root, child("empty")),
    "a renamed child is filled": lambda root, _: (root / "c.jsonl").write_bytes(child("c").text()),
    "a child's log goes": lambda root, _: child("child").path_in(root).unlink(),
    "a grandchild's log goes": lambda root, _: Session("grand").path_in(root).unlink(),
    "the parent's log goes": lambda root, _: Session("top").path_in(root).unlink(),
    "the parent is replaced": lambda root, _: rewrite(root, Session("top", parentSession="x")),
}


@pytest.mark.parametrize("change", CHANGES.values(), ids=CHANGES)
def test_a_change_that_concerns_the_session_shows_at_once(tmp_path, change):
    root, a = tmp_path / "sessions", saying("a", "word", version=0, parentSession="top")
    family = [a, Session("top"), child("child"), Session("grand", parentSession="child")]
    for session in (*family, saying("b", cwd="/other")):
        session.save(root)
    child("no-log").save(root).unlink()
    child("empty").save(root).write_bytes(b"")
    (root / "c.jsonl").touch()
    store = open_store(root)
    queries = {name: SessionQuery(open_store(root), ":memory:") for name in CALLS}
    before = []
    for name, query in queries.items():
        settle(query)
        before.append(outcome(CALLS[name], query))
    change(root, a)
    after = [outcome(CALLS[name], query) for name, query in queries.items()]
    with SessionQuery(store, ":memory:") as fresh:
        assert before != after == [outcome(call, fresh) for call in CALLS.values()]
    for query in queries.values():
        query.close()


@pytest.mark.parametrize("name", ["sessions", "sessions.db"])
def test_growth_that_is_noticed_late_does_not_make_a_session_running(tmp_path, monkeypatch, name):
    monkeypatch.setattr("dsh_tui.core.catalog.summary.QUIET_MS", 50)
    path, crashed = tmp_path / name, saying("b", "word", version=0)
    save = Session.save if name == "sessions" else Session.save_sqlite
    for session in (Session("a", version=0), crashed):
        save(session, path)
    with SessionQuery(open_store(path), ":memory:") as query:
        settle(query)
        save(crashed.begin("crash"), path)
        time.sleep(0.1)
        query.read_session("a")
        assert query.read_session("b").events[-1].type == "turn/end"


def test_time_alone_starts_and_stops_a_session_without_a_lock(tmp_path, monkeypatch):
    ahead = Session("a", version=0, time=int(time.time() * 1000) + 600_000).begin("word")
    states, now = [], time.time_ns()
    with query_on(tmp_path, ahead) as query:
        for minutes in (0, 11, 13):
            monkeypatch.setattr(time, "time_ns", lambda m=minutes: now + m * 60 * 10**9)
            query.search_sessions("word")
            states += [info.state for info in query.sessions()]
    assert states == ["interrupted", "running", "interrupted"]


def test_a_list_is_the_callers_own_and_follows_the_store(tmp_path):
    with query_on(root := tmp_path / "sessions", Session("a"), Session("b")) as query:
        query.list_sessions().clear()
        assert [one.header.id for one in query.list_sessions()] == ["a", "b"]
        rewrite(root, Session("b", time=2 * 10**12))
        assert [one.header.id for one in query.list_sessions()] == ["b", "a"]
