import pytest

from dsh_tui.core.log.hunks import Hunk, diff_lines
from dsh_tui.core.log.tools import is_read_only, summarise_call


@pytest.mark.parametrize(
    ("name", "arguments", "summary"),
    [
        ("bash", {"description": "Test", "command": "make\n  test"}, "make test"),
        ("bash", {"command": "x" * 400}, "x" * 300 + "…"),
        ("bash", '{"command": "cut of', '{"command": "cut of'),
        ("grep", {"pattern": "a|b", "include": "*.py"}, "a|b · *.py"),
        ("str_replace_editor", {"command": "view", "path": "/a"}, "view /a"),
        ("todo_write", {"todos": [{"status": "completed"}, {}, 3]}, "1/3"),
        ("web_search", {"queries": ["one", "two"]}, "one; two"),
        ("workflow", {"script": "x", "meta": {"name": "audit"}}, "audit"),
        ("apply_patch", {"input": "*** Delete File: a\n*** Delete File: b"}, "a, b"),
        ("mcp__db__query", {"sql": "SELECT 1", "rows": 5}, "sql: SELECT 1, rows: 5"),
    ],
)
def test_a_call_is_summed_up_in_one_line(name, arguments, summary):
    assert summarise_call(name, arguments) == summary


def test_only_known_readers_are_read_only():
    assert is_read_only("grep", {}) and is_read_only("str_replace_editor", '{"command": "view"}')
    assert not is_read_only("str_replace_editor", {"command": "create"})
    assert not is_read_only("bash", {"command": "ls"}) and not is_read_only("mcp__fs__read", {})


def test_hunks_are_shown_apart_and_without_blank_edges():
    hunks = [Hunk(["", "a", "b"], ["", "a", "c"]), Hunk([""], [""]), Hunk([], [""])]
    assert diff_lines(hunks) == [" a", "-b", "+c", "@@", "+"]
