import time

import pytest

from dsh_tui.core.recovery.verdict import verdict_of
from dsh_tui.core.transcript.stream import streamed_blocks
from tests.builders import Session, frame, lines, text_block
from tests.core.recovery import cases
from tests.core.recovery.cases import CALLS, crashed, report_on, reports
from tests.core.stores.samples import packed
from tests.writers import SEES_ALL_LOCKS


def outcomes(report):
    return {outcome: [call.name for call in calls] for outcome, calls in report.calls.items()}


@pytest.mark.parametrize("version", [0, 3, 4])
def test_what_a_crash_left(tmp_path, version):
    crashed(version).save(tmp_path)
    report = report_on(tmp_path)
    assert outcomes(report) == {
        "finished": ["read"],
        "unknown": ["bash"],
        "never-started": ["edit"],
    }
    assert [one.type for one in report.closers] == [*["tool/result"] * 2, "step/end", "turn/end"]
    assert [item.message.text() for item in report.unsent] == ["Then update [/the] docs"]
    assert [(crash.turn, crash.end.seq) for crash in report.crashes] == [(1, 4)]
    verdict = verdict_of(report)
    assert (verdict.headline, report.refusals) == ("This session stopped in turn 2.", [])
    assert ("only be waiting" in verdict.meaning) == (version == 0 or not SEES_ALL_LOCKS)
    assert verdict.command[1:] == ["resume", "session-crashed", "--store", str(tmp_path)]


def test_damage_can_hide_that_a_call_started(tmp_path):
    with crashed().save(tmp_path).open("ab") as log:
        log.write(bytes(100))
    report = report_on(tmp_path)
    assert outcomes(report)["unknown"] == ["bash", "edit"]
    assert [call.ending.outcome for call in report.calls["unknown"]] == ["unknown"] * 2


def test_a_partial_reply_is_rebuilt(tmp_path):
    with Session(version=0).begin("hi").save(tmp_path).open("ab") as log:
        log.write(frame(lines([packed(3, ["Half ", "a sen"]), packed(5, ["tence"])])))
    (reply,) = report_on(tmp_path).unsent
    assert [block.text for block in streamed_blocks(reply.events)] == ["Half a sentence"]


def test_unfinished_approvals_and_compactions(tmp_path):
    session = Session().begin("hi").add("approval/asked", {"id": "1"})
    session.add("approval/asked", {"id": "2"}).add("approval/decided", {"id": "1"})
    session.add("compaction/start", {}).add("compaction/summary", {"summary": [text_block("s")]})
    session.save(tmp_path)
    assert [event.seq for event in report_on(tmp_path).unfinished] == [4, 7]


def test_crashed_children_of_a_complete_parent(tmp_path):
    Session("parent").turn("hi").save(tmp_path)
    Session("child", parentSession="parent", origin="subagent").turn("hi").save(tmp_path)
    crashed(id="grandchild", parentSession="child", origin="subagent").save(tmp_path)
    crashed(id="fork", parentSession="parent").save(tmp_path)
    report = reports(tmp_path)["parent"]
    assert [child.id for child in report.children] == ["grandchild"]
    assert "does not repair them" in verdict_of(report).next_step


def test_forks_and_failed_steps_are_no_crashes(tmp_path):
    session, error = Session(), {"name": "E", "code": "TOOL_OUTCOME_UNKNOWN"}
    for ending in ("forked", "error"):
        call = (ending, *CALLS[0][1:])
        session.begin("hi").reply(calls=[call]).call(*call)
        session.result(ending, "unknown", is_error=True, error=error).end(ending)
    session.save(tmp_path)
    report = report_on(tmp_path)
    assert (report.crashes, verdict_of(report).next_step) == ([], "Nothing needs repair.")


def test_closers_show_while_it_only_seems_to_run(tmp_path):
    crashed(0, time=int(time.time() * 1000) - 20_000).save(tmp_path)
    report = report_on(tmp_path)
    assert (report.info.state, len(report.closers)) == ("running", 4)


def test_no_closers_while_the_lock_is_held(tmp_path):
    fcntl = pytest.importorskip("fcntl")
    with crashed().save(tmp_path).with_name("session.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        report = report_on(tmp_path)
    assert (verdict_of(report).headline, report.closers) == ("This session is running.", [])


def test_two_writers(tmp_path):
    stranded = cases.collided(tmp_path)
    report = report_on(tmp_path)
    assert [event.to_dict() for event in report.findings.stranded] == stranded
    assert ([cause.kind for _, cause in report.refusals], report.dropped) == (["numbering"], 0)
    kinds = [item.kind for item in report.now.timeline.tail if item.stranded]
    assert kinds == ["stranded", "call", "reply", "turn", "prompt", "reply"]


def test_no_session_of_a_truncated_database_is_said_to_resume(tmp_path):
    for report in reports(cases.damaged_database(tmp_path, "truncated")).values():
        assert [cause.kind for _, cause in report.refusals] == ["damaged-database"]
        assert "--output" in verdict_of(report).command


@pytest.mark.parametrize(
    ("tool", "output", "status", "group"),
    [
        ("bash", "started background job job-1", None, "unknown"),
        ("bash", "started background job job-1", "completed", "finished"),
        ("bash", "started background job job-1", "failed", "finished"),
        ("subagent", "started subagent helper", None, "unknown"),
        ("bash", "[shell exited]\nThe persistent bash shell was reset.", None, "unknown"),
    ],
)
def test_a_stored_result_that_tells_no_outcome_is_not_finished(
    tmp_path, tool, output, status, group
):
    session = Session().begin("go").tool(tool, {"command": "make"}, output)
    if status:
        session.add("job/settled", {"jobId": "job-1", "status": status}, ignorable=True)
    session.save(tmp_path)
    report = report_on(tmp_path)
    assert outcomes(report)[group] == [tool]
    assert (report.calls[group][0].ending.outcome == "unknown") == (group == "unknown")
