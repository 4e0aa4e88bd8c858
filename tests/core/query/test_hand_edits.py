"""Rows of a database that someone edits in the sqlite3 shell, which moves no session's revision."""

from contextlib import closing

import pytest

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.index import database
from dsh_tui.core.stores import outdated
from tests.builders import connect
from tests.core.query.support import bytes_at, ids, saying


@pytest.fixture
def store(tmp_path):
    (tmp_path / "store").mkdir()
    path = tmp_path / "store/sessions.db"
    for id, text in (("a", "the key is qzsecret"), ("b", "nothing here")):
        saying(id, text, version=0).save_sqlite(path)
    return path


@pytest.fixture
def search(tmp_path):
    """Each search is a command of its own."""

    def search(store, text):
        with closing(open_store(store)) as opened, SessionQuery(opened, tmp_path / "i.db") as query:
            return ids(query, text)

    return search


def mask(store):
    with closing(connect(store)) as db, db:
        db.execute("UPDATE events SET data = replace(data, 'qzsecret', 'qzmasked')")


def test_the_next_search_has_the_new_text_alone(store, search, tmp_path):
    assert search(store, "qzsecret") == ["a"]
    mask(store)
    assert (search(store, "qzsecret"), search(store, "qzmasked")) == ([], ["a"])
    assert b"secret" not in bytes_at(tmp_path / "i.db")


def test_the_old_text_goes_whichever_store_is_open(store, search, tmp_path):
    search(store, "qzsecret")
    assert b"secret" in bytes_at(tmp_path / "i.db")
    mask(store)
    saying("c", "other").save(tmp_path / "other")
    search(tmp_path / "other", "other")
    assert b"secret" not in bytes_at(tmp_path / "i.db")


def test_an_edit_beside_a_harness_write_is_found_with_a_later_change(store, search, monkeypatch):
    search(store, "qzsecret")
    mask(store)
    saying("c", "more", version=0).save_sqlite(store)
    search(store, "more")
    monkeypatch.setattr(database, "_EXCUSED_MS", 0)
    saying("d", "more", version=0).save_sqlite(store)
    assert search(store, "qzsecret") == []


def test_rows_are_compared_once_for_each_unexplained_change(store, search, monkeypatch):
    passes, compare = [], outdated.edited_keys
    monkeypatch.setattr(outdated, "edited_keys", lambda *given: passes.append(1) or compare(*given))
    search(store, "key")
    saying("c", "more", version=0).save_sqlite(store)
    assert (search(store, "more"), search(store, "more"), passes) == (["c"], ["c"], [])
    mask(store)
    assert (search(store, "key"), search(store, "key"), passes) == (["a"], ["a"], [1])
