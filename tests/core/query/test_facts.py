"""Calls and requests in the index."""

from dsh_tui.core import SessionQuery, open_store
from dsh_tui.core.search.facts import CallFilter
from tests.builders import Session
from tests.core.query.support import query_on


def calls(query, limit=None, **only):
    found = query.read_facts(lambda facts: facts.calls(CallFilter(**only), limit))
    return [(info.id, call.summary, call.outcome) for info, call in found]


def run(session, id, tool, arguments, output):
    return session.reply(calls=[(id, tool, arguments)]).call(id, tool, arguments).result(id, output)


def test_calls_are_filtered_and_come_newest_first(tmp_path):
    session = Session("a", cwd="/shop").begin("go")
    run(session, "c1", "bash", {"command": "pytest"}, "1 failed\n[exit code: 1]")
    run(session, "c2", "write", {"file_path": "src/cart.py", "content": "x"}, "Created file")
    run(session, "c3", "bash", {"command": "ls"}, "src")
    with query_on(tmp_path, session.end()) as query:
        assert [one[1] for one in calls(query, tools=["BASH"])] == ["ls", "pytest"]
        assert calls(query, failed=True) == [("a", "pytest", "failed")]
        assert calls(query, 1) == [("a", "ls", "ok")]
        for typed, count in {
            "cart.py": 1,
            "/shop/src/cart.py": 1,
            "art.py": 0,
            "/cart.py": 0,
        }.items():
            assert len(calls(query, files=[typed])) == count


def test_an_open_call_is_replaced_when_it_ends(tmp_path):
    call = ("c1", "bash", {"command": "make"})
    session = Session("a").begin("go").reply(calls=[call]).call(*call)
    with query_on(tmp_path, session) as query:
        assert calls(query) == [("a", "make", "unknown")]
        session.result("c1", "[exit code: 2]").end().save(tmp_path)
        assert calls(query) == [("a", "make", "failed")]


def test_a_backup_is_not_counted_again(tmp_path):
    session = run(Session("a").begin("go"), "c1", "bash", {"command": "one"}, "")
    session.save(tmp_path / "backup")
    session.saved = 0
    run(session, "c2", "bash", {"command": "two"}, "").save(tmp_path / "home")
    with SessionQuery(open_store(tmp_path / "backup", tmp_path / "home"), ":memory:") as query:
        assert [one[1] for one in calls(query)] == ["two", "one"]
        requests = query.read_facts(lambda facts: list(facts.request_sums(1)))
        total = max(info.summary.usage.output_tokens for info in query.sessions())
        assert sum(request.usage.output_tokens for _, request in requests) == total > 0
