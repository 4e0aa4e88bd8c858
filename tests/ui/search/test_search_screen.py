import asyncio

import pytest

from tests.builders import START, Session
from tests.core.recovery.cases import collided
from tests.ui.driving import NARROW, press, running, screen_text, settle, until
from tests.ui.reader.steering import at_cursor

HOUR = 3_600_000


@pytest.fixture
def root(tmp_path):
    cart = Session("session-c0ffee", time=START + HOUR).begin("cache cache cache is stale")
    cart.title("Checkout").reply("An old cache note").end().compact("Summary")
    cart.begin("again").tool("bash", {"command": "flush cache"}, "x\n" * 300 + "cache a => b\nend")
    cart.reply("Done", reasoning="perhaps memoised").end().save(tmp_path)
    Session("orders", cwd="/srv/订单").turn("请修复缓存和cache的问题").save(tmp_path)
    return tmp_path


async def search(pilot, text, *keys):
    await press(pilot, "slash")
    await press(pilot, *text)
    for key in keys:
        await press(pilot, key)
    return pilot.app.screen.finder


def groups(finder):
    results = finder.results
    return {row.info.id: results.hits_of(row) for row in results.rows if row.kind == "session"}


@pytest.mark.parametrize(
    ("text", "keys", "expected"),
    [
        ("cac", [], {"session-c0ffee": 4, "orders": 1}),
        ("缓存", [], {"orders": 1}),
        ("=>", [], {"session-c0ffee": 1}),
        ("cache", ["f2"], {"session-c0ffee": 3}),
        ("cache", ["f2", "f3"], {"session-c0ffee": 1}),
        ("cache", ["f3", "f4"], {"session-c0ffee": 2, "orders": 1}),
        ("cache", ["ctrl+n", "ctrl+n"], {"session-c0ffee": 1}),
        ("cache", ["ctrl+s"], {"session-c0ffee": 4}),
        ("cache", ["ctrl+g", "end", "enter"], {"orders": 1}),
        ("cache", ["ctrl+t"], {}),
        ("cache", ["ctrl+t", "f2", "ctrl+l"], {"session-c0ffee": 4, "orders": 1}),
        ("stale cache", [], {"session-c0ffee": 4, "orders": 1}),
        ("stale cache", ["ctrl+r"], {"session-c0ffee": 1}),
        ("stale cache", ["ctrl+r", "ctrl+r"], {}),
        ("cache surface:shadowed", [], {"session-c0ffee": 2}),
        ("cache surface:shadowed", ["f4"], {"session-c0ffee": 3}),
        ("cahce project:订单", [], {"orders": 1}),
        ("tool:ba", ["tab"], {"session-c0ffee": 1}),
        ("memoised", ["ctrl+n"] * 5, {"session-c0ffee": 1}),
    ],
)
def test_keys_filter_the_hits(root, text, keys, expected):
    async def scenario():
        async with running(root) as pilot:
            assert groups(await search(pilot, text, *keys)) == expected

    asyncio.run(scenario())


def test_each_surface_has_its_count_and_a_click_toggles_it(root):
    async def scenario():
        async with running(root, NARROW) as pilot:
            finder = await search(pilot, "cache")
            await pilot.click("Chip")
            await settle(pilot)
            assert groups(finder) == {"session-c0ffee": 3}
            for text in (
                "[ ] model sees 2",
                "[x] compacted away 2",
                "[x] log only 1",
                "3 hits in 1 session",
            ):
                assert text in screen_text(pilot.app)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("text", "keys", "advice"),
    [
        ("lus", [], "mode:substring"),
        ("memoised", [], "reasoning"),
        ("stale", ["f3"], "without the filters"),
        ("缓存问题", ["ctrl+r"], "without mode:"),
        ("[/zz] absent", [], "Try other words"),
        ("cache since:never ", [], "since:never was left out"),
        ("in:re", [], "reply  reasoning"),
    ],
)
def test_an_empty_result_says_what_would_find_something(root, text, keys, advice):
    async def scenario():
        async with running(root) as pilot:
            await search(pilot, text, *keys)
            assert advice in screen_text(pilot.app)

    asyncio.run(scenario())


def test_hits_unfold_and_enter_lands_on_one(root):
    async def scenario():
        async with running(root, NARROW) as pilot:
            finder = await search(pilot, "cache", "tab")
            while "bash result" not in at_cursor(pilot):
                await press(pilot, "down")
            assert "bash result, turn 2" in screen_text(pilot.app)
            await press(pilot, "enter")
            assert pilot.app.screen is pilot.app.main
            assert "cache a => b" in screen_text(pilot.app)
            await press(pilot, "slash")
            assert finder.results.current.hit.role == "tool-result"

    asyncio.run(scenario())


@pytest.mark.parametrize("text", ["session-c0ffee", "c0ff", "checko"])
def test_an_id_or_a_title_offers_its_session(root, text):
    async def scenario():
        async with running(root) as pilot:
            await press(pilot, "j", "slash")
            await press(pilot, *text, "enter")
            assert pilot.app.main.sessions.selected.id == "session-c0ffee"

    asyncio.run(scenario())


def test_pages_load_as_the_cursor_moves_on(tmp_path):
    for number in range(45):
        Session(f"s{number:02}").turn("hello", "needle").save(tmp_path)
    many = Session("many")
    for _ in range(45):
        many.turn("hello", "needle needle")
    many.save(tmp_path)

    async def scenario():
        async with running(tmp_path) as pilot:
            finder = await search(pilot, "needle", "tab")
            assert len(groups(finder)) < 46
            while finder.results.cursor < len(finder.results.rows) - 1:
                await press(pilot, "pagedown")
            assert len(finder.results.rows) == 46 + 45
            assert "session 46 of 46" in screen_text(pilot.app)

    asyncio.run(scenario())


def test_results_follow_a_writer_and_the_selection_stays(root):
    async def scenario():
        async with running(root) as pilot:
            finder = await search(pilot, "cache", "down")
            log = Session("new").turn("cache " * 9).save(root)
            await until(pilot, lambda: list(groups(finder))[1:] == ["new", "orders"])
            assert finder.results.current.info.id == "orders"
            log.write_bytes(log.read_bytes() + b"damage" + log.read_bytes())
            await until(pilot, lambda: "1 not fully searched" in screen_text(pilot.app))

    asyncio.run(scenario())


def test_filter_keys_the_menu_and_typing_edit_one_text(root):
    async def scenario():
        async with running(root) as pilot:
            finder = await search(pilot, "cache", "f2", "ctrl+n")
            assert finder.search.text == "in:prompt surface:shadowed,log-only cache"
            await press(pilot, "ctrl+l", "shift+tab")
            await press(pilot, "down", "enter")
            await press(pilot, "tab")
            assert finder.search.text == "cache tool:bash "
            assert groups(finder) == {"session-c0ffee": 2}

    asyncio.run(scenario())


def test_six_results_fit_on_a_small_screen(tmp_path):
    for number in range(9):
        Session(f"s{number}").turn(f"Task {number}", "a needle " + "in hay " * 50).save(tmp_path)

    async def scenario():
        async with running(tmp_path, NARROW) as pilot:
            await search(pilot, "needle")
            assert screen_text(pilot.app).count("a needle in hay") == 6

    asyncio.run(scenario())


def test_new_hits_show_at_the_top_or_are_counted_for_a_user_who_has_moved(tmp_path):
    def write(numbers):
        for number in numbers:
            Session(f"s{number}", time=START + number * HOUR).turn("go", "needle").save(tmp_path)

    async def scenario():
        write([0])
        async with running(tmp_path, NARROW) as pilot:
            results = (await search(pilot, "sort:newest needle")).results
            for number in range(1, 14):
                write([number])
                await settle(pilot)
                assert (results.current.info.id, results.first_visible) == (f"s{number}", 0)
            await press(pilot, *["down"] * 8)
            write([20, 21])
            await until(pilot, lambda: "↑ 2 new" in screen_text(pilot.app))
            assert results.current.info.id == "s5"
            await press(pilot, "pageup", "pageup", "pageup")
            assert "↑ 2 new" not in screen_text(pilot.app)

    asyncio.run(scenario())


@pytest.mark.parametrize(
    ("word", "text"), [("fixed", "is fixed"), ("coupons work", "Coupons work")]
)
def test_a_hit_in_a_stranded_event_opens_at_that_event(tmp_path, word, text):
    collided(tmp_path)

    async def scenario():
        async with running(tmp_path) as pilot:
            await search(pilot, f'"{word}"')
            assert "stranded" in screen_text(pilot.app)
            search_screen = pilot.app.screen
            await press(pilot, "enter")
            assert pilot.app.screen is not search_screen
            assert text in at_cursor(pilot)

    asyncio.run(scenario())
