import json
import os
import pickle
import re
import zipfile
from pathlib import Path

import pytest

from dsh_tui.core import SessionQuery, StoreError, discover_stores, open_store
from dsh_tui.core.catalog.lookup import SessionLookupError, find_session
from dsh_tui.core.catalog.workspace import read_marks
from dsh_tui.core.config import config_path
from dsh_tui.core.stores import homes
from dsh_tui.core.stores.discovery import leaves
from dsh_tui.core.stores.homes import workspace_path
from dsh_tui.core.stores.jsonl.lines import LineReader
from tests.builders import Session, connect, frame, lines

needs_links = pytest.mark.skipif(os.name == "nt", reason="links need a privilege")


def names(store):
    return sorted(entry.name for entry in store.entries())


def test_every_level_of_a_home_opens(tmp_path):
    log = Session("a").turn("hi").save(tmp_path / "sessions")
    Session("b", cwd="/other").turn("hi").save(tmp_path / "sessions")
    Session("c", version=0).turn("hi").save_sqlite(tmp_path / "sessions.db")
    assert names(open_store(tmp_path)) == ["a", "b", "c"]
    assert names(open_store(tmp_path / "sessions")) == ["a", "b"]
    assert names(open_store(tmp_path / "sessions.db")) == ["c"]
    for path in (log, log.parent, log.parent.parent):
        assert names(open_store(path)) == ["a"]


def test_overlapping_paths_list_a_session_once_and_one_id_in_two_places_twice(tmp_path):
    log = Session("a").turn("hi").save(tmp_path / "one")
    Session("a").turn("other").save(tmp_path / "two")
    assert names(open_store(tmp_path / "one", log.parent.parent)) == ["a"]
    assert names(open_store(tmp_path / "one", tmp_path / "two")) == ["a", "a"]


def test_the_highest_generation_wins_and_keeps_the_key(tmp_path):
    Session(version=0).turn("old").save(tmp_path)
    store = open_store(tmp_path)
    (old,) = store.entries()
    log = Session(version=4).turn("new").save(tmp_path)
    log.with_name("session.migration.0123456789abcdef.jsonl.zstd.tmp").write_text("x")
    (new,) = store.entries()
    assert (new.key, new.path) == (old.key, str(log))


def test_an_export_unpacked_by_hand_and_a_renamed_log_are_found(tmp_path):
    (tmp_path / "subagents/child").mkdir(parents=True)
    (tmp_path / "session.v4.jsonl").write_bytes(Session("parent").text())
    (tmp_path / "subagents/child/session.v4.jsonl").write_bytes(Session("child").text())
    (tmp_path / "kept.jsonl").write_bytes(Session("kept").text())
    (tmp_path / "other.jsonl").write_text('{"not": "a log"}\n')
    store = open_store(tmp_path)
    ids = sorted(next(store.read(entry)).header.id for entry in store.entries())
    assert ids == ["child", "kept", "parent"]


def test_a_backup_is_listed_only_when_its_folder_has_no_log(tmp_path):
    log = Session().turn("hi").save(tmp_path)
    for suffix in (".bak", ".tmp"):
        log.with_name(log.name + suffix).write_bytes(log.read_bytes())
    assert names(open_store(tmp_path)) == ["session-a"]
    log.unlink()
    assert names(open_store(tmp_path)) == [f"{log.name}.bak"]


def test_defaults_are_the_home_the_session_root_and_the_current_folder(
    tmp_path, private_environment, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("DSH_HOME", " ")
    monkeypatch.setenv("DSH_SESSION_ROOT", str(tmp_path / "root"))
    store = discover_stores()
    assert names(store) == []
    Session("home").save(private_environment / ".dsh/sessions")
    Session("root").save(tmp_path / "root")
    Session("here").save(tmp_path / ".sessions")
    assert names(store) == ["here", "home", "root"]
    monkeypatch.setenv("DSH_HOME", "~/elsewhere")
    assert names(discover_stores()) == ["here", "root"]


def test_what_is_no_store_is_refused_by_cause(tmp_path):
    (tmp_path / "notes.txt").write_text("hello")
    (tmp_path / "empty").touch()
    with zipfile.ZipFile(tmp_path / "photos.zip", "w") as archive:
        archive.writestr("a.png", "")
    causes = {
        "missing": "does not exist",
        "notes.txt": "starts with “hello”, not with a session header",
        "empty": "is empty",
        "photos.zip": "no session log",
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes["pipe"] = "not a regular file"
    for name, cause in causes.items():
        with pytest.raises(StoreError, match=cause):
            open_store(tmp_path / name)


@pytest.mark.parametrize(
    ("saved", "cause"),
    [
        (lambda log: log.replace(b"\n", b"\r"), "end with CR alone"),
        (lambda log: log.replace(b"\n", b"\r") + b"\n", "end with CR alone"),
        (lambda log: log.decode().encode("utf-16"), "is UTF-16"),
        (lambda log: b"```jsonl\n" + log + b"```\n", "starts with “```jsonl”"),
        (lambda log: b"[\r\n" + log + b"]", "indented or in an array"),
        (lambda log: b"[" + b",".join(log.splitlines()) + b"]", "indented or in an array"),
        (lambda log: log.replace(b"}", b",}", 1), "not valid JSON .*trailing comma"),
        (lambda log: log.partition(b"\n")[2], "JSON, but not a session header"),
        (lambda _: b'{"type":"session","version":"4","id":"a"}\n', "not a whole number"),
        (lambda _: b"\x89PNG\0\1\n", "not a session header in UTF-8"),
    ],
)
def test_a_log_that_was_saved_another_way_names_the_cause(tmp_path, saved, cause):
    log = Session().turn("Go").save(tmp_path / "sessions", compressed=False)
    log.write_bytes(text := saved(log.read_bytes()))
    (tmp_path / "loose.txt").write_bytes(text)
    with pytest.raises(StoreError, match=cause):
        open_store(tmp_path / "loose.txt")
    [entry] = (store := open_store(tmp_path / "sessions")).entries()
    assert re.search(cause, next(store.read(entry, None)).findings.damage.detail)


def test_marks_come_from_the_home_and_a_broken_file_is_a_problem(tmp_path):
    project = Session().save(tmp_path / "sessions").parent.parent
    path = workspace_path(open_store(project).home)
    assert path == str(tmp_path / "storages/workspace.json")
    assert read_marks(path).problem is None
    (tmp_path / "storages").mkdir()
    marks = {"global": {"archivedSessionIds": ["a", 5], "pinnedSessionIds": ["b"]}}
    for text, archived in ((json.dumps(marks), ["a"]), ('{"global":null}', []), ("{", None)):
        (tmp_path / "storages/workspace.json").write_text(text, encoding="utf-8-sig")
        assert read_marks(path).archived_session_ids == (archived or [])
        assert bool(read_marks(path).problem) == (archived is None)
    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        assert len(query.list_sessions()) == 1
        assert [path in warning for warning in query.warnings] == [True]


@needs_links
@pytest.mark.parametrize("opened", ["home", "home/sessions"])
def test_a_linked_sessions_folder_keeps_its_marks(tmp_path, opened):
    Session("star").turn("hi").save(tmp_path / "disk/logs")
    (tmp_path / "home/storages").mkdir(parents=True)
    (tmp_path / "home/sessions").symlink_to("../disk/logs")
    marks = {"global": {"pinnedSessionIds": ["star"]}}
    (tmp_path / "home/storages/workspace.json").write_text(json.dumps(marks))
    with SessionQuery(open_store(tmp_path / opened), ":memory:") as query:
        query.refresh()
        assert [info.pinned for info in query.sessions()] == [True]


@needs_links
def test_a_link_that_cannot_be_followed_costs_only_itself(tmp_path):
    folder = Session("a").turn("hi").save(tmp_path / "root").parent
    links = [place / "loop" for place in (tmp_path / "root", folder.parent, folder)]
    for link in links:
        link.symlink_to("loop")
    (unplugged := tmp_path / "root/--disk--").symlink_to(tmp_path / "disk/--p--")
    store = open_store(tmp_path / "root")
    assert names(store) == ["a"]
    assert {problem.path for problem in store.problems()} == set(map(str, [*links, unplugged]))
    Session("b", cwd="/p").save(tmp_path / "disk")
    assert (names(store), len(store.problems())) == (["a", "b"], 3)


@needs_links
def test_a_home_whose_sessions_are_on_an_unplugged_disk_says_so(private_environment):
    (private_environment / ".dsh").mkdir()
    (private_environment / ".dsh/sessions").symlink_to("../unplugged")
    store = discover_stores()
    assert (names(store), [problem.kind for problem in store.problems()]) == ([], ["broken-link"])


def test_the_homes_of_desktop_apps_and_configured_stores_are_found(
    tmp_path, private_environment, monkeypatch
):
    monkeypatch.setenv("APPDATA", str(tmp_path / "data"))
    data = Path(homes._app_data())
    Session("cli").save(private_environment / ".dsh/sessions")
    Session("desk").save(data / "dsh-desktop/harness/sessions")
    Session("cherry").save(data / "CherryStudio/Data/Agents/.dsh/sessions")
    Session("launch").save(data / "bin.dsh-plug.dsh-launcher/homes/work/sessions")
    Session("unverified").save(data / "DeepSeekGUI/dsh/sessions")
    Session("backup").save(tmp_path / "backup/.dsh/sessions")
    Path(config_path()).parent.mkdir(parents=True, exist_ok=True)
    Path(config_path()).write_text(f"stores = ['{tmp_path / 'backup/.dsh'}', 'unplugged']")
    with SessionQuery(discover_stores(), ":memory:") as query:
        query.refresh()
        entries = [info.entry for info in query.sessions()]
        assert ["unplugged does not exist" in problem for problem in query.warnings] == [True]
    shown = homes.home_names({entry.home for entry in entries})
    assert {entry.name: shown[entry.home] for entry in entries} == {
        "cli": os.path.join(private_environment.name, ".dsh"),
        "desk": "DSH Desktop",
        "cherry": "Cherry Studio",
        "launch": "work",
        "backup": os.path.join("backup", ".dsh"),
    }


def test_a_folder_of_homes_opens(tmp_path):
    Session("a").save(tmp_path / "work/sessions")
    (tmp_path / "play").mkdir()
    Session("b", version=0).turn("hi").save_sqlite(tmp_path / "play/sessions.db")
    found = {entry.name: entry.home for entry in open_store(tmp_path).entries()}
    assert found == {"a": str(tmp_path / "work"), "b": str(tmp_path / "play")}


@pytest.mark.skipif(os.name == "nt", reason="Windows keeps a working folder from being deleted")
def test_discovery_works_in_a_deleted_folder(private_environment):
    Session("a").save(private_environment / ".dsh/sessions")
    os.rmdir(os.getcwd())
    assert names(discover_stores()) == ["a"]
    with pytest.raises(StoreError, match="does not exist"):
        open_store("relative")


def test_a_store_that_is_refused_does_not_hide_a_session_in_another(private_environment):
    Session("a").turn("hi").save(private_environment / ".dsh/sessions")
    connect(private_environment / ".dsh/sessions.db", schema=19).close()
    Path(".sessions").write_text("a file")
    assert find_session(discover_stores(), "a")[1].name == "a"
    with pytest.raises(SessionLookupError, match=r"(?s)No session has.*schema 19"):
        find_session(discover_stores(), "b")


def test_a_child_process_can_reopen_each_store_on_disk(tmp_path):
    log = Session("a").turn("hi").save(tmp_path / "sessions")
    Session("b", version=0).turn("hi").save_sqlite(tmp_path / "sessions.db")
    for store in leaves(open_store(tmp_path, log)):
        (entry,) = store.entries()
        reopened = pickle.loads(pickle.dumps(store.reopener()))()
        assert list(reopened.read(entry)) == list(store.read(entry))


def test_a_path_with_a_nul_character_is_no_store():
    with pytest.raises(StoreError, match="does not exist"):
        open_store("a\0b")


@pytest.mark.parametrize("pack", [bytes, frame])
def test_only_the_start_of_a_data_set_beside_the_logs_is_parsed(tmp_path, monkeypatch, pack):
    Session().turn("hi").save(tmp_path)
    (tmp_path / "data.jsonl").write_bytes(pack(lines([{"question": "why? " * 2000}] * 1000)))
    parsed, parse = [], LineReader.rows
    monkeypatch.setattr(LineReader, "rows", lambda *given: parsed.append(given[1]) or parse(*given))
    assert [entry.name for entry in open_store(tmp_path).entries()] == ["session-a"]
    assert 0 < sum(map(len, parsed)) < 2**20


@needs_links
def test_subagents_folders_that_link_back_are_followed_once(tmp_path):
    for id in "ab":
        (Session(id).turn("hi").save(tmp_path).parent / "subagents").symlink_to("..")
    assert sorted(names(open_store(tmp_path))) == [*"aaabbb"]
