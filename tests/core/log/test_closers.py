import pytest

from dsh_tui.core.log.model import Event
from dsh_tui.core.log.state import LogState
from tests.builders import Session

CALLS = [(id, "bash", {}) for id in "abc"]


def closers(session):
    state = LogState(session.version)
    state.advance(map(Event.from_dict, session.events))
    return [event.to_dict() for event in state.closers()]


def test_a_closed_turn_needs_none():
    assert closers(Session()) == closers(Session().turn("hi").title("t")) == []


def test_only_an_open_step_is_closed():
    session = Session().begin("hi")
    assert [one["type"] for one in closers(session)] == ["step/end", "turn/end"]
    session.add("step/end", session.at)
    data = {"turn": 1, "reason": {"kind": "interrupted"}}
    assert closers(session) == [{"type": "turn/end", "seq": 4, "time": session.time, "data": data}]


@pytest.mark.parametrize("version", range(5))
def test_pending_calls_are_answered_in_order(version):
    session = Session(version=version).begin("hi").reply(calls=CALLS)
    session.call(*CALLS[0]).result("a", "ok").call(*CALLS[1])
    started, waiting, *ends = closers(session)
    assert [one["seq"] for one in (started, waiting, *ends)] == [7, 8, 9, 10]
    assert started["data"]["error"]["code"] == "TOOL_OUTCOME_UNKNOWN"
    assert waiting["data"]["error"]["code"] == "TOOL_NOT_STARTED"
    assert (started["sourceEventSeqs"], "sourceEventSeqs" in waiting) == ([6], False)
    message = waiting["data"]["message"]
    assert message["id"] == "interrupted-tool-result-c-8"
    assert message["role"] == ("tool" if version == 4 else "user")


@pytest.mark.parametrize(("version", "answered"), [(3, True), (4, False)])
def test_a_result_from_another_step_answers_only_before_v4(version, answered):
    session = Session(version=version).begin("hi").reply(calls=CALLS[:1]).call(*CALLS[0])
    session.result("a", "ok", step=7)
    assert (closers(session)[0]["type"] == "step/end") == answered
