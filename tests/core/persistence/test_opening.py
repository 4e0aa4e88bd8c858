import os
import shutil
import stat
from contextlib import closing

import apsw
import pytest

from dsh_tui.core.persistence import errors, schema
from dsh_tui.core.persistence.store import SqlitePersistence
from tests.builders import fingerprint
from tests.core.persistence.support import (
    connection_of,
    dicts,
    finished,
    header,
    locked,
    save,
    sql,
)

posix = pytest.mark.skipif(os.name != "posix", reason="needs file modes")


@pytest.mark.parametrize("mode", ["wal", "delete", "truncate", "persist"])
def test_p1_each_journal_mode_stores_sessions(open_store, mode):
    with open_store(journal_mode=mode) as store:
        session = save(store, finished())
        assert connection_of(store).pragma("journal_mode") == mode
        assert connection_of(store).pragma("synchronous") == 2
    assert dicts(open_store(journal_mode=mode).load("a")) == session.events


def test_p1_memory_stores_are_separate_and_make_no_file(open_store, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    one, other = open_store(":memory:"), open_store(":memory:")
    session = save(one, finished())
    assert (dicts(one.load("a")), other.list()) == (session.events, [])
    assert os.listdir() == []


@pytest.mark.parametrize(
    "option",
    [
        {"journal_mode": "off"},
        {"journal_mode": "WAL"},
        {"prepared_session_cache_size": 0},
        {"prepared_session_cache_size": 1.5},
        {"write_batch_max_delay_ms": 0},
        {"write_batch_max_delay_ms": 2**31},
        {"write_batch_max_delay_ms": True},
        {"busy_timeout_ms": -1},
        {"sessions": []},
    ],
)
def test_p1_bad_options_are_refused_by_name(path, option):
    with pytest.raises(errors.InvalidConfigError, match=next(iter(option))):
        SqlitePersistence(path, **option)
    assert not path.exists()


@pytest.mark.parametrize("bad", ["", None, 3, "a\0b"])
def test_p1_a_path_is_required(bad):
    with pytest.raises(errors.InvalidConfigError, match="path"):
        SqlitePersistence(bad)


def mode_of(path):
    return stat.S_IMODE(path.stat().st_mode)


@posix
@pytest.mark.parametrize(("mode", "sidecars"), [("wal", 2), ("persist", 1)])
def test_p2_new_folders_and_files_are_private(open_store, tmp_path, mode, sidecars):
    folder = tmp_path / "one" / "two"
    umask = os.umask(0)
    try:
        save(open_store(folder / "s.db", journal_mode=mode), finished())
    finally:
        os.umask(umask)
    assert (mode_of(folder), mode_of(folder.parent)) == (0o700, 0o700)
    assert [mode_of(file) for file in folder.iterdir()] == [0o600] * (1 + sidecars)


@posix
def test_p2_the_target_of_a_dangling_link_is_private_too(open_store, path, tmp_path):
    path.symlink_to(tmp_path / "real.db")
    open_store()
    assert mode_of(tmp_path / "real.db") == 0o600


@posix
def test_p2_what_exists_keeps_its_mode(open_store, path):
    path.touch()
    path.chmod(0o640)
    path.parent.chmod(0o755)
    save(open_store(), finished())
    assert {mode_of(file) for file in path.parent.iterdir()} == {0o640}
    assert mode_of(path.parent) == 0o755


@pytest.mark.parametrize("name", ["file/s.db", "."])
def test_p2_a_file_system_error_fails_the_open(tmp_path, name):
    (tmp_path / "file").touch()
    with pytest.raises(errors.StorageError, match="check the path"):
        SqlitePersistence(tmp_path / name)


def test_p3_a_pristine_database_gets_the_schema(open_store, path):
    sql(path, "CREATE TABLE t (n INTEGER PRIMARY KEY AUTOINCREMENT); DROP TABLE t")
    open_store().close()
    assert sql(path, "PRAGMA application_id; PRAGMA user_version") == [(0x44534850,), (15,)]
    strict = sql(path, "SELECT name FROM pragma_table_list WHERE strict ORDER BY name")
    assert strict == [("events",), ("persistence_state",), ("sessions",)]


def test_p3_a_failed_set_up_leaves_nothing(path, monkeypatch):
    monkeypatch.setattr(schema, "new_id", lambda: None)  # fails the very last statement
    with pytest.raises(errors.StorageError):
        SqlitePersistence(path)
    assert sql(path, "SELECT count(*) FROM sqlite_schema; PRAGMA user_version") == [(0,), (0,)]


@pytest.mark.parametrize("mode", ["delete", "wal"])
@pytest.mark.parametrize(
    ("is_store", "change", "reason"),
    [
        (False, "CREATE TABLE notes (text)", "not a harness session store"),
        (False, "CREATE TABLE sqliteX (text)", "not a harness session store"),
        (False, "CREATE VIEW v AS SELECT 1", "not a harness session store"),
        (False, "PRAGMA application_id = 7", "not a harness session store"),
        (False, "PRAGMA application_id = 1146308688; PRAGMA user_version = 15", "other tables"),
        (True, "PRAGMA user_version = 14", "schema 14"),
        (True, "PRAGMA user_version = 17", "schema 17"),
        (True, "PRAGMA user_version = 0", "schema 0"),
        (True, "PRAGMA application_id = 1146308689", "not a harness session store"),
        (True, "UPDATE persistence_state SET store_id = ''", "no store id"),
        (True, "DELETE FROM persistence_state", "no store id"),
    ],
)
def test_p4_other_databases_are_refused_untouched(path, is_store, change, reason, mode):
    if is_store:
        SqlitePersistence(path).close()
    sql(path, f"PRAGMA journal_mode = {mode}; {change}")
    before = fingerprint(path.parent)
    with pytest.raises(errors.ForeignDatabaseError, match=reason):
        SqlitePersistence(path, journal_mode="wal" if mode == "delete" else "delete")
    assert fingerprint(path.parent) == before


def test_p4_a_foreign_database_is_not_recovered_after_its_crash(tmp_path):
    (tmp_path / "running").mkdir()
    with closing(apsw.Connection(str(tmp_path / "running/s.db"))) as db:
        db.execute("PRAGMA journal_mode = wal; CREATE TABLE notes (text)").fetchall()
        folder = shutil.copytree(tmp_path / "running", tmp_path / "crashed")
    before = fingerprint(folder)
    with pytest.raises(errors.ForeignDatabaseError):
        SqlitePersistence(folder / "s.db")
    assert fingerprint(folder) == before


def test_p4_a_file_of_another_kind_is_refused_untouched(path):
    path.write_text("Not a database. " * 100)
    before = fingerprint(path.parent)
    with pytest.raises(errors.ForeignDatabaseError, match="not a SQLite database"):
        SqlitePersistence(path)
    assert fingerprint(path.parent) == before


def test_p5_foreign_keys_are_on_and_the_store_id_stays(open_store, path):
    with open_store() as store:
        assert connection_of(store).pragma("foreign_keys") == 1
    first = sql(path, "SELECT * FROM persistence_state")
    open_store(journal_mode="delete").close()
    assert sql(path, "SELECT * FROM persistence_state") == first


def test_p6_no_session_has_a_file(store):
    save(store, finished())
    assert store.locate(header()) is None
    with pytest.raises(errors.UnsupportedError):
        store.read_raw("a")


def test_opening_and_reading_need_no_write_lock(open_store, path):
    with open_store() as store:
        session = save(store, finished())
    with locked(path):
        assert dicts(open_store(busy_timeout_ms=0).load("a")) == session.events


def test_a_damaged_file_is_a_typed_error(open_store, path):
    with open_store() as store:
        save(store, finished())
    whole = path.read_bytes()
    path.write_bytes(whole[:-8192] + b"\xff" * 8192)
    with pytest.raises(errors.StorageError, match="recover"):
        open_store().load("a")
