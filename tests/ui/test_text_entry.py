import pytest
from textual.events import Key, Paste

from dsh_tui.ui.text_entry import MAX_BOX_CHARS
from tests.builders import Session
from tests.ui.driving import press, screen_text, settle, until
from tests.ui.reader.steering import in_loop, reading


@pytest.mark.parametrize("opening", ["slash", "f", "escape f", "colon", "e", "ctrl+p"])
@in_loop
async def test_every_box_cuts_a_huge_paste_and_says_so(tmp_path, opening):
    async with reading(tmp_path, Session().turn("hi")) as (pilot, _):
        await press(pilot, *opening.split())
        pilot.app.post_message(Paste("some words " * 9000))
        await press(pilot, "x")
        assert len(pilot.app.focused.value) == MAX_BOX_CHARS
        row = screen_text(pilot.app).split("\n")[pilot.app.focused.content_region.y]
        assert "some words" in row
        assert "x" not in pilot.app.focused.value
        assert any("1,000 characters" in notice for notice in pilot.notices)


@in_loop
async def test_a_paste_keeps_all_its_lines_and_no_escapes(tmp_path):
    async with reading(tmp_path, Session().turn("hi")) as (pilot, _):
        await press(pilot, "slash", "a")
        pilot.app.post_message(Paste("\r\n one\r\ntwo\x1b]0;title\x07 "))
        await press(pilot, "b")
        value = pilot.app.focused.value
        assert value.startswith("a one two")
        assert value.endswith(" b")
        assert value.isprintable()


@in_loop
async def test_the_limit_holds_for_a_paste_of_single_keys_and_for_our_own_clipboard(tmp_path):
    async with reading(tmp_path, Session().turn("hi", "long " * 5000)) as (pilot, _):
        await press(pilot, "G", "y", "f")
        for character in "abc" * 2000:
            pilot.app.post_message(Key(character, character))
        await settle(pilot)
        assert pilot.app.focused.value == ("abc" * 2000)[:MAX_BOX_CHARS]
        await press(pilot, "ctrl+u", "ctrl+v")
        assert pilot.app.focused.value == ("long " * 5000)[:MAX_BOX_CHARS]


@in_loop
async def test_the_end_of_a_long_paste_is_in_view(tmp_path):
    async with reading(tmp_path, Session().turn("hi")) as (pilot, _):
        await press(pilot, "f")
        pilot.app.post_message(Paste("缓存 and more " * 20 + "last words"))
        await until(pilot, lambda: "last words" in screen_text(pilot.app))
