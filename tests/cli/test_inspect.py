import json
import os
import subprocess
import sys
import tempfile
from contextlib import closing
from pathlib import Path

import pytest

from dsh_tui.core import open_store
from tests.builders import Session, fingerprint
from tests.cli.running import COMMAND, dsh_tui, records
from tests.core.recovery.cases import (
    SQLITE_DAMAGE,
    all_reports,
    collided,
    crashed,
    damaged_database,
)
from tests.terminal import Terminal

# Root may write anywhere. It loads the code first, which the other user may not be able to read.
WITHOUT_WRITE_ACCESS = """
import importlib, os, pkgutil, sys, encodings.utf_16_be, json, shutil, tempfile, dsh_tui
import platformdirs
from dsh_tui.cli.main import main
if os.getuid() == 0:
    for module in pkgutil.walk_packages(dsh_tui.__path__, "dsh_tui."):
        if module.name.split(".")[1] in ("cli", "core", "render"):
            importlib.import_module(module.name)
    os.setgroups([]), os.setgid(65534), os.setuid(65534)
assert not os.access(sys.argv[-1], os.W_OK)
sys.exit(main())
"""


def test_a_crash_in_words(tmp_path):
    crashed().save(tmp_path)
    done = dsh_tui("inspect", "cra", "--store", tmp_path)
    assert (done.returncode, done.stdout.splitlines()[0]) == (
        0,
        "▲ This session stopped in turn 2.",
    )
    parts = ["Next:", "Outcome unknown (1)", "./migrate.sh --all 订单", "Never started (1)"]
    parts += ["Finished (1)", "+ 14 tool/result", "not on disk", "Then update [/the] docs"]
    parts += ["not a promise", "Earlier crashes"]
    assert sorted(parts, key=done.stdout.index) == parts


def test_a_crash_as_json(tmp_path):
    crashed().save(tmp_path)
    (record,) = records("inspect", "crashed", "--store", tmp_path)
    assert (record["state"], record["events"], record["damage"]) == ("interrupted", 14, None)
    assert record["closers"][-1]["data"] == {"turn": 2, "reason": {"kind": "interrupted"}}
    assert [call["outcome"] for call in record["calls"]] == ["unknown", "never-started", "finished"]
    assert record["undelivered"] == ["Then update [/the] docs"]


def test_stranded_events(tmp_path):
    stranded = collided(tmp_path)
    output = dsh_tui("inspect", "collided", "--stranded", "--store", tmp_path).stdout
    assert [*map(json.loads, output.splitlines())] == stranded
    assert "Coupons work." in dsh_tui("inspect", "collided", "--store", tmp_path).stdout
    done = dsh_tui("inspect", "--stranded", "--store", tmp_path)
    assert (done.returncode, "needs an ID" in done.stderr) == (2, True)


def test_a_whole_store(tmp_path):
    log = Session("well").turn("hi").save(tmp_path)
    assert records("inspect", "--store", tmp_path) == []
    collided(tmp_path)
    crashed().save(tmp_path)
    (log.parents[1] / "stray.jsonl").touch()
    assert [one["state"] for one in records("inspect", "--store", tmp_path)] == [
        "corrupt",
        "interrupted",
    ]
    output = dsh_tui("inspect", "--store", tmp_path).stdout
    parts = ["stray.jsonl", "session-collided", "session-crashed"]
    assert sorted(parts, key=output.index) == parts


def test_no_escape_reaches_the_terminal(tmp_path):
    nasty = "\x1b]0;x\x07\x9b\u202e"
    call = ("c", nasty, {"file_path": nasty})
    session = Session(cwd=f"/{nasty}").title(nasty).begin(nasty).reply(calls=[call]).call(*call)
    session.add(nasty, {}).save(tmp_path)
    for options in (["a"], ["a", "--json"], []):
        output = dsh_tui("inspect", *options, "--store", tmp_path).stdout
        assert "session-a" in output
        assert not set(output) & set("\x1b\x07\x9b\u202e")


@pytest.mark.parametrize("case", SQLITE_DAMAGE)
def test_damaged_databases(tmp_path, case):
    store = ("--store", damaged_database(tmp_path, case))
    (record,) = records("inspect", *store)
    found = (record["id"], record["state"], record["events"], record["damage"]["kind"])
    assert found == ("hurt", *SQLITE_DAMAGE[case][1:])
    assert records("search", "fennel", *store)[0]["sessionId"] == "well"
    assert dsh_tui("search", "quillwort", *store).returncode == 0


def test_each_reported_kind_of_damage(reference, capsys):
    from dsh_tui.cli.main import main

    def lines(*args):
        assert main([*args, "--json", "--store", str(reference / "damaged" / case)]) == 0
        return [*map(json.loads, capsys.readouterr().out.splitlines())]

    for case, expected in json.loads((reference / "damaged/expected.json").read_bytes()).items():
        (record,) = lines("inspect", id := expected["session_id"])
        assert (record["state"], record["events"]) == (
            expected["state"],
            expected["readable_events"],
        ), case
        assert {one["id"] for one in lines("inspect")} <= {id}
        assert lines("search", expected["neighbour_marker"])[0]["sessionId"] != id
        assert not expected["marker"] or lines("search", expected["marker"])[0]["sessionId"] == id


@pytest.mark.skipif(os.name != "posix", reason="needs file modes")
def test_a_read_only_store_and_a_user_who_cannot_write():
    with tempfile.TemporaryDirectory() as folder:  # pytest's own folders are private
        home = Path(folder, "home")
        crashed().save(home / "sessions")
        damaged_database(home, "truncated")
        for path in (*home.rglob("*"), home, home.parent):
            path.chmod(0o555 if path.is_dir() else 0o444)
        before = fingerprint(home)
        command = [sys.executable, "-c", WITHOUT_WRITE_ACCESS, "inspect", "--json", "--store", home]
        output = subprocess.check_output(command, env=os.environ | {"TMPDIR": "/tmp"})
        assert [json.loads(line)["state"] for line in output.splitlines()] == [
            "torn",
            "interrupted",
        ]
        assert fingerprint(home) == before


@pytest.mark.skipif(sys.platform == "win32", reason="has no file modes")
def test_a_folder_that_a_user_cannot_read():
    with tempfile.TemporaryDirectory() as folder:
        root = Path(folder, "sessions")
        crashed().save(root)
        (locked := root / "--locked--").mkdir(0)
        root.parent.chmod(0o755)
        command = [sys.executable, "-c", WITHOUT_WRITE_ACCESS, "inspect", "--json", "--store"]
        env = os.environ | {"TMPDIR": "/tmp"}
        done = subprocess.run([*command, locked], env=env, capture_output=True, check=False)
        assert (done.returncode, done.stderr.count(b"\n")) == (2, 1)
        assert b"Permission denied" in done.stderr
        output = subprocess.check_output([*command, root], env=env)
        locked.chmod(0o700)
    assert [json.loads(line)["state"] for line in output.splitlines()] == ["corrupt", "interrupted"]


def test_half_a_character_in_an_open_call_as_json(tmp_path):
    call = ("c", "bash", {"command": "echo \ud83d"})
    Session().add("mine/x", {}).begin("go").reply(calls=[call]).call(*call).save(tmp_path)
    (record,) = records("inspect", "a", "--store", tmp_path)
    assert record["calls"][0]["arguments"]["command"][:5] == "echo "
    assert [one["kind"] for one in record["refusals"]] == ["unknown-type", "request"]


def test_a_refused_store_does_not_keep_a_healthy_session_from_being_inspected(private_environment):
    Session().turn("hi").save(private_environment / ".dsh/sessions")
    (private_environment / ".dsh/sessions.db").write_bytes(b"no database" * 100)
    done = dsh_tui("inspect", "a")
    assert (done.returncode, done.stdout.splitlines()[0]) == (0, "✓ This session is intact.")


def test_a_backups_crashed_subagent_is_not_this_sessions(tmp_path):
    child = {"id": "child", "parentSession": "session-a", "origin": "subagent"}
    Session().turn("hi").turn("more").save(tmp_path / "now")
    Session(**child).turn("hi").save(tmp_path / "now")
    Session().turn("hi").save(tmp_path / "backup")
    crashed(**child).save(tmp_path / "backup")
    with closing(open_store(tmp_path / "now", tmp_path / "backup")) as store:
        parents = [one for one in all_reports(store) if one.info.id == "session-a"]
    assert {one.now.events: len(one.children) for one in parents} == {12: 0, 6: 1}


def test_the_store_check_reads_events_and_tells_newer_from_broken(tmp_path):
    Session("plugin").turn("hi").add("mine/x", {}).save(tmp_path)
    Session("newer").turn("hi").add("team/mode", {"enabled": True}).save(tmp_path)
    store = ("--store", tmp_path)
    assert {one["refused"] for one in records("list", *store)} == {None}
    needs = {one["id"]: one["refusals"][0]["needsRelease"] for one in records("inspect", *store)}
    assert needs == {"plugin": None, "newer": "0.2.2"}
    refused = {one["id"]: one["refused"] for one in records("list", *store)}
    assert refused == {"plugin": True, "newer": False}
    output = dsh_tui("inspect", "plugin", *store).stdout
    assert ("repair plugin --apply" in output, "After a resume" in output) == (True, False)


@pytest.mark.parametrize("choice", [["--attention"], ["--state", "refused"]])
def test_a_filter_finds_a_refused_session_that_nothing_has_checked_yet(tmp_path, choice):
    Session("sound").turn("Hello").save(tmp_path / "sessions")
    Session("odd").turn("Hello").add("tally/opened", {}).save(tmp_path / "sessions")
    where = "--store", tmp_path / "sessions", "--index"
    assert [one["id"] for one in records("list", *choice, *where, tmp_path / "a.db")] == ["odd"]
    exported = dsh_tui("export", *choice, *where, tmp_path / "b.db").stdout
    assert "odd" in exported and "sound" not in exported


def test_a_narrow_terminal_gets_commands_and_paths_whole(tmp_path):
    path = Session("odd").turn("Hello").add("tally/opened", {}).save(tmp_path / "sessions")
    where = "--store", tmp_path / "sessions"
    piped = dsh_tui("inspect", "odd", *where).stdout.splitlines()
    command = next(line for line in piped if line.startswith("$ "))
    with Terminal(*COMMAND, "inspect", "odd", *where, size=(30, 24)) as terminal:
        terminal.wait_for_exit()
        terminal.drain(1)
    assert command.encode() in terminal.output
    assert str(path).encode() in terminal.output


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda log: log.decode().encode("utf-16"), "UTF-16"),
        (lambda log: log.replace(b"\n", b"\r"), "CR alone"),
    ],
)
def test_a_log_that_was_saved_another_way_is_not_given_up(tmp_path, saved, cause):
    log = Session("a").turn("Go").save(tmp_path / "sessions", compressed=False)
    log.write_bytes(saved(log.read_bytes()))
    [report] = records("inspect", "a", "--store", tmp_path / "sessions")
    assert cause in report["refusals"][0]["detail"]
    assert "delete" not in report["nextStep"]
