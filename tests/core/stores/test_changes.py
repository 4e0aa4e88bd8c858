"""Logs that are changed in place, replaced or deleted after they were read."""

import os
import random
import shutil
from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.errors import StoreBusyError
from dsh_tui.core.stores import rechecks
from dsh_tui.core.stores.outdated import outdated_keys
from tests.builders import Session, connect, lines
from tests.core.stores.samples import stored


class Plain:
    def __init__(self, folder, events):
        self.session = Session("a", version=0)
        for number in range(events):
            self.session.say(f"secret{number:05}" + "." * 400)
        self.store = folder / "store"
        self.save()

    def save(self):
        self.path = self.session.save(self.store, compressed=False)

    def grow(self):
        self.session.say("more")
        with self.path.open("ab") as file:
            file.write(lines(self.session.events[-1:]))

    def mask(self, number):
        with self.path.open("r+b") as file:
            file.seek(file.read().index(b"secret%05d" % number))
            file.write(b"XXXXXX")


class Database(Plain):
    def save(self):
        self.path = self.session.save_sqlite(self.store)

    def grow(self):
        self.session.say("more")
        self.save()

    def mask(self, number):
        with closing(connect(self.path)) as db, db:
            sql = "UPDATE events SET data = replace(data, 'secret', 'XXXXXX') WHERE seq = ?"
            db.execute(sql, (number,))


def catch_up(log, store, listing):
    batches = list(store.read(listing[0], log.position))
    for batch in batches:
        log.absorb(batch)
    return batches[0].fresh


@pytest.mark.parametrize("kind", [Plain, Database])
@pytest.mark.parametrize("events", [30, 9000])
def test_a_change_anywhere_is_noticed_once_the_log_has_grown(tmp_path, kind, events):
    disk, log = kind(tmp_path, events), SessionLog()
    with closing(open_store(disk.store)) as store:
        catch_up(log, store, store.entries())
        for number in (0, random.Random(1).randrange(1, events - 1), events - 1):
            disk.grow()
            assert not catch_up(log, store, store.entries())
            disk.mask(number)
            disk.grow()
            assert catch_up(log, store, store.entries())
            assert "XXXXXX" in str(log.rows[number])


@pytest.mark.parametrize("kind", [Plain, Database])
@pytest.mark.parametrize(("events", "is_trusted"), [(30, False), (3000, True)])
def test_a_file_event_puts_off_only_the_check_of_a_long_log(
    tmp_path, monkeypatch, kind, events, is_trusted
):
    monkeypatch.setattr(rechecks, "monotonic", lambda: 0)
    disk, log = kind(tmp_path, events), SessionLog()
    with closing(open_store(disk.store)) as store:
        catch_up(log, store, store.entries())
        disk.mask(3)
        disk.grow()
        hinted = store.relist_paths({str(disk.path)})
        assert catch_up(log, store, hinted) != is_trusted
        assert len(log.rows) == events + 1
        monkeypatch.setattr(rechecks, "monotonic", lambda: float("inf"))
        later = store.entries()
        assert later != hinted or not is_trusted
        assert catch_up(log, store, later) == is_trusted
        assert "XXXXXX" in str(log.rows[3])


def test_a_flipped_bit_in_an_old_frame_is_noticed(tmp_path):
    session, log = Session().turn("one").turn("two"), SessionLog()
    path, store = session.save(tmp_path), open_store(tmp_path)
    catch_up(log, store, store.entries())
    content = bytearray(session.turn("three").save(tmp_path).read_bytes())
    content[200] ^= 1
    path.write_bytes(content)
    assert catch_up(log, store, store.entries())
    assert log.findings.verdict == "corrupt"


@pytest.mark.parametrize("kind", [Plain, Database])
def test_outdated_sessions_are_those_rewritten_or_gone(tmp_path, kind):
    disk = kind(tmp_path, 5)
    with closing(open_store(disk.store)) as store:
        (entry,) = store.entries()
        position = SessionLog.read(store, entry).position

    def outdated():
        read = [(entry.key, entry.path, entry.revision)]
        return outdated_keys(store.location, read, lambda _: position)

    assert outdated() == []
    disk.grow()
    assert outdated() == []
    disk.mask(1)
    assert outdated() == [entry.key]
    shutil.rmtree(tmp_path)
    assert outdated() == [entry.key]


def test_a_database_that_fails_to_list_keeps_its_sessions(tmp_path):
    path = str(Database(tmp_path, 1).path)
    with closing(connect(path)) as db:
        db.execute("PRAGMA user_version = 19")
    assert outdated_keys(path, [(f"{path}#a", path, "")], lambda _: None) == []


@pytest.mark.parametrize("action", ["delete", "replace"])
def test_a_log_can_be_deleted_or_replaced_in_mid_read(tmp_path, action):
    disk = Plain(tmp_path, 3000)
    store = open_store(disk.store)
    reading = store.read(store.entries()[0])
    assert next(reading).findings is None
    if action == "delete":
        shutil.rmtree(disk.path.parent)
    else:
        os.replace(Session("a", version=0).say("new").save(tmp_path, False), disk.path)
    try:
        last = list(reading)[-1]
    except StoreBusyError:
        assert (os.name, action) == ("nt", "replace")
    else:
        assert last.findings is not None
    lengths = [len(stored(SessionLog.read(store, entry))) for entry in store.entries()]
    assert lengths == ([] if action == "delete" else [1])
