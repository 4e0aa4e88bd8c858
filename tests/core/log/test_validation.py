import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.log.model import Event, Header
from dsh_tui.core.log.vocabulary import known_types
from tests.builders import Session, text_block
from tests.core.log.checking import first_violation

PROMPT, REPLY, CALL, RESULT = 2, 3, 4, 5
MISSING = object()
each_version = pytest.mark.parametrize("version", range(5))


def sample(version=0, **header):
    return Session(version=version, **header).begin("Go").tool("bash", {}, "output").end()


def check(session):
    header = msgspec.convert(session.header, Header)
    rows = map(Event.from_dict, session.events)
    return first_violation(header, rows, known_types(session.version))


def found(session):
    violation = check(session)
    return violation and (violation.kind, violation.seq)


def replacing(session, start, end, sources):
    keys = ("startSeq", "endSeq") if session.version >= 3 else ("start", "end")
    op = {"op": "replace", **dict(zip(keys, (start, end), strict=True))}
    return {"surfaceOp": op, "sourceEventSeqs": sources}


@each_version
def test_a_sound_log_passes(version):
    session = sample(version).compact("One \ud800").turn("More").compact("Two")
    assert check(session.add("plugin:x", 1, ignorable=True, surfaceOp="append")) is None


@pytest.mark.parametrize(
    "field",
    [{"cwd": "shop"}, {"seedLength": -1}, {"delegationDepth": -1}, {"origin": "fork"}],
    ids=str,
)
def test_a_bad_header_is_named(field):
    violation = check(sample(**field))
    assert (violation.kind, violation.seq) == ("bad-header", None)
    assert next(iter(field)) in str(violation)


@pytest.mark.parametrize("cwd", [None, "C:\\src", "\\\\server\\share"])
def test_a_path_of_another_system_is_absolute(cwd):
    assert check(sample(cwd=cwd)) is None


@pytest.mark.parametrize(
    ("version", "type", "data", "kind"),
    [
        (0, "plugin/odd", {}, "unknown-type"),
        (0, "system/message", {}, "unknown-type"),
        (4, "assistant/chunk", {}, "unknown-type"),
        (0, "mode/set", {}, "retired-shape"),
        (0, "request/header-delta", {}, "retired-shape"),
        (0, "request/header", {"reason": "fallback"}, "retired-shape"),
        (0, "request/header", {"header": {"config": {"provider": "p"}}}, "bad-payload"),
        (4, "developer/message", {"message": {}}, "bad-payload"),
        (0, "user/message", None, "bad-payload"),
    ],
)
def test_kinds_are_told_apart(version, type, data, kind):
    session = sample(version).add(type, data)
    assert found(session) == (kind, len(session.events) - 1)


def test_a_sound_request_does_not_vouch_for_the_next():
    config = {"config": {"provider": "p", "model": "m"}}
    session = Session().add("request/header", {"header": config}).add("request/header", {})
    assert found(session) == ("bad-payload", 1)


@each_version
@pytest.mark.parametrize(
    ("seq", "path", "value"),
    [
        (PROMPT, "id", ""),
        (PROMPT, "role", "assistant"),
        (PROMPT, "source kind", MISSING),
        (PROMPT, "content", "text"),
        (REPLY, "message role", "user"),
        (REPLY, "message source", {"kind": "model", "provider": "p"}),
        (RESULT, "message source callId", ""),
        (RESULT, "message source callId", "another"),
        (RESULT, "message source kind", "user"),
        (RESULT, "message id", MISSING),
    ],
)
def test_a_malformed_message_is_a_bad_payload(version, seq, path, value):
    session = sample(version)
    *parents, last = path.split()
    holder = session.events[seq]["data"]
    for key in parents:
        holder = holder[key]
    holder.pop(last) if value is MISSING else holder.update({last: value})
    assert found(session) == ("bad-payload", seq)


@pytest.mark.parametrize("blocks", [0, 2])
def test_a_wrapped_result_has_exactly_one_block(blocks):
    session = sample(3)
    session.events[RESULT]["data"]["message"]["content"] *= blocks
    assert found(session) == ("bad-payload", RESULT)


@pytest.mark.parametrize(("version", "expected"), [(0, None), (2, ("bad-payload", 0))])
def test_legacy_shapes_pass_only_in_the_oldest_format(version, expected):
    data = {"content": [text_block("Hi")], "source": {"kind": "user"}}
    assert found(Session(version=version).add("user/message", data, surfaceOp="append")) == expected


@pytest.mark.parametrize(
    ("version", "seq", "envelope", "cause"),
    [
        (0, PROMPT, {"surfaceOp": None}, "no valid surfaceOp"),
        (0, PROMPT, {"surfaceOp": "prepend"}, "no valid surfaceOp"),
        (4, REPLY, {"surfaceOp": {"op": "replace", "start": 2, "end": 2}}, "no valid surfaceOp"),
        (0, CALL, {"surfaceOp": "append"}, "cannot have"),
        (0, 8, {"sourceEventSeqs": [1]}, "cannot have"),
        (2, REPLY, {"sourceEventSeqs": [1]}, "cannot have"),
        (0, RESULT, {"sourceEventSeqs": []}, "empty"),
        (0, RESULT, {"sourceEventSeqs": [4, 4]}, "twice"),
        (0, RESULT, {"sourceEventSeqs": [5]}, "not earlier"),
        (0, RESULT, {"sourceEventSeqs": ["4"]}, "not a list of seqs"),
        (0, RESULT, {"sourceEventSeqs": [-1]}, "not a list of seqs"),
    ],
)
def test_surface_markers_follow_the_rules(version, seq, envelope, cause):
    session = sample(version)
    session.events[seq] |= envelope
    assert found(session) == ("bad-surface", seq)
    assert cause in check(session).detail


@pytest.mark.parametrize("sources", [[], [[0, 2]]])
def test_an_old_reply_may_cite_nothing_or_ranges(sources):
    session = sample()
    session.events[REPLY]["sourceEventSeqs"] = sources
    assert check(session) is None


@each_version
@pytest.mark.parametrize(
    ("start", "end", "sources", "cause"),
    [
        (PROMPT, CALL, [2, 3, 4], "not both on the surface"),
        (RESULT, PROMPT, [2, 3, 5], "wrong order"),
        (PROMPT, RESULT, [2, 5], "seq 3 without citing"),
    ],
)
def test_a_replacement_names_and_cites_a_stretch(version, start, end, sources, cause):
    session = sample(version).say("Summary")
    session.events[-1] |= replacing(session, start, end, sources)
    assert cause in check(session).detail


@each_version
@pytest.mark.parametrize(
    ("start", "more", "cause"),
    [(RESULT, {}, None), (REPLY, {}, "other than one"), (RESULT, {"meta": 1}, "more than")],
)
def test_a_result_replaces_only_the_content_of_one_result(version, start, more, cause):
    session = sample(version)
    original = session.events[RESULT]["data"]
    session.result(original["message"]["source"]["callId"], "pruned", step=1, **more)
    session.events[-1]["data"]["message"]["id"] = original["message"]["id"]
    session.events[-1] |= replacing(session, start, RESULT, [REPLY, RESULT])
    assert cause in check(session).detail if cause else check(session) is None


def test_only_a_system_message_replaces_the_system_prompt():
    session = Session()
    data = {"message": session.message("system", [], {"kind": "system-prompt"})}
    session.add("system/message", data, surfaceOp="append")
    assert check(session.add("system/message", data, **replacing(session, 0, 0, [0]))) is None
    session.say("Summary").events[-1].update(replacing(session, 1, 1, [1]))
    assert "system prompt" in check(session).detail


KEYS = st.sampled_from(["op", "start", "end", "message", "content", "source", "kind", "reason"])
JUNK = st.recursive(
    st.none() | st.integers(-1, 9) | st.sampled_from(["", "replace", "append", "\ud800"]),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(KEYS, inner, max_size=3),
    max_leaves=6,
)


@given(st.integers(0, 4), st.integers(0, 9), st.sampled_from(["data", "surfaceOp"]), JUNK)
def test_junk_is_blamed_on_its_own_event_and_never_raises(version, seq, field, junk):
    session = sample(version)
    session.events[seq][field] = junk
    violation = check(session)
    assert violation is None or violation.seq == seq


def test_every_log_that_a_harness_wrote_passes(reference):
    stores = [open_store(str(one)) for one in (reference / "corpus").iterdir() if one.is_dir()]
    logs = [SessionLog.read(store, entry) for store in stores for entry in store.entries()]
    assert len(logs) > 100
    for log in logs:
        assert first_violation(log.header, log.rows, known_types(log.header.version)) is None
