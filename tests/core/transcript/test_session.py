import os
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import open_store
from dsh_tui.core.transcript.session import OpenSession
from dsh_tui.core.transcript.stream import streamed_blocks
from dsh_tui.render.cards import FULL
from dsh_tui.render.describe import describe
from dsh_tui.render.export import event_lines
from dsh_tui.render.terminal import Printer
from tests.builders import Session
from tests.core.transcript.samples import chunk, kinds, moment, nested, queue, showcase
from tests.render.looking import overview


def catch_up(session):
    for _ in session.catch_up(session.store.entries()[0]):
        pass
    return session.now


def outline(now):
    return [(item.identity, item.failed, [e.seq for e in item.events]) for item in now.timeline]


@pytest.mark.parametrize("version", [0, 3, 4])
def test_a_call_and_its_result_are_one_item(tmp_path, version):
    session = Session(version=version).begin("Go").tool("bash", {"command": "ls"}, "a\nb")
    now = moment(session.reply("Done", "Hm").end(), tmp_path)
    assert kinds(now) == ["turn", "prompt", "call", "reasoning", "reply"]
    call = now.timeline[2]
    assert [one.type for one in call.events] == ["assistant/message", "tool/call", "tool/result"]
    assert (call.elapsed_ms, call.failed) == (500, False)


def test_injected_text_is_no_prompt(tmp_path):
    session = Session(version=0).begin("Go").say("Now", {"kind": "plugin", "plugin": "time"})
    assert kinds(moment(session.end(), tmp_path)) == ["turn", "prompt", "context"]


def test_a_queued_prompt_shows_once(tmp_path):
    session = Session()
    message = queue(session, "Later")
    assert kinds(moment(session, tmp_path)) == ["queued"]
    session.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "removedCount": 1})
    session.add("user/message", message, surfaceOp="append")
    assert kinds(moment(session, tmp_path)) == ["prompt"]


def test_a_crash_ends_with_closers_that_know_their_calls(tmp_path):
    now = moment(showcase(), tmp_path)
    closers = now.timeline.tail
    assert [one.call and one.call.name for one in closers] == ["bash", "grep", None, None]
    assert [now.record(one.events[0])["synthetic"] for one in closers] == [True] * 4
    assert "synthetic" not in now.record(now.event(now.events - 1))


def test_every_event_is_located_at_an_item_that_holds_it(tmp_path):
    session = showcase().call("outer", "run_code", {"code": "x"})
    nested(session, "bash", {"command": "ls"}, "out").add("todo/write", {"todos": []})
    queue(session, "Never sent")
    now = moment(session, tmp_path)
    for seq in range(now.events + len(now.closers)):
        found = [now.timeline[index] for index in now.timeline.locate(seq)]
        assert found
        if not now.event(seq).type.startswith(("step/", "session/")):
            assert all(seq in [event.seq for event in item.events] for item in found)


def test_a_running_reply_grows_and_then_settles(tmp_path):
    session = chunk(Session(version=0, time=int(time.time() * 1000) - 9000).begin("Go"), "Hel")
    with closing(open_store(session.save(tmp_path))) as store:
        reading = OpenSession.read(store, store.entries()[0])
        assert (kinds(reading.now)[-1], reading.now.closers) == ("stream", [])
        chunk(session, "lo").save(tmp_path)
        assert streamed_blocks(catch_up(reading).timeline.tail[0].events)[0].text == "Hello"
        session.reply("Hello").end().save(tmp_path)
        assert kinds(catch_up(reading)) == ["turn", "prompt", "reply"]
        assert catch_up(reading) is reading.now


def test_a_failed_attempt_is_kept_apart_from_its_retry(tmp_path):
    session = chunk(Session(version=0).begin("Go"), "Half").add("llm/retry", {"retry": 1})
    now = moment(chunk(session, "Whole").reply("Whole").end(), tmp_path)
    assert kinds(now) == ["turn", "prompt", "attempt", "note", "reply"]


def test_a_log_that_starts_over_leaves_the_old_moment_whole(tmp_path):
    path = Session().turn("One").turn("Two").save(tmp_path)
    with closing(open_store(path)) as store:
        reading = OpenSession.read(store, store.entries()[0])
        before = reading.now
        os.replace(Session().turn("Other").save(tmp_path / "new"), path)
        assert len(catch_up(reading).timeline) == 3
    assert (len(before.timeline), len(before.rows)) == (6, 12)


def test_damage_is_marked_before_the_closers(tmp_path):
    session = Session().begin("Go")
    with session.save(tmp_path).open("ab") as log:
        log.write(b"\0" * 40)
    assert kinds(moment(session, tmp_path)) == ["turn", "prompt", "damage", "closer", "closer"]


@given(st.lists(st.integers(1, 45), max_size=6).map(sorted))
def test_following_builds_what_one_read_does(tmp_path_factory, cuts):
    root, session = tmp_path_factory.mktemp("store"), showcase()
    events, session.events = session.events, []
    with closing(open_store(session.save(root))) as store:
        reading = OpenSession.read(store, store.entries()[0])
        for cut in (*cuts, None):
            session.events = events[:cut]
            session.save(root)
            catch_up(reading)
    assert outline(reading.now) == outline(moment(session, root))


def everything_in(now):
    events = [*event_lines(now), *(now.links(event) for event in now.events_from())]
    cards = [
        *Printer(None, False, FULL, True).news(now),
        *(describe(one, now) for one in now.turns),
    ]
    cards += overview(now)
    return repr((events, cards, list(now.timeline), now.surface(), list(now.requests), now.summary))


@pytest.mark.parametrize("version", [0, 4])
def test_a_moment_stays_as_it_was_while_its_log_grows_and_is_compacted(tmp_path, version):
    session = showcase(version=version).result("c1", "started background job j").end()
    session.compact("Again.").turn("And?").add("job/settled", {"jobId": "j", "status": "failed"})
    events, session.events = session.events, []
    with closing(open_store(session.save(tmp_path))) as store:
        reading, seen = OpenSession.read(store, store.entries()[0]), []
        for event in events:
            session.events.append(event)
            session.save(tmp_path)
            now = catch_up(reading)
            seen.append((now, everything_in(now)))
    assert [now.events for now, _ in seen] == list(range(1, len(events) + 1))
    for now, before in seen:
        assert everything_in(now) == before
