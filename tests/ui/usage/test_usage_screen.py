import asyncio
import shutil
import time

import pytest

from dsh_tui.core.demo.store import demo_store
from tests.builders import Session
from tests.spending import OTHER, PRO, configure, spend, utc
from tests.ui.driving import NARROW, WIDE, app_on, press, running, screen_text, settle, until

SATURDAY, DAY = utc("2026-09-12T12:00"), 86_400_000


@pytest.fixture
def shop(tmp_path):
    session = spend(Session("shop"), SATURDAY - 2 * DAY, prompt="First [/b]", input=10**6)
    spend(session, SATURDAY, prompt="Second", input=2 * 10**6)
    spend(session, SATURDAY + 60_000, prompt="Third", input=4 * 10**6).save(tmp_path)
    child = Session("child", parentSession="shop", origin="subagent")
    spend(child, SATURDAY, PRO, prompt="Help \x1b[31m", input=10**6).save(tmp_path)
    return session


def rows(pilot):
    table = pilot.app.screen.table
    return [(row.label, row.spend.cost and round(row.spend.cost, 2)) for row in table.rows]


def words(pilot):
    return " ".join(
        word for line in screen_text(pilot.app).split("\n") for word in line[1:-2].split()
    )


def test_enter_leads_from_a_day_to_its_sessions_and_on_to_the_turn(tmp_path, shop):
    async def scenario():
        async with running(tmp_path, NARROW) as pilot:
            await press(pilot, "u")
            assert rows(pilot) == [("2026-09-12", 1.56), ("2026-09-10", 0.15)]
            assert "estimates, at the prices of 2026-09" in words(pilot)
            await press(pilot, "enter")
            assert [cost for _, cost in rows(pilot)] == [0.9, 0.66]
            assert "\x1b" not in words(pilot)
            await press(pilot, "enter")
            assert rows(pilot) == [("turn 2", 0.3), ("turn 3", 0.6)]
            await press(pilot, "down", "enter")
            assert pilot.app.screen is pilot.app.main
            assert pilot.app.main.shown.endswith("shop")
            assert "Third" in words(pilot)
            await press(pilot, "u")
            assert pilot.app.screen.table.current.label == "turn 3"
            await press(pilot, "escape", "5")
            assert rows(pilot) == [("deepseek-v4-flash", 0.9), ("deepseek-v4-pro", 0.66)]
            await press(pilot, "escape", "left")
            await press(pilot, "enter")
            assert rows(pilot) == [("First [/b]", 0.15)]
            await press(pilot, "escape")
            assert "▲ 2026-09-10" in words(pilot)
            await press(pilot, "escape")
            assert pilot.app.screen is pilot.app.main

    asyncio.run(scenario())


def test_it_follows_a_store_that_grows_and_shrinks(tmp_path, shop):
    async def scenario():
        async with running(tmp_path) as pilot:
            await press(pilot, "u")
            spend(shop, int(time.time() * 1000), OTHER, input=500).save(tmp_path)
            await until(pilot, lambda: "500 tokens have no known price" in words(pilot))
            assert pilot.app.screen.table.current.label == "2026-09-12"
            await press(pilot, "p")
            assert [cost for _, cost in rows(pilot)] == [None]
            await press(pilot, "enter")
            await press(pilot, "enter")
            spend(shop, shop.time + 2000, OTHER, prompt="Fifth", input=1).save(tmp_path)
            await until(pilot, lambda: "turn 5 Fifth" in words(pilot))
            shutil.rmtree(shop.path_in(tmp_path).parent)
            await until(pilot, lambda: "no longer in the store" in words(pilot))

    asyncio.run(scenario())


def test_bars_show_cost_or_tokens_and_can_be_clicked(tmp_path, shop):
    async def scenario():
        async with running(tmp_path, NARROW) as pilot:
            await press(pilot, "u")
            assert "$1.56 ██" in words(pilot)
            await press(pilot, "t")
            assert "7.0M tok ██" in words(pilot)
            await pilot.click(pilot.app.screen.chart, offset=(11, 2))
            await settle(pilot)
            assert pilot.app.screen.table.current.label == "2026-09-10"
            await pilot.click("#groupings", offset=(21, 0))
            await settle(pilot)
            assert rows(pilot) == [("2026-09", 1.71)]
            for size in ((20, 6), (8, 30), WIDE):
                await pilot.resize_terminal(*size)
                await settle(pilot)
            assert "▲ 2026-09 " in words(pilot)

    asyncio.run(scenario())


def test_the_overview_has_the_cost_and_both_screens_explain_bad_prices(tmp_path, shop):
    async def scenario():
        async with running(tmp_path, (100, 50)) as pilot:
            await press(pilot, "enter", "4")
            assert "this session $1.05 subagents $0.66 with subagents $1.71" in words(pilot)
            assert "3 1 2.0M $0.29 no cause in the log" in words(pilot)
            configure("currency = 'EUR'")
            await press(pilot, "1", "4")
            assert "per_dollar" in words(pilot)
            assert "$0.29" not in words(pilot)
            await press(pilot, "u")
            assert "per_dollar" in words(pilot)
            configure("currency = 'EUR'\nper_dollar = 2")
            await press(pilot, "escape", "u")
            assert "€3.42 4 requests" in words(pilot)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("size", "theme", "keys"),
    [(NARROW, "dsh-dark", "uj"), (WIDE, "dsh-light", "u6")],
    ids=["days-narrow", "sessions-wide-light"],
)
def test_picture(snap_compare, monkeypatch, size, theme, keys):
    now = utc("2026-10-14T15:00")
    monkeypatch.setattr(time, "time", lambda: now / 1000)

    async def arrive(pilot):
        pilot.app.theme = theme
        await settle(pilot)
        for key in keys:
            await press(pilot, key)

    with demo_store(now, keep_writing=False) as store, app_on(store, demo=True) as app:
        assert snap_compare(app, terminal_size=size, run_before=arrive)
