"""What a search finds, in what order, and what it refuses."""

import pytest

from dsh_tui.core import Cancel, SessionQuery, open_store
from tests.builders import START, Session, fingerprint
from tests.core.query.support import clause, fails, ids, query_on, saying, seqs


def test_q7_one_id_in_two_places_is_two_sessions(tmp_path):
    for folder in ("one", "two"):
        saying("a", f"hello {folder}", cwd=f"/{folder}").save(tmp_path)
    with query_on(tmp_path) as query:
        first, second = query.search_sessions("hello").items
        assert (first.header.cwd, second.header.cwd) == ("/one", "/two")
        assert query.search_events(second.key, "hello").items[0].snippet == "hello two"
        with fails("SOURCE_CONFLICT") as caught:
            query.read_session("a")
        assert first.key in str(caught.value)


def test_q8_closers_are_found_and_nothing_is_written(tmp_path):
    session = Session("a", version=0).begin("go").reply(calls=[("c", "bash", {})])
    session.save_sqlite(tmp_path / "s.db")
    before = fingerprint(tmp_path)
    with SessionQuery(open_store(tmp_path / "s.db"), ":memory:") as query:
        (hit,) = query.search_events("a", "TOOL_NOT_STARTED").items
        assert (hit.seq, hit.surface, hit.synthetic, hit.tool) == (4, "current", True, "bash")
        assert query.read_event("a", 6).target.data["reason"] == {"kind": "interrupted"}
    assert fingerprint(tmp_path) == before


def test_q9_a_broken_op_and_a_damaged_session_cost_only_themselves(tmp_path):
    odd = saying("odd", "word one").add("from/the-future", {})
    message = odd.message("user", [{"type": "text", "text": "word"}], {"kind": "user"})
    odd.add("user/message", message, surfaceOp={"op": "replace", "startSeq": 7, "endSeq": 9})
    log = saying("torn", "word").save(tmp_path)
    log.write_bytes(log.read_bytes() + b"garbage")
    with query_on(tmp_path, odd) as query:
        page, counts = query.search_sessions("word"), query.count_matches("word").by_session
        assert [(item.header.id, counts[item.key]) for item in page.items] == [
            ("odd", 2),
            ("torn", 1),
        ]
        assert [info.id for info in page.incomplete] == ["torn"]
        assert query.search_events("odd", "word").incomplete == ()


@pytest.fixture
def family(tmp_path):
    sessions = (
        saying("a", "x old", "x older").compact("x summary").call("c", "x", {}),
        saying("b", "x", cwd=None, time=START + 10_000, parentSession="a"),
    )
    with query_on(tmp_path, *sessions) as query:
        yield query


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([clause("id", "b", "nobody")], "b"),
        ([clause("id")], ""),
        ([clause("cwd", None)], "b"),
        ([clause("cwd", None, "/home/dev/shop")], "ab"),
        ([clause("parent", None), clause("id", "b")], ""),
        ([clause("parent", "a")], "b"),
        ([{"kind": "created-at", "from": START + 0.5}], "b"),
        ([{"kind": "created-at", "to": START}], "a"),
        ([clause("availability", "live")], ""),
        ([clause("availability", "live", "persisted")], "ab"),
    ],
)
def test_q10_session_filters(family, filters, expected):
    assert sorted(ids(family, "x", session_filters=filters)) == list(expected)
    assert sorted(one.header.id for one in family.filter_sessions(filters)) == list(expected)


@pytest.mark.parametrize(
    ("filters", "expected"),
    [
        ([], [0, 1, 2, 3]),
        ([{"kind": "seq", "from": 0.5, "to": 2}], [1, 2]),
        ([{"kind": "seq", "from": -1e300, "to": 10**400}], [0, 1, 2, 3]),
        ([{"kind": "time", "from": START + 1500}], [2, 3]),
        ([clause("type", "tool/call", "no/such")], [3]),
        ([clause("surface", "shadowed")], [0, 1]),
        ([clause("surface", "current", "log-only"), clause("type", "user/message")], [2]),
        ([clause("surface")], []),
    ],
)
def test_q10_event_filters(family, filters, expected):
    for mode in ("phrase", "substring"):
        assert sorted(seqs(family, "a", "x", filters=filters, mode=mode)) == expected
    assert [one.seq for one in family.filter_events("a", filters)] == expected


@pytest.mark.parametrize(
    "filters",
    [
        "seq",
        [None],
        [{"kind": "id", "values": []}],
        [{"kind": "type", "values": "tool/call"}],
        [clause("type", None)],
        [clause("surface", "hidden")],
        [clause("surface", [])],
        [{"kind": "seq", "from": float("inf")}],
        [{"kind": "seq", "from": True}],
        [{"kind": "seq", "from": 2, "to": 1}],
        [{"kind": "text", "text": "x"}],
    ],
)
def test_q11_bad_filters(family, filters):
    with fails("INVALID_FILTER"):
        family.search_sessions("x", event_filters=filters)


def test_q11_bad_availability_and_session_id(family):
    with fails("INVALID_FILTER"):
        family.search_sessions("x", session_filters=[clause("availability", "cold")])
    with fails("INVALID_FILTER"):
        family.search_events(5, "x")


def test_q12_predicate_budget(family):
    ranges = [{"kind": "seq", "from": 0, "to": 9}] * 7
    both = [clause("availability", "live", "persisted")]
    assert ids(family, "x", event_filters=ranges, session_filters=both)
    with fails("INVALID_FILTER"):
        ids(family, "x", event_filters=ranges, session_filters=[clause("id")])
    assert seqs(family, "a", "x", filters=[*ranges[:6], {"kind": "seq", "to": 9}])
    with fails("INVALID_FILTER"):
        seqs(family, "a", "x", filters=ranges)


def test_q13_value_budget(family):
    assert ids(family, "x", session_filters=[clause("cwd", None, *["/"] * 32754)]) == ["b"]
    with fails("INVALID_FILTER"):
        ids(family, "x", session_filters=[clause("cwd", *["/"] * 32755)])
    assert seqs(family, "a", "x", filters=[clause("type", *["tool/call"] * 32753)]) == [3]
    with fails("INVALID_FILTER"):
        seqs(family, "a", "x", filters=[clause("type", *["tool/call"] * 32754)])


def test_q14_q15_q20_shapes_and_filters_before_the_best_match(family):
    (item,) = family.search_sessions("x", event_filters=[clause("surface", "shadowed")]).items
    hit = item.best_match
    assert (item.header.id, item.live, item.persisted) == ("a", False, True)
    assert (hit.session_id, hit.seq, hit.type, hit.time) == ("a", 0, "user/message", START + 500)
    assert (hit.surface, hit.snippet, hit.highlights) == ("shadowed", "x old", ((0, 1),))
    assert family.search_events("b", "nothing").session.parent_session == "a"
    with fails("SESSION_NOT_FOUND"):
        family.search_events("nobody", "x")


@pytest.mark.parametrize("text", [None, 5, "", " \ufeff\n", "a\0b", "a" * 100_001])
def test_q16_bad_queries(family, text):
    with fails("INVALID_QUERY"):
        family.search_sessions(text)


def test_q16_reserved_characters(tmp_path):
    with query_on(tmp_path, saying("a", "one\0two\ufdd0three\ud800")) as query:
        (hit,) = query.search_events("a", " one \n two\ufdd1three\udc00").items
        assert hit.snippet == "one\ufffdtwo\ufffdthree\ufffd"


@pytest.mark.parametrize(
    ("text", "query", "found"),
    [
        ("alpha beta", "beta alpha", False),
        ("alpha x beta", "alpha beta", False),
        ("alpha", "alpha OR beta", False),
        ('say "alpha" OR NEAR(beta*)', '"alpha" OR NEAR(beta*', True),
        ("alphabet", "alpha*", False),
        ("a => b", "=>", False),
        ("BRAID", "AI", False),
        ("an AI", "ai", True),
        ("Café", "cafe", True),
        ("cafe\u0301", "CAFÉ", True),
        ("foo bar", "foo_bar", True),
        ("请修复缓存问题", "缓存", True),
        ("使用SQLite存储", "sqlite", True),
        ("使用 SQLite 存储", "SQLite存储", True),
        ("延缓。存在", "缓存", False),
        ("延缓\n存在", "缓存", False),
        ("延缓。存在", "延缓。存在", True),
        ("缓存问题", "缓存 问题", True),
        ("缓存，问题", "缓存 问题", True),
        ("メニューの桁ずれ", "メニュー", True),
        ("데이터베이스를 고치다", "데이터", True),
        ("ฉันกินข้าวแล้ว", "ข้าว", True),
        ("ฉันกินข้าวแล้ว", "ขาว", False),
    ],
)
def test_q17_q18_tokens(tmp_path, text, query, found):
    with query_on(tmp_path, saying("a", text)) as service:
        hits = service.search_events("a", query).items
    assert [(hit.snippet, bool(hit.highlights)) for hit in hits] == [(text, True)] * found


def test_q19_limits(tmp_path):
    with query_on(tmp_path, saying("a", *"xxxxx"), default_limit=2, max_limit=4) as query:
        assert [len(seqs(query, "a", "x", limit=limit)) for limit in (None, 1, 4)] == [2, 1, 4]
        for limit in (0, 5, 1.0, True, "2"):
            with fails("INVALID_LIMIT"):
                query.search_sessions("x", limit=limit)


def test_q21_order(tmp_path):
    texts = "la la la la", "la la, x la la", "la    la", "la la", "la la"
    twins = [saying(id, "ho") for id in ("b", "D", "\uff5e", "😀")]
    same_time = saying("c", "he", "he")
    same_time.events[1]["time"] = same_time.events[0]["time"]
    with query_on(tmp_path, saying("a", *texts), same_time, *twins) as query:
        assert seqs(query, "a", "la la") == [1, 4, 3, 2, 0]
        assert ids(query, "ho") == ["D", "b", "\uff5e", "😀"]
        assert seqs(query, "c", "he") == [1, 0]
        assert seqs(query, "a", "la la", order="newest") == [4, 3, 2, 1, 0]


@pytest.mark.parametrize(
    ("size", "word", "expected"),
    [
        (19, "j", "a b c d e f g h i j"),
        (1, "a", "…"),
        (6, "b", "a b c…"),
        (2, "c", "…c"),
        (3, "c", "…c…"),
        (9, "i", "… g h i j"),
        (9, "e", "… d e f …"),
    ],
)
def test_q22_snippets(tmp_path, size, word, expected):
    with query_on(tmp_path, saying("a", "a\n\n b c d\te f g h i j"), snippet_chars=size) as query:
        (hit,) = query.search_events("a", word).items
    assert hit.snippet == expected
    assert [hit.snippet[low:high] for low, high in hit.highlights] == [word] * (size > 1)


def test_q23_pages_neither_skip_nor_repeat_and_a_cursor_fits_one_request(tmp_path):
    sessions = [saying(f"s{n}", "x " * (n % 3 + 1), "x") for n in range(7)]
    filters = [clause("type", "a", "user/message"), {"kind": "seq", "from": 0}]
    shuffled = [{"kind": "seq", "from": 0.0}, clause("type", "user/message", "a")]
    with query_on(tmp_path, *sessions) as query, query_on(tmp_path) as other:
        first = query.search_sessions("x", limit=4, event_filters=filters)
        again = {"limit": 4, "event_filters": shuffled, "cursor": first.next_cursor}
        second = query.search_sessions(" x ", **again)
        assert [item.header.id for item in first.items + second.items] == ids(query, "x")
        assert second.next_cursor is query.search_sessions("x", limit=7).next_cursor is None
        for attempt in (
            lambda: other.search_sessions("x", **again),
            lambda: query.search_sessions("y", **again),
            lambda: query.search_sessions("x", **again | {"limit": 3}),
            lambda: query.search_sessions("x", **again | {"event_filters": []}),
            lambda: query.search_sessions("x", **again | {"mode": "substring"}),
            lambda: query.search_sessions("x", **again | {"cursor": "0" + first.next_cursor}),
            lambda: query.search_sessions("x", cursor=""),
            lambda: query.search_events(
                "s0", "x", limit=4, filters=filters, cursor=again["cursor"]
            ),
        ):
            with fails("INVALID_CURSOR"):
                attempt()


def test_q25_order_of_errors(family):
    cancelled = Cancel()
    cancelled.cancel()
    too_many = [clause("type")] * 14
    request = {"session_id": "nobody", "query": "", "filters": 5, "cursor": 5, "limit": 0}
    request["cancel"] = cancelled
    for code, mend in (
        ("INVALID_FILTER", {"filters": too_many}),
        ("INVALID_CURSOR", {"cursor": "garbage"}),
        ("INVALID_QUERY", {"query": "x"}),
        ("INVALID_LIMIT", {"limit": 1}),
        ("ABORTED", {"cancel": None}),
        ("SESSION_NOT_FOUND", {"session_id": "a"}),
        ("INVALID_CURSOR", {"cursor": None}),
        ("INVALID_FILTER", {"filters": []}),
    ):
        with fails(code):
            family.search_events(**request)
        request |= mend
    assert len(family.search_events(**request).items) == 1
