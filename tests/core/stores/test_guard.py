import os
from contextlib import closing

import pytest

from dsh_tui.core import QueryError, SessionQuery, open_store
from dsh_tui.core.index.location import default_index_path
from dsh_tui.core.stores.guard import is_in_a_store
from tests.builders import Session, connect, fingerprint


@pytest.fixture
def disk(tmp_path):
    Session("a", cwd="/p").turn("hi").save(tmp_path / "home/sessions")
    Session("a", cwd="/p").turn("hi").save(tmp_path / "root")
    (tmp_path / "root/other").mkdir()
    (tmp_path / "loose").mkdir()
    (tmp_path / "loose/session.v4.jsonl").write_bytes(Session().text())
    (tmp_path / "copied").mkdir()
    (tmp_path / "copied/session.v4.jsonl.zstd").touch()
    whole = Session(version=0).turn("hi").save_sqlite(tmp_path / "loose/backup.db").read_bytes()
    (tmp_path / "loose/cut.db").write_bytes(whole[:5000])
    (tmp_path / "django/sessions").mkdir(parents=True)
    return tmp_path


@pytest.mark.parametrize(
    "path",
    [
        *("home/sessions", "home/sessions/new/x.md", "home/sessions/--p--/a/index.db"),
        *("home/sessions.db", "home/sessions.db-wal", "home/storages/workspace.json"),
        *("root", "root/x.md", "root/new/deeper/x.md", "root/--p--/a.jsonl", "copied/x.md"),
        *("loose/backup.db", "loose/backup.db-journal", "loose/cut.db", "~/.dsh/sessions/x"),
        "~/.dsh/sessions.db",
    ],
)
def test_a_store_is_recognised(disk, path):
    before = fingerprint(disk)
    assert is_in_a_store(path if path.startswith("~") else disk / path)
    assert fingerprint(disk) == before


@pytest.mark.parametrize(
    "path",
    [
        *("x.md", "home/index.db", "loose", "loose/x.md", "loose/session.v4.jsonl"),
        *("django/sessions/x.md", "new/folder", "root/other/x.md"),
    ],
)
def test_ordinary_places_are_not(disk, path):
    assert not is_in_a_store(disk / path)


@pytest.mark.skipif(os.name == "nt", reason="links need a privilege")
def test_a_link_into_a_store_is_followed(disk):
    (disk / "link").symlink_to(disk / "root/--p--/a")
    assert is_in_a_store(disk / "link/x.md")


def test_a_database_whose_first_commit_is_still_in_its_wal(tmp_path):
    with closing(connect(tmp_path / "young.db")):
        assert is_in_a_store(tmp_path / "young.db")


def test_no_index_goes_into_a_store(disk, monkeypatch):
    monkeypatch.setenv("DSH_SESSION_ROOT", os.path.dirname(default_index_path()))
    store, before = open_store(disk / "home"), fingerprint(disk)
    with pytest.raises(QueryError, match="in a session store"):
        SessionQuery(store, disk / "root/index.db").search_sessions("hi")
    with SessionQuery(store) as query:
        assert query.search_sessions("hi").items
        assert "in a session store" in query.warnings[0]
    assert fingerprint(disk) == before and not os.path.exists(default_index_path())
