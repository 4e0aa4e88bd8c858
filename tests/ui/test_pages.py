import threading

from dsh_tui.ui.reader import json_screen, sources
from tests.builders import Session
from tests.ui.driving import handle_messages, key_event, press, running, settle, until
from tests.ui.reader.steering import in_loop


@in_loop
async def test_a_change_repaints_a_dialog_above_it_but_not_an_opaque_screen(tmp_path):
    Session().turn("hi").save(tmp_path)
    async with running(tmp_path) as pilot:
        app = pilot.app

        def change_behind():
            repaints = []
            app.screen.refresh = lambda *regions, **_: repaints.extend(regions)
            app.main.sessions.list.redraw()
            return repaints

        await press(pilot, "question_mark")
        repaints = change_behind()
        await until(pilot, lambda: repaints)
        await press(pilot, "escape", "slash")
        repaints = change_behind()
        await settle(pilot)
        assert not app.main.is_current  # so Textual has no repaint on a timer either
        assert repaints == []


@in_loop
async def test_the_json_dialog_takes_keys_while_its_event_is_formatted(tmp_path, monkeypatch):
    may_finish, json_part = threading.Event(), json_screen.json_part

    def slowly(value):
        assert threading.current_thread() is not threading.main_thread()
        may_finish.wait(60)
        return json_part(value)

    monkeypatch.setattr(json_screen, "json_part", slowly)
    Session().turn("hi").save(tmp_path)
    async with running(tmp_path) as pilot:
        app = pilot.app
        await press(pilot, "enter")
        for key in ("J", "y", "down", "enter", "escape"):
            app.post_message(key_event(key))
            await handle_messages(pilot)
            assert isinstance(app.screen, json_screen.JsonScreen) == (key != "escape")
        may_finish.set()
        await press(pilot, "J")
        assert '"surface"' in app.screen.view.card.text()


@in_loop
async def test_the_events_view_formats_a_large_event_off_the_screens_thread(tmp_path, monkeypatch):
    on_main_thread, stored_json = {}, sources.stored_json

    def recording(rows):
        on_main_thread[rows[0].type] = threading.current_thread() is threading.main_thread()
        return stored_json(rows)

    monkeypatch.setattr(sources, "stored_json", recording)
    Session().turn("hi").add("x/large", {"text": "word " * 50_000}, ignorable=True).save(tmp_path)
    async with running(tmp_path) as pilot:
        await press(pilot, "enter", "3", "end")
        assert on_main_thread["x/large"] is False
        detail = pilot.app.query_one("#detail").source
        assert "word word" in detail.text(len(detail) - 1)
