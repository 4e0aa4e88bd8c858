"""Reads that need no index."""

import threading
from functools import partial

import pytest

from dsh_tui.core import Cancel, LiveSessions, SessionQuery, SqlitePersistence, open_store
from tests.builders import START, Session
from tests.core.query.support import fails, header, query_on, say, saying


@pytest.fixture
def query(tmp_path):
    session = saying("a", "Zero", "one  TWO").title("First").compact("three").compact("four")
    session.title("Second").begin("crash")
    with query_on(tmp_path, session, Session("empty"), read_window_max=3) as query:
        yield query


def test_q33_newest_first_then_by_code_point(tmp_path):
    sessions = [Session(id) for id in ("b", "_x", "C")] + [Session("z", time=START + 1)]
    with query_on(tmp_path, *sessions, open_at="never") as query:
        assert [one.header.id for one in query.list_sessions()] == ["z", "C", "_x", "b"]


def test_q34_errors_and_a_live_read_that_leaves_the_store_alone(tmp_path, monkeypatch):
    Session("bad").save(tmp_path).write_bytes(b"garbage")
    store, live, cancel = open_store(tmp_path), LiveSessions(), Cancel()
    say(live.create(header("live")), "hi")
    with SessionQuery(store, ":memory:", live=live) as query:
        with fails("SESSION_NOT_FOUND"):
            query.read_session("nobody")
        with fails("CORRUPT_SESSION"):
            query.read_session("bad")
        monkeypatch.setattr(store, "entries", None)
        assert len(query.read_session("live").events) == 1
        cancel.cancel(KeyError("my reason"))
        with pytest.raises(KeyError):
            query.read_session("live", cancel=cancel)


def test_a_cancel_of_another_kind_is_refused_by_name(query):
    event = threading.Event()
    with SqlitePersistence(":memory:") as store:
        for call in (
            query.list_sessions,
            partial(query.search_sessions, "zero"),
            store.list,
            partial(store.inspect, "a"),
        ):
            with pytest.raises(TypeError, match="Cancel, not Event"):
                call(cancel=event)
    assert query.search_sessions("zero").items


def test_q35_text_filter(query):
    (found,) = query.filter_events("a", [{"kind": "text", "text": " NE\ttw "}])
    assert (found.seq, found.surface, found.text) == (1, "shadowed", "one  TWO")
    with fails("INVALID_FILTER"):
        query.filter_events("a", [{"kind": "text", "text": " "}])


def test_q36_events_session_and_surface(query):
    surfaces = [record.surface[0] for record in query.list_events("a")]
    assert "".join(surfaces) == "sslsclllcll"
    assert [event.seq for event in query.read_session("a").events] == list(range(11))
    surface = query.read_surface("a")
    assert ([event.seq for event in surface.events], surface.captured_through_seq) == ([4, 8], 10)
    assert query.read_surface("empty").captured_through_seq is None


def test_q37_windows(query):
    window = query.read_event("a", 1, before=3, after=1)
    assert (window.start_seq, window.end_seq, window.target.seq) == (0, 2, 1)
    assert [event.seq for event in query.read_event("a", 9, before=1, after=3).events] == [8, 9, 10]
    for sizes in ({"before": 4}, {"after": -1}, {"after": 1.0}):
        with fails("INVALID_WINDOW"):
            query.read_event("nobody", 0, **sizes)
    for seq in (11, -1, 0.5):
        with fails("EVENT_NOT_FOUND"):
            query.read_event("a", seq)


def test_q38_titles(query):
    title = query.read_title("a")
    assert (title.title, title.event_seq, title.updated_at) == ("Second", 5, START + 3000)
    assert (title.message_seqs, title.source) == ([], {"kind": "user"})
    snapshot = query.read_title_snapshot("empty")
    assert (snapshot.session.id, snapshot.title) == ("empty", None)


def test_q39_many_titles_with_one_listing(tmp_path, monkeypatch):
    Session("a").title("A").save(tmp_path)
    store, listings, cancel = open_store(tmp_path), [], Cancel()
    entries = store.entries
    monkeypatch.setattr(store, "entries", lambda: listings.append(1) or entries())
    with SessionQuery(store, ":memory:") as query:
        missing, found = query.read_title_snapshots(["nobody", "a", "nobody"])
        assert (missing.status, missing.reason.code) == (
            "rejected",
            "SESSION_QUERY_SESSION_NOT_FOUND",
        )
        assert (found.status, found.value.title.title, listings) == ("fulfilled", "A", [1])
        monkeypatch.setattr(store, "entries", lambda: cancel.cancel(KeyError()) or entries())
        with pytest.raises(KeyError):
            query.read_title_snapshots(["a"], cancel=cancel)


def test_q40_lineage(tmp_path):
    parents = {"mid": "top", "b": "mid", "a": "mid", "stray": "gone", "x": "y", "y": "x"}
    sessions = [Session(id, parentSession=parent) for id, parent in parents.items()]
    sessions += [Session("top"), Session("old", parentSession="mid", time=1)]
    with query_on(tmp_path, *sessions) as query:
        (mid,) = query.trace_session("top").descendants
        assert [child.session.header.id for child in mid.descendants] == ["old", "a", "b"]
        trace = query.trace_session("a")
        assert [one.header.id for one in trace.ancestors] == ["mid", "top"]
        assert (trace.complete, trace.root.header.id) == (True, "top")
        stray = query.trace_session("stray")
        assert (stray.complete, stray.root, stray.unresolved_parent_id) == (False, None, "gone")
        with fails("INVALID_LINEAGE"):
            query.trace_session("x")


def test_q41_event_traces(query):
    first, summary = query.trace_event("a", 0), query.trace_event("a", 3)
    assert (first.replaced_by, first.replacement_chain, first.derived_event_seqs) == (
        3,
        [3, 4],
        [3],
    )
    assert summary.replaced_event_seqs == summary.source_event_seqs == [0, 1]
    assert (summary.target.surface, query.trace_event("a", 4).replaced_by) == ("shadowed", None)
    with fails("EVENT_NOT_FOUND"):
        query.trace_event("a", 99)
