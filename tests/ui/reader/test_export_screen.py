import os

from tests.builders import Session
from tests.core.sharing.made_up import made_up
from tests.ui.driving import press, screen_text, until
from tests.ui.reader.steering import in_loop, reading

TEXT, KEY = made_up(2)["deepseek"]


async def shows(pilot, text):
    await until(pilot, lambda: text in screen_text(pilot.app))


@in_loop
async def test_it_shows_what_it_masks_and_takes_a_word(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    session = Session().turn(f"Acme {KEY}", TEXT)
    async with reading(tmp_path / "store", session) as (pilot, _):
        await press(pilot, "e")
        homes = 2 if os.name == "nt" else 1  # there, the test's own folder lies in a home too
        await shows(pilot, f"Will mask 1 key, {homes} user name")
        assert f"‹masked-key-1›  {KEY}" in screen_text(pilot.app)
        await press(pilot, *["down"] * 4, *"acme", "enter")
        await shows(pilot, "1 chosen word")
        await press(pilot, "enter", "enter")
        await until(pilot, lambda: not pilot.app.screen.is_modal)
    text = (tmp_path / "masked-word-1-masked-key-1.md").read_text(encoding="utf-8")
    assert text.startswith("# ‹masked-word-1› ‹masked-key-1›\n")


@in_loop
async def test_masking_can_be_turned_off(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    async with reading(tmp_path / "store", Session().turn("Hi", TEXT)) as (pilot, _):
        await press(pilot, "e")
        await press(pilot, "down", "space", "up")
        await shows(pilot, "[ ] Mask secrets")
        await press(pilot, "enter")
        await until(pilot, lambda: not pilot.app.screen.is_modal)
    assert KEY in (tmp_path / "hi.md").read_text(encoding="utf-8")
