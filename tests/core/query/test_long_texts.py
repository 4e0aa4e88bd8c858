"""A long text is stored in parts. No answer may depend on where they are cut."""

import pytest

from dsh_tui.core.query import packing
from tests.core.query.support import query_on, saying, seqs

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
