"""Whatever byte is hit, the events before it are returned, and a report can be made."""

from bisect import bisect_right
from itertools import accumulate

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.core.stores.samples import chat, framed, read_bytes, stored
from tests.fuzz.exercise import exercise, exercise_file, seeds

SESSION = chat(turns=1).begin("open").reply(calls=[("c", "bash", {"command": "make"})])
PARTS = {"zstd": framed(SESSION), "plain": SESSION.text().splitlines(keepends=True)}


def events_before(encoding, byte):
    ends = list(accumulate(map(len, PARTS[encoding])))
    return SESSION.events[: max(0, bisect_right(ends, byte) - 1)]


def flipped(content, byte, mask):
    return content[:byte] + bytes([content[byte] ^ mask]) + content[byte + 1 :]


@pytest.mark.parametrize("encoding", PARTS)
def test_cut_at_every_byte(tmp_path, encoding):
    content = b"".join(PARTS[encoding])
    for byte in range(len(content)):
        log, whole = read_bytes(tmp_path, content[:byte]), events_before(encoding, byte)
        # One more if only its newline or its checksum is missing.
        assert stored(log) in (whole, SESSION.events[: len(whole) + 1])
        assert log.findings.verdict in (("ok", "torn") if log.header else ("corrupt",))


@pytest.mark.parametrize("encoding", PARTS)
def test_flip_every_byte(tmp_path, encoding):
    content = b"".join(PARTS[encoding])
    for byte in range(len(content)):
        events = stored(read_bytes(tmp_path, flipped(content, byte, 1 << byte % 8)))
        whole = events_before(encoding, byte)
        assert events[: len(whole)] == whole
        if encoding == "zstd":  # its checksums let nothing false through
            assert events == SESSION.events[: len(events)]


@settings(max_examples=150)
@given(st.sampled_from(list(PARTS)), st.data())
def test_a_damaged_log_has_a_report(tmp_path_factory, encoding, data):
    content, path = b"".join(PARTS[encoding]), tmp_path_factory.mktemp("log") / "session.v4.jsonl"
    byte, cut = (data.draw(st.integers(0, len(content) - 1)) for _ in range(2))
    path.write_bytes(flipped(content, byte, data.draw(st.integers(1, 255)))[:cut])
    whole = events_before(encoding, min(byte, cut))
    events = exercise_file(path).events_from(0)
    assert [event.to_dict() for event in events][: len(whole)] == whole


def test_the_fuzzer_starts_from_sound_inputs(tmp_path):
    assert all(exercise(seed, tmp_path) for seed in seeds())
