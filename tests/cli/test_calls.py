"""`calls`, and the filters that it shares with `list`."""

import time

import pytest

from dsh_tui.core import DshError, SessionQuery, find_calls, open_store
from tests.builders import START, Session
from tests.cli.running import dsh_tui, records

DAY = 86_400_000


@pytest.fixture
def store(tmp_path):
    cart = Session("cart").begin("go").tool("bash", {"command": "make \x1b[2J"}, "[exit code: 2]")
    cart.tool("edit", {"file_path": "src/a.py", "old_string": "a", "new_string": "b"}, "ok").end()
    fork = Session("fork", time=START + DAY, isSeeded=True, parentSession="cart")
    fork.events, fork.turn_number = cart.events[:], 1
    fork.add("session/end-seed", {"inherited": True}).begin("more")
    fork.tool("read", {"file_path": "lib/a.py"}, "text").end()
    orders = Session("orders", cwd="/srv/订单", time=START + 2 * DAY).begin("go")
    orders.call("c", "bash", {"command": "迁移"})
    for session in (cart, fork, orders):
        session.save(tmp_path / "sessions")
    cart.save(tmp_path / "backup")
    return ["--store", tmp_path / "sessions", "--store", tmp_path / "backup"]


@pytest.mark.parametrize(
    ("options", "expected"),
    [
        ("", ["orders bash", "fork read", "cart edit", "cart bash"]),
        ("--failed", ["cart bash"]),
        ("--tool read --tool edit", ["fork read", "cart edit"]),
        ("--file a.py", ["fork read", "cart edit"]),
        ("--file /home/dev/shop/src/a.py", ["cart edit"]),
        ("--session fo", ["fork read"]),
        ("--cwd shop --since 2026-05-29", ["fork read"]),
        ("--until 2026-05-28 --limit 1", ["cart edit"]),
        ("--failed --cwd 订单", []),
    ],
)
def test_each_call_is_listed_once_and_can_be_filtered(store, options, expected):
    found = records("calls", *store, *options.split(), status=0 if expected else 1)
    assert [f"{one['sessionId']} {one['tool']}" for one in found] == expected


def test_the_table_and_the_json(store):
    assert dsh_tui("calls", *store).stdout.splitlines() == [
        "TIME              SESSION  SEQ  OUTCOME            TOOL  CALL",
        "2026-05-30 20:26  orders     3  ? outcome unknown  bash  迁移",
        "2026-05-29 20:26  fork      20  ✓                  read  lib/a.py",
        "2026-05-28 20:26  cart       9  ✓                  edit  src/a.py  +1 −1",
        "2026-05-28 20:26  cart       4  ✗ exit 2           bash  make ␛[2J",
    ]
    edit, make = records("calls", *store, "--until", "2026-05-28")
    changed = {"path": "/home/dev/shop/src/a.py", "change": "modified", "added": 1, "removed": 1}
    assert (edit["files"], edit["exitCode"]) == ([changed], None)
    assert (make["outcome"], make["exitCode"], make["turn"]) == ("failed", 2, 1)


@pytest.mark.parametrize("command", ["list", "calls"])
def test_a_filter_that_cannot_match_is_explained(store, command):
    done = dsh_tui(command, *store, "--cwd", "nowhere")
    assert (done.returncode, done.stdout) == (1, "") and "no session was started" in done.stderr
    done = dsh_tui(command, *store, "--since", "1d", "--until", "2d")
    assert done.returncode == 2 and "swap them" in done.stderr


def test_the_library_follows_a_growing_log(tmp_path):
    session = Session("a").begin("go").tool("bash", {"command": "make"}, "started background job j")
    session.save(tmp_path)
    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        assert [one.call.outcome for one in find_calls(query, session="a")] == ["unknown"]
        session.add("job/settled", {"jobId": "j", "status": "completed", "detail": "exit code: 1"})
        session.save(tmp_path)
        assert [one.call.outcome for one in find_calls(query, tools="bash")] == ["failed"]
        with pytest.raises(DshError, match="No session has the id"):
            find_calls(query, session="b")


@pytest.mark.parametrize("read_before_the_cut", [False, True])
def test_a_long_inheritance_is_left_out_however_it_is_read(tmp_path, read_before_the_cut):
    fork = Session("fork", isSeeded=True).begin("go")
    for _ in range(1500):
        fork.tool("bash", {"command": "theirs"}, "x" * 500)
    fork.end().save(tmp_path, compressed=False)
    with SessionQuery(open_store(tmp_path), ":memory:") as query:
        if read_before_the_cut:
            find_calls(query)
        fork.add("session/end-seed", {"inherited": True}).begin("more")
        fork.tool("bash", {"command": "mine"}, "ok").save(tmp_path, compressed=False)
        assert [one.call.summary for one in find_calls(query)] == ["mine"]
        sums = query.read_facts(lambda facts: list(facts.request_sums(DAY)))
        assert sum(one.requests for _, one in sums) == 1


def test_a_call_that_awaits_approval_is_not_said_to_be_at_work(tmp_path):
    call = ("c", "bash", {"command": "rm -r build"})
    session = Session(version=0, time=int(time.time() * 1000) - 5_000).begin("go")
    session.reply(calls=[call]).call(*call)
    session.add("approval/asked", {"id": "a", "toolName": "bash", "callId": "c"}).save(tmp_path)
    (record,) = records("calls", "--store", tmp_path)
    assert (record["outcome"], record["detail"]) == ("running", "approval")
    assert "◆ waiting for approval" in dsh_tui("calls", "--store", tmp_path).stdout


def test_a_pipe_gets_the_newest_calls_and_is_told_of_the_rest(tmp_path):
    session = Session().begin("go")
    for number in range(2_001):
        session.call(f"c{number}", "bash", {"command": "ls"})
    session.save(tmp_path, compressed=False)
    done = dsh_tui("calls", "--json", "--store", tmp_path)
    assert (len(done.stdout.splitlines()), "--limit 0" in done.stderr) == (2_000, True)
    assert len(records("calls", "--limit", "0", "--store", tmp_path)) == 2_001


def test_a_call_whose_start_may_lie_beyond_damage_is_unknown(tmp_path):
    session = Session().begin("go").reply(calls=[("c", "bash", {"command": "make"})])
    with session.save(tmp_path).open("ab") as log:
        log.write(bytes(100))
    assert [call["outcome"] for call in records("calls", "--store", tmp_path)] == ["unknown"]
