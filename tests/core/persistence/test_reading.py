import shutil

import pytest

from dsh_tui.core.cancel import Cancel
from dsh_tui.core.persistence import errors
from tests.builders import Session, text_block
from tests.core.persistence.support import (
    Watch,
    counter,
    crashed,
    dicts,
    disk_full,
    dump,
    finished,
    header,
    note,
    notes,
    save,
    seqs,
    sql,
    start,
    tear,
)

READS = {
    "load": lambda store, id: store.load(id),
    "inspect": lambda store, id: store.inspect(id),
    "prepare": lambda store, id: store.prepare(id),
    "read_from": lambda store, id: store.read_from(id, 0),
}
each_read = pytest.mark.parametrize("read", READS.values(), ids=READS)
HOLES = [
    "UPDATE events SET data = '{' WHERE seq = ?",
    "UPDATE events SET surface_op = 'append' WHERE seq = ?",
    "UPDATE events SET source_event_seqs = '[1,' WHERE seq = ?",
    "DELETE FROM events WHERE seq = ?",
]


@each_read
@pytest.mark.parametrize("hole", HOLES)
def test_p14_a_hole_before_a_turn_end_is_corruption(store, path, hole, read):
    save(store, crashed())
    sql(path, hole, 3)
    before = dump(path)
    with pytest.raises(errors.CorruptSessionError, match="seq 3"):
        read(store, "a")
    assert dump(path) == before


@each_read
@pytest.mark.parametrize("hole", HOLES)
def test_p14_a_later_hole_starts_a_tail_that_is_never_returned(store, path, hole, read):
    session = save(store, crashed())
    end = len(finished().events)
    sql(path, hole, end)
    assert dicts(read(store, "a")) == session.events[:end]


def test_p14_a_whole_but_odd_row_is_not_deleted_as_torn(store, path):
    session = save(store, crashed())
    sql(path, "UPDATE events SET time = ? WHERE seq = ?", 2**60, len(session.events) - 2)
    with pytest.raises(errors.CorruptSessionError, match="time"):
        store.load("a")
    assert len(seqs(path)) == len(session.events)


@each_read
@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ("DELETE FROM sessions", errors.SessionNotFoundError, "not stored"),
        ("UPDATE sessions SET version = 1", errors.UnsupportedError, "newer"),
        ("UPDATE sessions SET version = -1", errors.UnsupportedError, "older"),
        ("UPDATE events SET type = 'x/y' WHERE seq = 1", errors.UnsupportedError, "x/y"),
        (
            "UPDATE events SET type = 'mode/set' WHERE seq = 1",
            errors.CorruptSessionError,
            "retired",
        ),
        ("UPDATE sessions SET cwd = 'shop'", errors.CorruptSessionError, "absolute"),
        ("UPDATE events SET data = '{}' WHERE seq = 2", errors.CorruptSessionError, "seq 2"),
        ("UPDATE events SET surface_op = NULL", errors.CorruptSessionError, "surfaceOp"),
    ],
)
def test_p15_a_refused_read_names_its_cause(store, path, read, change, error, cause):
    save(store, crashed())
    sql(path, change)
    before = dump(path)
    with pytest.raises(error, match=cause):
        read(store, "a")
    assert dump(path) == before


@each_read
def test_p15_a_session_without_an_append_is_not_found(store, read):
    store.create(header())
    with pytest.raises(errors.SessionNotFoundError):
        read(store, "a")


def legacy():
    prompt = {"content": [text_block("Hi")], "source": {"kind": "user"}}
    result = {"turn": 1, "step": 1, "callId": "c", "content": [], "isError": False}
    replace = {"surfaceOp": {"op": "replace", "start": 3, "end": 3}, "sourceEventSeqs": [3]}
    return (
        Session("a", version=0)
        .add("turn/start", {"turn": 1, "trigger": {"kind": "message"}})
        .add("user/message", prompt, surfaceOp="append")
        .add("steering/message", {"turn": 1, **prompt}, surfaceOp="append")
        .add("tool/result", {**result, "content": [text_block("long")]}, surfaceOp="append")
        .add("tool/result", result, **replace)
        .add("turn/end", {"turn": 1, "reason": {"kind": "disposed"}})
    )


def test_p15_legacy_shapes_are_upgraded_in_memory_only(store, path):
    save(store, legacy())
    before = dump(path)
    start, prompt, steering, _, _, end = store.load("a").events
    assert start.data == {"turn": 1}
    assert (prompt.data["id"], steering.type) == ("legacy-message:a:1", "user/message")
    assert end.data["reason"] == {"kind": "aborted", "reason": {"kind": "disposed"}}
    assert dump(path) == before


def test_p16_load_repairs_once_and_the_log_goes_on_after_the_closers(store, path):
    stored = save(store, crashed()).events
    tear(path, len(stored))
    tear(path, len(stored) + 9)
    view = store.load("a")
    assert dicts(view)[: len(stored)] == stored
    closers = [event.type for event in view.events[len(stored) :]]
    assert closers == ["tool/result", "tool/result", "step/end", "turn/end"]
    assert (seqs(path), counter(path)) == (list(range(len(view.events))), 2)
    repaired = dump(path)
    assert (store.load("a"), dump(path)) == (view, repaired)
    store.append("a", [note(len(view.events))])


def test_p16_a_torn_tail_alone_is_removed(store, path):
    end = len(save(store, finished()).events)
    tear(path, end)
    assert len(store.load("a").events) == end
    assert (len(seqs(path)), counter(path)) == (end, 2)


def test_p16_a_failed_repair_keeps_the_torn_tail(store, path):
    session = finished().begin("Go").reply(calls=[(f"c{n}", "bash", {}) for n in range(99)])
    tear(path, len(save(store, session).events))
    before = dump(path)
    with disk_full(store), pytest.raises(errors.StorageError):
        store.load("a")
    assert dump(path) == before


def test_p16_a_repair_does_not_undo_what_was_written_since_its_read(open_store, store):
    other = open_store()
    session = save(other, finished().begin("Go"))
    end = len(session.events)
    repair = Watch(store, "BEGIN EXCLUSIVE", hold=True)
    loading = start(store.load, "a")
    other.append("a", session.reply("Done").end().events[end:])
    repair.release()
    assert dicts(loading.result()) == session.events


def test_p17_closers_tell_unknown_outcomes_from_unstarted_calls(store):
    end = len(save(store, crashed()).events)
    unknown, unstarted = store.load("a").events[end : end + 2]
    assert unknown.data["error"]["code"] == "TOOL_OUTCOME_UNKNOWN"
    assert "read-only or idempotent" in bytes(unknown.raw).decode()
    assert unstarted.data["error"]["code"] == "TOOL_NOT_STARTED"
    assert (unknown.source_event_seqs, unstarted.source_event_seqs) == ([end - 1], None)


def test_p18_inspect_shows_what_load_would_and_writes_nothing(open_store, store, path):
    tear(path, len(save(store, crashed()).events))
    before = dump(path)
    view = store.inspect("a")
    assert dump(path) == before
    assert view == open_store().load("a")


def test_p18_no_caller_can_change_the_shared_view(store):
    session = save(store, finished().compact("Summary"))
    event = store.inspect("a").events[-1]
    event.data["id"] = "changed"
    event.to_dict()["surfaceOp"]["start"] = 99
    with pytest.raises(TypeError):
        event.surface_op["start"] = 99
    with pytest.raises(AttributeError):
        event.seq = 99
    assert dicts(store.inspect("a")) == session.events


def test_p19_a_live_log_is_returned_as_it_is_and_never_repaired(store, path):
    session = crashed()
    live = store.sessions.create(session.header)
    assert store.inspect("a").events == ()
    with pytest.raises(errors.SessionNotFoundError):
        store.load("a")
    live.extend(session.events)
    assert (dicts(store.inspect("a")), seqs(path)) == (session.events, [])
    with pytest.raises(errors.SessionLiveError, match="mid-turn"):
        store.load("a")
    live.extend(session.end().events[-2:])
    assert dicts(store.load("a")) == session.events
    assert len(seqs(path)) == len(session.events)


@pytest.mark.parametrize("stored", [True, False])
def test_p19_an_id_that_turns_live_in_mid_call_is_live(open_store, store, path, stored):
    session = crashed()
    if stored:
        save(open_store(), session)
    read = Watch(store, "FROM sessions", hold=True)
    calls = [start(store.load, "a"), start(store.inspect, "a")]
    live = store.sessions.create(session.header, session.events)
    read.release()
    assert isinstance(calls[0].exception(), errors.SessionLiveError)
    assert calls[1].result().events == live.events
    assert len(seqs(path)) == live.next_seq == len(session.events) + 1


def test_p20_read_from_gives_the_stored_suffix_alone(store, path):
    events = save(store, crashed()).events
    tear(path, len(events))
    sql(path, "UPDATE events SET data = '{' WHERE seq = 1")
    before = dump(path)
    assert dicts(store.read_from("a", 2)) == events[2:]
    assert store.read_from("a", 2**53 - 1).events == ()
    assert dump(path) == before
    store.sessions.create(header())  # would be refused if the id were cached


def test_p20_a_suffix_may_replace_events_that_lie_before_it(store):
    events = save(store, finished().compact("Summary")).events
    assert dicts(store.read_from("a", len(events) - 1)) == events[-1:]


def test_p20_a_legacy_replacement_gets_the_id_of_an_earlier_result(store):
    save(store, legacy())
    replacement, _ = store.read_from("a", 4).events
    assert replacement.data["message"]["id"] == "legacy-message:a:3"


@pytest.mark.parametrize("from_seq", [-1, 0.5, 2**53, None, True])
def test_p20_from_seq_is_a_safe_integer(store, from_seq):
    with pytest.raises(errors.InvalidInputError, match="from_seq"):
        store.read_from("a", from_seq)


def test_p23_listings_read_no_events(store):
    sessions = [save(store, finished(id)) for id in "ab"]
    store.create(header("unwritten"))
    reads = Watch(store, "events")
    assert sorted((one.to_dict() for one in store.list()), key=str) == [s.header for s in sessions]
    listed = {one.header.id: one.revision for one in store.list_snapshots()}
    assert listed == {id: store.read_stored_revision(id) for id in "ab"}
    assert (store.read_stored_revision("unwritten"), reads.count) == (None, 0)


@pytest.mark.parametrize("created_at", [-1, 2**53])
def test_p23_an_impossible_creation_time_is_an_error(store, path, created_at):
    save(store, finished("a"))
    save(store, finished("b"))
    sql(path, "UPDATE sessions SET created_at = ? WHERE id = 'a'", created_at)
    for call in (store.list, store.list_snapshots, lambda: store.load("a")):
        with pytest.raises(errors.CorruptSessionError, match=r"'a'.*createdAt"):
            call()
    assert store.load("b").meta.id == "b"


def test_p24_a_revision_changes_with_its_session_and_nothing_else(open_store, path, tmp_path):
    def revision(at=path):
        with open_store(at) as store:
            return store.read_stored_revision("a")

    def write(at=path):
        with open_store(at) as store:
            save(store, crashed())
        return revision(at)

    first = write()
    with open_store() as store:
        store.inspect("a")
        save(store, finished("b"))
    assert revision() == first
    others = [write(tmp_path / "other.db"), revision(shutil.copy(path, tmp_path / "copy.db"))]
    with open_store() as store:
        store.append("a", [note(len(store.load("a").events))])
    others.append(revision())
    sql(path, "PRAGMA foreign_keys = ON; DELETE FROM sessions")
    assert len({first, *others, write()}) == 5


def test_p24_rows_and_revision_come_from_one_transaction(open_store, store):
    other = open_store()
    other.create(header())
    other.append("a", [note(0)])
    read = Watch(store, "FROM events", hold=True)
    inspecting = start(store.inspect, "a")
    other.append("a", [note(1)])
    read.release()
    assert dicts(inspecting.result()) == notes(0, 1)
    assert dicts(store.inspect("a")) == notes(0, 2)


CANCELLABLE = [
    ("list",),
    ("list_snapshots",),
    ("read_stored_revision", "a"),
    ("inspect", "a"),
    ("prepare", "a"),
    ("read_from", "a", 0),
]
REASON = TimeoutError("the caller's own, and an OSError")


@pytest.mark.parametrize("call", CANCELLABLE, ids=lambda call: call[0])
def test_p25_a_cancel_before_or_during_a_call_raises_its_reason(store, path, call):
    save(store, crashed())
    method, cancel = getattr(store, call[0]), Cancel()
    statement = Watch(store, "FROM sessions", hold=True)
    running = start(method, *call[1:], cancel=cancel)
    cancel.cancel(REASON)
    statement.release()
    assert running.exception() is REASON
    ran = statement.count
    assert start(method, *call[1:], cancel=cancel).exception() is REASON
    assert (statement.count, counter(path)) == (ran, 1)
    store.prepare("a").release()  # would wait for ever if the cancelled call still held it


@pytest.mark.parametrize("call", CANCELLABLE[3:], ids=lambda call: call[0])
def test_p25_a_queued_call_fails_at_once_and_a_shared_read_goes_on(store, call):
    session = save(store, finished())
    read, first, queued = Watch(store, "FROM events", hold=True), Cancel(), Cancel()
    start(store.inspect, "a", cancel=first)
    waiting = start(getattr(store, call[0]), *call[1:], cancel=queued)
    sharing = start(store.inspect, "a")
    queued.cancel(REASON)
    assert waiting.exception(30) is REASON
    first.cancel()
    read.release()
    assert (dicts(sharing.result()), read.count) == (session.events, 1)
