"""The changes view, a file's history and a fork beside its source, in the real app."""

from tests.builders import Session
from tests.editing import CART, edit, shop, write
from tests.ui.driving import WIDE, press, screen_text, until
from tests.ui.reader.steering import at_cursor, in_loop, reading


def shows(pilot, text):
    return lambda: text in screen_text(pilot.app)


@in_loop
async def test_the_changes_view_follows_a_subagent_and_leads_into_it(tmp_path):
    main, agent, fork = shop()
    async with reading(tmp_path, main, fork, size=WIDE) as (pilot, reader):
        await press(pilot, "5")
        agent.save(tmp_path)
        await until(pilot, shows(pilot, "+items = set()"))
        for text in "src/cart.py (new)", "+items = set()", "✗ exit 1", "✓ Write the cart":
            assert text in screen_text(pilot.app)
        edit(agent.begin("Again"), CART, "items = set()", "items = {}").end().save(tmp_path)
        await until(pilot, shows(pilot, "+items = {}"))
        await press(pilot, "down", "enter")
        assert reader.now.info.id == "agent"
        assert "items = {}" in at_cursor(pilot)


@in_loop
async def test_history_opens_from_a_path_follows_the_store_and_copies_the_text(tmp_path):
    main, agent, _ = shop()
    async with reading(tmp_path, main, agent, size=WIDE) as (pilot, reader):
        await press(pilot, "5")
        await press(pilot, "down", "H")
        assert "3 changes · 2 sessions" in screen_text(pilot.app)
        assert "Raise the rate" in screen_text(pilot.app)
        edit(agent.begin("Lower it"), CART, "RATE = 21", "RATE = 5").end().save(tmp_path)
        await until(pilot, shows(pilot, "Lower it"))
        await press(pilot, "c")
        assert pilot.app.clipboard == "RATE = 5\nitems = set()\n"
        await press(pilot, "l")
        assert (pilot.app.screen, reader.now.info.id) == (pilot.app.main, "main")
        await press(pilot, "H")  # the call in the conversation names the file too
        assert f"History of {CART}" in screen_text(pilot.app)


@in_loop
async def test_history_asks_for_a_name_and_offers_the_candidates(tmp_path):
    session = write(write(Session().begin("Go"), "/p/a.py", "1\n"), "/p/web/a.py", "2\n").end()
    async with reading(tmp_path, session) as (pilot, _):
        await press(pilot, "home", "H", *"a.py", "enter")
        assert "Several files are called a.py" in screen_text(pilot.app)
        await press(pilot, "down", "enter")
        assert "History of /p/web/a.py" in screen_text(pilot.app)


@in_loop
async def test_a_fork_shows_beside_its_source_and_both_are_followed(tmp_path):
    main, _, fork = shop()
    async with reading(tmp_path, main, fork, size=WIDE) as (pilot, _):
        await press(pilot, "F")
        rows = screen_text(pilot.app).split("\n")
        assert any("Raise the rate" in row and "Try 7 percent" in row for row in rows)
        assert not shows(pilot, "The cart is there")()
        fork.turn("And zero?").save(tmp_path)
        await until(pilot, shows(pilot, "And zero?"))


@in_loop
async def test_history_opens_from_a_file_in_the_overview(tmp_path):
    async with reading(tmp_path, shop()[0], size=WIDE) as (pilot, _):
        await press(pilot, "4")
        await press(pilot, "f", *"cart.py", "enter")
        await press(pilot, "H")
        assert f"History of {CART}" in screen_text(pilot.app)
