import pytest

from dsh_tui.core.cancel import Cancel, CancelledError
from dsh_tui.core.persistence import errors
from tests.core.persistence.support import (
    Watch,
    counter,
    crashed,
    dicts,
    finished,
    note,
    save,
    seqs,
    sql,
    start,
)


def test_p21_the_least_recently_used_session_is_evicted(open_store):
    store = open_store(prepared_session_cache_size=2)
    a, b, _ = (save(store, finished(id)).id for id in "abc")
    views = {id: store.inspect(id) for id in "abac"}
    assert store.inspect(a) is views[a]
    assert store.inspect(b) is not views[b]


def test_p21_concurrent_readers_share_one_read(store):
    save(store, crashed())
    read = Watch(store, "ORDER BY seq", hold=True)
    calls = [start(call, "a") for call in (store.inspect, store.inspect, store.load)]
    read.release()
    assert len({id(call.result()) for call in calls}) == read.count == 1


def test_p21_a_failure_is_not_cached(store, path):
    save(store, finished())
    sql(path, "UPDATE sessions SET version = 9")
    with pytest.raises(errors.UnsupportedError):
        store.inspect("a")
    sql(path, "UPDATE sessions SET version = 0")
    assert store.inspect("a").meta.version == 0


@pytest.mark.parametrize("elsewhere", [True, False])
@pytest.mark.parametrize("read", ["inspect", "load", "prepare"])
def test_p21_a_stale_entry_is_read_again(open_store, store, read, elsewhere):
    events = save(store, finished()).events
    store.inspect("a")
    (open_store() if elsewhere else store).append("a", [note(len(events))])
    assert dicts(getattr(store, read)("a")) == [*events, note(len(events))]


def test_p21_an_append_drops_the_entry(store):
    session = save(store, finished())
    store.inspect("a")
    store.append("a", [note(len(session.events))])
    assert store.sessions.create(session.header)  # refused while the id is cached


def test_p22_a_reservation_is_repaired_kept_and_not_live(open_store, path):
    store = open_store(prepared_session_cache_size=1)
    end = len(save(store, crashed()).events) + 4
    save(store, finished("b"))
    with store.prepare("a") as reserved:
        assert (len(seqs(path)), store.sessions.get("a")) == (end, None)
        store.inspect("b")
        assert store.inspect("a").events is reserved.events
        with pytest.raises(errors.SessionReservedError):
            store.append("a", [note(end)])
    assert store.inspect("a").events is reserved.events
    store.append("a", [note(end)])
    assert counter(path) == 3


@pytest.mark.parametrize("call", ["load", "prepare"])
def test_p22_load_and_prepare_wait_for_a_release(store, call):
    save(store, finished())
    with store.prepare("a") as reserved:
        waiting = start(getattr(store, call), "a")
        assert not waiting.done()
        store.inspect("a")
    assert waiting.result().events is reserved.events


def test_p22_waiters_see_a_resume_a_cancel_and_the_close(store):
    save(store, finished("a"))
    save(store, finished("b"))
    reserved, other, cancel = store.prepare("a"), store.prepare("b"), Cancel()
    cancelled = start(store.prepare, "a", cancel=cancel)
    loading, preparing, closed = (
        start(store.load, "a"),
        start(store.prepare, "a"),
        start(store.load, "b"),
    )
    cancel.cancel()
    assert isinstance(cancelled.exception(30), CancelledError)
    live = reserved.resume()
    assert loading.result(30).events == live.events
    assert isinstance(preparing.exception(30), errors.SessionLiveError)
    store.close()
    assert isinstance(closed.exception(30), errors.ClosedError)
    with pytest.raises(errors.ClosedError):
        other.resume()


@pytest.mark.parametrize("hold", ["inspect", "prepare"])
def test_p22_only_the_reserved_session_may_go_live(store, hold):
    session = save(store, finished())
    getattr(store, hold)("a")
    with pytest.raises(errors.SessionExistsError, match="resume"):
        store.sessions.create(session.header, session.events)
    assert list(store.sessions) == []


def test_p22_a_reservation_ends_once(store):
    save(store, finished())
    first = store.prepare("a")
    first.release()
    second = store.prepare("a")
    first.release()
    with pytest.raises(errors.ClosedError, match="prepare it again"):
        first.resume()
    with pytest.raises(errors.SessionReservedError):
        store.append("a", [note(len(second.events))])
