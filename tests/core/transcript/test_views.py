"""The model's context, traces, the event list, the overview and lineage."""

from dsh_tui.core.transcript import lineage
from dsh_tui.core.transcript.context import model_context
from dsh_tui.core.transcript.events import EventList
from dsh_tui.core.transcript.overview import overview_of
from tests.builders import Session
from tests.core.transcript.samples import chunk, moment, showcase


def finished(slices):
    while True:
        try:
            next(slices)
        except StopIteration as end:
            return end.value


def test_context_at_a_step_and_now(tmp_path):
    session = Session().turn("One").compact("Summary").turn("Two")
    now = moment(session, tmp_path)
    assert [event.seq for event in model_context(now)] == session.surface == [6, 9, 10]
    assert [event.seq for event in model_context(now, before=3)] == [2]
    assert [event.seq for event in model_context(now, before=10)] == [6, 9]
    assert now.links(now.event(6)).replaced == [2, 3]
    assert now.links(now.event(2)).replacers == [6]


def test_a_call_and_its_result_trace_to_each_other(tmp_path):
    now = moment(Session().begin("Go").tool("bash", {}, "out").end(), tmp_path)
    assert (now.links(now.event(4)).derived, now.links(now.event(5)).sources) == ([5], [4])


def test_events_fold_their_chunks_and_filter(tmp_path):
    session = chunk(chunk(Session(version=0).begin("Go"), "a"), "b").reply("ab").end().compact("S")
    now = moment(session, tmp_path)

    def listed(*filters):
        finished((events := EventList(now, *filters)).fill())
        return [[row.seq for row in events[index]] for index in range(len(events))]

    assert listed() == [[0], [1], [2], [3, 4], [5], [6], [7], [8]]
    assert listed("TURN chunk") == [[0], [3, 4], [7]]
    assert listed("user", "shadowed") == [[2]]


def test_overview(tmp_path):
    now = moment(showcase(), tmp_path)
    overview = finished(overview_of(now))
    bash = overview.tools["bash"]
    assert (bash.calls, bash.failures) == (2, 1)
    assert (overview.tool_ms, overview.compactions, len(overview.context_sizes)) == (2000, [4], 7)
    by_turn = sum(turn.usage.total_tokens for turn in overview.turns)
    assert by_turn == now.summary.usage.total_tokens == 7 * 1020


def test_an_old_log_finds_its_subagents_by_label(tmp_path):
    session = Session("parent", version=0).begin("Go")
    session.tool("subagent", {"description": "Audit"}, "a").tool(
        "subagent", {"description": "Fix"}, "b"
    )
    parent = moment(session.end(), tmp_path)
    children = [
        Session(label, 0, parentSession="parent", origin="subagent").add(
            "subagent/descriptor", {"label": label}
        )
        for label in ("Fix", "Audit")
    ]
    infos = [parent.info, *(moment(child, tmp_path).info for child in children)]
    calls = [item for item in parent.timeline if lineage.names_a_session(item)]
    assert [lineage.session_of(call, parent.info, infos).id for call in calls] == ["Audit", "Fix"]
