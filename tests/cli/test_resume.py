import json
import os
import re
import shlex
import shutil
import subprocess
import sys
from hashlib import sha256

import pytest

from dsh_tui.core.config import config_path
from dsh_tui.core.sharing.shells import command_line
from tests.builders import Session
from tests.cli.running import dsh_tui, records
from tests.ui.test_programs import install

WITNESS = """
import json, os
print(json.dumps([os.getcwd(), os.environ.get("DSH_HOME"), sys.argv[1:]]))
"""


@pytest.fixture
def project(tmp_path):
    (folder := tmp_path / "shop").mkdir()
    return str(folder)


@pytest.fixture
def root(private_environment):
    return private_environment / ".dsh/sessions"


def refusal(*options):
    done = dsh_tui("resume", "a", *options)
    assert (done.returncode, done.stdout) == (2, "")
    return done.stderr


def test_the_usual_home_needs_no_variable(root, project, monkeypatch):
    Session(cwd=project).turn("Go").save(root)
    start = f"cd -- {shlex.quote(project)} && "
    command = "dsh --profile headless --session-id session-a "
    assert dsh_tui("resume", "last", "--shell=sh").stdout == f"{start}{command}\n"
    monkeypatch.setenv("DSH_HOME", "/elsewhere")
    printed = dsh_tui("resume", "a", "--shell=sh", "--store", root).stdout
    assert printed == f"{start}DSH_HOME={shlex.quote(str(root.parent))} {command}\n"


@pytest.mark.parametrize(
    ("program", "shell"),
    [("cmd", "cmd")]
    if os.name == "nt"
    else [("sh", "sh"), ("bash", "sh"), ("zsh", "sh"), ("fish", "fish"), ("pwsh", "powershell")],
)
def test_the_command_reaches_the_harness_unchanged(tmp_path, program, shell):
    if not shutil.which(program):
        pytest.skip(f"needs {program}")
    odd = "it's $HOME ‘中’ [a];b"
    (folder := tmp_path / odd).mkdir()
    install(tmp_path, "dsh", WITNESS)
    escaped = "".join(
        one if one.isascii() and (one.isalnum() or one in "._-") else f"~{ord(one):04X}"
        for one in re.sub(r"[/\\:]+", "-", str(folder)).lstrip("-")
    )
    log = Session(cwd=str(folder)).turn("Go").save(tmp_path / f"home {odd}/sessions")
    log.parents[1].rename(log.parents[2] / f"--{escaped}--")
    task = "Fix `it` \\ now! $(x)"
    command = dsh_tui("resume", "a", task, "--store", log.parents[3], "--shell", shell).stdout
    path = {"PATH": f"{tmp_path}{os.pathsep}{os.environ['PATH']}"}
    run = command.strip() if program == "cmd" else [program, "-c", command]
    seen = subprocess.check_output(run, shell=program == "cmd", env=os.environ | path)
    arguments = ["--profile", "headless", "--session-id", "session-a", task]
    assert json.loads(seen) == [str(folder), str(log.parents[3]), arguments]


def test_quoting_for_windows():
    given = ["dsh", "--session-id", "a b"], "C:\\Tom's", {"DSH_HOME": "D:\\x & y"}
    assert command_line(*given, "powershell") == (
        "Set-Location -LiteralPath 'C:\\Tom''s' -ErrorAction Stop; $env:DSH_HOME = 'D:\\x & y'; "
        "dsh --session-id 'a b'"
    )
    assert command_line(*given, "cmd") == (
        'cd /d "C:\\Tom\'s" && set "DSH_HOME=D:\\x & y" && dsh --session-id "a b"'
    )


@pytest.mark.parametrize(
    ("header", "advice"),
    [
        ({"agentPreset": "standard"}, "dsh web"),
        ({"parentSession": "b"}, "dsh web"),
        ({"parentSession": "b", "origin": "subagent", "delegationDepth": 1}, "resume b"),
    ],
)
def test_what_the_headless_profile_refuses(root, project, header, advice):
    Session(cwd=project, **header).turn("Go").save(root)
    assert advice in refusal()


def test_a_folder_that_is_gone(root):
    Session(cwd="/gone/shop").turn("Go").save(root)
    assert "/gone/shop is not on this machine" in refusal()


def test_a_plain_store_a_loose_log_and_a_database(root, project, tmp_path):
    log = Session(cwd=project).turn("Go").save(root, compressed=False)
    assert "not compressed" in refusal()
    assert "--output" in refusal("--store", shutil.copy(log, tmp_path))
    database = Session(cwd=project, version=0).turn("Go").save_sqlite(tmp_path / "a.db")
    assert "--output" in refusal("--store", database)


def test_a_damaged_log(root, project):
    session = Session(cwd=project).turn("One").turn("Two")
    del session.events[3]
    session.save(root)
    assert "repair" in refusal()


def test_stale_copies(root, project, tmp_path):
    old = Session(cwd=project, version=3).turn("One").save(root)
    current = Session(cwd=project).turn("One").turn("Two").save(root)
    assert str(current) in refusal("--store", old)
    backup = Session(cwd=project).turn("One").save(tmp_path / "backup/sessions")
    assert str(current) in refusal("--store", backup)
    (root / ".segments").mkdir()
    record = {"id": "session-a", "database": "/moved/sessions.sqlite"}
    (root / f".segments/{sha256(b'session-a').hexdigest()}.json").write_text(json.dumps(record))
    assert "stale copy" in refusal()


@pytest.mark.skipif(sys.platform != "linux", reason="holds the lock as the harness does on Linux")
def test_a_session_that_a_harness_has_loaded(root, project):
    import fcntl

    log = Session(cwd=project).turn("Go").save(root)
    with log.with_name("session.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        assert "has this session loaded" in refusal()


@pytest.mark.parametrize(
    "setting", ["""'client --resume={id} "a b"'""", '["client", "--resume={id}", "a b"]']
)
def test_a_client_gets_the_id_as_one_argument(root, project, setting):
    log = Session("a;b", cwd=project, agentPreset="standard").turn("Go").save(root)
    log.parent.rename(log.parent.with_name("a~003Bb"))
    os.makedirs(os.path.dirname(config_path()))
    with open(config_path(), "w", encoding="utf-8") as file:
        file.write(f"resume = {setting}")
    [record] = records("resume", "a")
    assert (record["arguments"], record["cwd"]) == (["client", "--resume=a;b", "a b"], project)


def test_an_intact_log_that_the_harness_refuses(root, project):
    Session(cwd=project).turn("Go").add("my-plugin/note", {}).save(root)
    assert "my-plugin/note" in refusal()


def test_another_file_that_breaks_the_store(root, project):
    Session(cwd=project).turn("Go").save(root)
    Session("c", cwd=project).turn("Go").save(root)
    plain = Session("b", cwd=project).turn("Go").save(root, compressed=False)
    assert str(plain) in refusal()


def test_a_retired_setting_in_another_header_stops_a_resume(root, project):
    Session(cwd=project).turn("Go").save(root)
    other = Session("session-b", sandboxMode="x").save(root)
    assert f"cannot list this store because of {other}." in refusal()
