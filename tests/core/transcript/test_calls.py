import pytest

from dsh_tui.core.log import payloads as p
from dsh_tui.core.log.model import Event
from dsh_tui.core.transcript.calls import result_of, summarise_call
from dsh_tui.core.transcript.changes import change_of


@pytest.mark.parametrize(
    ("name", "arguments", "summary"),
    [
        ("bash", '{"description": "List", "command": "ls \\n -l"}', "ls -l"),
        ("grep", {"pattern": "tax", "include": "*.py"}, "tax in *.py"),
        ("str_replace_editor", {"command": "view", "path": "a.py"}, "view a.py"),
        ("web_search", {"queries": ["a", "b"]}, "a; b"),
        ("ask_user_question", {"questions": [{"question": "Why?"}]}, "Why?"),
        ("todo_write", {"todos": [{"status": "completed"}, 3]}, "1 of 2 done"),
        ("novel", {"depth": 2, "deep": True}, "depth: 2, deep: true"),
        ("bash", '{"command": "cut sho', '{"command": "cut sho'),
        ("bash", {"command": "x" * 10**6}, "x" * 300 + "…"),
    ],
    ids=range(9),
)
def test_summaries(name, arguments, summary):
    assert summarise_call(name, arguments) == summary


@pytest.mark.parametrize(
    ("output", "failure"),
    [
        ("no\n[exit code: 127]", "exit 127"),
        ("[killed by signal: SIGKILL]\n", "killed by SIGKILL"),
        ("[timed out after 500ms]", "timed out"),
        ("[exit code: 0]", ""),
        ("[exit code: 1]\nbut it went on", ""),
        ("look for [exit code: 1]", ""),
    ],
)
def test_a_command_fails_by_its_last_line(output, failure):
    result = p.ToolResult(message=p.Message(content=[p.Block("text", output)]))
    assert result_of(result).failure == failure


def result(diffs):
    data = {"meta": {"diffs": diffs}}
    return Event.from_dict({"type": "tool/result", "seq": 0, "time": 0, "data": data})


def test_a_diff_prefers_the_hunks_of_the_result():
    asked = {"file_path": "a", "old_string": "b", "new_string": "B"}
    hunks = [{"oldText": "a\nb\n", "newText": "a\nB\n"}, {"oldText": None, "newText": "z"}]
    assert change_of("edit", asked, result(hunks)).lines == [" a", "-b", "+B", "@@", "+z"]
    assert change_of("edit", asked, None).lines == ["-b", "+B"]
    assert change_of("write", {"content": "1\n2\n"}, result([])).lines == ["+1", "+2"]
    assert change_of("str_replace_editor", {"command": "view", "old_str": None}, None) is None
