"""Against the harness's own code, and the stores that it recorded."""

import shutil

import pytest

from dsh_tui.core.log.closers import NOT_STARTED, OUTCOME_UNKNOWN
from dsh_tui.core.persistence import errors
from tests.core.persistence.support import counter, crashed, dicts, finished, note, save, sql
from tests.reference import Peer, PeerError


def without_notices(events):
    """The sentence in a closer is each side's own."""
    for event in events:
        match event:
            case {"data": {"error": {"code": code}, "message": {"content": [result]}}}:
                if code in (NOT_STARTED, OUTCOME_UNKNOWN):
                    result["content"][0]["text"] = ""
    return events


def rich():
    session = finished("菜单/01").compact("摘要 \ud83d").add("plugin/odd", None, ignorable=True)
    session.header |= {"parentSession": "p", "seedLength": 0, "agentPreset": "code"}
    return session.begin("Go").reply(calls=[(id, "bash", {}) for id in "xy"]).call("x", "bash", {})


def copy_of(reference, name, tmp_path):
    folder = tmp_path / name
    folder.mkdir()
    for file in (reference / "corpus" / name).glob("sessions.db*"):
        shutil.copyfile(file, folder / file.name)
    return folder / "sessions.db"


def test_the_harness_loads_and_continues_what_we_wrote(reference, open_store, path):
    with open_store() as store:
        session = save(store, rich())
        expected = without_notices(dicts(store.inspect(session.id)))
    with Peer("--store", path) as peer:
        loaded = peer.call("load", sessionId=session.id)
        assert (loaded["meta"], without_notices(loaded["events"])) == (session.header, expected)
        peer.call("append", sessionId=session.id, events=[note(len(expected))])
    assert without_notices(dicts(open_store().load(session.id))) == [*expected, note(len(expected))]


def test_we_load_and_continue_what_the_harness_wrote(reference, open_store, path):
    session = rich()
    with Peer("--store", path) as peer:
        peer.call("create", meta=session.header)
        peer.call("append", sessionId=session.id, events=session.events)
        expected = without_notices(peer.call("inspect", sessionId=session.id)["events"])
        with open_store().prepare(session.id).resume() as live:
            assert live.header.to_dict() == session.header
            live.append("plan/mode", {"active": True})
        assert without_notices(dicts(live))[:-2] == expected
        assert peer.call("load", sessionId=session.id)["events"] == dicts(live)


def test_both_make_the_same_tables_and_rows(reference, store, path, tmp_path):
    session, theirs = save(store, rich()), tmp_path / "theirs.db"
    with Peer("--store", theirs) as peer:
        peer.call("create", meta=session.header)
        peer.call("append", sessionId=session.id, events=session.events)
    described = """
        SELECT t.name, t.strict, t.wr, c.* FROM pragma_table_list t, pragma_table_info(t.name) c
        ORDER BY 1, cid;
        SELECT * FROM pragma_foreign_key_list('events');
        SELECT * FROM events;
        SELECT revision FROM sessions"""
    assert sql(path, described) == sql(theirs, described)


def test_p34_a_resume_gives_the_log_that_the_jsonl_store_does(reference, store, tmp_path):
    session = save(store, crashed())
    session.save(tmp_path / "sessions")
    with Peer("--jsonl", tmp_path / "sessions") as peer:
        peer.call("liveResume", sessionId="a")
        theirs = peer.call("inspect", sessionId="a")["events"]
    ours = dicts(store.prepare("a").resume())
    ours[-1]["time"] = theirs[-1]["time"]
    assert without_notices(ours) == without_notices(theirs)


def test_both_refuse_the_same_damage(reference, store, path):
    changes = [
        "UPDATE events SET data = '{' WHERE seq = {seq}",
        "UPDATE events SET data = json_remove(data, '$.id', '$.message.id') WHERE seq = {seq}",
        "UPDATE events SET type = 'x/y' WHERE seq = {seq}",
        "UPDATE events SET type = 'x/y', ignorable = 1 WHERE seq = {seq} AND surface_op IS NULL",
        "UPDATE events SET surface_op = NULL WHERE seq = {seq}",
        "UPDATE events SET surface_op = json_quote('append') WHERE seq = {seq}",
        "UPDATE events SET source_event_seqs = '[]' WHERE seq = {seq}",
        "UPDATE events SET source_event_seqs = '[4]' WHERE seq = {seq}",
        "DELETE FROM events WHERE seq = {seq}",
    ]
    cases = [
        one.replace("{seq}", str(seq)) for one in changes for seq in range(len(crashed().events))
    ]
    with Peer("--store", path) as peer:
        for number, change in enumerate(cases):
            id = save(store, crashed(str(number))).id
            sql(path, f"{change} AND session_id = ?", id)
            try:
                theirs = without_notices(peer.call("inspect", sessionId=id)["events"])
            except PeerError:
                with pytest.raises((errors.CorruptSessionError, errors.UnsupportedError)):
                    store.inspect(id)
            else:
                assert without_notices(dicts(store.inspect(id))) == theirs, change


def test_every_recorded_session_loads_as_in_the_harness(reference, open_store, tmp_path):
    path = copy_of(reference, "sqlite-15", tmp_path)
    store = open_store(path)
    with Peer("--store", path) as peer:
        listed = peer.call("list")
        assert len(listed) == len(store.list()) > 5
        for meta in listed:
            view = store.load(meta["id"])
            assert peer.call("load", sessionId=meta["id"]) == {"meta": meta, "events": dicts(view)}
            assert view.meta.to_dict() == meta


def test_load_writes_the_closers_that_the_harness_wrote(reference, open_store, tmp_path):
    ours = open_store(copy_of(reference, "sqlite-15-crashed", tmp_path))
    theirs = open_store(copy_of(reference, "sqlite-15-repaired", tmp_path))
    repaired = 0
    for header in ours.list():
        before = counter(ours.location, header.id)
        ours.load(header.id)
        repaired += counter(ours.location, header.id) - before
        written, expected = (dicts(store.read_from(header.id, 0)) for store in (ours, theirs))
        assert expected.pop()["type"] == "session/end-seed"
        assert without_notices(written) == without_notices(expected)
    assert repaired == 7
