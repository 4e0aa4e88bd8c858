"""How calls end, and which files they touch."""

import msgspec
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from dsh_tui.core import Event, Header
from dsh_tui.core.log.calls import CallFacts, CallTracker
from dsh_tui.core.log.files import LineRange
from dsh_tui.core.log.hunks import Hunk
from dsh_tui.core.log.state import LogState
from tests.builders import Session, text_block

SPILL = "\n\n(Omitted 900 bytes. Full formatted result stored at: /t/x.txt. Use read to see it.)"
IN_BACKGROUND = 'workflow "audit" started in the background as job workflow-1. Check on it.'
RESET = "\nThe persistent bash shell was reset."


def calls_of(session, running=False, pieces=None):
    """With `pieces`, the tracker is stored and loaded again after each so many events."""
    header = msgspec.convert(session.header, Header)
    state, tracker, calls = LogState.start(header), CallTracker.start(header), []
    events, size = list(map(Event.from_dict, session.events)), pieces or len(session.events)
    for at in range(0, len(events), size):
        calls += tracker.feed(state.advance(events[at : at + size]))
        tracker = msgspec.json.decode(msgspec.json.encode(tracker), type=CallTracker)
    return sorted(calls + tracker.unsettled(running=running), key=lambda one: (one.seq, one.part))


def endings(session, **options):
    return [call.ending.describe() or "ok" for call in calls_of(session, **options)]


def files_of(session):
    found = (file for call in calls_of(session) for file in call.files)
    return [(file.path, file.change, file.added, file.removed) for file in found]


def begun(version=4, cwd="/p"):
    return Session(version=version, cwd=cwd).begin("go")


def job(session, id, detail, status="completed", call=""):
    settled = {"jobId": id, "status": status, "detail": detail, "toolCall": {"callId": call}}
    return session.add("job/settled", settled)


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize(
    ("output", "words", "code"),
    [
        ("fine", "ok", 0),
        ("[1, 2]", "ok", 0),
        ("[exit code: 1]\nand more", "ok", 0),
        ("grep found [exit code: 1]", "ok", 0),
        ("x\n[exit code: -1]\n", "exit -1", -1),
        ("x\n[exit code: null]", "killed", None),
        ("x\n[exit code: 2]" + SPILL, "exit 2", 2),
        ("[exit code: 1]\n[Command finished with exit code 0]", "ok", 0),
        ("[Command finished with exit code 7]", "exit 7", 7),
        ("[killed by signal: SIGKILL]", "killed by SIGKILL", None),
        ("[timed out after 400ms]\n[killed by signal: SIGTERM]", "timed out", None),
        ("[timed out after 400ms]", "timed out", None),
        ("[stopped: by the user]\n[killed by signal: SIGTERM]", "cancelled", None),
        ("[sandbox: file access denied]", "blocked by the sandbox", None),
        ("[sandbox: file access denied]\n[exit code: 1]", "exit 1", 1),
        ("Your command timed out after 300 seconds:\nx" + RESET, "timed out", None),
        ("x\n[shell exited: code 3]" + RESET, "exit 3", 3),
        ("[shell exited: code 0]" + RESET, "ok", 0),
        ("[shell killed by signal: SIGHUP]" + RESET, "killed by SIGHUP", None),
        ("[shell exited]" + RESET, "outcome unknown", None),
        ("Your command timed out after 5 s\n[Command finished with exit code 0]", "ok", 0),
        ("started background job bash-1\n[Command finished with exit code 0]", "ok", 0),
        ("started background job bash-1\n[exit code: 2]", "exit 2", 2),
    ],
)
def test_a_shell_says_how_it_went_at_the_end_of_its_output(version, output, words, code):
    [call] = calls_of(begun(version).tool("bash", {"command": "make"}, output))
    assert (call.ending.describe() or "ok", call.exit_code, call.summary) == (words, code, "make")


@pytest.mark.parametrize(
    ("tool", "output", "result", "words"),
    [
        ("grep", "[exit code: 1]", {}, "ok"),
        ("subagent", "It printed\n[exit code: 1]", {}, "ok"),
        ("read", "started subagent x", {}, "ok"),
        ("terminal_send", "1 failed\n[wait: idle]\n[session: running]", {}, "outcome unknown"),
        ("web_fetch", "gone", {"meta": {"statusCode": 503}}, "HTTP 503"),
        ("web_fetch", "page", {"meta": "odd"}, "ok"),
        ("web_fetch", "Fetched https://a.invalid (HTTP 404)\n\ngone", {}, "HTTP 404"),
        ("web_fetch", "Fetched https://a.invalid (HTTP 200)\n\nFetched b (HTTP 404)", {}, "ok"),
        ("job_output", "x\n[status: running]", {}, "ok"),
        ("job_output", "[status: completed, exit code: 2]" + SPILL, {}, "exit 2"),
        ("job_output", "[status: killed, signal: SIGTERM]", {}, "killed by SIGTERM"),
        ("job_output", "[status: completed, exit code: 1; [sandbox: denied]]", {}, "exit 1"),
        ("ralph", "Ralph worker reported a blocker after 2 rounds.", {}, "the agent failed"),
        ("ralph", "Ralph worker reported completion after 2 rounds.", {}, "ok"),
        ("schedule_create", '{"code": "invalid_rule", "message": "no"}', {}, "error"),
        ("mcp__db__query", "no", {"is_error": True}, "error"),
        ("read", "late", {"is_error": True, "error": {"code": "TOOL_TIMEOUT"}}, "timed out"),
    ],
)
def test_other_tools_fail_in_their_own_ways(tool, output, result, words):
    assert endings(begun().tool(tool, {}, output, **result)) == [words]


def test_the_job_knows_better_than_a_marker_that_the_command_printed():
    session = begun().call("c", "bash", {"command": "cat old.log"})
    assert endings(job(session, "j", "exit code: 0", call="c").result("c", "[exit code: 1]")) == [
        "ok"
    ]


@pytest.mark.parametrize(
    "settle",
    [
        lambda s: job(s, "bash-1", "exit code: 2"),
        lambda s: s.tool("job_output", {"job_id": "bash-1"}, "[status: completed, exit code: 2]"),
        lambda s: s.say(
            "background job bash-1 (bash: make) finished [status: completed, exit code: 2].",
            {"kind": "plugin", "plugin": "tool-jobs"},
        ),
    ],
)
@pytest.mark.parametrize(
    "output",
    [
        "started background job bash-1",
        "[still running after 9ms; moved to background job bash-1]\nOK.",
    ],
)
def test_a_background_command_ends_when_its_job_does(output, settle):
    session = begun().tool("bash", {"command": "make"}, output).end().begin("and?")
    assert (endings(session), endings(session, running=True)) == (["outcome unknown"], ["running"])
    call = calls_of(settle(session))[0]
    assert (call.outcome, call.exit_code, call.background, call.turn) == ("failed", 2, True, 1)


def test_a_job_of_an_earlier_process_is_not_settled_by_its_namesake():
    session = begun().tool("bash", {}, "started background job bash-1").end()
    session.add("session/end-seed", {}).begin("again")
    job(session.tool("bash", {}, "started background job bash-1"), "bash-1", "exit code: 0")
    assert endings(session) == ["outcome unknown", "ok"]


@pytest.mark.parametrize(
    ("source", "words"),
    [
        ({"summary": "Background subagent kid finished and is done."}, "ok"),
        ({"summary": "Background subagent kid failed before it finished."}, "the agent failed"),
        ({"summary": "Reworded.", "stopReason": "max-tokens"}, "the agent failed"),
        ({"summary": "Reworded."}, "outcome unknown"),
    ],
)
@pytest.mark.parametrize(("tool", "named"), [("subagent", "kid"), ("delegate", "checker")])
def test_a_subagent_ends_as_its_notice_says(tool, named, source, words):
    session = begun().call("c", tool, {})
    session.add("subagent/catalog", {"childId": "kid", "name": "checker"})
    session.result("c", f"started subagent {named}").next_step()
    session.say("report", {"kind": "subagent-settled", "senderSessionId": "kid", **source})
    assert endings(session) == [words]


def test_a_renamed_subagent_tool_is_followed_in_a_log_without_a_catalog():
    session = begun().call("c", "delegate", {}).result("c", "started subagent kid").next_step()
    assert endings(session) == ["outcome unknown"]
    summary = "Background subagent kid failed before it finished."
    session.say(summary, {"kind": "subagent-settled", "senderSessionId": "kid"})
    assert endings(session) == ["the agent failed"]


def workflow(session, output):
    session.call("w", "workflow", {"meta": {"name": "audit"}})
    session.add("tool-workflow/run-start", {"runId": "r"})
    session.add("tool-workflow/agent-start", {"runId": "r", "seq": 1, "label": "scan"})
    if background := output == IN_BACKGROUND:
        session.result("w", output).next_step()
    session.add("tool-workflow/agent-end", {"runId": "r", "seq": 1, "outcome": "failed"})
    session.add("tool-workflow/run-end", {"runId": "r", "stopReason": "completed"})
    return job(session, "workflow-1", "") if background else session.result("w", output)


@pytest.mark.parametrize("output", ["done", IN_BACKGROUND])
def test_a_workflow_has_failed_if_one_of_its_agents_did(output):
    assert endings(workflow(begun(), output)) == ["agent scan failed"]


def crashed(version=4):
    calls = [(id, "bash", {"command": id}) for id in "abc"]
    return begun(version).reply("Three.", calls=calls).call(*calls[0])


@pytest.mark.parametrize("version", [0, 4])
def test_a_crash_leaves_the_same_calls_before_and_after_a_resume(version):
    session = crashed(version)
    assert endings(session, running=True) == ["waiting", "waiting", "running"]
    before = [(call.seq, call.part, call.outcome) for call in calls_of(session)]
    assert before == [(3, 2, "never-started"), (3, 3, "never-started"), (4, 0, "unknown")]
    state = LogState(version)
    state.advance(map(Event.from_dict, session.events))
    session.events += [closer.to_dict() for closer in state.closers()]
    assert [(call.seq, call.part, call.outcome) for call in calls_of(session)] == before


def test_a_pruned_copy_of_a_result_is_no_second_call():
    session = begun().call("c", "bash", {}).result("c", "long\n[exit code: 1]")
    op = {"op": "replace", "startSeq": 4, "endSeq": 4}
    assert endings(session.add("tool/result", session.events[4]["data"], surfaceOp=op)) == [
        "exit 1"
    ]


def test_calls_that_share_an_id_each_get_their_own_result():
    session = begun().call("", "bash", {"command": "a"}).call("", "bash", {"command": "b"})
    session.result("", "[exit code: 1]").result("", "fine")
    assert [(one.summary, one.outcome) for one in calls_of(session)] == [
        ("a", "failed"),
        ("b", "ok"),
    ]


def nested(session):
    call = {"subCallId": "c:1", "name": "write", "arguments": {"file_path": "a", "content": "x\n"}}
    session.call("c", "run_code", {"description": "Run"}).add("tool/ptc-dispatch-start", call)
    session.add("tool/ptc-dispatch", {**call, "content": [text_block("Created file")]})
    return session.result("c", "done")


def test_a_nested_call_is_a_call_of_its_own():
    session = nested(begun())
    assert [(one.tool, one.nested) for one in calls_of(session)] == [
        ("run_code", False),
        ("write", True),
    ]
    assert files_of(session) == [("/p/a", "created", 1, 0)]


def test_storing_the_tracker_between_any_two_events_changes_nothing():
    session = workflow(nested(begun()).next_step(), IN_BACKGROUND)
    session.tool("bash", {"command": "serve"}, "started background job j").end().begin("more")
    session.reply(calls=[("x", "read", {})])
    assert calls_of(session, pieces=1) == calls_of(session) and len(calls_of(session)) == 5


@pytest.mark.parametrize("arguments", ['{"command": "\\ud83d"}', "[" * 5000, "{", "null", "1e999"])
def test_odd_arguments_still_give_a_summary_that_can_be_stored(arguments):
    [call] = calls_of(
        begun().add("tool/call", {"callId": "c", "name": "bash", "arguments": arguments})
    )
    assert len(msgspec.msgpack.encode(call)) < 600 and call.outcome == "unknown"


def test_relative_paths_follow_the_directory():
    edit = {"file_path": "a.py", "old_string": "x", "new_string": "y\nz"}
    session = (
        begun(cwd="D:\\p").tool("edit", edit, "ok").add("workspace-root/change", {"cwd": "D:/q"})
    )
    session.tool("edit", edit, "ok").tool("edit", edit, "no such text", is_error=True)
    assert files_of(session) == [
        ("D:\\p\\a.py", "modified", 2, 1),
        ("D:\\q\\a.py", "modified", 2, 1),
    ]


@pytest.mark.parametrize(
    ("tool", "arguments", "meta", "expected"),
    [
        ("write", {"content": "a\nb\n"}, {"diffs": []}, ("created", 2, 0)),
        ("write", {"content": "a\n"}, {"operation": "update"}, ("modified", None, None)),
        (
            "write",
            {"content": "a\nb"},
            {"diffs": [{"oldText": "a", "newText": "a\nb"}]},
            ("modified", 1, 0),
        ),
        ("edit", {"old_string": "a", "replace_all": True}, None, ("modified", None, None)),
        ("edit", {}, {"diffs": [{"oldText": "z", "newText": "z\n"}]}, ("modified", 1, 0)),
        ("str_replace_editor", {"command": "insert", "new_str": "a\nb"}, None, ("modified", 2, 0)),
        ("str_replace_editor", {"command": "view", "new_str": None}, None, ("read", 0, 0)),
        (
            "mcp__fmt",
            {},
            {"diffs": [{"path": "f", "oldText": "a", "newText": "b"}]},
            ("modified", 1, 1),
        ),
    ],
)
def test_what_each_tool_does_to_a_file(tool, arguments, meta, expected):
    session = begun().tool(tool, {"path": "f", **arguments}, "ok", meta=meta)
    assert files_of(session) == [("/p/f", *expected)]


@pytest.mark.parametrize(
    ("content", "partial"),
    [
        ("1: a\n\n(End of file - total 1 lines)", None),
        ("1: a\n\n(Showing lines 1-1 of 90. Use offset=2 to continue.)", LineRange(1, 1, 90)),
        ("1: a\n\n(Output capped. Showing lines 1-1. Use offset=2.)", LineRange(1, 1, None)),
        ("9: a\n\n(End of file - total 9 lines)", LineRange(9, 9, 9)),
    ],
)
def test_a_read_says_if_it_was_partial(content, partial):
    text = f"<path>/p/f</path>\n<type>file</type>\n<content>\n{content}\n</content>"
    [call] = calls_of(begun().tool("read", {"file_path": "f"}, text))
    assert call.files[0].partial == partial


PATCH = """<<EOF
*** Begin Patch
  *** Add File: new
+one
+
*** Update File: from
*** Move to: to
@@ def f():
 *** Add File: only context
-a
+b
*** End of File
*** Delete File: old
*** End Patch
EOF"""


@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_a_patch_changes_the_files_that_it_got_to(newline):
    patch = {"input": PATCH.replace("\n", newline)}
    deleted = {"diffs": [{"path": "/p/old", "oldText": "x\ny\n", "newText": ""}]}
    whole = begun().tool(
        "apply_patch", patch, "Success.\nA /p/new\nM /p/to\nD /p/old", meta=deleted
    )
    changes = [("/p/new", "created", 2, 0), ("/p/to", "moved", 1, 1), ("/p/old", "deleted", 0, 2)]
    assert (endings(whole), files_of(whole)) == (["ok"], changes)
    text = "Patch stopped after 1 of 3 operations.\nCompleted:\nA /p/new\nFailed:\n- operation 2"
    stopped = begun().tool("apply_patch", patch, text, meta={"stopped": True})
    assert (endings(stopped), files_of(stopped)) == (["stopped part-way"], changes[:1])


@given(*[st.lists(st.sampled_from(["a", "b", "c", ""]), max_size=12)] * 2)
def test_a_diff_holds_both_sides(old, new):
    diff = list(Hunk(old, new).diff())
    assert [line[1:] for line in diff if line[0] != "+"] == old
    assert [line[1:] for line in diff if line[0] != "-"] == new


ODD = st.recursive(
    st.sampled_from([None, True, -1, 2**70, 1.5, "", "\ud83d", "view", "insert", "//", PATCH]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.just("name"), inner),
    max_leaves=3,
)
ARGUMENTS = ["command", "path", "input", "content", "view_range", "insert_line", "todos", "meta"]
META = ["path", "diffs", "stopped", "statusCode", "offset", "lines", "totalLines"]


@settings(max_examples=300)
@given(
    st.sampled_from(["bash", "read", "write", "edit", "str_replace_editor", "apply_patch", "x"]),
    st.dictionaries(st.sampled_from(ARGUMENTS), ODD),
    st.dictionaries(st.sampled_from(META), ODD),
)
def test_any_arguments_and_meta_give_facts_that_can_be_stored(tool, arguments, meta):
    [call] = calls_of(begun().tool(tool, arguments, "output", meta=meta))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(call), type=CallFacts) == call


def test_a_write_says_whether_the_file_is_new():
    write = "write", {"file_path": "a", "content": "x\n"}
    created = {"operation": "create", "diffs": [{"path": "a", "oldText": None, "newText": "x"}]}
    session = begun().tool(*write, "Created file", meta=created).tool(*write, "Updated file")
    assert files_of(session) == [("/p/a", "created", 1, 0), ("/p/a", "modified", None, None)]


def test_a_call_that_waits_says_for_what():
    names = "bash", "ask_user_question", "exit_plan_mode", "read"
    calls = [(f"c{at}", name, {}) for at, name in enumerate(names)]
    session = begun().reply(calls=calls).call(*calls[0]).call(*calls[1]).call(*calls[2])
    session.add("approval/asked", {"id": "a", "toolName": "bash", "callId": "c0"})
    others = ["waiting for an answer", "waiting for approval"]
    assert endings(session, running=True, pieces=1) == ["waiting", "waiting for approval", *others]
    session.add("approval/decided", {"id": "a", "outcome": "allowed-once"})
    assert endings(session, running=True) == ["waiting", "running", *others]
