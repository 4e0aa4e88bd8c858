"""What only shows in a real terminal: input methods, stray bytes, job control and signals."""

import os
import re
import shutil
import signal
import sys
import time
from contextlib import contextmanager
from pathlib import Path

import psutil
import pytest

from dsh_tui.core.config import config_path
from tests.builders import Session
from tests.cli.running import COMMAND
from tests.terminal import Terminal
from tests.ui.test_programs import install

NO_CLIPBOARD = dict.fromkeys(("DISPLAY", "WAYLAND_DISPLAY", "TMUX", "WSL_DISTRO_NAME"), "")


@pytest.fixture
def store(tmp_path):
    Session("a").turn("库存扣减没有加锁", "the reply").save(tmp_path / "store")
    return tmp_path / "store"


@contextmanager
def opened(store, **env):
    with Terminal(*COMMAND, store, "--session", "a", env=env, size=(80, 24)) as terminal:
        terminal.wait_for("the reply")
        yield terminal


def test_an_input_method_can_commit_a_long_phrase(store):
    as_kitty = "\x1b[32;;" + ":".join(str(ord(one)) for one in "库存扣减没有") + "u"
    with opened(store) as terminal:
        assert not re.search(rb"\x1b\[>\d+u", terminal.output)
        for commit in ("库存扣减没有", as_kitty):
            terminal.send("/\x15")
            terminal.wait_for("Type what you remember")
            terminal.send(commit)
            terminal.wait_for("1 hit")


def test_bytes_that_are_not_utf8_get_a_notice_and_typing_goes_on(store):
    with opened(store) as terminal:
        terminal.send("/")
        terminal.wait_for("Type what you remember")
        os.write(terminal._fd, "缓存".encode("gbk") + b"\xff")
        terminal.wait_for("UTF-8")
        terminal.send("\x15reply")
        terminal.wait_for("1 hit")


@pytest.mark.skipif(sys.platform != "linux", reason="stands in for xclip")
@pytest.mark.parametrize(("code", "notice"), [("pass", "Copied"), ("sys.exit('oops')", "Asked")])
def test_copied_is_said_only_when_it_is_true(store, tmp_path, code, notice):
    tools = install(tmp_path / "bin", "xclip", code).parent
    with opened(store, **NO_CLIPBOARD | {"DISPLAY": "made up", "PATH": str(tools)}) as terminal:
        terminal.send("c")
        terminal.wait_for(notice)
        assert b"oops" not in terminal.output
        assert (b"Copied" in terminal.output) == (notice == "Copied")


@pytest.mark.skipif(not shutil.which("bash"), reason="needs a shell with job control")
def test_ctrl_z_returns_to_the_shell_and_fg_comes_back(store):
    script = 'set -m; "$@"; echo "stopped with $?"; read; fg; echo "ended with $?"'
    own_terminal = "import os, sys; os.login_tty(0); os.execvp('bash', sys.argv[1:])"
    shell = [sys.executable, "-c", own_terminal, "bash", "-c", script, "bash"]
    with Terminal(*shell, *COMMAND, store) as terminal:
        terminal.wait_for("the reply")
        terminal.send("\x1a")
        terminal.wait_for(f"stopped with {128 + signal.SIGTSTP}")
        assert b"\x1b[?1049l" in terminal.output
        terminal.send("\n")
        terminal.wait_for("the reply")
        terminal.send("q")
        terminal.wait_for("ended with 0")


def test_after_a_stop_from_outside_it_goes_on_and_gives_the_terminal_back(store):
    termios = pytest.importorskip("termios", reason="needs a pseudo-terminal")
    with opened(store) as terminal:
        terminal.send("")
        terminal.process.send_signal(signal.SIGSTOP)
        terminal.process.send_signal(signal.SIGCONT)
        while (new_screen := b"\x1b[?1049h") not in terminal.output:
            assert terminal.read(0.1)
        terminal.output = terminal.output.partition(new_screen)[2]
        terminal.wait_for("the reply")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
        assert termios.tcgetattr(terminal._fd)[3] & termios.ECHO


@pytest.mark.parametrize("name", ["SIGHUP", "SIGTERM"])
def test_a_signal_leaves_neither_the_pager_nor_its_file(store, tmp_path, name):
    pager = install(tmp_path / "bin", "pager", "print('paging', flush=True); sys.stdin.read()")
    (scratch := tmp_path / "tmp").mkdir()
    with opened(store, PAGER=str(pager), TMPDIR=str(scratch)) as terminal:
        terminal.send("P")
        terminal.wait_for("paging")
        children = psutil.Process(terminal.process.pid).children()
        assert list(scratch.glob("*/item.txt"))
        terminal.process.send_signal(number := getattr(signal, name))
        assert terminal.wait_for_exit() in (128 + number, -number)
    assert list(scratch.iterdir()) == []
    assert [child for child in children if child.is_running()] == []


def test_ctrl_c_in_the_pager_does_not_end_the_browser(store, tmp_path):
    pager = install(tmp_path / "bin", "pager", "print('paging', flush=True); input()")
    with opened(store, PAGER=str(pager)) as terminal:
        terminal.send("P")
        terminal.wait_for("paging")
        terminal.process.send_signal(signal.SIGINT)
        terminal.send("\n")
        terminal.wait_for("the reply")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0


@pytest.mark.parametrize("fault", ["1 / 0", "app.panic('broken')"])
def test_a_crash_exits_with_status_2(store, fault):
    program = (
        "import sys; from dsh_tui.cli.main import main; from dsh_tui.ui.app import Browser\n"
        f"Browser.action_help = lambda app: {fault}\n"
        "sys.exit(main())"
    )
    with Terminal(sys.executable, "-c", program, store) as terminal:
        terminal.wait_for("the reply")
        terminal.send("?")
        assert terminal.wait_for_exit() == 2


def test_the_title_is_given_back_on_leaving(tmp_path):
    session = Session(time=int(time.time() * 1000) - 60_000).begin("hi")
    session.end("error", error={"message": "No balance"}).save(tmp_path)
    with Terminal(*COMMAND, tmp_path) as terminal:
        terminal.wait_for("]2;(1) needs you")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
        assert b"\x1b[23;2t" in terminal.output


def test_r_runs_the_users_client_in_the_sessions_folder_or_else_copies_the_command(tmp_path):
    (project := tmp_path / "project").mkdir()
    Session("a", cwd=str(project)).turn("hi", "the reply").save(store := tmp_path / "h/sessions")
    code = (
        "import os; print(sys.argv[1:], os.getcwd(), os.environ['DSH_HOME'], flush=True); input()"
    )
    client = install(tmp_path / "bin", "client", code)
    with opened(store, **NO_CLIPBOARD, SHELL="sh") as terminal:
        terminal.send("R")
        terminal.wait_for("cd --")
        (settings := Path(config_path())).parent.mkdir(parents=True, exist_ok=True)
        settings.write_text(f"resume = '{client} $HOME --resume {{id}}'")
        terminal.send("R")
        terminal.wait_for(f"['$HOME', '--resume', 'a'] {project} {store.parent}")
        terminal.send("\n")
        terminal.wait_for("the reply")


def test_the_command_line_opens_the_browser_at_an_event(tmp_path):
    session = Session("a")
    for number in range(40):
        session.turn(f"Question {number}.")
    session.save(tmp_path)
    seq = next(one["seq"] for one in session.events if "Question 25." in str(one))
    with Terminal(*COMMAND, tmp_path, "--session", f"a:{seq}", size=(80, 24)) as terminal:
        terminal.wait_for("Question 25.")
