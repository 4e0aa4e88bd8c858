import time

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.catalog.summary import judge
from tests.builders import Session
from tests.writers import holding_lock, needs_lock_table


def now():
    return int(time.time() * 1000)


def state_of(path, grew_at=0):
    store = open_store(path)
    (entry,) = store.entries()
    return judge(store, entry, SessionLog.read(store, entry).summary(), grew_at)


@needs_lock_table
def test_the_lock_tells_running_from_interrupted_at_once(tmp_path):
    log = Session(time=now() - 5000).begin("hi").save(tmp_path)
    assert state_of(tmp_path) == ("interrupted", True)
    assert not log.with_name("session.lock").exists()
    with holding_lock(log) as harness:
        assert state_of(tmp_path) == state_of(log) == ("running", True)
        harness.kill()
        harness.wait()
        assert state_of(tmp_path) == ("interrupted", True)


@needs_lock_table
def test_a_held_session_is_ok_when_idle_and_running_in_mid_write(tmp_path):
    log = Session().turn("hi").save(tmp_path)
    with holding_lock(log):
        assert state_of(tmp_path)[0] == "ok"
        log.write_bytes(log.read_bytes() + b"\x28\xb5\x2f\xfd\x04")
        assert state_of(tmp_path)[0] == "running"
    assert state_of(tmp_path)[0] == "torn"


@pytest.mark.parametrize(
    ("seconds_ago", "state"), [(10, "running"), (200, "interrupted"), (-600, "interrupted")]
)
def test_without_a_lock_recent_events_mean_running(tmp_path, seconds_ago, state):
    Session(version=0, time=now() - seconds_ago * 1000).begin("hi").save(tmp_path)
    assert state_of(tmp_path) == (state, False)
    assert state_of(tmp_path, grew_at=now()) == ("running", False)
