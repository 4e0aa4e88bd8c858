import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import Event, Header
from dsh_tui.core.log import payloads
from dsh_tui.core.log.state import LogState
from dsh_tui.core.log.surface import fold
from dsh_tui.core.log.text import searchable_text
from dsh_tui.core.log.versions import _PAYLOADS, interpret, upgrade_legacy
from tests.builders import Session, text_block

VERSIONS = range(5)


def events_of(session):
    return [Event.from_dict(event) for event in session.events]


def started(session):
    return LogState.start(msgspec.convert(session.header, Header))


def state_of(session):
    state = started(session)
    state.advance(events_of(session))
    return state


def event(type, data, **envelope):
    return Event.from_dict({"type": type, "seq": 7, "time": 1, "data": data, **envelope})


def busy_session(version):
    session = Session(version=version).begin("first").tool("bash", {"command": "ls"}, "a.txt")
    session.reply("one").end().title("Named").compact("summary")
    return session.begin("second").reply(calls=[("c1", "read", {})])


@pytest.mark.parametrize("version", VERSIONS)
def test_every_version_gives_the_same_facts(version):
    session = busy_session(version)
    state = state_of(session)
    assert (state.title, state.first_prompt, state.turns) == ("Named", "first", 2)
    assert (state.usage.total.total_tokens, state.model) == (3 * 1020, "deepseek-v4-flash")
    assert state.surface == session.surface
    texts = [searchable_text(interpret(one)) for one in events_of(session)]
    call = 'bash\n{"command":"ls"}'
    expected = ["first", call, call, "a.txt", "one", "summary", "second", "read\n{}"]
    assert [text for text in texts if text] == expected


@given(st.sampled_from(VERSIONS), st.integers(0, 20))
def test_a_stored_state_goes_on_like_a_fresh_one(version, cut):
    session = busy_session(version)
    state, events = started(session), events_of(session)
    state.advance(events[:cut])
    state = msgspec.msgpack.decode(msgspec.msgpack.encode(state), type=LogState)
    state.advance(events[cut:])
    assert state == state_of(session)


def test_a_replacement_runs_by_position_and_a_broken_one_costs_only_itself():
    def replacing(start, end):
        return event("user/message", {}, surfaceOp={"op": "replace", "start": start, "end": end})

    nodes = [1, 6, 3, 4]
    assert (fold(nodes, replacing(6, 3)), nodes) == ([6, 3], [1, 7, 4])
    nodes = [1, 6, 3]
    assert (fold(nodes, replacing(3, 6)), nodes) == ([], [1, 6, 3, 7])


@pytest.mark.parametrize(("version", "output_tokens"), [(0, 25), (4, 25)])
def test_a_failed_attempt_counts_beside_its_retry(version, output_tokens):
    session = Session(version=version).begin("hi")
    chunk = {"type": "usage", "usage": {"inputTokens": 1, "outputTokens": 5}}
    if version:
        session.add("assistant/attempt", {**session.at, "stream": [{"chunk": chunk}]})
    else:
        session.add("assistant/chunk", {**session.at, "chunk": chunk})
    session.add("llm/retry-started", session.at).reply("ok")
    assert state_of(session).usage.total.output_tokens == output_tokens


def test_a_queued_prompt_is_undelivered_until_it_is_logged():
    session = Session()
    prompt = session.message("user", [text_block("later")], {"kind": "user"})
    splice = {"target": "next-turn", "start": 0}
    for change in ({"inserted": [prompt]}, {"inserted": [], "removedCount": 1}):
        session.add("agent/inbox/spliced", splice | change)
        (queued,) = state_of(session).inbox.undelivered_prompts()
        assert (queued.seq, queued.message.text()) == (0, "later")
    session.add("user/message", prompt, surfaceOp="append")
    assert state_of(session).inbox.undelivered_prompts() == []


def test_a_delivery_leaves_cancelled_prompts_in_their_order():
    session, splice = Session(), {"target": "next-turn", "start": 0}
    prompts = []
    for text in "abc":
        prompts.append(session.message("user", [text_block(text)], {"kind": "user"}))
        session.add("agent/inbox/spliced", splice | {"inserted": prompts[-1:]})
    session.add("agent/inbox/spliced", splice | {"inserted": [], "removedCount": 3})
    inbox = state_of(session.add("user/message", prompts[1], surfaceOp="append")).inbox
    assert [one.message.text() for one in inbox.undelivered_prompts()] == ["a", "c"]


def test_the_last_inherited_marker_is_the_cut():
    session = Session(isSeeded=True).turn("a").add("subagent/descriptor", {"label": "parent's"})
    session.add("session/end-seed", {"inherited": True}).add("session/end-seed", {})
    assert (state_of(session).inherited, state_of(session).label) == (7, "")


@pytest.mark.parametrize(
    ("type", "data", "text"),
    [
        ("steering/message", {"turn": 1, "content": [text_block("x")], "source": {}}, "x"),
        ("assistant/message", {"content": [text_block("x")], "provenance": {}}, "x"),
        ("tool/result", {"callId": "c", "content": [text_block("x")], "isError": False}, "x"),
        ("turn/end", {"reason": {"kind": "disposed"}}, "aborted"),
        ("turn/end", {"reason": {"kind": "error", "step": 1, "message": "x"}}, "error\nx"),
    ],
)
def test_legacy_shapes_read_like_released_ones(type, data, text):
    old = event(type, data)
    new = upgrade_legacy(old, "s")
    assert searchable_text(interpret(old)) == searchable_text(interpret(new)) == text
    assert new is not old
    assert upgrade_legacy(new, "s") is new
    assert old.data == data


def test_text_is_trimmed_as_javascript_does():
    message = event("user/message", {"content": [text_block("\ufeff a\x85"), text_block(" ")]})
    assert searchable_text(interpret(message)) == "a\x85"


def test_an_odd_field_or_a_lone_surrogate_costs_nothing_else():
    data = {"id": 5, "content": [7, {"type": "text", "text": "a\ud800b"}], "source": "user"}
    odd = event("user/message", data)
    assert interpret(odd) == payloads.Message(content=[payloads.Block("text", "a\ufffdb")])
    assert odd.data == data


NAMES = "message content source reason kind type text usage turn inserted todos error stream chunk"
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | st.sampled_from(["text", "error", "tool-result"]),
    lambda inner: st.lists(inner) | st.dictionaries(st.sampled_from(NAMES.split()), inner),
    max_leaves=12,
)


@given(JSON, JSON)
def test_any_payload_of_any_type_is_taken_in(data, surface_op):
    state = LogState(4, open_turn=state_of(busy_session(4)).open_turn)
    steps = state.advance(event(type, data, surfaceOp=surface_op) for type in _PAYLOADS)
    assert all(isinstance(searchable_text(step.payload), str) for step in steps)
    assert state.next_seq == 8
