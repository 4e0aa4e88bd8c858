import json
import os
import subprocess
import time
from contextlib import contextmanager

import pytest

from tests.builders import Session
from tests.cli.running import COMMAND, dsh_tui, records
from tests.core.transcript.samples import chunk, hostile, showcase, unsafe_in


@contextmanager
def started(*args, stdout=subprocess.PIPE):
    command = [*COMMAND, "show", *map(str, args)]
    with subprocess.Popen(command, stdout=stdout, stderr=subprocess.PIPE) as process:
        try:
            yield process
        finally:
            process.kill()


def read_until(process, wanted):
    text = b""
    while wanted.replace("\n", os.linesep).encode() not in text:
        text += (more := process.stdout.read1())
        assert more, text
    return text.decode().replace(os.linesep, "\n")


def test_the_conversation(tmp_path):
    showcase().save(tmp_path)
    text = dsh_tui("show", "shop", "--store", tmp_path).stdout
    assert "┆  You  Totals are off by a cent with three items." in text
    assert "│ FAILED test_tie" in text
    assert text.count("not on disk") == 4
    assert "FAILED" not in dsh_tui("show", "shop", "--store", tmp_path, "--tools=hidden").stdout


def test_json_has_every_event_and_then_the_closers(tmp_path):
    session = Session().begin("Go")
    lines = records("show", "a", "--store", session.save(tmp_path))
    assert lines[2] == session.events[2] | {"surface": "current"}
    assert [line.get("synthetic") for line in lines] == [None, None, None, True, True]


def test_a_pipe_gets_no_escape(tmp_path):
    text = dsh_tui("show", "hostile", "--store", hostile().save(tmp_path), "--tools=full").stdout
    assert "[/tmp] [bold]x" in text
    assert not unsafe_in(text)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize("no_color", ["", "1"])
def test_a_terminal_gets_colour(tmp_path, monkeypatch, no_color):
    monkeypatch.setenv("NO_COLOR", no_color)
    ours, theirs = os.openpty()
    with started("a", "--store", Session().turn("Go").save(tmp_path), stdout=theirs) as process:
        assert process.wait() == 0
    assert (b"\x1b[1m" in os.read(ours, 9999)) == (not no_color)
    os.close(ours)
    os.close(theirs)


def test_a_closed_pipe_ends_it_quietly(tmp_path):
    with started("a", "--store", Session().turn("long\n" * 99_999).save(tmp_path)) as process:
        process.stdout.close()
        assert (process.wait(), process.stderr.read()) == (0, b"")


def test_following_prints_a_streamed_reply_once(tmp_path):
    session = chunk(Session(version=0, time=int(time.time() * 1000) - 60_000).begin("Go"), "First ")
    with started("a", "--follow", "--store", session.save(tmp_path)) as process:
        text = read_until(process, "First ")
        chunk(session, "second").save(tmp_path)
        text += read_until(process, "second")
        call = ("c", "bash", {"command": "make"})
        session.reply("First second third", calls=[call]).call(*call).save(tmp_path)
        text += read_until(process, "make  ● running")
        session.result("c", "built").end().save(tmp_path)
        text += read_until(process, "built")
    assert "● First second third\n" in text
    assert text.count("third") == text.count("You  Go") == 1


def test_following_as_json(tmp_path):
    session = Session().turn("One")
    with started("a", "--follow", "--json", "--store", session.save(tmp_path)) as process:
        seqs = [json.loads(process.stdout.readline())["seq"] for _ in range(6)]
        session.turn("Two").save(tmp_path)
        seqs += [json.loads(process.stdout.readline())["seq"] for _ in range(6)]
    assert seqs == list(range(12))


def test_an_answered_question_marks_the_choice(tmp_path):
    options = [{"label": "Red"}, {"label": "Blue", "description": "calm"}]
    questions = {"questions": [{"id": "q", "question": "Which?", "options": options}]}
    answers = '{"answers": [{"id": "q", "selected": ["Blue"], "custom": "或者绿色"}]}'
    log = Session().begin("Go").tool("ask_user_question", questions, answers).save(tmp_path)
    text = dsh_tui("show", "a", "--store", log).stdout
    shown = [line.strip(" │") for line in text.splitlines() if "○" in line or "●" in line]
    assert (shown[-3:], '"answers"' in text) == (["○ Red", "● Blue: calm", "● 或者绿色"], False)


def rewritten(session, root):
    """Replace its log in one step, as a repair or a conversion does."""
    path = session.path_in(root, compressed=False)
    path.with_name("draft").write_bytes(session.text())
    os.replace(path.with_name("draft"), path)


@pytest.mark.parametrize("options", [[], ["--json"]])
@pytest.mark.parametrize("old_version", [0, 4], ids=["new generation", "cut"])
def test_following_skips_nothing_when_the_log_is_rewritten(tmp_path, options, old_version):
    old = Session(version=old_version).turn("One").begin("Two")
    for _ in range(40):
        chunk(old, "x")
    old.reply("The old end").end().save(tmp_path, compressed=False)
    with started("a", "--follow", *options, "--store", tmp_path) as process:
        read_until(process, "The old end")
        rewritten(Session().turn("One").turn("Second try", "The new end"), tmp_path)
        text = read_until(process, "The new end")
    assert "Second try" in text
    assert "One" not in text  # what stayed the same is not printed twice
    assert options or "The log was rewritten" in text


@pytest.mark.parametrize(
    ("option", "shown"),
    [
        ("--turn=2", "B"),
        ("--turn=2-3", "BC"),
        ("--turn=3-", "CD"),
        ("--turn=-2", "AB"),
        ("--turn=last", "D"),
        ("--seq=8", "B"),
        ("--seq=8..14", "BC"),
    ],
)
def test_a_turn_or_a_range(tmp_path, option, shown):
    session = Session()
    for letter in "ABCD":
        session.turn(f"Prompt {letter}")
    log = session.title("Title").save(tmp_path)
    for format in ([], ["--json"]):
        text = dsh_tui("show", "a", "--store", log, option, *format).stdout
        assert "".join(letter for letter in "ABCD" if f"Prompt {letter}" in text) == shown


@pytest.mark.parametrize(
    ("option", "cause"),
    [("--turn=9", "its last is 1"), ("--turn=3-2", "ends before"), ("--seq=x", "not a number")],
)
def test_a_range_that_picks_nothing_is_an_error(tmp_path, option, cause):
    done = dsh_tui("show", "a", "--store", Session().turn("Go").save(tmp_path), option)
    assert (done.returncode, done.stdout, cause in done.stderr) == (2, "", True)


@pytest.mark.parametrize("command", [["show", "a"], ["list"], ["search", "Go"], ["inspect", "a"]])
def test_colour_can_be_forced_into_a_pipe(tmp_path, command):
    log = Session().begin("Go").save(tmp_path)

    def is_coloured(*options, **variables):
        done = dsh_tui(*command, "--store", log, *options, env=os.environ | variables)
        return "\x1b[" in done.stdout

    assert is_coloured("--color=always", NO_COLOR="1")
    assert is_coloured(FORCE_COLOR="1")
    assert not is_coloured("--color=never", FORCE_COLOR="1")


def test_a_running_session_shows_what_has_yet_to_start(tmp_path):
    calls = [("a", "bash", {"command": "make"}), ("b", "bash", {"command": "make install"})]
    session = Session(version=0, time=int(time.time() * 1000) - 5_000).begin("go")
    session.reply(calls=calls).call(*calls[0])
    queued = session.message("user", [{"type": "text", "text": "Then deploy"}], {"kind": "user"})
    session.add("agent/inbox/spliced", {"target": "next-turn", "start": 0, "inserted": [queued]})
    text = dsh_tui("show", "session-a", "--store", session.save(tmp_path)).stdout
    assert "make install  waiting" in text and "Then deploy" in text


def test_the_title_says_that_a_session_waits_for_its_user(tmp_path):
    session = Session(version=0, time=int(time.time() * 1000) - 5_000).begin("go")
    log = session.call("q", "ask_user_question", {}).save(tmp_path)
    lines = dsh_tui("show", "session-a", "--store", log).stdout.splitlines()
    assert lines[1].endswith("needs an answer") and lines[-1].endswith("waiting for an answer")
