import json
import os
import signal
import subprocess
import sys
from contextlib import suppress

import pytest

from tests.builders import START, Session, fingerprint
from tests.cli.running import dsh_tui
from tests.core.sharing.made_up import made_up


@pytest.fixture
def home(tmp_path):
    Session().turn("你好").save(tmp_path / "home/sessions")
    return tmp_path / "home"


def export(home, *options, **how):
    return dsh_tui("export", "a", "--store", home, "--format", "md", *options, **how)


def test_a_file_equals_standard_output_and_is_not_overwritten_unasked(home, tmp_path):
    file = tmp_path / "out.md"
    file.write_text("mine")
    refused = export(home, "-o", file)
    assert (refused.returncode, file.read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert export(home, "-o", file, "--force").returncode == 0
    assert file.read_text(encoding="utf-8") == export(home).stdout
    assert "> 你好" in export(home).stdout
    assert {path.name for path in tmp_path.iterdir()} == {"home", "out.md"}


@pytest.mark.parametrize(
    "target", ["sessions/out.md", "sessions.db", "sessions.db-wal", "../link/x"]
)
def test_nothing_is_written_into_a_store(home, target):
    if "link" in target:
        with suppress(OSError):
            (home.parent / "link").symlink_to(home / "sessions")
        if not (home.parent / "link").exists():
            pytest.skip("needs symbolic links")
    before = fingerprint(home)
    refused = export(home, "-o", home / target, "--force")
    assert (refused.returncode, fingerprint(home)) == (2, before)
    assert "session store" in refused.stderr


def test_nor_over_a_log_that_is_not_open(home, tmp_path):
    log = Session("other").turn("Keep").save(tmp_path / "elsewhere")
    assert "session store" in export(home, "-o", log, "--force").stderr


def test_a_missing_folder_is_named(home, tmp_path):
    refused = export(home, "-o", tmp_path / "no/out.md")
    assert refused.returncode == 2
    assert os.path.join("no", "out.md") in refused.stderr


@pytest.mark.parametrize(("name", "start"), [("a.json", "{"), ("a.HTM", "<!doc"), ("a.txt", "# ")])
def test_the_suffix_picks_the_format(home, tmp_path, name, start):
    assert dsh_tui("export", "a", "--store", home, "-o", tmp_path / name).returncode == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)


def test_an_unknown_suffix_is_an_error_unless_the_format_is_named(home, tmp_path):
    refused = dsh_tui("export", "a", "--store", home, "-o", tmp_path / "a.pdf")
    assert (refused.returncode, ".pdf" in refused.stderr) == (2, True)
    assert not (tmp_path / "a.pdf").exists()
    assert export(home, "-o", tmp_path / "a.pdf").returncode == 0


def test_nor_into_a_store_that_is_not_open_nor_over_its_own_input(home, tmp_path):
    other = tmp_path / "other"
    log = Session("b").turn("Keep").save(other / "sessions")
    database = Session("c", version=0).turn("Keep").save_sqlite(other / "renamed.bin")
    dsh_tui("export", "a", "--store", home, "-o", other / "a.zip")
    before = fingerprint(other)
    for target in (log.parents[1] / "a.md", f"{log.parents[2]}/new/", database, other / "a.zip"):
        done = dsh_tui(
            "export", "a", "--store", other / "a.zip", "--format=md", "--force", "-o", target
        )
        assert "session store" in done.stderr
    assert fingerprint(other) == before


@pytest.mark.skipif(os.name != "posix", reason="needs signals")
@pytest.mark.parametrize("name", ["SIGTERM", "SIGHUP", "SIGINT"])
def test_a_signal_leaves_no_partial_export(home, tmp_path, name):
    (out := tmp_path / "out").mkdir()
    # The export stops in mid-file, so that the signal cannot come too late.
    script = """
import signal, sys, time
from dsh_tui.cli.main import main
from dsh_tui.render import export
def stalling(*_):
    yield b"x" * 99_999
    print("stalled", flush=True)
    time.sleep(99)
signal.signal(signal.SIGINT, signal.default_int_handler)
signal.signal(signal.SIGHUP, signal.SIG_DFL)
export.export = stalling
sys.exit(main())
"""
    command = [sys.executable, "-c", script, "export", "a", "--store", home, "-o", out / "a.md"]
    with subprocess.Popen(command, stdout=subprocess.PIPE) as process:
        process.stdout.readline()
        assert len(os.listdir(out)) == 1
        process.send_signal(getattr(signal, name))
    assert (os.listdir(out), process.returncode > 2) == ([], True)


def test_it_masks_and_says_how_much_unless_exact(tmp_path):
    (text, key), (env, password) = made_up(1)["deepseek"], made_up(1)["env"]
    log = Session().begin(text).tool("bash", {"command": "cat .env"}, f"{env} Acme").save(tmp_path)
    done = export(log, "--mask", "acme")
    # On Windows, the test's own folder lies in a home too.
    homes = "2 user names" if os.name == "nt" else "1 user name"
    assert f"Masked 1 key, 1 password, {homes}, 1 chosen word. No scan" in done.stderr
    assert [word for word in (key, password, "Acme", "/home/dev") if word in done.stdout] == []
    exact = export(log, "--exact")
    assert all(word in exact.stdout for word in (key, password, "Acme", "/home/dev"))
    assert exact.stderr == ""


@pytest.mark.parametrize("format", ["md", "html"])
def test_documents_name_their_time_zone_once(home, format):
    text = export(home, "--format", format, env=os.environ | {"TZ": "CST-8"}).stdout
    assert ("2026-05-29 04:26 UTC+08:00" in text, text.count("UTC")) == (True, 1)


@pytest.fixture
def family(tmp_path):
    parent = Session("a").begin("Parent").tool("subagent", {"description": "Look"}, "Found").end()
    parent.save(tmp_path / "store")
    lineage = {"parentSession": "a", "origin": "subagent"}
    Session("child", time=START + 3000, **lineage).turn("查找 it").save(tmp_path / "store")
    Session("fork", parentSession="a").turn("Forked").save(tmp_path / "store")
    Session("b", cwd="/srv/blog").turn("Elsewhere").save(tmp_path / "store")
    return tmp_path / "store"


def test_subagents_follow_their_parent_and_are_linked_from_their_calls(family):
    assert "查找" not in export(family).stdout
    text = export(family, "--subagents").stdout
    link, heading = "[Subagent 1: 查找 it](#subagent-1-查找-it)", "\n# Subagent 1: 查找 it\n"
    assert text.index("Found") < text.index(link) < text.index(heading)
    assert "Forked" not in text
    page = export(family, "--subagents", "--format=html").stdout
    assert 'href="#subagent-1-查找-it"' in page and 'id="subagent-1-查找-it"' in page


def test_several_ids_or_filters_export_many(family, tmp_path):
    def ids(*options, status=0):
        done = dsh_tui("export", "--store", family, "--format=jsonl", *options)
        assert done.returncode == status
        return {json.loads(line)["sessionId"] for line in done.stdout.splitlines()}

    assert ids("a", "b") == {"a", "b"}
    assert ids("--cwd", "shop") == {"a", "child", "fork"}
    assert ids("--since", "2099-01-01", status=1) == ids(status=2) == set()
    dsh_tui("export", "--all", "--subagents", "--store", family, "-o", f"{tmp_path}/out/")
    assert sorted(os.listdir(tmp_path / "out")) == ["a.md", "b.md", "fork.md"]
    contents = dsh_tui("export", "b", "a", "--store", family).stdout
    assert "- [Session 1: Elsewhere](#session-1-elsewhere)\n- [Session 2: Parent]" in contents


def test_json_is_the_format_jsonl(home):
    printed = dsh_tui("export", "a", "--store", home, "--json").stdout
    assert printed == export(home, "--format", "jsonl").stdout
    assert printed.startswith("{")
