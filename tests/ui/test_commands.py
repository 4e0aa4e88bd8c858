"""Reaching actions: from the list, from the palette, and from the command line."""

import pytest
from textual.command import CommandPalette
from textual.events import Key

from dsh_tui.render.cards import Card
from dsh_tui.ui.keys import own_bindings
from dsh_tui.ui.reader.card_screen import CardScreen
from dsh_tui.ui.reader.views import VIEWS, ReaderView
from dsh_tui.ui.widgets.card_source import CardList, LinkTarget
from dsh_tui.ui.widgets.viewport import Spot
from tests.builders import START, Session
from tests.ui.driving import NARROW, WIDE, press, running, screen_text, settle, until
from tests.ui.reader.steering import at_cursor, in_loop


@pytest.fixture
def store(tmp_path):
    Session("old").turn("older prompt").turn("second prompt").save(tmp_path)
    Session("new", time=START + 10**6).turn("newer prompt").save(tmp_path)
    return tmp_path


def key_of(app, id):
    return next(key for key, info in app.sessions.items() if info.id == id)


@pytest.mark.parametrize("size", [NARROW, WIDE])
@in_loop
async def test_reader_keys_act_on_the_session_selected_in_the_list(store, size):
    async with running(store, size) as pilot:
        app = pilot.app
        for character in "jc":  # together, so that the reader has had no time to follow
            app.post_message(Key(character, character))
        await settle(pilot)
        assert app.clipboard == "old"
        await press(pilot, "y")
        assert app.clipboard not in ("", "old")
        await press(pilot, "e")
        assert "older-prompt" in screen_text(app)
        await press(pilot, "escape")
        assert app.focused is app.main.sessions.list
        await press(pilot, "v")
        assert "The model's context" in screen_text(app)
        assert app.main.reader.has_focus_within == (size == NARROW)


@in_loop
async def test_a_question_from_the_list_gets_the_typing_and_the_lists_own_keys_win(store):
    async with running(store, NARROW) as pilot:
        await press(pilot, "f", "e", "v")
        assert pilot.app.focused.value == "ev"
        await press(pilot, "escape")
        await press(pilot, "colon", "2")
        assert pilot.app.focused.value == "2"


@pytest.mark.parametrize("keys", ["", "enter", "enter 3", "slash", "i", "I", "enter o"])
@in_loop
async def test_every_action_is_in_the_palette_which_needs_no_control_key(store, keys):
    async with running(store) as pilot:
        app = pilot.app
        for key in keys.split():
            await press(pilot, key)
        titles = {command.title for command in app.get_system_commands(app.screen)}
        by_action = {}
        for node, binding, enabled, _ in app.screen.active_bindings.values():
            if enabled and binding.action in {one.action for one in own_bindings(node)}:
                by_action.setdefault((node, binding.action), binding.description)
        assert len(by_action) > 5
        assert set(by_action.values()) <= titles
        await press(pilot, "f9" if keys == "slash" else "greater_than_sign")
        assert isinstance(app.screen, CommandPalette)


@in_loop
async def test_the_palette_runs_a_reader_command_from_the_list(store):
    async with running(store) as pilot:
        await press(pilot, "greater_than_sign", *"copy id")
        await until(pilot, lambda: "session's id" in screen_text(pilot.app))
        await press(pilot, "enter")
        await until(pilot, lambda: pilot.app.clipboard == "new")


@in_loop
async def test_the_app_opens_at_an_event(store):
    async with running(store) as pilot:
        key = key_of(pilot.app, "old")
    async with running(store, NARROW, start_at=key, start_seq=8) as pilot:
        assert "second prompt" in at_cursor(pilot)


@in_loop
async def test_a_further_view_needs_only_an_entry_and_can_lead_to_another_session(
    store, monkeypatch
):
    class Elsewhere(CardList):
        def target(self, index):
            return LinkTarget("conversation", 8, session=key_of(pilot.app, "old"))

    view = ReaderView("fifth", "fifth", "", lambda _: Elsewhere([(Card("row", "a row"), None)]))
    monkeypatch.setitem(VIEWS, "fifth", view)
    async with running(store, NARROW) as pilot:
        await press(pilot, "enter")
        for _ in range(len(VIEWS) - 1):
            await press(pilot, "v")
        assert "a row" in at_cursor(pilot)
        await press(pilot, "enter")
        assert "second prompt" in at_cursor(pilot)
        await press(pilot, "escape")
        assert "a row" in at_cursor(pilot)


@in_loop
async def test_a_link_in_wide_characters_can_be_clicked_to_its_end(store):
    async with running(store) as pilot:
        cards = CardList([(Card("row", "Turn 1", link="子智能体"), 3)])
        chosen = []
        pilot.app.push_screen(CardScreen("Links", cards, ""), chosen.append)
        await settle(pilot)
        view = pilot.app.screen.view
        view.port.cursor = 1  # a click on the card at the cursor would choose it anyway
        view.clicked(Spot(0), view.text_width - 1)
        await settle(pilot)
        assert chosen == [3]
