"""What a search can do that the harness's cannot."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from dsh_tui.core import LiveSessions, SessionQuery
from tests.builders import Session, text_block
from tests.core.query.support import clause, fails, header, ids, query_on, say, saying, seqs


def marked(hit):
    return [hit.snippet[low:high] for low, high in hit.highlights]


def test_words_gives_the_phrase_first_and_then_any_order(tmp_path):
    texts = "a long text with foo.py bar in it", "bar, then foo.py", "foo bar py"
    with query_on(tmp_path, saying("a", *texts)) as query:
        hits = query.search_events("a", "foo.py => bar", mode="words").items
    assert [(hit.seq, marked(hit)) for hit in hits] == [(0, ["foo.py bar"]), (1, ["bar", "foo.py"])]


@pytest.mark.parametrize(
    ("typed", "expected"),
    [
        ("time", ["Timeout"]),
        ("ti", []),
        ("time.", []),
        ("the tim", ["the Timeout"]),
        ("th tim", []),
    ],
)
def test_the_word_being_typed_is_a_prefix(tmp_path, typed, expected):
    with query_on(tmp_path, saying("a", "the Timeout")) as query:
        hits = query.search_events("a", typed, mode="words", prefix=True).items
    assert [word for hit in hits for word in marked(hit)] == expected


@pytest.mark.parametrize(
    ("text", "needle", "expected"),
    [
        ("getUserName", "username", ["UserName"]),
        ("a =>\n\t b", "=> B", ["=> b"]),
        ("Straße ПРИВЕТ", "привет", ["ПРИВЕТ"]),
        ("Café", "cafe", []),
        ("5 \u212a", "5 k", ["5 \u212a"]),
        ("100%_'\"", "%_'\"", ["%_'\""]),
    ],
)
def test_substring_across_sessions_is_the_text_filter(tmp_path, text, needle, expected):
    with query_on(tmp_path, saying("a", text), saying("b", "other")) as query:
        items = query.search_sessions(needle, mode="substring").items
        assert len(query.filter_events("a", [{"kind": "text", "text": needle}])) == len(expected)
    assert [word for item in items for word in marked(item.best_match)] == expected


def test_punctuation_alone_is_a_substring_for_the_browser(tmp_path):
    with query_on(tmp_path, saying("a", "a => b")) as query:
        page = query.search_sessions("=>", extended=True)
    assert (page.mode, marked(page.items[0].best_match)) == ("substring", ["=>"])


@pytest.fixture
def work(tmp_path):
    session = Session("a").begin("go").tool("bash", {"command": "make twice"}, "fine")
    session.reply("Said.", reasoning="pondering", calls=[("c", "run_code", {"code": "unstarted"})])
    nested = {"subCallId": "n", "name": "read", "arguments": {"path": "inner"}}
    session.add("tool/ptc-dispatch-start", nested)
    session.add("tool/ptc-dispatch", nested | {"content": [text_block("inner output")]})
    for text in ("delivered", "waiting"):
        message = session.message("user", [text_block(text)], {"kind": "user"})
        session.add("agent/inbox/spliced", {"target": text, "start": 0, "inserted": [message]})
        if text == "delivered":
            session.add("agent/inbox/spliced", {"target": text, "start": 0, "removedCount": 1})
            session.add("user/message", message, surfaceOp="append")
    with query_on(tmp_path, session) as query:
        yield query


@pytest.mark.parametrize(
    ("word", "by_default", "extended"),
    [
        ("twice", ["tool-call", "reply"], ["tool-call"]),
        ("unstarted", ["reply"], ["tool-call"]),
        ("said", ["reply"], ["reply"]),
        ("inner", [], ["tool-result", "tool-call"]),
        ("delivered", ["prompt"], ["prompt"]),
        ("waiting", [], ["prompt"]),
        ("pondering", [], []),
    ],
)
def test_what_the_browser_searches(work, word, by_default, extended):
    for option, expected in ((False, by_default), (True, extended)):
        hits = work.search_events("a", word, extended=option).items
        assert sorted(hit.role for hit in hits) == sorted(expected)


def test_the_browser_finds_a_word_that_follows_an_escape(tmp_path):
    session = Session("a").begin("go")
    session.tool("write", {"content": 'x\nimport "C:\\new" \ud800'}, "\x1b[31mFAILED\x1b[0m twice")
    with query_on(tmp_path, session) as query:
        assert seqs(query, "a", "import") == seqs(query, "a", "failed") == []
        (call,) = query.search_events("a", "import c new", extended=True).items
        (result,) = query.search_events("a", "failed twice", extended=True).items
    assert call.snippet == 'write {"content":"x import "C:\\new" \ufffd"}'
    assert result.snippet == "FAILED twice"


def test_a_call_is_found_in_its_reply_when_its_own_event_is_filtered_out(work):
    assert seqs(work, "a", "twice", extended=True, filters=[clause("surface", "current")]) == [3]


def test_reasoning_roles_and_counts(work):
    (hit,) = work.search_events("a", "pondering", reasoning=True).items
    assert (hit.role, hit.turn, hit.surface) == ("reasoning", 1, "current")
    assert seqs(work, "a", "twice", filters=[clause("role", "tool-call")]) == [4]
    counts = work.count_matches("twice", event_filters=[clause("surface", "log-only")])
    assert (counts.sessions, counts.hits) == (1, 1)
    assert counts.by_surface == {"current": 1, "shadowed": 0, "log-only": 1}


def test_reasoning_is_added_to_a_shared_index_once_and_then_kept_up_by_all(tmp_path):
    root, index, session = tmp_path / "s", tmp_path / "index.db", Session("a").reply("x", "why")
    with query_on(root, session, index=index) as plain, query_on(root, index=index) as deep:
        assert seqs(plain, "a", "why") == []
        assert seqs(deep, "a", "why", reasoning=True) == [0]
        session.reply("x", "why").save(root)
        assert seqs(plain, "a", "x") == seqs(deep, "a", "why", reasoning=True) == [1, 0]


def test_a_role_filter_that_names_reasoning_searches_it(tmp_path):
    with query_on(tmp_path, Session().begin("hi").reply("Yes", reasoning="perhaps")) as query:
        assert ids(query, "perhaps", event_filters=[clause("role", "reasoning")]) == ["session-a"]
        assert ids(query, "perhaps", event_filters=[clause("role", "reply")]) == []


def test_a_range_with_a_misnamed_bound_is_refused(tmp_path):
    with query_on(tmp_path) as query, fails("INVALID_FILTER") as caught:
        query.search_sessions("hi", event_filters=[{"kind": "time", "since": 5}])
    assert "'since'" in str(caught.value)


def test_one_id_for_many_titles_is_not_taken_letter_by_letter(tmp_path):
    with query_on(tmp_path, Session("one").turn("hi")) as query:
        (outcome,) = query.read_title_snapshots("one")
    assert (outcome.session_id, outcome.status) == ("one", "fulfilled")


def test_a_hit_says_whether_it_was_inherited(tmp_path):
    with query_on(tmp_path, saying("a", "x", "x", version=0, seedLength=1)) as query:
        assert [hit.inherited for hit in query.search_events("a", "x").items] == [False, True]


def test_a_very_long_query_and_a_match_deep_in_a_long_text(tmp_path):
    words = " ".join(f"w{n}" for n in range(5000))
    with query_on(tmp_path, saying("a", "é \n\n " * 200_000 + words)) as query:
        for mode in ("phrase", "words", "substring"):
            (item,) = query.search_sessions(words, mode=mode).items
            assert item.best_match.snippet[:87] == "…" + "é " * 40 + "w0 w1 "
        assert ids(query, " ".join(reversed(words.split())), mode="words") == ["a"]


TEXT = st.text('ab É\u0301ß缓存。ข้\n"*()^:-_\ufdd0🥲', min_size=1, max_size=12)


@given(st.lists(TEXT, min_size=1, max_size=20), TEXT, st.booleans())
def test_no_query_is_syntax_and_every_hit_is_highlighted(texts, text, prefix):
    live = LiveSessions()
    session = live.create(header("a"))
    for one in (*texts, f"x {text} x"):
        say(session, one)
    with SessionQuery(None, ":memory:", live=live) as query:
        for mode in ("phrase", "words", "substring") if text.strip() else ():
            options = {"mode": mode, "prefix": prefix, "extended": True, "limit": 100}
            hits = query.search_events("a", text, **options).items
            assert len(texts) in [hit.seq for hit in hits]
            assert all(hit.highlights for hit in hits)
