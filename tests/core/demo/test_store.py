import re
import shutil
import tempfile
import threading
from itertools import pairwise

import msgspec
import pytest

from dsh_tui.core import DshError, Scope, SessionQuery, find_calls, find_changes
from dsh_tui.core.catalog.condition import condition_of
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.demo.script import DAY, MINUTE, prose
from dsh_tui.core.demo.store import demo_store
from dsh_tui.core.demo.stories import rollout
from dsh_tui.core.log.model import Event, Header
from dsh_tui.core.log.text import searchable_text
from dsh_tui.core.log.versions import interpret
from dsh_tui.core.log.vocabulary import SCHEMA_15_TYPES
from tests.core.log.checking import first_violation
from tests.core.persistence.support import dicts, until
from tests.reference import Peer

NOW = 1_780_000_000_000


def read_all():
    with demo_store(NOW, keep_writing=False) as store:
        return [SessionLog.read(store, entry) for entry in store.entries()]


@pytest.fixture(scope="module")
def logs():
    return read_all()


def titled(logs, words):
    [log] = [log for log in logs if words in log.summary().label]
    return log


def growing(store):
    return max(store.sessions, key=lambda session: session.header.created_at)


def test_a_session_has_a_plan_for_the_changes_view(logs):
    with demo_store(NOW, keep_writing=False) as store, SessionQuery(store) as query:
        changes = find_changes(query, titled(logs, "Move pricing").header.id)
    assert changes.plan.startswith("# Give totals") and changes.files and changes.commands


def test_the_same_moment_gives_the_same_sessions(logs):
    assert [(log.header, log.rows) for log in read_all()] == [(x.header, x.rows) for x in logs]


def test_the_sessions_are_sound_and_spread_over_projects_and_weeks(logs):
    for log in logs:
        assert first_violation(log.header, log.rows, SCHEMA_15_TYPES) is None
        assert all(a.time <= b.time for a, b in pairwise(log.rows))
    ages = sorted(NOW - log.rows[-1].time for log in logs)
    assert 0 <= ages[0] < MINUTE and ages[1] > 2 * MINUTE and ages[-1] > 14 * DAY
    assert len({log.header.cwd for log in logs}) == 4


def test_it_shows_each_kind_of_content(logs):
    types = {row.type for log in logs for row in log.rows}
    assert types >= {"todo/write", "approval/decided", "llm/retry", "request/context"}
    text = b"".join(bytes(row.raw) for log in logs for row in log.rows).decode()
    for sign in ("缓存", "\\u001b[31m", "[exit code: 1]", '"oldText"', '"totalLines"', "|---|"):
        assert sign in text
    assert not re.search("[«»]", text)
    parents = {
        log.header.origin: log.header.parent_session for log in logs if log.header.parent_session
    }
    assert parents.keys() == {"subagent", None}
    assert set(parents.values()) < {log.header.id for log in logs}


def test_it_shows_each_condition_and_a_file_with_a_history():
    with demo_store(keep_writing=False) as store, SessionQuery(store, ":memory:") as query:
        changes = [one for one in find_calls(query, files="pricing.py") if one.call.tool != "read"]
        delegated = [
            one.call.outcome for one in find_calls(query, Scope("trailmap"), tools="subagent")
        ]
        conditions = {condition_of(info) for info in query.sessions()}
    assert sorted(delegated) == ["ok", "ok", "running"]
    assert len({one.session.id for one in changes}) == 3
    assert conditions == {
        *("ok", "running", "interrupted", "needs-approval", "needs-answer", "idle", "failed"),
        "empty",
    }


def test_one_session_loses_its_cache_twice(logs):
    replies = [row for row in titled(logs, "Move pricing").rows if row.type == "assistant/message"]
    assert [row.data["usage"]["cacheReadTokens"] for row in replies[1:]].count(0) == 2


def test_a_compaction_shadows_words_that_search_can_find(logs):
    log = titled(logs, "Postmortem")
    hits = [row for row in log.rows if "thundering herd" in searchable_text(interpret(row))]
    assert {row.seq in log.replaced_by for row in hits} == {True}


def test_one_crash_is_fresh_and_one_was_repaired(logs):
    state = titled(logs, "按月分区").state
    codes = [event.data["error"]["code"] for event in state.closers() if event.surface_op]
    assert codes == ["TOOL_OUTCOME_UNKNOWN", "TOOL_NOT_STARTED"]
    assert len(state.inbox.undelivered_prompts()) == 1
    rows = titled(logs, "bundle").rows
    ends = [row.data["reason"]["kind"] for row in rows if row.type == "turn/end"]
    assert ends == ["interrupted", "completed"]


def test_the_live_session_starts_in_mid_reply():
    with demo_store(NOW, keep_writing=False) as store:
        live = growing(store)
        assert live.events[-1].data["chunk"]["type"] == "text-delta"
        assert store.read_from(live.id, 0).events == live.events


def test_the_live_session_grows_and_nothing_is_left_behind(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path))
    threads = set(threading.enumerate())
    with pytest.raises(KeyboardInterrupt), demo_store() as store:
        live = growing(store)
        end = live.next_seq
        until(lambda: store.read_from(live.id, end).events)
        assert store.location.startswith(str(tmp_path.resolve()))
        raise KeyboardInterrupt
    assert list(tmp_path.iterdir()) == []
    until(lambda: set(threading.enumerate()) <= threads)


def test_the_live_story_is_long_sound_and_bounded():
    header, past, future = rollout.session(NOW)
    events = list(map(Event.from_dict, [*past, *future]))
    assert first_violation(msgspec.convert(header, Header), events, SCHEMA_15_TYPES) is None
    assert events[-1].type == "turn/end" and events[-1].time > NOW + 20 * MINUTE
    assert len(events) < 20_000


def test_no_temporary_folder_is_a_clear_error(tmp_path, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(tmp_path / "missing"))
    with pytest.raises(DshError, match="TMPDIR"), demo_store():
        pass


def test_prose_is_unwrapped_outside_lists_and_code():
    text = "One\ntwo，缓存\n击穿\n\n- a\n  b\n- c\n\n```\nx\ny\n```"
    assert prose(text) == "One two，缓存击穿\n\n- a b\n- c\n\n```\nx\ny\n```"


def test_the_harness_accepts_every_session(reference, tmp_path):
    with demo_store(NOW, keep_writing=False) as store:
        ours = {header.id: dicts(store.read_from(header.id, 0)) for header in store.list()}
        store.close()
        copy = shutil.copy(store.location, tmp_path)
    with Peer("--store", copy) as peer:
        for id, events in ours.items():
            assert peer.call("readSession", sessionId=id)["events"][: len(events)] == events
        assert len(peer.call("searchSessions", query="pgbouncer")["items"]) == 1
