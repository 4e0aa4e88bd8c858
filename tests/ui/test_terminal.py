"""The whole program in a terminal. CI points INSTALLED_DSH_TUI at the built wheel."""

import os
import re
import signal
import sys
from pathlib import Path

import psutil
import pytest

from tests.builders import START, Session, fingerprint
from tests.cli.running import COMMAND
from tests.terminal import Terminal

PROGRAM = [os.environ["INSTALLED_DSH_TUI"]] if "INSTALLED_DSH_TUI" in os.environ else COMMAND


@pytest.mark.parametrize("way_out", ["q", "hangup"])
def test_the_demo_runs_and_leaves_nothing_behind(tmp_path, private_environment, way_out):
    with Terminal(*PROGRAM, "--demo", env={"TMPDIR": str(tmp_path)}, cwd=tmp_path) as terminal:
        terminal.wait_for("2 running")
        assert b"Demo" in terminal.output
        assert list(tmp_path.iterdir())
        if way_out == "q":
            terminal.send("q")
        else:
            terminal.process.send_signal(signal.SIGHUP)
        assert terminal.wait_for_exit() == (0 if way_out == "q" else 128 + signal.SIGHUP)
    assert [*tmp_path.iterdir(), *private_environment.iterdir()] == []


def test_with_no_store_the_demo_is_one_key_away(tmp_path):
    with Terminal(*PROGRAM, cwd=tmp_path) as terminal:
        terminal.wait_for("No sessions found")
        terminal.send("d")
        terminal.wait_for("2 running")


def test_with_no_color_set_none_is_written_and_the_focus_still_shows(tmp_path):
    seen = b""
    with Terminal(*PROGRAM, "--demo", env={"NO_COLOR": "1"}, cwd=tmp_path) as terminal:
        for keys, text in (("", "┏━ Sessions"), ("/cart", "hits in"), ("\x07", "trailmap")):
            terminal.send(keys)
            terminal.wait_for(text)
            seen += terminal.output
    codes = {code for style in re.findall(rb"\x1b\[([\d;]*)m", seen) for code in style.split(b";")}
    assert {b"2", b"7"} <= codes <= {b"0", b"1", b"2", b"3", b"4", b"7", b"39", b"49"}


def test_the_browser_does_not_draw_into_a_redirected_standard_error(tmp_path):
    with Terminal("sh", "-c", '"$@" --demo 2> log', "sh", *PROGRAM, cwd=tmp_path) as terminal:
        terminal.wait_for("without redirecting")
        assert terminal.wait_for_exit() == 2
    assert "without redirecting" in (tmp_path / "log").read_text()


def test_searching_lands_on_tool_output_and_no_escape_from_the_log_gets_out(tmp_path):
    attack = "\x1b]0;owned\x07\x1b[5;5H\x9b2J [/bold] [red]"
    session = Session(cwd=f"/x{attack}").begin(f"go {attack}").title(f"title {attack}")
    session.tool("bash", {"command": attack}, "filler\n" * 200 + f"zebra {attack}\nbeside it")
    session.header["cwd"], cwd = "/x", session.header["cwd"]
    log = session.path_in(tmp_path / "store", compressed=False)
    session.header["cwd"] = cwd
    log.parent.mkdir(parents=True)
    log.write_bytes(session.text())
    before, seen = fingerprint(tmp_path / "store"), b""
    with Terminal(*PROGRAM, "store", cwd=tmp_path, size=(80, 24)) as terminal:
        for keys, text in (
            ("", "interrupted"),
            ("/", "Type what you remember"),
            ("zebra", "1 hit"),
        ):
            terminal.send(keys)
            terminal.wait_for(text)
            seen += terminal.output
        terminal.send("\r")
        terminal.wait_for("beside it")
        seen += terminal.output
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    assert not re.search(rb"\x1b\]0;owned|owned\x07|\xc2\x9b", seen)
    assert b"[/bold] [red]" in seen
    assert fingerprint(tmp_path / "store") == before


@pytest.mark.parametrize(
    ("bursts", "shown"),
    [
        (["fquery"], "No session matches"),
        (["/库存"], "1 hit"),
        (["/库存\r"], "only one"),
        (["/coupon", "\x15库存\r"], "only one"),
    ],
)
def test_keys_that_arrive_together_act_in_order(tmp_path, bursts, shown):
    Session("a").turn("hi", "only one").turn("最后一件库存", "sold out").save(tmp_path)
    Session("b", time=START + 10**6).turn("a coupon", "half off").save(tmp_path)
    with Terminal(*PROGRAM, tmp_path, cwd=tmp_path, size=(80, 24)) as terminal:
        terminal.wait_for("a coupon")
        for keys in bursts[:-1]:
            terminal.send(keys)
            terminal.wait_for("1 hit")
        terminal.send(bursts[-1])
        terminal.wait_for(shown)


def test_quitting_in_mid_index_leaves_no_process(tmp_path):
    for number in range(300):
        session = Session(f"s{number}").turn("word " * 100_000)
        session.save(tmp_path, compressed=False)
    with Terminal(*PROGRAM, tmp_path, cwd=tmp_path) as terminal:
        app = psutil.Process(terminal.process.pid)
        while not (children := app.children(recursive=True)):
            assert terminal.read(0.01)
        terminal.wait_for("300 sessions")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
    assert [child for child in children if child.is_running()] == []


def test_the_documented_program_opens_the_browser_on_its_own_store(tmp_path):
    page = Path(__file__).parents[2] / "docs/python.md"
    examples = re.findall(r"```python\n(.*?)```", page.read_text(encoding="utf-8"), re.DOTALL)
    (example,) = [code for code in examples if "browse(" in code]
    with Terminal(sys.executable, "-c", example, cwd=tmp_path) as terminal:
        terminal.wait_for("Hello from my own program")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0


CRASHING = """
import sys
from dsh_tui.cli.main import main
from dsh_tui.ui.app import Browser

def crash(app):
    titles = [info.label for info in app.sessions.values()]
    raise KeyError(len(titles))

async def crash_later(app):
    crash(app)

Browser.action_help = crash
Browser.action_usage = lambda app: app.run_worker(crash_later(app))
sys.exit(main(sys.argv[1:]))
"""


@pytest.mark.parametrize("key", ["?", "u"])
def test_a_crash_report_holds_no_text_of_a_session(tmp_path, key):
    Session().turn("marigold").save(tmp_path)
    with Terminal(sys.executable, "-c", CRASHING, str(tmp_path), cwd=tmp_path) as terminal:
        terminal.wait_for("marigold")
        terminal.send(key)
        assert terminal.wait_for_exit() == 2
        _, found, report = terminal.output.partition(b"an unexpected error occurred")
    assert found and b"KeyError" in report and b"in crash" in report
    assert b"marigold" not in report
