"""What a session spent, request by request."""

import msgspec
import pytest

from dsh_tui.core import Event, Header
from dsh_tui.core.log.state import LogState
from tests.builders import Session

REPLY = 1020


def spent(session):
    """The total, and each request's kind, model and tokens."""
    state = LogState.start(msgspec.convert(session.header, Header))
    folded = state.advance(map(Event.from_dict, session.events))
    requests = {one.request.seq: one.request for one in folded if one.request}
    own = [request for seq, request in requests.items() if seq >= state.inherited]
    assert sum(one.usage.total_tokens for one in own) == state.usage.total.total_tokens
    return [(one.kind, one.model, one.usage.total_tokens) for one in own]


def report(session, tokens):
    chunk = {"type": "usage", "usage": {"inputTokens": tokens}}
    if session.version >= 2:
        return session.add("assistant/attempt", {**session.at, "stream": [{"chunk": chunk}]})
    return session.add("assistant/chunk", {**session.at, "chunk": chunk})


def test_a_chunk_and_its_reply_are_one_request():
    session = report(Session(version=0).begin("hi"), 7).reply("ok")
    assert spent(session) == [("reply", "deepseek-v4-flash", REPLY)]


@pytest.mark.parametrize(("version", "marked"), [(0, True), (4, True), (4, False)])
def test_attempts_and_compactions_count_under_their_own_models(version, marked):
    session = Session(version=version).begin("hi")
    report(session.add("request/header", {"header": {"config": {"model": "first"}}}), 7)
    if marked:
        session.add("llm/retry-started", session.at)
    session.reply("ok").add("compaction/summary", {"model": "small", "usage": {"outputTokens": 9}})
    assert spent(session) == [
        ("attempt", "first", 7),
        ("reply", "deepseek-v4-flash", REPLY),
        ("compaction", "small", 9),
    ]


def test_a_fork_counts_only_what_follows_its_last_cut():
    old = Session(version=0, parentSession="p", seedLength=6).turn("theirs").turn("mine")
    new = Session(isSeeded=True)
    for _ in range(2):
        new.turn("theirs").add("session/end-seed", {"inherited": True})
    new.turn("mine").add("session/end-seed", {})
    assert spent(old) == spent(new) == [("reply", "deepseek-v4-flash", REPLY)]


@pytest.mark.parametrize("odd", [-5, 2**70, "many", 1.5])
def test_an_impossible_count_costs_only_itself(odd):
    session = Session().begin("hi").reply("ok")
    session.events[-1]["data"]["usage"]["inputTokens"] = odd
    assert spent(session) == [("reply", "deepseek-v4-flash", REPLY - 100)]


def test_a_rewind_that_poses_as_a_reply_names_no_model():
    session = Session(version=0).turn("go")
    marker = session.message("assistant", [], {"kind": "model", "model": "rewind-marker"})
    first, last = session.surface
    op = {"op": "replace", "start": first, "end": last}
    session.add("assistant/message", {"message": marker}, surfaceOp=op)
    state = LogState(version=0)
    state.advance(map(Event.from_dict, session.events))
    assert state.model == "deepseek-v4-flash"
