"""`list`, `search`, `index`, and what all commands share."""

import json
import os
import shutil
import subprocess

import pytest

from dsh_tui import __version__
from dsh_tui.core.when import parse_when
from tests.builders import START, Session, fingerprint, lines
from tests.cli.running import COMMAND, dsh_tui, records
from tests.terminal import Terminal

DAY = 86_400_000


@pytest.fixture
def home(tmp_path):
    home = tmp_path / "home"
    cart = Session("session-cart").begin("Totals are off").title("Fix [cart] rounding")
    cart.tool("bash", {"command": "pytest"}, "\x1b[31mrounding \x1b!\x07error\x9b => 0.01")
    cart.reply("Fixed.", reasoning="floats drift").end().compact("Summary of rounding")
    cart.save(home / "sessions")
    child = Session("child", parentSession="session-cart", origin="subagent").turn("Check it")
    child.save(home / "sessions")
    orders = Session("orders", version=0, cwd="/srv/订单", time=START + 3 * DAY)
    orders.begin("请修复缓存的 rounding 问题").save_sqlite(home / "sessions.db")
    (home / "storages").mkdir()
    marks = {"global": {"archivedSessionIds": ["orders"], "pinnedSessionIds": ["session-cart"]}}
    (home / "storages/workspace.json").write_text(json.dumps(marks))
    return home


def test_list_gives_every_session_with_its_facts(home, monkeypatch):
    monkeypatch.setenv("DSH_HOME", str(home))
    cart, child, orders = records("list")
    expected = {"id": "orders", "path": str(home / "sessions.db"), "events": 3}
    expected |= {"title": "请修复缓存的 rounding 问题"}
    expected |= {"cwd": "/srv/订单", "createdAt": START + 3 * DAY, "state": "interrupted"}
    assert orders | expected | {"version": 0, "archived": True} == orders
    assert (cart["title"], cart["pinned"], child["parentSession"]) == (
        "Fix [cart] rounding",
        True,
        "session-cart",
    )
    assert dsh_tui("list").stdout.splitlines() == [
        "ID            ACTIVE            STATE        TURNS  PROJECT  TITLE",
        "session-cart  2026-05-28 20:26  ok               1  shop     Fix [cart] rounding (pinned)",
        "child         2026-05-28 20:26  ok               1  shop     └ Check it",
        "orders        2026-05-31 20:26  interrupted      1  订单     请修复缓存的 rounding 问题"
        " (archived)",
    ]


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("rounding --sort newest", ["orders", "session-cart"]),
        ("rounding --sort newest --limit 1", ["orders"]),
        ("rounding --surface shadowed", ["session-cart"]),
        ("rounding --type tool/result", ["session-cart"]),
        ("rounding --cwd /srv", ["orders"]),
        ("rounding --since 2026-05-29", ["orders"]),
        ("rounding --until 2026-05-28", ["session-cart"]),
        ("rounding --session cart --mode words", ["session-cart", "session-cart"]),
        ("rounding --session cart --cwd /srv", []),
        ("ruonding project:订单", ["orders"]),
        ("rounding project:订单 --mode words", []),
        ("缓存", ["orders"]),
        ("=>", ["session-cart"]),
        ("off totals", ["session-cart"]),
        ("off totals --mode phrase", []),
        ("otal --mode substring", ["session-cart"]),
        ("drift", []),
        ("drift --reasoning", ["session-cart"]),
    ],
)
def test_search_options(home, arguments, expected):
    hits = records("search", *arguments.split(), "--store", home, status=0 if expected else 1)
    assert [hit["sessionId"] for hit in hits] == expected


def test_search_says_where_a_hit_is_and_lets_no_escape_through(home):
    people = dsh_tui("search", "error", "--store", home).stdout
    assert "bash result, turn 1 · shadowed · seq 6" in people
    assert "rounding ␛!␇error" in people
    programs = dsh_tui("search", "error", "--store", home, "--json").stdout
    assert not {"\x1b", "\x9b"} & set(people + programs)
    assert json.loads(programs)["snippet"] == "rounding \x1b!\x07error\x9b => 0.01"


def test_search_pages_by_itself(tmp_path):
    session = Session()
    for number in range(150):
        session.turn(f"needle {number}")
    session.save(tmp_path)
    hits = records("search", "needle", "--session", "a", "--limit", 0, "--store", tmp_path)
    assert len({hit["seq"] for hit in hits}) == 150


def test_index_builds_rebuilds_and_clears(home, tmp_path):
    index = tmp_path / "cache/index.db"
    for options in ([], ["--rebuild"]):
        (report,) = records("index", *options, "--store", home, "--index", index)
        assert (report["sessions"], report["events"]) == (3, 22)
    assert dsh_tui("index", "--clear", "--index", index).returncode == 0
    assert list(index.parent.iterdir()) == []


def test_no_command_changes_a_store(home):
    before = fingerprint(home)
    for command in ("list", "search rounding", "show orders", "inspect", "index --rebuild"):
        assert dsh_tui(*command.split(), "--store", home).returncode == 0
    assert fingerprint(home) == before


@pytest.mark.parametrize("store", ["sqlite-15-crashed", "sqlite-17-crashed", "jsonl-v4-crashed"])
def test_a_crashed_store_is_searched_and_left_as_it_was(reference, tmp_path, store):
    copy = shutil.copytree(reference / "corpus" / store, tmp_path / store)
    for path in (copy, *copy.rglob("*")):
        path.chmod(0o700)
    before = fingerprint(copy)
    assert len(records("search", "interrupted", "--store", copy)) >= 6
    assert fingerprint(copy) == before


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("list --store missing", "does not exist"),
        ("missing", "does not exist"),
        ("search x --store notes.txt", "is not a session log"),
        ("search x --since soon", "is not a time"),
        ("search x --store home --session nobody", "No session has the id"),
        ("list --store home --index notes.txt", "notes.txt"),
        ("index --clear --index notes.txt", "notes.txt"),
        ("home list", "start with `dsh-tui list`"),
        ("serach", "start with `dsh-tui search`"),
        ("home", "needs a terminal"),
        ("home --demo", "makes its own sessions"),
    ],
)
def test_bad_input_gets_one_line_and_status_2(home, tmp_path, arguments, cause):
    (tmp_path / "notes.txt").write_text("mine")
    done = dsh_tui(*arguments.split(), cwd=tmp_path)
    assert (done.returncode, done.stdout, done.stderr.count("\n")) == (2, "", 1)
    assert cause in done.stderr
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_with_no_store_a_command_says_where_it_looked(tmp_path):
    done = dsh_tui("list", cwd=tmp_path)
    assert (done.returncode, done.stdout) == (0, "")
    assert ".dsh" in done.stderr


def test_version():
    assert dsh_tui("--version").stdout == f"dsh-tui {__version__}\n"


@pytest.mark.skipif(not shutil.which("bash"), reason="needs bash")
def test_bash_completes_commands_and_their_options():
    script = dsh_tui("completion", "bash").stdout
    for words, expected in (("sea", "search"), ("search --mode su", "substring")):
        ask = f"COMP_WORDS=(dsh-tui {words}); COMP_CWORD={len(words.split())}; _shtab_dsh_tui"
        command = ["bash", "-c", f'{script}\n{ask}; echo "${{COMPREPLY[@]}}"']
        assert subprocess.check_output(command, text=True).split() == [expected]
    registered = subprocess.check_output(
        ["bash", "-c", f"{script}\ncomplete -p dsh-tui"], text=True
    )
    assert "-o default" in registered  # file names, where there is nothing else to offer


def test_times_as_people_type_them():
    assert parse_when("2026-05-28T22:26:40+02:00") == parse_when(str(START)) == START
    assert parse_when("2026-05-28", end_of_day=True) == parse_when("2026-05-29") - 1
    assert parse_when("today") - parse_when("yesterday") == DAY
    assert round((parse_when("12h") - parse_when("2d")) / DAY, 1) == 1.5


def test_a_log_saved_as_gbk_is_named_wherever_its_text_is_missed(tmp_path):
    root, session = tmp_path / "sessions", Session().turn("hi").turn("库存不足")
    log = session.save(root, compressed=False)
    log.write_bytes(session.text().decode().encode("gbk"))
    for _ in range(2):
        missed = dsh_tui("search", "库存", "--store", root)
        assert (missed.returncode, "1 session could not be fully" in missed.stderr) == (1, True)
        known = len(session.events)
        with log.open("ab") as file:
            file.write(lines(session.turn("more").events[known:]))
    assert "garbled" in dsh_tui("inspect", "--store", root).stdout
    (report,) = records("inspect", "--store", root)
    assert ("garbled" in report["verdict"], "UTF-8" in report["nextStep"]) == (True, True)
    for command in (["show"], ["show", "--json"], ["export"]):
        assert dsh_tui(*command, "a", "--store", root).stderr.count("not UTF-8") == 1
    log.write_bytes(session.text())
    assert (
        dsh_tui("search", "库存", "--store", root).stderr,
        records("inspect", "--store", root),
    ) == ("", [])


def test_shared_options_may_precede_the_command(home):
    found = records(f"--store={home}", "--index", ":memory:", "search", "缓存")
    assert [one["sessionId"] for one in found] == ["orders"]


@pytest.mark.parametrize(
    ("option", "status", "warning"),
    [
        ("--cwd=订单", 0, ""),
        ("--cwd=nowhere", 1, "no session was started in nowhere"),
        ("--type=user", 1, "these do: assistant/message"),
    ],
)
def test_a_filter_that_can_match_nothing_says_so(home, option, status, warning):
    done = dsh_tui("search", "缓存", option, "--store", home)
    assert (done.returncode, warning in done.stderr, bool(done.stderr)) == (status, True, status)


@pytest.mark.skipif(not hasattr(os, "openpty"), reason="needs a pseudo-terminal")
@pytest.mark.parametrize(
    ("text", "hint"), [("oundin", "--mode substring"), ("session-ca", "session-cart does: Fix")]
)
def test_an_empty_search_tells_a_person_what_would_be_found(home, text, hint):
    with Terminal(*COMMAND, "search", text, "--store", home) as terminal:
        terminal.wait_for(hint)
        assert terminal.wait_for_exit() == 1


@pytest.mark.skipif(os.name != "posix", reason="needs a POSIX shell")
def test_a_closed_standard_output_is_an_error_line(home):
    command = ["sh", "-c", '"$@" >&-', "sh", *COMMAND, "list", "--store", home]
    done = subprocess.run(command, capture_output=True, text=True, check=False)
    assert (done.returncode, done.stderr.count("\n"), "closed" in done.stderr) == (2, 1, True)


@pytest.mark.parametrize("word", ["help", "version"])
def test_an_option_typed_as_a_command_is_pointed_out(tmp_path, word):
    assert f"`dsh-tui --{word}`" in dsh_tui(word, cwd=tmp_path).stderr
