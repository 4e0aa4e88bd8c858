"""The changes view, a file's history and a fork beside its source."""

import pytest

from tests.editing import shop
from tests.ui.driving import NARROW, WIDE, app_on, press, settle
from tests.ui.reader.steering import go_to

PICTURES = {
    "changes": (NARROW, "dsh-dark", "5"),
    "history": (NARROW, "dsh-light", "5jH"),
    "fork": (WIDE, "dsh-dark", "F"),
}


@pytest.mark.parametrize("name", PICTURES)
def test_screen(snap_compare, tmp_path, monkeypatch, name):
    sessions, (size, theme, keys) = shop(), PICTURES[name]
    for session in sessions:
        session.save(tmp_path)
    monkeypatch.setattr("time.time", lambda: sessions[-1].time / 1000 + 7200)

    async def arrive(pilot):
        pilot.app.theme = theme
        await settle(pilot)
        await go_to(pilot, "main")
        for key in keys:
            await press(pilot, key)

    # As a demo, the screen does not name the store's folder, which differs from run to run.
    with app_on(tmp_path, demo=True) as app:
        assert snap_compare(app, terminal_size=size, run_before=arrive)
