"""The mode `best`, and the fields of its queries."""

import json
import time
from contextlib import closing

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import QueryError, SessionQuery, open_store
from dsh_tui.core.catalog.loaded import STRANDED
from dsh_tui.core.search.call_text import readable_call
from dsh_tui.core.search.fields import TypedQuery, with_field
from tests.builders import Session, frame, lines
from tests.core.query.support import bytes_at, ids, query_on, saying

ERROR = "TypeError: cannot read properties of undefined (reading 'total')"


@pytest.fixture(scope="module")
def query(tmp_path_factory):
    cart = Session("cart", cwd="/srv/till").begin("The checkout discount is applied twice")
    cart.tool("edit", {"file_path": "src/cart.py", "old_string": "a", "new_string": "b"}, "ok")
    cart.tool("bash", {"command": "pytest -x", "timeoutMs": 5}, f"{ERROR}\n[exit code: 1]")
    cart.reply("I renamed getUserName, and fixed the connections.").end().title("Coupon maths")
    dump = Session("dump", cwd="/srv/logs").begin("Show the log")
    dump.tool("bash", {"command": "cat log"}, "checkout discount " * 500 + "commit 9f3a77c1e0b2")
    dump.tool("mcp", {}, json.dumps({"log": "first\nwarehouse 仓库关闭"})).end()
    talk = Session("talk", time=int(time.time() * 1000) - 60_000)
    talk.turn("Why can one not read the total of undefined properties? A TypeError, reading on.")
    talk.add("command/run", {"commandId": "c", "name": "goal", "args": "Migrate walrus invoices"})
    upload = {"type": "file", "attachment": {"name": "pricelist.csv"}}
    talk.add("user/message", talk.message("user", [upload], {"kind": "user"}), surfaceOp="append")
    stock = Session("stock").turn("下单时库存没有加锁，导致商品超卖", "已改用行锁。")
    broke = Session("broke").begin("Summarise").end("error", error={"message": "No balance"})
    with query_on(tmp_path_factory.mktemp("store"), cart, dump, talk, stock, broke) as query:
        yield query


def found(query, text, **options):
    page = query.search_sessions(text, mode="best", **options)
    return [(item.header.id, item.best_match.fit.match) for item in page.items]


def best(query, text):
    return query.search_sessions(text, mode="best").items[0].best_match


def marked(hit):
    return [hit.snippet[start:end] for start, end in hit.highlights]


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("checkout discount", [("cart", "all"), ("dump", "all")]),
        ("coupon twice pytest", [("cart", "all")]),
        ("connection renaming", [("cart", "all")]),
        ("dicsount twice", [("cart", "corrected")]),
        ("heckout", [("cart", "corrected"), ("dump", "corrected")]),
        ("checkout commit", [("dump", "all"), ("cart", "some")]),
        ("discount twice zeppelin", [("cart", "some")]),
        ("UserName", [("cart", "all")]),
        ("username", [("cart", "all")]),
        ("get_user_name", [("cart", "all")]),
        ("库存超卖", [("stock", "all")]),
        ("为什么库存会超卖？", [("stock", "some")]),
        ("库存什么时候超卖", [("stock", "all")]),
        (ERROR, [("cart", "all"), ("talk", "some")]),
        ("9f3a77c", [("dump", "all")]),
        ("walrus", [("talk", "all")]),
        ("pricelist", [("talk", "all")]),
        ("warehouse 仓库", [("dump", "all")]),
        ("9f3a77c1e0b3", []),
        ("getUserNane", []),
        ("src/cort.py", []),
        ("KeyError: 'dicsount'", []),
        ("xqzv wkjh", []),
        ("heckout xqzv", []),
        ("魑魅魍魉", []),
        ('"twice applied" checkout', []),
        ('"applied twice" checkout', [("cart", "all")]),
        ("ｃｈｅｃｋｏｕｔ twice", [("cart", "all"), ("dump", "some")]),
        ("（connection）", [("cart", "all")]),
        ("ware house", [("dump", "all")]),
        ("9f3a77c1e0b2" + "a" * 28, [("dump", "all")]),
        ("9f3a77c1e0b3" + "a" * 28, []),
        ("下单“库存没有”，超卖", [("stock", "all")]),
        ("下单“商品库存”，超卖", []),
        ('checkout " twice', [("cart", "all"), ("dump", "some")]),
    ],
)
def test_what_is_found_and_in_which_order(query, text, expected):
    assert found(query, text) == expected


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("checkout not:commit", ["cart"]),
        ("checkout in:output", ["dump"]),
        ("checkout in:prompt,reply", ["cart"]),
        ("checkout in：prompt，reply", ["cart"]),
        ("is:failed not:TypeError", ["broke"]),
        ("checkout in:prompt not:pytest", []),
        ("checkout until:1970-01-01T00:00Z", []),
        ("checkout project:logs", ["dump"]),
        ("checkout file:cart.py", ["cart"]),
        ("checkout tool:bash", ["dump"]),
        ("checkout is:failed", []),
        ("undefined is:failed", ["cart"]),
        ("undefined since:1h", ["talk"]),
        ("undefined until:1h", ["cart"]),
        ("checkout surface:shadowed", []),
        ("checkout session:du", ["dump"]),
        ("file:src/cart.py", ["cart"]),
        ("is:failed", ["cart", "broke"]),
        ("is:failed tool:edit", []),
        ("project:till", ["cart"]),
        ("mode:substring eckou not:twice", ["dump"]),
        ("project：“logs”", ["dump"]),
    ],
)
def test_fields(query, text, expected):
    assert ids(query, text, mode="best") == expected


@pytest.mark.parametrize("field", ["is:late", "since:never", "in:nothing", "not:=>"])
def test_a_bad_value_is_left_out_with_a_hint(query, field):
    page = query.search_sessions(f"twice {field}", mode="best")
    assert ([item.header.id for item in page.items], field in page.hints[0]) == (["cart"], True)
    assert query.search_sessions(field, mode="best").items == []


@pytest.mark.parametrize("text", ["checkout", "checkout mode:words", "is:failed"])
def test_the_hits_of_one_session_heed_project_and_session(query, text):
    fields = "project:till", "session:ca", "project:logs", "session:dump"
    pages = [query.search_events("cart", f"{one} {text}", mode="best") for one in fields]
    assert [bool(page.items) for page in pages] == [True, True, False, False]


def test_a_whole_id_in_session_leaves_out_the_hits_of_a_longer_id(tmp_path):
    for id in ("ab", "abc"):
        Session(id).turn("checkout").save(tmp_path)
    with closing(open_store(tmp_path)) as store, SessionQuery(store, ":memory:") as query:
        pages = [
            query.search_events(id, "session:ab checkout", mode="best") for id in ("ab", "abc")
        ]
    assert [bool(page.items) for page in pages] == [True, False]


def test_a_quote_ends_at_the_next_opening_one():
    """Otherwise each unclosed quote is followed to the end of a long paste."""
    assert TypedQuery.parse("“a in:prompt “b”").values == {"in": ["prompt"]}


def test_an_unknown_tool_gets_a_hint(query):
    [hint] = query.search_sessions("checkout tool:shell", mode="best").hints
    assert hint == "No tool named shell was called; the most used are bash, edit, mcp."
    assert query.search_sessions("zeppelin tool:Bash", mode="best").hints == ()


@pytest.mark.parametrize("text", ["rm -rf build", "http://x", "file:///tmp/a", "tool:", 'a "b'])
def test_anything_else_is_text(text):
    assert TypedQuery.parse(text) == TypedQuery(text)


def test_the_other_modes_know_neither_fields_nor_the_extra_text(query):
    for mode in ("words", "phrase"):
        for text in ("walrus", "coupon", "username", "warehouse", "checkout tool:bash"):
            assert ids(query, text, mode=mode, extended=True) == []
    assert ids(query, "nwarehouse", mode="words", extended=True) == ["dump"]


def test_a_loose_result_says_how_it_differs(query):
    assert best(query, "dicsount twice").fit.corrections == (("dicsount", "discount"),)
    assert best(query, "discount twice zeppelin").fit.missing == ("zeppelin",)
    assert best(query, "库存超卖问题").fit.missing == ("问题",)


def test_the_hit_explains_the_match(query):
    assert (best(query, ERROR).role, marked(best(query, ERROR))) == ("tool-result", [ERROR])
    assert marked(best(query, "UserName connection")) == ["UserName", "connections"]
    assert best(query, "pytest").snippet == "pytest -x · timeoutMs: 5"
    assert best(query, "file:cart.py").snippet.startswith("src/cart.py")
    assert "仓库关闭" in best(query, "warehouse").snippet
    cut = best(query, "commit").snippet
    assert set(cut.strip("…").split()) == {"checkout", "discount", "commit", "9f3a77c1e0b2"}


@pytest.mark.parametrize(
    ("pasted", "prose"),
    [
        ("MAX_RETRIES", "set max retries"),
        ("--author", "the author"),
        ("__init__", "run init"),
        ("c++", "plan c"),
        ("src/cart.py", "src cart py"),
        ("Permission denied", "I was denied a permission"),
        ("command not found", "I found a command"),
    ],
)
def test_the_very_characters_in_output_beat_the_same_words_in_a_prompt(tmp_path, pasted, prose):
    log = Session("log").begin("Go").tool("bash", {}, f"{prose} " * 40)
    log.tool("bash", {}, f"{f'{prose} ' * 400}{pasted} here").end()
    talks = [Session(f"talk{number}").turn(prose, prose) for number in range(15)]
    with query_on(tmp_path, log, *talks) as query:
        hit = best(query, pasted)
        assert (hit.session_id, pasted in marked(hit)) == ("log", True)
        assert query.search_events("log", pasted, mode="best").items[0].seq == hit.seq


@pytest.mark.parametrize(
    ("arguments", "shown"),
    [
        ({"command": """curl -d '{"a": "b", "c": 2}'"""}, """curl -d '{"a": "b", "c": 2}'"""),
        ({"command": 'echo {"a": 1}', "cwd": "/"}, 'echo {"a": 1} · cwd: /'),
        ({"path": "a.c", "old": "if (x) {", "new": "}"}, "a.c · old: if (x) { · new: }"),
        ({"old": '"a": 1, "b": 2', "all": True}, 'old: "a": 1, "b": 2 · all: true'),
        ({"todos": [{"do": "a"}, {"do": "b"}], "n": 2}, "todos: do: a · do: b · n: 2"),
    ],
)
@pytest.mark.parametrize("separators", [(",", ":"), (", ", ": ")])
def test_a_call_loses_its_json_but_keeps_the_json_in_its_values(arguments, shown, separators):
    stored = json.dumps(arguments, separators=separators).replace('\\"', '"')
    assert readable_call(f"tool {stored}") == shown


def test_pages_counts_and_hits_agree(query):
    for text in ("checkout discount", "warehouse", "user name total", "is:failed"):
        items = query.search_sessions(text, mode="best").items
        counts = query.count_matches(text, mode="best").by_session
        hits = {
            one.key: len(query.search_events(one.key, text, mode="best").items) for one in items
        }
        assert counts == hits
        assert all(one.hits in (None, hits[one.key]) for one in items)
    first = query.search_sessions("checkout", mode="best", limit=1)
    assert ids(query, "checkout", mode="best", limit=1, cursor=first.next_cursor) == ["dump"]


def test_a_late_turn_of_a_long_session_beats_words_strewn_over_another(tmp_path):
    long, strewn = Session("long"), Session("strewn")
    for number in range(40):
        long.turn(f"Chore number {number}")
        strewn.turn(("kafka", "consumer", "rebalance", "chore")[number % 4] + " again")
    long.turn("The kafka consumer hangs in a rebalance")
    with query_on(tmp_path, long, strewn) as query:
        assert ids(query, "rebalance kafka consumer", mode="best") == ["long", "strewn"]
        assert best(query, "rebalance kafka consumer").turn == 41


def test_a_fork_does_not_outrank_its_source(tmp_path):
    def session(id, **header):
        return Session(id, version=0, **header).turn("Tune the kafka consumer")

    source = session("source")
    fork = session("fork", parentSession="source", seedLength=len(source.events)).turn("Go on")
    with query_on(tmp_path, source, fork) as query:
        assert ids(query, "kafka consumer", mode="best") == ["source", "fork"]


def test_events_beyond_damage_are_found(tmp_path):
    session = Session("a").turn("before")
    log, readable = session.save(tmp_path), len(session.events)
    lost_and_stranded = session.turn("lost").turn("marooned").events[readable + 6 :]
    log.write_bytes(log.read_bytes() + frame(lines(lost_and_stranded)))
    with query_on(tmp_path) as query:
        hit = best(query, "marooned")
        assert (hit.stranded, hit.address, hit.seq) == (True, STRANDED + 2, readable + 8)
        assert ids(query, "marooned", mode="words", extended=True) == ["a"]
        assert ids(query, "marooned") == []


def test_the_words_inside_identifiers_leave_the_file_too(tmp_path):
    index, session = tmp_path / "index.db", saying("a", "getQuixoticZyzzyva")
    with query_on(tmp_path / "s", session, index=index) as query:
        assert ids(query, "zyzzyva", mode="best") == ["a"]
        session.path_in(tmp_path / "s").unlink()
        assert ids(query, "zyzzyva", mode="best") == []
        assert b"zyzzyva" not in bytes_at(index).lower()


@pytest.mark.parametrize("mode", ["best", "words", "phrase"])
def test_a_long_paste_finds_its_session(tmp_path, mode):
    paste = " ".join(f"line{number} of it" for number in range(3000))
    sessions = saying("whole", paste), saying("start", paste[:20_000])
    with query_on(tmp_path, *sessions) as query:
        assert ids(query, paste, mode=mode)[0] == "whole"
        assert mode == "best" or ids(query, paste, mode=mode) == ["whole"]


PIECES = [
    "checkout",
    "的",
    "库存",
    '"',
    "not:",
    "tool:",
    "is:failed",
    "a_b",
    "it",
    "é",
    "*",
    "(",
    " ",
]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=8), st.booleans())
def test_no_query_fails_and_full_matches_lead(query, pieces, prefix):
    try:
        page = query.search_sessions("".join(pieces), mode="best", prefix=prefix)
        query.count_matches("".join(pieces), mode="best", prefix=prefix)
    except QueryError as error:
        assert error.code == "SESSION_QUERY_INVALID_QUERY"
        return
    partial = [item.best_match.fit.match == "some" for item in page.items]
    assert partial == sorted(partial)


@given(st.text("ab :,", max_size=12), st.lists(st.text("xy ", min_size=1, max_size=4), max_size=2))
def test_a_field_that_is_set_reads_back(text, values):
    edited = TypedQuery.parse(with_field(f"file:old {text}", "file", values))
    assert (edited.values.get("file", []), edited.text.split()) == (values, text.split())


@pytest.mark.parametrize(
    ("name", "targets"),
    [
        ("runs", {"keywords": (90, 95), "typo": (85, 92), "recollection": (80, 95)}),
        ("chinese", {"question": (95, 98)}),
    ],
)
def test_the_wanted_session_comes_first_in_real_text(reference, name, targets):
    folder, ranks = reference / "relevance" / name, {kind: [] for kind in targets}
    with SessionQuery(open_store(folder / "sessions"), ":memory:") as query:
        for case in map(json.loads, (folder / "queries.jsonl").read_bytes().splitlines()):
            top = ids(query, case["query"], mode="best", limit=5)
            ranks[case["kind"]].append([id in case["sessions"] for id in top])
    for kind, (first, top_five) in targets.items():
        assert 100 * sum(any(one[:1]) for one in ranks[kind]) / len(ranks[kind]) >= first
        assert 100 * sum(map(any, ranks[kind])) / len(ranks[kind]) >= top_five
