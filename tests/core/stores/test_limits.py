import json
import subprocess
import sys

import pytest
import zstandard
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import limits
from dsh_tui.core.log import jsontext
from dsh_tui.core.stores.jsonl import lines as line_reader
from tests.builders import Session, frame, lines
from tests.core.stores.samples import chat, framed, header_line, logs_of, packed, read_bytes, stored
from tests.fuzz.exercise import exercise_file

CAPPED_READ = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (400 * 2**20,) * 2)
from dsh_tui.core.stores.jsonl.reader import read_file
batches = list(read_file(sys.argv[1]))
print(sum(len(batch.rows) for batch in batches), batches[-1].findings.damage.detail)
"""


def nested(depth, inside=0):
    return json.loads("[" * depth + json.dumps(inside) + "]" * depth)


@pytest.mark.parametrize("ending", [b"\n", b""], ids=["ended", "unended"])
@pytest.mark.parametrize("depth", [limits.MAX_NESTING, 900, 100_000])
def test_deep_rows_are_refused_at_a_fixed_depth(tmp_path, depth, ending):
    session = chat()
    row = b'{"type":"x","seq":%d,"time":1,"data":%s}' % (
        len(session.events),
        b"[" * depth + b"]" * depth,
    )
    log = read_bytes(tmp_path, session.text() + row + ending)
    assert stored(log) == session.events
    assert (log.findings.damage.kind, log.findings.damage.detail) == (
        "over-limit",
        jsontext.TOO_DEEP,
    )


def test_deep_rows_are_refused_in_sqlite(tmp_path):
    session = chat(0).add("x", nested(limits.MAX_NESTING + 1))
    log = logs_of(session.save_sqlite(tmp_path / "s.db"))[session.id]
    assert (stored(log), log.findings.damage.kind) == (session.events[:-1], "over-limit")


def test_the_deepest_rows_can_be_shown(tmp_path):
    blocks = [{"type": "text", "text": 5}]
    for _ in range(limits.MAX_NESTING // 2 - 3):
        blocks = [{"type": "tool-result", "content": blocks}]
    session = Session().begin("hi").add("x", nested(limits.MAX_NESTING - 1))
    session.add("user/message", session.message("user", blocks, {}), surfaceOp="append")
    call = ("c", "bash", {"command": nested(800)})
    session.reply(calls=[call]).call(*call).add("approval/asked", nested(limits.MAX_NESTING - 1))
    assert stored(exercise_file(session.save(tmp_path))) == session.events


@given(st.text('[]{}"\\a', max_size=12), st.integers(-2, 2))
def test_brackets_in_strings_are_not_nesting(noise, excess):
    text = json.dumps([noise * 40, nested(limits.MAX_NESTING + excess - 1, noise)]).encode()
    if excess > 0:
        with pytest.raises(RecursionError):
            jsontext.checked(text)
    else:
        assert bytes(jsontext.checked(text)) == text


@pytest.mark.skipif(sys.platform != "linux", reason="needs a cap on memory")
@pytest.mark.parametrize(
    ("filler", "words"),
    [(b"a", "line is longer"), (b" " * 1023 + b"\n", "log is larger"), (b"x\n", "not a valid")],
    ids=["one-line", "blank-lines", "bad-lines"],
)
def test_a_decompression_bomb_is_refused_under_a_memory_cap(tmp_path, filler, words):
    session, path = chat(), tmp_path / "bomb"
    packer, megabyte = zstandard.ZstdCompressor(1).compressobj(), filler * (2**20 // len(filler))
    size = (limits.MAX_LOG_BYTES if filler.isspace() else 4 * limits.MAX_LINE_BYTES) // 2**20 + 1
    bomb = b"".join(packer.compress(megabyte) for _ in range(size)) + packer.flush()
    path.write_bytes(b"".join(framed(session)) + bomb)
    output = subprocess.check_output([sys.executable, "-c", CAPPED_READ, path], encoding="utf-8")
    assert output.startswith(f"{len(session.events)} ")
    assert words in output


def test_ranges_are_limited_for_the_whole_log(tmp_path):
    def citing(seq):
        return {"type": "x", "seq": seq, "time": 1, "data": 0, "sourceEventSeqs": [[0, 99_999]]}

    rows = [packed(0, [""] * 100_000), *map(citing, range(100_000, 100_300))]
    log = read_bytes(tmp_path, header_line(Session(version=0)) + lines(rows))
    assert log.findings.damage.kind == "over-limit"
    assert (len(log.rows), log.findings.stranded) == (1 + limits.MAX_SOURCE_SEQS // 100_000, [])


def test_events_are_limited(tmp_path, monkeypatch):
    monkeypatch.setattr(line_reader, "MAX_EVENTS", 10)
    log = read_bytes(tmp_path, chat().text())
    assert (len(log.rows), log.findings.damage.kind, log.findings.stranded) == (
        10,
        "over-limit",
        [],
    )


def test_the_search_for_stranded_events_ends(tmp_path):
    session, junk = chat(), frame(b"x")[:-1] + b"!"
    *frames, last = framed(session)
    for count, stranded in ((10, 1), (limits.MAX_BAD_FRAMES + 1, 0)):
        log = read_bytes(tmp_path, b"".join(frames) + junk * count + last)
        assert (stored(log), len(log.findings.stranded)) == (session.events[:-1], stranded)
