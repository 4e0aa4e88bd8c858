import asyncio
import json
import os
from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.clock import unix_ms
from tests.builders import START, Session
from tests.ui.driving import NARROW, press, running, screen_text, settle, until
from tests.ui.reader.steering import in_loop, place_of

HOUR = 3_600_000


@pytest.fixture
def home(tmp_path):
    root = tmp_path / "sessions"
    Session("cart", time=START + 3 * HOUR).turn("Totals are off").title("Fix cart").save(root)
    child = Session("child", parentSession="cart", origin="subagent").begin("Run the tests")
    child.save(root)
    orders = Session("orders", cwd="/srv/orders", time=START + 2 * HOUR)
    orders.turn("迁移订单表").turn("再来一次").save(root)
    Session("old").turn("Old business").save(root)
    (tmp_path / "storages").mkdir()
    marks = {"global": {"archivedSessionIds": ["old"]}}
    (tmp_path / "storages/workspace.json").write_text(json.dumps(marks))
    return tmp_path


def listed(app):
    return [row.info.id for row in app.main.sessions.list.rows]


def read(app):
    return app.main.reader.session.info.id


@pytest.mark.parametrize(
    ("keys", "expected"),
    [
        ([], ["cart", "orders"]),
        (["space"], ["cart", "child", "orders"]),
        (["right", "j", "left", "left"], ["cart", "orders"]),
        (["a"], ["cart", "orders", "old"]),
        (["s", "s"], ["orders", "cart"]),
        (["j", "p"], ["orders"]),
        (["j", "p", "p"], ["cart", "orders"]),
        (["f", *"tests"], ["child"]),
        (["f", "订", "enter"], ["orders"]),
        (["f", *"zzz", "escape"], ["cart", "orders"]),
    ],
)
def test_keys_arrange_the_list(home, keys, expected):
    async def scenario():
        async with running(home) as pilot:
            for key in keys:
                await press(pilot, key)
            assert listed(pilot.app) == expected
            assert read(pilot.app) == pilot.app.main.sessions.selected.id

    asyncio.run(scenario())


def test_an_untouched_cursor_stays_at_the_top_while_the_logs_are_first_read(tmp_path, monkeypatch):
    for name in ("_HEAD_START_SECONDS", "_BACKLOG_POST_SECONDS", "_SLICE_SECONDS"):
        monkeypatch.setattr(f"dsh_tui.core.engine.engine.{name}", 0)
    monkeypatch.setattr("dsh_tui.core.index.indexer._BATCH_SECONDS", 0)
    for number in range(40):  # the newest session has the oldest file, and is read last
        log = Session(f"s{number}", time=START - number * HOUR).turn("hi").save(tmp_path)
        os.utime(log, (1000 - number,) * 2 if number else (1, 1))

    async def scenario():
        async with running(tmp_path) as pilot:
            assert pilot.app.main.sessions.selected.id == "s0"

    asyncio.run(scenario())


def test_a_narrow_screen_shows_one_pane_at_a_time(home):
    async def scenario():
        async with running(home, NARROW) as pilot:
            assert "▲ 1 subagent" in screen_text(pilot.app)
            assert "attention" not in screen_text(pilot.app)  # it was interrupted months ago
            await press(pilot, "enter")
            assert "Totals are off" in screen_text(pilot.app)
            assert "迁移订单表" not in screen_text(pilot.app)
            await press(pilot, "escape", "j")
            assert pilot.app.main.sessions.selected.id == "orders"

    asyncio.run(scenario())


def test_a_click_on_a_key_hint_presses_the_key(home):
    async def scenario():
        async with running(home) as pilot:
            await pilot.click(offset=place_of(pilot, "a Archived"))
            await settle(pilot)
            assert "old" in listed(pilot.app)

    asyncio.run(scenario())


def test_the_mouse_selects_and_unfolds(home):
    async def scenario():
        async with running(home) as pilot:
            rows = pilot.app.main.sessions.list
            await pilot.click(rows, (1, 1))
            await settle(pilot)
            await pilot.click(rows, (12, 2))
            await settle(pilot)
            assert read(pilot.app) == "child"

    asyncio.run(scenario())


def test_a_new_session_shows_and_the_selection_stays(home):
    async def scenario():
        async with running(home) as pilot:
            Session("new", time=START + 9 * HOUR).turn("Fresh").save(home / "sessions")
            await until(pilot, lambda: listed(pilot.app) == ["new", "cart", "orders"])
            await settle(pilot)
            assert read(pilot.app) == pilot.app.main.sessions.selected.id == "cart"
            assert "Fresh" in screen_text(pilot.app)

    asyncio.run(scenario())


@pytest.mark.parametrize(("id", "project"), [("child", "shop"), ("old", "shop")])
def test_starting_at_a_hidden_session_reveals_it(home, id, project):
    async def scenario():
        key = str(home / f"sessions/--home-dev-{project}--" / id)
        async with running(home, start_at=key) as pilot:
            assert read(pilot.app) == pilot.app.main.sessions.selected.id == id

    asyncio.run(scenario())


def test_the_palette_runs_actions_and_choices_are_remembered(home):
    async def scenario():
        async with running(home) as pilot:
            await pilot.press("ctrl+p", *"sort")
            await until(pilot, lambda: "Sort by recent" in screen_text(pilot.app))
            await pilot.press("enter")
            await until(pilot, lambda: "by created" in screen_text(pilot.app))
            pilot.app.theme = "dsh-light"
            await settle(pilot)
        async with running(home) as pilot:
            assert (pilot.app.theme, pilot.app.main.sessions.view.order) == ("dsh-light", "created")

    asyncio.run(scenario())


def test_one_store_that_cannot_be_listed_hides_no_other(home):
    (home / "sessions.db").write_text("this is no database " * 100)

    async def scenario():
        async with running(home) as pilot:
            assert listed(pilot.app) == ["cart", "orders"]
            assert "sessions.db" in pilot.app.snapshot.problems[0]

    asyncio.run(scenario())


def test_a_session_that_the_harness_refuses_is_marked_and_counted(tmp_path):
    log = Session("a").turn("hi").save(tmp_path, compressed=False)
    clean = log.read_bytes()
    log.write_bytes(b"\xef\xbb\xbf" + clean)

    async def scenario():
        async with running(tmp_path) as pilot:
            assert "shop · refused" in screen_text(pilot.app)
            assert "1 needs attention" in screen_text(pilot.app)
            log.write_bytes(clean)
            await until(pilot, lambda: "attention" not in screen_text(pilot.app))
            log.unlink()
            await until(pilot, lambda: "No sessions." in screen_text(pilot.app))

    asyncio.run(scenario())


def test_a_store_that_goes_away_is_not_taken_for_an_empty_one(home):
    async def scenario():
        async with running(home / "sessions") as pilot:
            (home / "sessions").rename(home / "elsewhere")
            await until(pilot, lambda: "The store was moved" in screen_text(pilot.app))
            (home / "elsewhere").rename(home / "sessions")
            await until(pilot, lambda: "cart" in listed(pilot.app))
            assert pilot.app.snapshot.problems == ()

    asyncio.run(scenario())


@pytest.mark.parametrize("cover", [["slash"], ["i"], ["slash", "f1"], ["f1"]])
def test_a_covered_list_catches_up_with_the_store_and_the_size(home, cover):
    async def scenario():
        async with running(home) as pilot:
            await press(pilot, *cover)
            Session("new", time=START + 9 * HOUR).turn("Fresh").save(home / "sessions")
            await pilot.resize_terminal(*NARROW)
            await until(pilot, lambda: len(pilot.app.sessions) == 5)
            await press(pilot, *["escape"] * len(cover))
            assert listed(pilot.app) == ["new", "cart", "orders"]
            assert pilot.app.main.sessions.outer_size.width == NARROW[0]
            assert "5 sessions" in screen_text(pilot.app)

    asyncio.run(scenario())


def test_the_list_tells_who_needs_the_user(tmp_path):
    now = unix_ms() - HOUR
    Session("fine", time=now + 9000).turn("All well").save(tmp_path)
    broke = Session("broke", time=now, parentSession="fine").begin("Upgrade [b]it")
    broke.end("error", error={"message": "Insufficient \x1b[/]balance"}).save(tmp_path)
    Session("blank", time=now + 99_000).save(tmp_path)

    async def scenario():
        async with running(tmp_path, NARROW) as pilot:
            assert listed(pilot.app) == ["fine"]
            for text in ("! 1 fork", "1 needs attention", "1 empty hidden", "! Needs me"):
                assert text in screen_text(pilot.app)
            await press(pilot, "exclamation_mark")
            assert listed(pilot.app) == ["broke"]
            assert "Insufficient ␛[/]balance" in screen_text(pilot.app)
            broke.turn("Again").save(tmp_path)
            await until(pilot, lambda: "Nothing needs attention." in screen_text(pilot.app))
            await press(pilot, "escape", "a")
            assert listed(pilot.app) == ["fine", "blank"]
            assert "Needs me" not in screen_text(pilot.app)

    asyncio.run(scenario())


def test_with_several_homes_each_row_names_its_own(tmp_path):
    for name in ("work", "play"):
        Session(name).turn("Hello").save(tmp_path / name / "sessions")

    async def scenario():
        with closing(open_store(tmp_path / "work", tmp_path / "play")) as store:
            async with running(store) as pilot:
                assert "shop · in work" in screen_text(pilot.app)
                assert "shop · in play" in screen_text(pilot.app)

    asyncio.run(scenario())


@pytest.mark.skipif(os.name == "nt", reason="Windows does not delete a working folder")
@in_loop
async def test_the_project_key_works_after_the_working_folder_is_deleted(tmp_path, monkeypatch):
    Session().turn("Hello").save(tmp_path / "sessions")
    (gone := tmp_path / "gone").mkdir()
    monkeypatch.chdir(gone)
    async with running(tmp_path / "sessions") as pilot:
        gone.rmdir()
        await press(pilot, "p")
        assert "Sessions · shop" in screen_text(pilot.app)
