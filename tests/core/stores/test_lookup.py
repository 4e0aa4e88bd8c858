import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import SessionQuery, SqlitePersistence, find_calls, find_changes, open_store
from dsh_tui.core.catalog.lookup import SessionLookupError, find_session, id_starts_with, short_ids
from tests.builders import START, Session


@pytest.fixture
def store(tmp_path):
    for id in ("session-abc1", "session-abc12", "session-abd", "f00d", "sx"):
        Session(id).turn("hi").save(tmp_path)
    return open_store(tmp_path)


@pytest.mark.parametrize(
    ("typed", "id"),
    [
        ("session-abc1", "session-abc1"),
        ("abc1", "session-abc1"),
        ("abd", "session-abd"),
        ("f0", "f00d"),
        ("session-f0", "f00d"),
    ],
)
def test_an_exact_id_or_unique_prefix_is_found(store, typed, id):
    assert find_session(store, typed)[1].name == id


def test_an_ambiguous_id_lists_the_candidates_with_their_paths(store):
    with pytest.raises(SessionLookupError, match="3 sessions match") as refusal:
        find_session(store, "ab")
    assert "session-abd/session.v4.jsonl.zstd" in str(refusal.value).replace("\\", "/")
    for typed in ("nothing", ""):
        with pytest.raises(SessionLookupError, match="No session has"):
            find_session(store, typed)


def test_identical_copies_are_one_session_and_different_ones_are_two(tmp_path):
    for root, prompt in (("a", "same"), ("b", "same"), ("c", "other")):
        Session("x").turn(prompt).save(tmp_path / root)
    assert find_session(open_store(tmp_path / "a", tmp_path / "b"), "x")[1].name == "x"
    with pytest.raises(SessionLookupError, match="--store"):
        find_session(open_store(tmp_path / "a", tmp_path / "c"), "x")


def test_equal_events_under_different_headers_are_no_copies(tmp_path):
    for root in "ab":
        Session("x", cwd=f"/{root}").turn("same").save(tmp_path / root)
    with pytest.raises(SessionLookupError, match="--store"):
        find_session(open_store(tmp_path / "a", tmp_path / "b"), "x")


def test_reports_take_last_as_the_commands_do(tmp_path):
    for id, time in (("last-but-one", 1_000), ("new", 9_000_000)):
        Session(id, time=time).begin("go").tool("bash", {"command": id}, "").end().save(tmp_path)
    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        assert [one.call.summary for one in find_calls(query, session="last")] == ["new"]
        assert find_changes(query, "last").session.id == "new"


def test_a_renamed_folder_is_found_by_the_id_in_its_header(tmp_path):
    folder = Session("session-abc").save(tmp_path).parent
    folder.rename(folder.with_name("backup"))
    assert find_session(open_store(tmp_path), "abc")[1].name == "backup"


@given(st.sets(st.text("ab", min_size=3, max_size=3)))
def test_a_short_id_finds_only_its_session(middles):
    ids = [f"session-0000000{m[0]}-{m[1:]}00-0000-0000-000000000000" for m in middles]
    for id, short in short_ids(ids).items():
        assert [other for other in ids if id_starts_with(other, short)] == [id]
        assert len(short) <= 11


def test_last_is_the_session_that_its_user_was_last_in(tmp_path):
    root = tmp_path / "sessions"
    Session("stored", version=0, time=START + 5000).turn("hi").save(root)
    Session("copied-later", time=START).turn("hi").save(root)
    Session("child", time=START + 9000, origin="subagent").turn("hi").save(root)
    Session("empty", time=START + 9000).save(root)
    assert find_session(open_store(tmp_path), "last")[1].name == "stored"
    resumed = Session("resumed", version=0, time=START - 5000).turn("hi")
    resumed.events[-1]["time"] = START + 900_000
    resumed.save_sqlite(tmp_path / "sessions.db")
    assert find_session(open_store(tmp_path), "last")[1].name == "resumed"
    Session("last", time=START).save(root)
    assert find_session(open_store(tmp_path), "last")[1].name == "last"


def test_last_goes_by_the_latest_event_in_a_store_that_is_open_for_writing(tmp_path):
    resumed = Session("resumed", version=0).turn("hi")
    resumed.events[-1]["time"] = START + 900_000
    with SqlitePersistence(tmp_path / "sessions.db") as store:
        for session in (resumed, Session("newer", version=0, time=START + 5000).turn("hi")):
            store.create(session.header)
            store.append(session.id, session.events)
        assert find_session(store, "last")[1].name == "resumed"


def test_reports_take_the_ids_that_commands_take(store):
    with SessionQuery(store, ":memory:") as query:
        for typed in ("abc1", "abd", "f0", "session-f00d"):
            assert find_changes(query, typed).session.id == find_session(store, typed)[1].name
        with pytest.raises(SessionLookupError, match="Several ids start with ab"):
            find_changes(query, "ab")


def test_a_report_does_not_pick_one_of_two_different_sessions_with_one_id(tmp_path):
    for root, time in (("a", START), ("b", START + 5000)):
        Session("x", time=time).turn("hi").save(tmp_path / root)
    with SessionQuery(open_store(tmp_path / "a", tmp_path / "b"), ":memory:") as query:
        with pytest.raises(SessionLookupError, match="Give one of their keys"):
            find_changes(query, "x")
        for info in query.sessions():
            assert find_changes(query, info.key).session.key == info.key
