"""What a mended log holds."""

import json
import random
from contextlib import closing

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_tui.core import open_store
from dsh_tui.core.repair.mending import mend, remaining_flaws
from tests.builders import Session, frame, lines, text_block
from tests.core.recovery.cases import CALLS, collided
from tests.core.repair import damage
from tests.core.repair.stores import apply, plan
from tests.core.stores.samples import packed


def mended_events(mended):
    return [json.loads(line) for line in b"".join(mended.pieces(compressed=False)).splitlines()[1:]]


def each_mended(path):
    with closing(open_store(path)) as store:
        return [mend(store, entry) for entry in store.entries()]


def repaired(root, session, events=None):
    """Save it with these events, repair it, and read it back."""
    session.events = session.events if events is None else events
    session.save(root)
    (repair,) = apply(root).values()
    assert (repair.status, plan(root)) == ("repaired", {})
    return repair, damage.events_of(root / repair.log)


def of_type(events, event_type):
    return [event["data"] for event in events if event["type"] == event_type]


def test_a_sound_log_passes_through_unchanged(reference):
    logs = [
        one
        for name in ("", "-crashed", "-repaired")
        for one in each_mended(reference / f"corpus/jsonl-v4{name}")
    ]
    assert len(logs) > 20
    for mended in logs:
        with closing(open_store(mended.entry.path)) as store:
            stored = [row.to_dict() for batch in store.read(mended.entry) for row in batch.rows]
        assert (mended.flaws, mended_events(mended)) == ([], stored)


def test_the_turns_of_both_writers_are_kept_and_the_closers_go(tmp_path):
    collided(tmp_path)
    (repair,) = apply(tmp_path).values()
    events = damage.events_of(tmp_path / repair.log)
    assert damage.speech_in(events) == {
        "Fix the cart",
        "The **cart** is fixed.",
        "Now the coupons",
        "Coupons work.",
    }
    assert [end["reason"]["kind"] for end in of_type(events, "turn/end")] == ["completed"] * 2


def test_what_is_made_up_is_marked_and_claims_no_success(tmp_path):
    session = Session().begin("go").reply(calls=CALLS).call(*CALLS[0]).result("a", "kept").end()
    stored = {event["time"] for event in session.events}
    _, events = repaired(tmp_path, session)
    made_up = [event for event in events if event["data"].get("repairedBy") == "dsh-tui"]
    assert len(events) - len(made_up) == len(stored)
    results = of_type(made_up, "tool/result")
    assert [(one["message"]["isError"], one["error"]["code"]) for one in results] == [
        (True, "TOOL_OUTCOME_UNKNOWN")
    ] * 2


def test_an_upgraded_parent_lists_its_subagents(tmp_path):
    Session("child", 0, parentSession="session-a", origin="subagent").turn("hi").save(tmp_path)
    Session("fork", 0, parentSession="session-a").turn("hi").save(tmp_path)
    _, events = repaired(tmp_path, Session(version=0).turn("hi").add("mine/x", {}))
    assert [one["childId"] for one in of_type(events, "subagent/catalog")] == ["child"]


def test_plugin_events_are_kept(tmp_path):
    repair, events = repaired(tmp_path, Session().turn("hi").add("tally/opened", {"n": 1}))
    assert (events[-1]["type"], events[-1]["data"], events[-1]["ignorable"], repair.lost) == (
        "plugin:tally/opened", {"n": 1}, True, [],
    )  # fmt: skip


def queued_turn(session, text):
    message = {
        "id": text,
        "role": "user",
        "content": [text_block(text)],
        "source": {"kind": "user"},
    }
    splice = {"target": "next-turn", "start": 0}
    session.add("agent/inbox/spliced", splice | {"inserted": [message]})
    session.turn_number, session.step_number = session.turn_number + 1, 1
    session.add("turn/start", {"turn": session.turn_number})
    session.add("agent/inbox/spliced", splice | {"removedCount": 1, "inserted": []})
    session.add("step/start", session.at).add("user/message", message, surfaceOp="append")
    return session.reply("Done.").end()


@pytest.mark.parametrize("lost", [{2}, {4}, {2, 3, 4}, {0}])
def test_a_prompt_is_neither_lost_nor_sent_again(tmp_path, lost):
    session = queued_turn(queued_turn(Session(), "drop the table"), "thanks")
    _, events = repaired(
        tmp_path, session, [one for one in session.events if one["seq"] not in lost]
    )
    assert [one["id"] for one in of_type(events, "user/message")] == ["drop the table", "thanks"]
    splices = of_type(events, "agent/inbox/spliced")
    assert sum(len(one["inserted"]) - one.get("removedCount", 0) for one in splices) == 0


def test_a_reply_comes_back_from_its_chunks(tmp_path):
    session = Session(version=0).begin("hi")
    finish = {"type": "finish", "reason": {"kind": "stop"}}
    session.add("x", {}).add("x", {}).add("assistant/chunk", session.at | {"chunk": finish})
    events = session.reply("Half a sentence").end().events
    rows = [*events[:3], packed(3, ["Half a ", "sentence"]), events[5], *events[7:]]
    assert damage.speech_in(repaired(tmp_path, session, rows)[1]) == {"hi", "Half a sentence"}


def test_half_an_emoji_counts_only_while_the_model_sees_it(tmp_path):
    session = Session().turn("cut \ud83d")
    assert damage.speech_in(repaired(tmp_path / "a", session)[1]) == {"cut \ufffd", "Done."}
    Session().title("cut \ud83d").turn("whole 😀").save(tmp_path / "b")
    assert plan(tmp_path / "b") == {}


BYTES = {
    "first byte": lambda data: b"x" + data[1:],
    "skippable frame": lambda data: data + b"\x50\x2a\x4d\x18\x01\0\0\0x",
    "one frame": lambda data: frame(damage.text_of(data)),
    "joined lines": lambda data: frame(b"\n") + frame(damage.text_of(data).replace(b"}\n", b"}\v")),
    "fractional time": lambda data: frame(damage.text_of(data).replace(b"500,", b"500.5,")),
}


@pytest.mark.parametrize("case", BYTES)
def test_no_readable_event_is_lost_to_damaged_bytes(tmp_path, case):
    session = Session(cwd="/home/dev/my-shop").turn("one").turn("two", "Also done.")
    Session("neighbour", cwd="/home/dev/my-shop").turn("hi").save(tmp_path)
    log = session.save(tmp_path)
    log.write_bytes(BYTES[case](log.read_bytes()))
    assert apply(tmp_path)[session.id].status == "repaired"
    kept = [event for event in damage.events_of(log) if "repairedBy" not in event["data"]]
    assert [event["type"] for event in kept] == [event["type"] for event in session.events]
    assert b'"cwd":"/home/dev/my-shop"' in damage.text_of(log.read_bytes())


def story(version):
    session = queued_turn(Session(version=version), "first").title("A title")
    session.begin("second").reply("Starting.", calls=CALLS)
    for call in CALLS:
        session.call(*call)
    for call in CALLS:
        session.result(call[0], "output")
    session.next_step().reply("Finished.").end()
    return queued_turn(session.begin("third").compact("A summary").reply("Again.").end(), "last")


@settings(max_examples=150)
@given(st.integers(0, 10**9), st.sampled_from([0, 3, 4]), st.booleans())
def test_any_damage_is_mended_at_once_and_keeps_what_can_be_read(
    tmp_path_factory, seed, version, compressed
):
    session, root = story(version), tmp_path_factory.mktemp("root")
    data = damage.damaged(
        session.text().splitlines(keepends=True), random.Random(seed), compressed=compressed
    )
    session.save(root, compressed).write_bytes(data)
    (mended,) = each_mended(root)
    if mended.header:
        assert remaining_flaws(mended) == []
    assert damage.readable_speech(data) & damage.speech_in(session.events) <= damage.speech_in(
        mended_events(mended)
    )


ODD_VALUES = [None, "", "x", -1, 1.5, True, [], [None], {}, {"kind": []}, [{"type": {}}], "\ud83d"]


def places(value):
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        yield value, key
        if isinstance(item, dict | list):
            yield from places(item)


@settings(max_examples=200)
@given(st.integers(0, 10**9), st.sampled_from([0, 3, 4]))
def test_any_value_in_any_field_is_mended(tmp_path_factory, seed, version):
    session, rng, root = story(version), random.Random(seed), tmp_path_factory.mktemp("root")
    events = json.loads(json.dumps(session.events))
    for holder, key in rng.sample(list(places(events)), 4):
        holder[key] = rng.choice(ODD_VALUES)
    session.save(root, False).write_bytes(
        session.text().splitlines(keepends=True)[0] + lines(events)
    )
    assert [remaining_flaws(mended) for mended in each_mended(root)] == [[]]
