"""Each view, in English and Chinese."""

import pytest

from tests.core.transcript.samples import showcase
from tests.ui.driving import NARROW, WIDE, app_on, press, settle
from tests.ui.reader.steering import go_to

PICTURES = {
    "conversation": ("dsh-dark", "x"),
    "crash": ("dsh-light", "G"),
    "context": ("dsh-light", "2"),
    "events": ("dsh-dark", "]3j"),
    "overview": ("dsh-light", "4"),
    "outline": ("dsh-dark", "o"),
}


@pytest.mark.parametrize("size", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize("name", PICTURES)
def test_view(snap_compare, tmp_path, monkeypatch, name, size):
    session, (theme, keys) = showcase(), PICTURES[name]
    session.save(tmp_path)
    monkeypatch.setattr("time.time", lambda: session.time / 1000 + 7200)

    async def arrive(pilot):
        pilot.app.theme = theme
        await settle(pilot)
        await go_to(pilot, session.id)
        for key in keys:
            await press(pilot, key)

    # As a demo, the screen does not name the store's folder, which differs from run to run.
    with app_on(tmp_path, demo=True) as app:
        assert snap_compare(app, terminal_size=size, run_before=arrive)
