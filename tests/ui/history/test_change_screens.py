"""The changes view, a file's history and a fork beside its source, in the real app."""

from dsh_tui.ui.history.screen import HistoryScreen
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
        main.turn("Is cart.py done?", "Yes, cart.py is.").save(tmp_path)
        await until(pilot, shows(pilot, "Yes, cart.py is."))
        view = pilot.app.screen.focused
        view.jump([at for at in range(len(view.source)) if "cart.py is" in view.source.text(at)])
        await press(pilot, "H")
        assert f"History of {CART}" in screen_text(pilot.app)


@in_loop
async def test_history_opens_from_a_file_in_the_overview(tmp_path):
    async with reading(tmp_path, shop()[0], size=WIDE) as (pilot, _):
        await press(pilot, "4")
        await press(pilot, "f", *"cart.py", "enter")
        await press(pilot, "H")
        assert f"History of {CART}" in screen_text(pilot.app)


@in_loop
async def test_history_opens_from_a_file_that_a_message_mentions(tmp_path):
    session = write(write(Session().begin("Go"), "/p/a.py", "1\n"), "/p/web/a.py", "2\n")
    write(session, "/p/b.py", "3\n").reply("我改了web/a.py文件, not lib.py or b.pyc.").end()
    async with reading(tmp_path, session) as (pilot, _):
        await press(pilot, "f", *"b.pyc", "enter")
        await press(pilot, "H")
        assert "History of /p/web/a.py" in screen_text(pilot.app)


@in_loop
async def test_history_opens_from_an_unfinished_edit_in_the_inspector(tmp_path):
    call = "c1", "edit", {"file_path": "src/cart.py", "old_string": "19", "new_string": "7"}
    session = write(Session().begin("Go"), CART, "RATE = 19\n").reply(calls=[call]).call(*call)
    async with reading(tmp_path, session, size=WIDE) as (pilot, _):
        await press(pilot, "i")
        view = pilot.app.screen.view
        view.jump([at for at, entry in enumerate(view.sheet) if entry.card.role == "tool"])
        await press(pilot, "H")
        assert f"History of {CART}" in screen_text(pilot.app)


@in_loop
async def test_history_opens_from_a_search_result(tmp_path):
    async with reading(tmp_path, *shop(), size=WIDE) as (pilot, _):
        await press(pilot, "slash", *"percent")
        await press(pilot, "f6")
        assert "names no file" in pilot.notices[-1]
        await press(pilot, *["backspace"] * len("percent"), *"items")
        await press(pilot, "f6")
        assert f"History of {CART}" in screen_text(pilot.app)


@in_loop
async def test_a_long_history_shows_its_start_before_the_rest_is_read(tmp_path, monkeypatch):
    session, subtitles = write(Session().begin("Go"), CART, "RATE = 0\n"), []
    for rate in range(50):
        edit(session, CART, f"RATE = {rate}", f"RATE = {rate + 1}")
    async with reading(tmp_path, session.end()) as (pilot, _):
        screen = HistoryScreen(CART)

        def update(source, update=screen.view.update):
            subtitles.append((screen.view.border_subtitle, len(screen.view.source) < len(source)))
            update(source)

        monkeypatch.setattr(screen.view, "update", update)
        await pilot.app.push_screen(screen)
        await until(pilot, shows(pilot, "51 changes"))
        assert subtitles[0] == ("Reading the logs…", True)
        await press(pilot, "c")
        assert pilot.app.clipboard == "RATE = 50\n"
