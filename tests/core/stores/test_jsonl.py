import json
import os
import sys

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.stores.jsonl import locks, naming
from tests.builders import Session, frame, lines
from tests.core.stores.samples import absorb, chat, framed, header_line, packed, read_bytes, stored

both_encodings = pytest.mark.parametrize("compressed", [True, False], ids=["zstd", "plain"])
HEADER = header_line(Session(version=0))


def row(seq, **fields):
    return {"type": "plugin/x", "seq": seq, "time": 1, "data": {}, **fields}


@both_encodings
@pytest.mark.parametrize("version", range(5))
def test_every_version_is_read_exactly(tmp_path, version, compressed):
    session = chat(version).compact("summary")
    absorb(log := SessionLog(), session.save(tmp_path, compressed))
    assert (log.header.to_dict(), stored(log)) == (session.header, session.events)
    assert (log.findings.verdict, log.findings.quirks) == ("ok", [])


@pytest.mark.parametrize("pack", [bytes, frame], ids=["plain", "one-frame"])
def test_a_log_larger_than_any_buffer(tmp_path, pack):
    session = Session().begin("hi")
    for size in (700_000, 3, 18_000_000, 5):
        session.say("长" * (size // 3))
    assert stored(read_bytes(tmp_path, pack(session.text()))) == session.events


def test_packed_rows_expand(tmp_path):
    call = packed(3, ["{", "}"], "tool-call-chunks", id="c", name="bash", dt=[-5])
    log = read_bytes(tmp_path, HEADER + lines([packed(0, ["a", "\ud83d", "\ude00"]), call, row(5)]))
    events = stored(log)
    assert [event["time"] for event in events] == [100, 102, 104, 100, 95, 1]
    assert events[1]["data"]["chunk"] == {"type": "text-delta", "index": 0, "text": "\ud83d"}
    delta = {"type": "tool-call-delta", "index": 0, "id": "c", "name": "bash"}
    assert events[4]["data"]["chunk"] == {**delta, "argumentsDelta": "}"}


def test_ranges_expand(tmp_path):
    rows = [packed(0, list("abcdefghi")), row(9, sourceEventSeqs=[3, [5, 8]])]
    assert read_bytes(tmp_path, HEADER + lines(rows)).rows[-1].source_event_seqs == [3, 5, 6, 7, 8]


@pytest.mark.parametrize(
    "bad",
    [
        packed(3, []),
        packed(3, ["a", "b"], dt=[]),
        packed(3, ["a"], more=1),
        packed(3, [1]),
        packed(3, ["a"], "other-chunks"),
        row(3, sourceEventSeqs=[[0, 3]]),
        row(3, sourceEventSeqs=[2, [0, 1]]),
        row(3, sourceEventSeqs=[[0, 1, 2]]),
        row(3, sourceEventSeqs=["0"]),
        row(3, time=2**53),
        row("3"),
        [3],
        None,
    ],
    ids=json.dumps,
)
def test_a_bad_row_stops_reading_at_its_byte(tmp_path, bad):
    good = HEADER + lines(map(row, range(3)))
    log = read_bytes(tmp_path, good + lines([bad, row(4)]))
    damage = log.findings.damage
    assert (len(log.rows), damage.kind, damage.seq, damage.byte) == (3, "bad-row", 3, len(good))
    assert (log.findings.verdict, [one.seq for one in log.findings.stranded]) == ("torn", [4])


@pytest.mark.parametrize(
    ("data", "value"),
    [
        (rb'"\ud800"', "\ud800"),
        (b'"\xff"', "\ufffd"),
        (b"9" * 5000, float("inf")),
        (b'"\xe2\x80\xa8\xc2\x85"', "\u2028\x85"),
    ],
    ids=["surrogate", "not-utf8", "long-integer", "separators"],
)
def test_odd_payloads_are_not_damage(tmp_path, data, value):
    log = read_bytes(tmp_path, HEADER + b'{"type":"x","seq":0,"time":1,"data":%s}\n' % data)
    assert (log.findings.verdict, log.rows[0].data) == ("ok", value)
    assert log.summary().garbled == (value == "\ufffd")


HANDLED = {
    "crlf": lambda text: text.replace(b"\n", b"\r\n"),
    "bom": lambda text: b"\xef\xbb\xbf" + text,
    "blank-line": lambda text: text.replace(b"\n", b"\n \r\n\n"),
    "late-header": lambda text: b"\n\n" + text,
    "no-final-newline": lambda text: text[:-1],
}


@pytest.mark.parametrize("pack", [bytes, frame], ids=["plain", "repacked"])
@pytest.mark.parametrize("quirk", HANDLED)
def test_handled_files_read_like_clean_ones(tmp_path, quirk, pack):
    session = chat()
    log = read_bytes(tmp_path, pack(HANDLED[quirk](session.text())), "renamed.txt")
    assert (log.findings.verdict, stored(log)) == ("ok", session.events)
    assert {one.kind for one in log.findings.quirks} - {"header-frame"} == {quirk}


def test_frames_of_other_tools(tmp_path):
    text, skippable = (session := chat()).text(), b"\x50\x2a\x4d\x18\x02\0\0\0hi"
    parts = (skippable + zstandard.compress(text[at : at + 100]) for at in range(0, len(text), 100))
    assert stored(read_bytes(tmp_path, b"".join(parts))) == session.events


def test_odd_envelopes_and_headers_cost_only_themselves(tmp_path):
    session = Session(cwd=5, sandboxMode="x")
    log = read_bytes(tmp_path, header_line(session) + lines([row(0, mine=1, ignorable=False)]))
    assert (log.header.id, log.header.cwd) == (session.id, None)
    assert stored(log) == [row(0, mine=1, ignorable=False)]
    assert [one.detail for one in log.findings.quirks] == ["cwd, sandboxMode", "mine"]


@both_encodings
def test_events_without_a_header_are_all_stranded(tmp_path, compressed):
    events = chat().events
    log = read_bytes(tmp_path, (frame if compressed else bytes)(lines(events)))
    assert (log.header, log.findings.verdict) == (None, "corrupt")
    assert [one.to_dict() for one in log.findings.stranded] == events


@pytest.mark.parametrize(("index", "verdict"), [(-1, "torn"), (-2, "corrupt"), (3, "corrupt")])
def test_rows_of_a_frame_that_fails_its_checksum_are_stranded(tmp_path, index, verdict):
    session = chat().title("t")
    frames, seq = framed(session), index % len(session.events)
    frames[seq + 1] = frames[seq + 1][:-4] + b"oops"
    log = read_bytes(tmp_path, b"".join(frames))
    assert (log.findings.verdict, stored(log)) == (verdict, session.events[:seq])
    assert log.findings.damage.byte == sum(map(len, frames[: seq + 1]))
    assert [one.to_dict() for one in log.findings.stranded] == session.events[seq:]


def test_whole_lines_of_a_torn_frame_are_readable(tmp_path):
    session = chat()
    log = read_bytes(tmp_path, frame(header_line(session)) + frame(lines(session.events))[:-2])
    assert (log.findings.verdict, stored(log)) == ("torn", session.events)


@both_encodings
def test_growth_reads_only_what_is_new(tmp_path, compressed):
    session, log = chat(), SessionLog()
    assert absorb(log, path := session.save(tmp_path, compressed))
    assert not absorb(log, path)
    assert not absorb(log, session.turn("more").save(tmp_path, compressed))
    assert stored(log) == session.events


@both_encodings
def test_a_repair_in_place_goes_on_from_the_last_whole_row(tmp_path, compressed):
    session, log = chat().begin("open"), SessionLog()
    path = session.save(tmp_path, compressed)
    whole = path.read_bytes()
    path.write_bytes(whole + (frame if compressed else bytes)(b'{"type":"tool/call",')[:15])
    absorb(log, path)
    assert log.findings.verdict == "torn"
    path.write_bytes(whole)
    assert not absorb(log, session.end("interrupted").save(tmp_path, compressed))
    assert (log.findings.verdict, stored(log)) == ("ok", session.events)


@both_encodings
@pytest.mark.parametrize("turns", [1, 3], ids=["shorter", "longer"])
def test_a_rewritten_log_starts_over(tmp_path, compressed, turns):
    log, other = SessionLog(), chat(turns=turns, time=5)
    absorb(log, path := chat().save(tmp_path / "a", compressed))
    path.write_bytes(other.save(tmp_path / "b", compressed).read_bytes())
    assert absorb(log, path)
    assert stored(log) == other.events


@given(compressed=st.booleans(), shares=st.lists(st.floats(0, 1), max_size=6))
def test_following_equals_reading_afresh(tmp_path_factory, compressed, shares):
    folder, session, log = tmp_path_factory.mktemp("log"), chat(), SessionLog()
    content = b"".join(framed(session)) if compressed else session.text()
    for share in [*shares, 1]:
        fresh = read_bytes(folder, content[: int(share * len(content))])
        absorb(log, folder / "log.jsonl")
        assert (stored(log), log.findings.damage) == (stored(fresh), fresh.findings.damage)


def test_folder_names():
    assert naming.project_folder_name("/home/a/my app") == "--home-a-my~0020app--"
    assert naming.project_folder_name("C:\\src\\x") == "--C-src-x--"
    assert naming.project_folder_name("/") == "--root--"
    assert naming.session_folder_name("a/😀~") == "a~002F~D83D~DE00~007E"
    assert naming.session_folder_name("..") == "~002E~002E"


@given(st.text(min_size=1))
def test_session_folder_names_are_reversible(id):
    assert naming.unescape(naming.session_folder_name(id)) == id


def test_a_log_packed_with_a_long_window_reads(tmp_path):
    session = chat()
    parameters = zstandard.ZstdCompressionParameters(window_log=zstandard.WINDOWLOG_MAX)
    packer = zstandard.ZstdCompressor(compression_params=parameters).compressobj()
    log = read_bytes(tmp_path, packer.compress(session.text()) + packer.flush())
    assert (stored(log), log.findings.verdict) == (session.events, "ok")


def test_packed_times_that_overflow_are_damage(tmp_path):
    row = packed(0, ["a"] * 1100, dt=[2**53 - 1] * 1099)
    log = read_bytes(tmp_path, Session(version=0).text() + lines([row]))
    assert (log.rows, log.findings.damage.kind) == ([], "bad-row")


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux has /proc/locks")
@pytest.mark.parametrize(("namespace", "held"), [(4026531836, False), (4026532999, None)])
def test_in_a_container_a_lock_that_is_not_seen_is_unknown(tmp_path, monkeypatch, namespace, held):
    (tmp_path / "session.lock").touch()
    monkeypatch.setattr(os, "readlink", lambda _: f"pid:[{namespace}]")
    assert locks.is_held(str(tmp_path), 4) is held
