from tests.builders import Session
from tests.ui.driving import press, running, settle, until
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
