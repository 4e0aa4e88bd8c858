"""The command as a process: its name, its streams, its exit status and signals."""

import os
import shutil
import signal
import subprocess
import sys
from pathlib import Path

import pytest

from dsh_tui.core.index.location import default_index_path
from tests.builders import Session
from tests.cli.running import COMMAND, dsh_tui
from tests.terminal import Terminal

posix = pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell and signals")

CRASHED_WRITER = """
import os, sys
from dsh_tui.core import SqlitePersistence
from tests.builders import Session
session, store = Session("a", version=0).turn("secret"), SqlitePersistence(sys.argv[1])
store.create(session.header)
store.append("a", session.events)
os._exit(0)
"""


@pytest.fixture
def root(tmp_path):
    Session("a", cwd="/srv/订单").turn("订单 ✓").save(tmp_path / "sessions")
    return tmp_path / "sessions"


def program(setup="", name="dsh-tui"):
    """The command as it is installed, after some statements that break it."""
    start = "from dsh_tui.cli.main import main; sys.exit(main())"
    return [sys.executable, "-c", f"import sys; sys.argv[0] = {name!r}\n{setup}\n{start}"]


def run(*command, **options):
    options = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, **options}
    return subprocess.run([*map(str, command)], encoding="utf-8", check=False, **options)


@pytest.mark.parametrize("name", ["/usr/bin/dsh-logs", "DSH-LOGS.EXE"])
@pytest.mark.parametrize(
    "args", [["--help"], ["completion", "--help"], ["completion", "fish"], ["serch"]]
)
def test_the_typed_name_is_the_one_suggested(name, args):
    done = run(*program(name=name), *args)
    assert "dsh-logs" in done.stdout + done.stderr
    assert "dsh-tui" not in done.stdout + done.stderr


@pytest.mark.skipif(not shutil.which("fish"), reason="needs fish")
def test_fish_completes_commands_and_their_options():
    script = dsh_tui("completion", "fish").stdout
    for words, expected in (("sea", "search"), ("search --mode su", "substring")):
        offered = run("fish", "-c", f"{script}\ncomplete -C 'dsh-tui {words}'").stdout
        assert [line.split("\t")[0] for line in offered.splitlines()] == [expected]


@pytest.mark.parametrize("error", ["KeyError(1)", "BaseException", "BrokenPipeError(32, 'worker')"])
def test_an_unexpected_error_is_neither_success_nor_no_match(root, error):
    fault = f"import dsh_tui.cli.list as command\ndef run(_): raise {error}\ncommand.run = run"
    done = run(*program(fault), "list", "--store", root)
    assert (done.returncode, done.stderr.startswith("dsh-tui: ")) == (2, True)


def test_a_dependency_that_does_not_load_is_an_error_too(root):
    done = run(*program("sys.modules['msgspec'] = None"), "search", "x", "--store", root)
    assert (done.returncode, "msgspec" in done.stderr) == (2, True)


def test_an_unexpected_error_in_the_browser_exits_with_2(root):
    fault = "from dsh_tui.ui.app import Browser; Browser.on_mount = lambda self: 1 / 0"
    with Terminal(*program(fault), root) as terminal:
        terminal.wait_for("ZeroDivisionError")
        assert terminal.wait_for_exit() == 2


@pytest.mark.parametrize("typed", ["a:7:{seq}", "a:7"])
def test_the_browser_opens_at_a_session_or_one_of_its_events(root, typed):
    session = Session("a:7").turn("the first prompt")
    for _ in range(60):
        session.turn("filler")
    seq = len(session.events) + 2
    session.turn("the wanted prompt")
    for _ in range(60):
        session.turn("filler")
    session.save(root)
    with Terminal(*COMMAND, root, "--session", typed.format(seq=seq)) as terminal:
        terminal.wait_for("the wanted prompt" if "{" in typed else "filler")


@posix
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP"])
def test_a_terminated_command_leaves_no_copy_of_a_database(tmp_path, name):
    database, temporary = tmp_path / "sessions.db", tmp_path / "temporary"
    run(sys.executable, "-c", CRASHED_WRITER, database, cwd=Path(__file__).parents[2])
    os.remove(f"{database}-shm")  # as in a backup, which can be read only from a copy
    for file in tmp_path.iterdir():
        os.utime(file, (1e9, 1e9))
    temporary.mkdir()
    command = [*COMMAND, "show", "a", "--follow", "--store", database]
    env = os.environ | {"TMPDIR": str(temporary)}
    with subprocess.Popen(command, stdout=subprocess.PIPE, env=env) as process:
        assert process.stdout.readline()
        process.send_signal(getattr(signal, name))
        assert process.wait(60) == 128 + getattr(signal, name)
    assert list(temporary.iterdir()) == []


@posix
def test_a_second_signal_does_not_cut_the_cleaning_short(root):
    fault = """
import signal, dsh_tui.cli.list as command
def run(_):
    try:
        signal.raise_signal(signal.SIGHUP)
    finally:
        signal.raise_signal(signal.SIGHUP)
        print("cleaned", file=sys.stderr)
command.run = run
"""
    done = run(*program(fault), "list")
    assert (done.returncode, done.stderr) == (128 + signal.SIGHUP, "cleaned\n")
    under_nohup = run("nohup", *program(fault + "command.run = lambda _: run(_) or 0"), "list")
    assert under_nohup.returncode == 0


@posix
def test_closed_standard_streams(root):
    def closing(redirection, *args):
        return run("sh", "-c", f'"$@" {redirection}', "sh", *COMMAND, *args, "--store", root)

    browser = closing("<&-")
    assert (browser.returncode, "needs a terminal" in browser.stderr) == (2, True)
    assert "订单" in closing("<&- 2>&-", "search", "订单").stdout
    for args in (["show", "missing"], ["list", "--unknown"]):
        failed = closing("2>&-", *args)
        assert (failed.returncode, failed.stdout) == (2, "")


@pytest.mark.parametrize(
    "args", [["list"], ["show", "a"], ["export", "a", "--exact"], ["list", "--help"]]
)
def test_output_that_nobody_reads_is_no_error(root, args):
    reading, writing = os.pipe()
    os.close(reading)
    for nowhere in (writing, subprocess.DEVNULL):
        done = run(*COMMAND, *args, "--store", root, stdout=nowhere)
        assert (done.returncode, done.stderr) == (0, "")
    os.close(writing)


def test_errors_that_nobody_reads_keep_their_status(root):
    reading, writing = os.pipe()
    os.close(reading)
    assert run(*COMMAND, "show", "missing", "--store", root, stderr=writing).returncode == 2
    os.close(writing)


def test_pipes_are_utf8_in_every_locale(root):
    env = os.environ | {"LC_ALL": "C", "PYTHONUTF8": "0", "PYTHONCOERCECLOCALE": "0"}
    assert "订单 ✓" in dsh_tui("show", "a", "--store", root, env=env).stdout
    assert "订单" in dsh_tui("show", "订单", "--store", root).stderr


def test_clearing_an_empty_path_spares_the_default_index(root):
    dsh_tui("index", "--store", root)
    done = dsh_tui("index", "--clear", "--index", "")
    assert (done.returncode, "--index is empty" in done.stderr) == (2, True)
    assert os.path.exists(default_index_path())


def test_an_index_in_the_home_folder_is_found_where_the_shell_leaves_the_tilde(root):
    assert " MB" in dsh_tui("index", "--store", root, "--index=~/x.db").stdout
    assert dsh_tui("index", "--clear", "--index=~/x.db").stdout.startswith("Removed")
    assert not (Path.home() / "x.db").exists()


@posix
def test_commands_work_in_a_deleted_folder(root, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(root.parent))
    os.rmdir(os.getcwd())
    for args in (["list"], ["search", "订单"], ["show", "a"]):
        assert "订单" in dsh_tui(*args).stdout
    for args in (["list", "--cwd", "."], ["export", "a", "-o", "a.md"], ["list", "--index", "i"]):
        assert "the current folder no longer exists" in dsh_tui(*args).stderr


def test_an_empty_store_path_is_not_the_current_folder():
    for args in (["list", "--store", ""], [""]):
        done = dsh_tui(*args)
        assert (done.returncode, "the path is empty" in done.stderr) == (2, True)


def test_a_query_with_a_flag_is_told_how_to_be_searched(root):
    done = dsh_tui("search", "--store", root, "订单", "-rf")
    assert (done.returncode, "put -- before the query" in done.stderr) == (2, True)
    assert "订单" in dsh_tui("search", "--store", root, "--", "订单", "-rf").stdout
    assert "订单" in dsh_tui("search", "订单", "--store", root, "--", "--json").stdout
    assert "No session has the id '-x'" in dsh_tui("show", "--store", root, "--", "-x").stderr
