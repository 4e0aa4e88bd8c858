"""A long text is stored in parts. No answer may depend on where they are cut."""

import shutil
from contextlib import closing, suppress

import apsw
import pytest

from dsh_tui.core.index import packing
from dsh_tui.core.index.database import DAMAGE
from dsh_tui.core.index.documents import Document
from dsh_tui.core.search.patterns import Pattern
from tests.core.query.support import ids, query_on, saying, seqs

FIRST_CUT = packing._FIRST_PART_CHARS
FILLER = "filler " * FIRST_CUT


def marked(hit):
    return [hit.snippet[low:high] for low, high in hit.highlights]


@pytest.mark.parametrize("mode", ["phrase", "words", "substring"])
@pytest.mark.parametrize("edge", [2048, 6144, FIRST_CUT, 3 * FIRST_CUT])
def test_a_match_is_whole_on_either_side_of_a_cut(tmp_path, mode, edge):
    texts = [f"{FILLER[:at].rstrip()} red\n\t fox {FILLER}" for at in range(edge - 20, edge + 20)]
    with query_on(tmp_path, saying("s", *texts)) as query:
        hits = query.search_events("s", "red fox", mode=mode, limit=100).items
    assert len(hits) == len(texts)
    for hit in hits:
        flat = " ".join(texts[hit.seq].split())
        assert hit.snippet == f"…{flat[flat.index('red') - 80 :][:238]}…"
        assert marked(hit) == ["red fox"]


@pytest.mark.parametrize("gap", ["-", "- ", "\u0301 "])
def test_a_match_with_a_long_gap_is_found_across_a_cut(tmp_path, gap):
    text = f"{FILLER[:2002]}red {gap * 3000} fox {FILLER}red fox"
    with query_on(tmp_path, saying("s", text)) as query:
        [hit] = query.search_events("s", "red fox").items
    assert hit.snippet == f"…{text[2002 - 80 :][:238]}…"
    assert hit.highlights == ((81, 239),)


def test_neighbours_of_a_long_text_keep_their_own_words(tmp_path):
    blank = " " * 5 * FIRST_CUT
    texts = ["alpha", f"beta{blank}gamma {FILLER}omega", "delta", "数据" * FIRST_CUT + "库", "zeta"]
    with query_on(tmp_path, saying("s", *texts)) as query:
        for mode in ("phrase", "substring"):
            for text, seq in ("alpha", 0), ("beta gamma", 1), ("delta", 2), ("库", 3), ("zeta", 4):
                [hit] = query.search_events("s", text, mode=mode).items
                assert (hit.seq, marked(hit)) == (seq, [text])
            assert seqs(query, "s", "omega delta", mode=mode) == []
        assert query.search_events("s", "omega").items[0].snippet == f"…{texts[1][-239:]}"


def test_a_snippet_unpacks_little_more_than_lies_before_it(tmp_path, monkeypatch):
    text, unpacked = packing.Unpacking.text, []

    def recording(*where):
        head, rest = text(*where)
        unpacked.append(head)
        return head, (unpacked.append(part) or part for part in rest)

    monkeypatch.setattr(packing.Unpacking, "text", recording)
    with query_on(tmp_path, saying("s", f"{FILLER}needle {FILLER * 40}")) as query:
        [hit] = query.search_events("s", "needle").items
    assert marked(hit) == ["needle"]
    assert len(FILLER) < sum(map(len, unpacked)) < 5 * len(FILLER)


@pytest.mark.parametrize("space", [" ", "\n", "\u3000", "\u1680", "\ufeff"])
def test_every_kind_of_space_parts_chinese_words(tmp_path, space):
    with query_on(tmp_path, saying("s", f"订{space}单")) as query:
        assert seqs(query, "s", "订单") == []
        assert seqs(query, "s", "订 单") == [0]


@pytest.mark.parametrize("mode", ["phrase", "substring"])
def test_no_flipped_bit_in_the_edges_changes_an_answer(tmp_path, mode):
    index, session = tmp_path / "index.db", saying("s", "a fox", f"{FILLER}fox", "the fox")
    with query_on(tmp_path / "store", session, index=index) as query:
        right = query.search_events("s", "fox", mode=mode).items
    assert len(right) == 3
    with closing(apsw.Connection(str(index))) as db:
        size = db.execute("SELECT length(edges) FROM blocks").get
    for at in range(size):
        with closing(apsw.Connection(str(index))) as db:
            edges = bytearray(db.execute("SELECT edges FROM blocks").get)
            edges[at] ^= 1
            db.execute("UPDATE blocks SET edges = ?", (edges,))
        with query_on(tmp_path / "store", index=index) as query:
            assert query.search_events("s", "fox", mode=mode).items == right


@pytest.mark.parametrize("text", ["a fox", " \n", FILLER], ids=["short", "blank", "long"])
def test_no_flipped_bit_in_a_frame_changes_its_text(text):
    packed, unpacking = packing.Packing(packing.text_compressor()), packing.Unpacking()
    packed.end([Document(0, 0, 0, len(text), 0, 0, 0, 0, "", text=text)])
    [block] = packed.blocks
    edges, frames = block.edges, block.frames
    right = unpacking.texts(edges, frames)
    assert [one.decode().split() for one in right] == [text.split()]
    for bit in range(8 * len(frames)):
        flipped = (int.from_bytes(frames) ^ 1 << bit).to_bytes(len(frames))
        with suppress(*DAMAGE):
            assert unpacking.texts(edges, flipped) == right


@pytest.mark.parametrize("column", ["edges", "text"])
def test_a_damaged_block_does_not_keep_a_deleted_sessions_words(tmp_path, column):
    index, sessions = tmp_path / "index.db", [saying("s", f"{FILLER}zebra"), saying("t", "fox")]
    with query_on(tmp_path / "store", *sessions, index=index) as query:
        assert ids(query, "zebra") == ["s"]
    assert b"zebra" in index.read_bytes()
    with closing(apsw.Connection(str(index))) as db:
        db.execute(f"UPDATE blocks SET {column} = NULL")
    shutil.rmtree(sessions[0].path_in(tmp_path / "store", True).parent)
    with query_on(tmp_path / "store", index=index) as query:
        assert ids(query, "zebra") == []
    assert b"zebra" not in index.read_bytes()


def test_overlapping_matches_are_sought_no_further_than_a_snippet_reaches():
    pattern = Pattern("0 " * 1000, "phrase", prefix=False, lenient=False)
    assert len(pattern.phrases[0].spans("0 " * 5000, len(pattern.text) + 100)) == 51
