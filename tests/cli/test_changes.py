"""`dsh-tui diff` and `dsh-tui history`."""

import subprocess

import pytest

from tests.builders import START, Session, fingerprint
from tests.cli.running import COMMAND, dsh_tui, records
from tests.editing import CART, HOUR, edit, patch, shop, write


@pytest.fixture
def saved(tmp_path):
    def save(*sessions):
        for session in sessions:
            session.save(tmp_path / "store")
        return "--store", tmp_path / "store", "--index", tmp_path / "index.db"

    return save


def test_diff_composes_the_edits_of_a_session_and_its_subagents(saved):
    where = saved(*shop())
    file, command, todos = records("diff", "main", *where)
    assert (file["path"], file["change"], file["added"], file["removed"]) == (CART, "created", 2, 0)
    assert file["diff"] == "@@ -0,0 +1,2 @@\n+RATE = 21\n+items = set()"
    assert [one["sessionId"] for one in file["edits"]] == ["main", "main", "agent"]
    assert (command["summary"], command["outcome"], command["exitCode"]) == ("pytest", "failed", 1)
    assert todos["todos"] == [{"content": "Write the cart", "status": "completed"}]
    assert "shell commands are not in the log" in dsh_tui("diff", "main", *where).stdout


def test_diff_shows_in_order_what_it_cannot_compose(saved):
    session = edit(write(Session("s").begin("Go"), CART, "a\n"), CART, "formatted", "b")
    session.reply(calls=[call := ("c", "write", {"file_path": "x", "content": ""})]).call(*call)
    where = saved(session.end("aborted"))
    file, unconfirmed = records("diff", "s", *where)
    assert (file["composed"], file["diff"], len(file["edits"])) == (False, None, 2)
    assert unconfirmed["kind"] == "unconfirmed"
    text = dsh_tui("diff", "s", *where).stdout
    assert text.index("cannot be composed") < text.index("+a") < text.index("-formatted")


def test_a_fork_and_its_source_are_shown_from_where_they_part(saved):
    where = saved(*shop())
    source, fork = records("diff", "fork", "--fork", *where)
    assert [one["text"] for one in source["messages"]] == ["Raise the rate", "Now 21."]
    assert [one["text"] for one in fork["messages"]] == ["Try 7 percent", "Now 7."]
    for side in source, fork:
        assert (side["requests"], side["tokens"], side["sharedTurns"]) == (2, 2040, 1)
        assert side["cost"] == pytest.approx(2 * (100 * 0.14 + 900 * 0.0028 + 20 * 0.28) / 1e6)
        assert [file["change"] for file in side["files"]] == ["modified"]
    assert "is not a fork" in dsh_tui("diff", "main", "--fork", *where).stderr


def test_history_has_each_change_once_with_its_prompt(saved, tmp_path):
    where = saved(*shop())
    before = fingerprint(tmp_path / "store")
    changes = records("history", "cart.py", *where)
    prompts = ["Add a cart", "Raise the rate", "Use a set", "Try 7 percent"]
    assert [one["prompt"] for one in changes] == prompts
    assert changes[1]["diff"] == "@@\n-RATE = 19\n+RATE = 21"
    assert records("history", "art.py", *where, status=1) == []
    text = dsh_tui("history", "src/cart.py", "--recover", *where).stdout
    assert text == "RATE = 7\nitems = set()\n"
    assert fingerprint(tmp_path / "store") == before


def test_an_ambiguous_name_lists_the_candidates(saved):
    session = write(write(Session().begin("Go"), "/p/a.py", "1\n"), "/p/web/a.py", "2\n")
    where = saved(session)
    done = dsh_tui("history", "a.py", *where)
    assert (done.returncode, done.stdout) == (2, "")
    assert "/p/a.py" in done.stderr
    assert "/p/web/a.py" in done.stderr
    assert len(records("history", "web/a.py", *where)) == 1


def test_every_spelling_of_a_windows_path_is_one_file(saved):
    paths = r"D:\Code\a.py", "d:/code/A.py", "/mnt/d/Code/a.py"
    sessions = [
        edit(Session(f"s{at}", time=START + at * HOUR).begin("Go"), path, f"v{at}", f"v{at + 1}")
        for at, path in enumerate(paths)
    ]
    assert len(records("history", "a.py", *saved(*sessions))) == 3


def test_a_file_is_followed_through_moves_and_recovered_after_its_deletion(saved):
    session = write(Session("s", cwd="/p").begin("Go"), "/p/a.py", "one\r\ntwo\r\n")
    patch(session, "*** Update File: a.py", "*** Move to: b.py", "@@", "-one", "+1")
    patch(session, "*** Update File: b.py", "*** Move to: a.py", "@@", "-two", "+2")
    patch(session, "*** Update File: a.py", "*** Move to: c.py", "@@", "-2", "+3")
    where = saved(patch(session, "*** Delete File: c.py").end())
    changes = [one["change"] for one in records("history", "c.py", *where)]
    assert changes == ["created", "moved", "moved", "moved", "deleted"]
    command = [*COMMAND, "history", "c.py", "--recover", *where]
    assert subprocess.run(command, capture_output=True, check=True).stdout == b"1\r\n3\r\n"


def test_recovery_says_which_edits_it_lacks(saved):
    session = edit(write(Session().begin("Go"), CART, "a\n"), CART, "formatted", "b")
    (recovered,) = records("history", CART, "--recover", *saved(session))
    assert (recovered["text"], recovered["missingEdits"]) == ("a\n", 1)


def test_log_text_cannot_steer_the_terminal(saved):
    where = saved(write(Session("s").begin("\x1b[2J"), "/p/\x1b[2J.py", "\x1b]0;x\x07\n"))
    for command in ("diff", "s"), ("history", "/p/\x1b[2J.py"):
        text = dsh_tui(*command, *where).stdout
        assert "+␛]0;x" in text
        assert "\x1b" not in text


def test_diff_tells_what_became_of_each_name(saved):
    session = write(write(Session("s").begin("Go"), "new.py", "a\n"), "taken.py", "b\n")
    patch(session, "*** Update File: new.py", "*** Move to: taken.py", "@@", "-a", "+c")
    patch(session, "*** Update File: old.py", "*** Move to: brief.py", "@@", "-x", "+y")
    where = saved(patch(session, "*** Delete File: brief.py").end())
    files = [(one["path"], one["change"], one["added"]) for one in records("diff", "s", *where)]
    assert files == [
        ("/home/dev/shop/old.py", "deleted", None),
        ("/home/dev/shop/taken.py", "deleted", 0),
        ("/home/dev/shop/taken.py", "created", 1),
    ]
    assert "taken.py (created, then deleted)" in dsh_tui("diff", "s", *where).stdout


@pytest.mark.parametrize("text", ["a\r\nb\r\n", "a\nb", "a\nb\n"])
def test_a_text_that_was_last_read_keeps_the_line_endings_of_its_write(saved, text):
    listing = "<content>\n1: a\n2: c\n\n(End of file - total 2 lines)\n</content>"
    session = write(Session().begin("Go"), CART, text)
    session.tool("read", {"file_path": CART}, f"<path>{CART}</path>\n{listing}")
    [found] = records("history", CART, "--recover", *saved(session.end()))
    assert found["text"] == text.replace("b", "c")


def test_history_repeats_a_prompt_that_another_session_also_had(saved):
    first = write(Session("one").begin("Go on"), CART, "RATE = 19\n").end()
    second = edit(Session("two", time=START + HOUR).begin("Go on"), CART, "19", "21")
    printed = dsh_tui("history", "cart.py", *saved(first, edit(second, CART, "21", "7").end()))
    assert printed.stdout.count("❯ Go on") == 2
