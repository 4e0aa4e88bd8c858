import json
import os
import zipfile

import pytest

from dsh_tui.core import StoreError, discover_stores, open_store
from dsh_tui.core.catalog.workspace import read_marks, workspace_file
from tests.builders import Session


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
        "notes.txt": "does not start with a session header",
        "empty": "is empty",
        "photos.zip": "no session log",
    }
    if hasattr(os, "mkfifo"):
        os.mkfifo(tmp_path / "pipe")
        causes["pipe"] = "not a regular file"
    for name, cause in causes.items():
        with pytest.raises(StoreError, match=cause):
            open_store(tmp_path / name)


def test_marks_come_from_the_home_and_a_broken_file_gives_none(tmp_path):
    path = workspace_file(str(tmp_path / "sessions" / "--project--"))
    assert path == str(tmp_path / "storages/workspace.json")
    (tmp_path / "storages").mkdir()
    marks = {"global": {"archivedSessionIds": ["a", 5], "pinnedSessionIds": ["b"]}}
    for text, archived in ((json.dumps(marks), ["a"]), ('{"global":null}', []), ("{", [])):
        (tmp_path / "storages/workspace.json").write_text(text, encoding="utf-8-sig")
        assert read_marks(path).archived_session_ids == archived
