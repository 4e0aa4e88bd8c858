import datetime
import json
import pickle
from decimal import Decimal
from enum import Enum
from types import MappingProxyType

import pytest
from hypothesis import given
from hypothesis import strategies as st
from msgspec import Raw

from dsh_tui.core.log.model import Event, Header
from dsh_tui.core.persistence import errors, intake
from dsh_tui.core.persistence.store import SqlitePersistence
from dsh_tui.core.stores.rows import chunk_run
from tests.core.persistence.support import (
    Watch,
    counter,
    crashed,
    dicts,
    disk_full,
    dump,
    finished,
    header,
    locked,
    note,
    notes,
    save,
    seqs,
    sql,
    start,
    tear,
)


def test_p7_a_session_is_unlisted_until_its_first_append(store, path):
    store.create(header())
    assert (store.list(), dump(path), store.read_stored_revision("a")) == ([], [], None)
    store.append("a", [note(0)])
    assert store.list() == [Header(0, "a", 1)]


def test_p7_an_id_that_is_created_stored_or_cached_is_taken(open_store, store, path):
    store.create(header("created"))
    other = open_store()
    save(other, finished("stored"))
    save(other, finished("cached"))
    store.inspect("cached")
    sql(path, "PRAGMA foreign_keys = ON; DELETE FROM sessions WHERE id = 'cached'")
    for id in ("created", "stored", "cached"):
        with pytest.raises(errors.SessionExistsError, match=id):
            store.create(header(id))


@pytest.mark.parametrize(
    "bad",
    [
        *(header(createdAt=time) for time in (-1, 1.5, 2**53, float("nan"), "1", True, None)),
        header(cwd=3),
        header(cwd="/\ud800"),
        header(seedLength=2**63),
        header(colour="red"),
        header(isSeeded=False),
        header(""),
        {"id": "a"},
        None,
        [0, "a", 1],
    ],
)
def test_p7_a_refused_header_does_not_take_the_id(store, bad):
    with pytest.raises(errors.InvalidInputError):
        store.create(bad)
    store.create(header())


def test_p7_the_first_of_two_instances_to_write_an_id_keeps_it(open_store, store):
    other = open_store()
    store.create(header(cwd="/late"))
    other.create(header(cwd="/early"))
    other.append("a", [note(0)])
    with pytest.raises(errors.SessionExistsError):
        store.append("a", [note(0)])
    assert store.load("a").meta.cwd == "/early"


def test_p8_a_batch_is_a_row_per_event_and_one_revision(store, path):
    store.create(header())
    run = {"turn": 1, "step": 1, "index": 0, "dt": [1, 1], "texts": ["a", "b", "c"]}
    store.append("a", [chunk_run("text-chunks", 0, 5, Raw(json.dumps(run)))])
    assert (seqs(path), counter(path)) == ([0, 1, 2], 1)
    store.append("a", notes(3, 303))
    assert (seqs(path), counter(path)) == (list(range(303)), 2)


@pytest.mark.parametrize("stored", [0, 2])
def test_p8_a_full_disk_changes_nothing(store, path, stored):
    store.create(header())
    store.append("a", notes(0, stored))
    before = dump(path)
    batch = [*notes(stored, 60), note(60, "x" * 100_000)]
    with disk_full(store), pytest.raises(errors.StorageError, match="full"):
        store.append("a", batch)
    assert dump(path) == before
    store.append("a", batch)
    assert seqs(path) == list(range(61))


def test_p8_a_seq_that_another_writer_took_changes_nothing(store, path):
    store.create(header())
    store.append("a", [note(0)])
    tear(path, 2)
    before = dump(path)
    with pytest.raises(errors.SeqMismatchError, match="another writer"):
        store.append("a", notes(1, 4))
    assert dump(path) == before
    sql(path, "DELETE FROM events WHERE seq = 2")
    store.append("a", notes(1, 4))


@pytest.mark.parametrize("mode", ["wal", "delete"])
def test_a_busy_database_is_waited_for_and_then_reported(open_store, path, mode):
    patient, hasty = open_store(journal_mode=mode), open_store(journal_mode=mode, busy_timeout_ms=5)
    patient.create(header("a"))
    hasty.create(header("b"))
    tries = Watch(patient, "BEGIN EXCLUSIVE")
    with locked(path):
        with pytest.raises(errors.DatabaseBusyError, match="5 ms"):
            hasty.append("b", [note(0)])
        waiting = start(patient.append, "a", [note(0)], ready=lambda: tries.count > 2)
    waiting.result()
    hasty.append("b", [note(0)])
    assert (seqs(path, "a"), seqs(path, "b")) == ([0], [0])


@pytest.mark.parametrize("numbers", [[0], [2], [1, 3], [1, 1], [1, 2, 1], [-1]])
def test_p9_seqs_are_contiguous(store, path, numbers):
    store.create(header())
    store.append("a", [note(0)])
    with pytest.raises(errors.SeqMismatchError, match="from 1"):
        store.append("a", map(note, numbers))
    store.append("a", [note(1)])
    assert (seqs(path), counter(path)) == ([0, 1], 2)


def test_p9_an_empty_batch_does_nothing(store, path):
    store.create(header())
    store.append("a", [])
    store.append("never-created", [])
    assert dump(path) == []


def test_p9_input_is_copied_when_called(store):
    meta, second = header(cwd="/a"), note(1, {"list": [1]})
    store.create(meta)
    meta["cwd"] = "/b"
    write = Watch(store, "BEGIN EXCLUSIVE", hold=True)
    calls = [start(store.append, "a", [note(0)]), start(store.append, "a", [second])]
    second["data"]["list"].append(2)
    write.release()
    assert [call.result() for call in calls] == [None, None]
    view = store.load("a")
    assert (view.meta.cwd, view.events[1].data) == ("/a", {"list": [1]})


def test_p9_halves_that_json_would_join_fail_the_batch(store, path):
    store.create(header())
    with pytest.raises(errors.InvalidInputError, match="would not read back the same"):
        store.append("a", [note(0, chr(0xD83D) + chr(0xDE00))])
    assert dump(path) == []


def nested(depth):
    return json.loads("[" * depth + "]" * depth)


CYCLE = []
CYCLE.append(CYCLE)


@pytest.mark.parametrize("beside", ["text", "\ud800"])
@pytest.mark.parametrize(
    ("value", "cause"),
    [
        (float("nan"), r"data\['x'\] is nan"),
        ([float("inf")], r"data\['x'\]\[0\] is inf"),
        (-0.0, "is -0.0"),
        (CYCLE, "contains itself"),
        (nested(intake.MAX_NESTING), "nested more than"),
        (object(), "is of type object"),
        (b"bytes", "bytes"),
        ((1, 2), "tuple"),
        ({1}, "set"),
        (Decimal(1), "Decimal"),
        (datetime.date(2026, 1, 1), "date"),
        (Raw(b"1\n2"), "Raw"),
        ({1: "one"}, "key 1"),
        ({None: 1}, "key None"),
        ([{"a": frozenset()}], "frozenset"),
        (MappingProxyType({"a": 1}), "mappingproxy"),
        (Enum("Colour", {"RED": "red"}).RED, "Colour"),
    ],
    ids=lambda value: type(value).__name__,
)
def test_p9_a_value_that_json_would_change_fails_the_batch(store, path, value, cause, beside):
    store.create(header())
    with pytest.raises(errors.InvalidInputError, match=f"seq 200 .*{cause}"):
        store.append("a", [*notes(0, 200), note(200, {"y": beside, "x": value})])
    assert dump(path) == []


@pytest.mark.parametrize(
    "bad",
    [
        note(0),
        None,
        [None],
        [{"type": "x", "seq": 0, "time": 1}],
        [{**note(0), "time": 1.5}],
        [{**note(0), "time": 2**53}],
        [{**note(0), "seq": False}],
        [note(0, type="")],
        [note(0, type="\ud800")],
        [note(0, colour="red")],
        [note(0, ignorable="yes")],
        [note(0, sourceEventSeqs=[[0, 9]])],
        [note(0, surfaceOp={"op": float("nan")})],
        [Event("x", 0, 1, Raw(b"{"))],
    ],
)
def test_p9_a_malformed_envelope_fails_the_batch(store, path, bad):
    store.create(header())
    with pytest.raises(errors.InvalidInputError):
        store.append("a", bad)
    assert dump(path) == []


def test_events_at_the_limits_are_kept_and_those_beyond_refused(store, monkeypatch):
    monkeypatch.setattr(intake, "MAX_LINE_BYTES", 2**20)
    store.create(header())
    events = [note(0, nested(intake.MAX_NESTING)), note(1, "x" * (2**20 - 2)), note(2, -0.01)]
    store.append("a", events)
    with pytest.raises(errors.InvalidInputError, match="larger than 1 MiB"):
        store.append("a", [note(3, "x" * 2**20)])
    assert dicts(store.load("a")) == events


@pytest.mark.parametrize("id", [None, 3, "", "\ud800"])
def test_an_id_that_is_no_text_is_refused(store, id):
    for call in (store.load, store.inspect, store.prepare, store.read_stored_revision):
        with pytest.raises(errors.InvalidInputError, match="session id"):
            call(id)


@pytest.mark.parametrize(
    ("type", "data"),
    [
        ("request/header-delta", None),
        ("mode/set", None),
        ("request/header", {"reason": "fallback"}),
    ],
)
def test_p10_retired_shapes_are_refused(store, path, type, data):
    store.create(header())
    with pytest.raises(errors.InvalidInputError, match=f"{type}.* is retired"):
        store.append("a", [note(0), note(1, data, type)])
    assert dump(path) == []


@pytest.mark.parametrize(
    ("type", "error"),
    [("plugin/odd", errors.UnsupportedError), ("user/message", errors.CorruptSessionError)],
)
def test_p10_unknown_types_and_bad_payloads_fail_only_on_reading(store, type, error):
    store.create(header())
    store.append("a", [note(0, type=type)])
    with pytest.raises(error, match=type):
        store.load("a")


def test_p11_the_first_append_to_a_stored_id_repairs_it(open_store, store, path):
    end = len(save(open_store(), crashed()).events)
    store.inspect("a")
    with pytest.raises(errors.SeqMismatchError):
        store.append("a", [note(end)])
    assert len(seqs(path)) == end + 4
    store.append("a", [note(end + 4)])


def test_p11_an_unknown_or_deleted_id_is_not_found(store, path):
    end = len(save(store, finished("deleted")).events)
    sql(path, "PRAGMA foreign_keys = ON; DELETE FROM sessions")
    for id in ("unknown", "deleted"):
        with pytest.raises(errors.SessionNotFoundError, match=id):
            store.append(id, [note(end)])


def test_p12_calls_on_an_id_run_in_order_whatever_fails(store):
    store.create(header())
    write = Watch(store, "BEGIN EXCLUSIVE", hold=True)
    appends = [start(store.append, "a", [note(seq)]) for seq in (0, 1, 7, 2, 3)]
    read, last = start(store.read_from, "a", 0), start(store.append, "a", [note(4)])
    write.release()
    assert [bool(call.exception()) for call in (*appends, last)] == [0, 0, 1, 0, 0, 0]
    assert dicts(read.result()) == notes(0, 4)


def test_p13_everything_reads_back_after_reopening(open_store):
    lineage = {"parentSession": "p", "seedLength": 0, "origin": "subagent", "delegationDepth": 2}
    session = finished("菜单/\0 01").compact("摘要 \u2028 \ud83d")
    session.header |= {**lineage, "agentPreset": "", "cwd": "C:\\src"}
    session.add("plugin/odd", None, ignorable=True)
    with open_store() as store:
        save(store, session)
    view = open_store().load(session.id)
    assert (view.meta.to_dict(), dicts(view)) == (session.header, session.events)
    assert pickle.loads(pickle.dumps(view.events[-2].surface_op)) == view.events[-2].surface_op


TEXT = st.text(st.characters(exclude_categories=["Cs"]) | st.just("\ud83d"))
FLOATS = st.floats(allow_nan=False, allow_infinity=False).filter(lambda x: str(x) != "-0.0")
JSON = st.recursive(
    st.none() | st.booleans() | st.integers() | FLOATS | TEXT,
    lambda inner: st.lists(inner) | st.dictionaries(TEXT, inner),
    max_leaves=10,
)


@given(st.lists(JSON, min_size=1, max_size=4))
def test_p13_any_json_payload_reads_back(payloads):
    events = [{**note(seq), "data": data} for seq, data in enumerate(payloads)]
    with SqlitePersistence(":memory:") as store:
        store.create(header())
        store.append("a", events)
        assert repr(dicts(store.load("a"))) == repr(events)
