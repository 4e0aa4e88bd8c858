"""The writer and its registry as stores that the browser can read."""

import pytest

from dsh_tui.core import open_store as open_read_only
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.persistence.live import LiveSessions
from tests.core.persistence.support import crashed, finished, header, note, notes, save, sql


def rows(batches):
    return [row.to_dict() for batch in batches for row in batch.rows]


@pytest.mark.parametrize("in_memory", [True, False])
def test_stored_rows_are_read_incrementally(open_store, path, in_memory):
    store = open_store(":memory:" if in_memory else path)
    assert (store.transient, store.entries()) == (in_memory, [])
    events = save(store, crashed()).events
    [entry] = store.entries()
    [batch] = store.read(entry)
    assert rows([batch]) == events
    store.append("a", [note(len(events))])
    [grown] = store.entries()
    assert grown.key == entry.key and grown.revision != entry.revision
    assert rows(store.read(grown, batch.position)) == [note(len(events))]
    store.close()
    assert len(store.entries()) == (not in_memory)


def test_a_session_that_load_refuses_is_still_browsed(store, path):
    save(store, finished())
    sql(path, "DELETE FROM events WHERE seq = 3")
    log = SessionLog.read(store, store.entries()[0])
    assert (len(log.rows), log.findings.verdict) == (3, "corrupt")


def test_a_reader_in_this_process_does_not_cripple_the_writer(store, path):
    end = len(save(store, finished()).events)
    reader = open_read_only(str(path))
    assert reader.entries() == store.entries()
    store.append("a", [note(end)])
    assert len(SessionLog.read(reader, reader.entries()[0]).rows) == end + 1


def test_a_live_entry_stands_in_for_the_stored_one(store):
    live = store.sessions.create(header())
    live.extend([note(0)])
    live.flush()
    [entry], [stored] = store.sessions.entries(), store.entries()
    assert (entry.key, entry.name, entry.live, stored.live) == (stored.key, "a", True, False)
    assert (
        store.sessions.transient and store.sessions.is_held(entry, 0) and store.is_held(stored, 0)
    )
    live.close()
    assert (store.sessions.entries(), store.is_held(stored, 0)) == ([], None)
    assert SessionLog.read(store.sessions, entry).findings.damage.kind == "unreadable"


def test_a_live_log_is_read_in_slices_and_from_a_position():
    sessions = LiveSessions()
    live = sessions.create(header())
    live.extend(notes(0, 9000))
    [entry] = sessions.entries()
    first, last = sessions.read(entry)
    assert (first.fresh, first.findings, last.fresh) == (True, None, False)
    assert rows([first, last]) == notes(0, 9000)
    live.extend([note(9000)])
    assert sessions.entries()[0].revision != entry.revision
    [more] = sessions.read(entry, last.position)
    assert (more.fresh, rows([more])) == (False, [note(9000)])
    live.close()
    sessions.create(header()).extend([note(0, "again")])
    [again] = sessions.read(entry, last.position)
    assert (again.fresh, rows([again])) == (True, [note(0, "again")])


def test_subscribers_hear_of_each_change_and_may_call_back(store):
    commits, changes = [], []
    stop = store.subscribe(lambda: commits.append(len(store.read_from("a", 0).events)))
    store.sessions.subscribe(lambda: changes.append([one.next_seq for one in store.sessions]))
    with store.sessions.create(header()) as live:
        live.append("turn/start", {"turn": 1})
        assert commits == []
    store.load("a")
    store.inspect("a")
    stop()
    store.append("a", [note(2)])
    assert (commits, changes) == ([1, 2], [[0], [1], []])


def test_a_failing_subscriber_does_not_fail_the_append(store, caplog):
    store.subscribe(lambda: 1 / 0)
    save(store, finished())
    assert "division by zero" in caplog.text
