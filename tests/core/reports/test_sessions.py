"""Who needs the user, from logs on disk to `list`'s rows and JSON."""

import sys
from contextlib import ExitStack, closing

import pytest

from dsh_tui.core import Scope, SessionQuery, open_store
from dsh_tui.core.clock import unix_ms
from dsh_tui.core.repair.locking import session_lock
from dsh_tui.core.reports.sessions import session_record, session_rows
from dsh_tui.render.states import detail_of
from tests.builders import Session

DAY = 86_400_000


def listed(root, scope=None, **filters):
    """By id, in the list's order; `detail` is the row's third line."""
    with closing(open_store(root)) as store, SessionQuery(store, ":memory:") as query:
        query.refresh()
        while query.work(1):
            pass
        rows = session_rows(query.sessions(), query.families(), scope or Scope(), **filters)
        return {
            row.info.id: session_record(row.info, query.families())
            | {"detail": detail_of(row.info), "depth": row.depth}
            for row in rows
        }


def recent(id="a", days=0, **header):
    return Session(id, time=unix_ms() - days * DAY - 600_000, **header)


@pytest.fixture
def hold():
    """Take a log's lock, as the harness does."""
    if sys.platform not in ("linux", "win32"):
        pytest.skip("a lock of this process shows only on Linux and Windows")
    with ExitStack() as locks:
        yield lambda log: locks.enter_context(session_lock(str(log.parent), create=True))


def asks_approval(s):
    s.call("c", "bash", {"command": "git push"})
    return s.add("approval/asked", {"id": "1", "toolName": "bash", "callId": "c"})


def asks_question(s):
    return s.call("q", "ask_user_question", {"questions": [{"question": "Which?"}]})


def stops_waiting(s):
    return asks_question(s).result("q", '{"pending": true}').end()


@pytest.mark.parametrize(
    ("goes_on", "activity", "detail"),
    [
        (lambda s: s, "working", "thinking"),
        (lambda s: s.call("c", "bash", {"command": "make"}), "working", "bash make"),
        (
            lambda s: s.add("llm/retry", {"failure": {"message": "Busy"}}),
            "working",
            "retrying: Busy",
        ),
        (asks_approval, "needs-approval", "bash git push"),
        (
            lambda s: asks_approval(s).add("approval/decided", {"id": "1"}),
            "working",
            "bash git push",
        ),
        (lambda s: asks_approval(s).end("aborted"), "idle", ""),
        (
            lambda s: s.call("p", "exit_plan_mode", {"plan": "A"}),
            "needs-approval",
            "exit_plan_mode A",
        ),
        (
            lambda s: (
                s.call("c", "bash", {"command": "a"})
                .call("c", "bash", {"command": "b"})
                .result("c", "")
            ),
            "working",
            "bash b",
        ),
        (
            lambda s: (
                s.call("c", "run_code", {})
                .add(
                    "tool/code-dispatch-start",
                    {"subCallId": "n", "name": "bash", "arguments": {"command": "ls"}},
                )
                .add("approval/asked", {"id": "1", "callId": "n", "toolName": "bash"})
            ),
            "needs-approval",
            "bash ls",
        ),
        (asks_question, "needs-answer", "Which?"),
        (lambda s: asks_question(s).result("q", "{}"), "working", "thinking"),
        (stops_waiting, "needs-answer", "Which?"),
        (
            lambda s: stops_waiting(s).say("B", {"kind": "user-question-reply", "callId": "q"}),
            "idle",
            "",
        ),
    ],
)
def test_what_an_open_session_is_doing(tmp_path, hold, goes_on, activity, detail):
    log = goes_on(recent().begin("go")).save(tmp_path)
    assert listed(tmp_path)["a"]["activity"] is None
    hold(log)
    record = listed(tmp_path)["a"]
    assert (record["activity"], record["detail"]) == (activity, detail)
    assert record["attention"] == activity.startswith("needs")
    assert list(listed(tmp_path, states=[activity])) == ["a"]


def test_without_a_lock_a_long_wait_may_be_no_crash(tmp_path):
    asks_approval(recent(version=0).begin("go")).save(tmp_path)
    record = listed(tmp_path)["a"]
    assert (record["state"], record["detail"]) == ("interrupted", "or waiting for approval")


def test_attention_means_that_there_is_something_to_do(tmp_path):
    def failed(session):
        return session.begin("go").end("error", error={"message": "Insufficient balance"})

    sessions = [
        failed(recent("failed")),
        failed(recent("failed-long-ago", days=8)),
        failed(recent("retried")).turn("again"),
        failed(recent("child", origin="subagent", parentSession="retried")),
        failed(recent("fork", isSeeded=True)).add("session/end-seed", {"inherited": True}),
        recent("cancelled").begin("go").end("aborted"),
        recent("crashed", days=6).begin("go"),
        recent("crashed-long-ago", days=8).begin("go"),
    ]
    for session in sessions:
        session.save(tmp_path)
    with recent("corrupt", days=99).turn("go").save(tmp_path, compressed=False).open("a") as log:
        log.write('oops\n{"type":"turn/end","seq":9,"time":1,"data":{}}\n')
    assert set(listed(tmp_path, attention=True)) == {"failed", "crashed", "corrupt"}
    records = listed(tmp_path)
    assert records["crashed-long-ago"]["state"] == "interrupted"
    assert (records["failed"]["lastTurn"], records["failed"]["error"]) == (
        "error",
        "Insufficient balance",
    )


def test_only_a_session_with_nothing_asked_is_empty_and_it_comes_last(tmp_path):
    recent("blank").add("sandbox/mode", {"mode": "read-only"}).save(tmp_path)
    prompt = {
        "id": "m",
        "content": [{"type": "text", "text": "Two\nlines"}],
        "source": {"kind": "user"},
    }
    recent("queued", days=1).add("agent/inbox/spliced", {"inserted": [prompt]}).save(tmp_path)
    titles = [(one["title"], one["empty"]) for one in listed(tmp_path).values()]
    assert titles == [("Two lines", False), ("Empty session", True)]


def fork_of(source, id, events=None):
    fork = Session(id, time=source.time + 1000 * len(id), isSeeded=True)
    fork.events, fork.turn_number = source.events[:events], source.turn_number
    return fork.add("session/end-seed", {"inherited": True})


def test_forks_without_a_parent_find_their_sources_among_siblings(tmp_path):
    root = Session("root").turn("one").turn("two")
    left, right = fork_of(root, "left").turn("three"), fork_of(root, "right").turn("three")
    others = [fork_of(right, "twig").turn("four"), fork_of(left, "early", 6)]
    lost = Session("lost", time=1).turn("one")
    lost.add("session-log-deepseek/delivery-accepted", {"sessionId": "lost"})
    for session in (root, left, right, *others, fork_of(lost, "orphan")):
        session.save(tmp_path)
    assert {id: (one["source"], one["depth"]) for id, one in listed(tmp_path).items()} == {
        "root": (None, 0),
        "left": ("root", 1),
        "right": ("root", 1),
        "twig": ("right", 2),
        "early": ("root", 1),
        "orphan": ("lost", 0),
    }


def test_a_fork_finds_a_source_that_had_said_nothing_yet(tmp_path):
    root = Session("root").turn("one")
    silent, later = fork_of(root, "silent"), fork_of(root, "later")
    twigs = fork_of(silent, "twig").turn("two"), fork_of(later, "sprig")
    for session in (root, silent, later.turn("two"), *twigs):
        session.save(tmp_path)
    sources = {id: one["source"] for id, one in listed(tmp_path).items()}
    assert (sources["twig"], sources["sprig"], sources["later"]) == ("silent", "later", "root")


def test_the_filters(tmp_path):
    recent("new", cwd="/srv/shop/web").turn("go").save(tmp_path)
    recent("old", days=5, cwd="/srv/shopping").turn("go").save(tmp_path)
    long = recent("long", days=9, cwd="/srv/shop").turn("go")
    long.time += 8 * DAY
    long.turn("more").save(tmp_path)
    now = unix_ms()
    assert list(listed(tmp_path, Scope("/srv/shop"))) == ["new", "long"]
    assert list(listed(tmp_path, Scope("Shopping"))) == ["old"]
    assert list(listed(tmp_path, Scope(since=now - 2 * DAY))) == ["new", "long"]
    assert list(listed(tmp_path, Scope(until=now - 2 * DAY), limit=1)) == ["long"]
