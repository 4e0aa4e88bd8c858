"""Pictures of the main, search, help and welcome screens."""

import time

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.demo.store import demo_store
from dsh_tui.ui.search import status
from tests.ui.driving import NARROW, WIDE, app_on, press, settle

NOW = 1_781_535_600


@pytest.fixture(autouse=True)
def stopped_clock(monkeypatch):
    monkeypatch.setattr(time, "time", lambda: NOW)
    monkeypatch.setattr(status, "duration", lambda _: "5 ms")


@pytest.mark.parametrize("size", [NARROW, WIDE], ids=["narrow", "wide"])
@pytest.mark.parametrize(
    "keys",
    [
        ["j"],
        ["question_mark"],
        ["slash", *"test"],
        ["slash", "订", "单", "tab"],
        ["slash", "ctrl+g"],
    ],
    ids=["list", "help", "search", "search-chinese", "projects"],
)
def test_screen(snap_compare, keys, size):
    async def arrive(pilot):
        await settle(pilot)
        for key in keys:
            await press(pilot, key)

    with demo_store(NOW * 1000, keep_writing=False) as store, app_on(store, demo=True) as app:
        assert snap_compare(app, terminal_size=size, run_before=arrive)


def test_welcome(snap_compare, private_environment):
    with app_on(open_store(private_environment), places=["~/.dsh", "~/shop/.sessions"]) as app:
        assert snap_compare(app, terminal_size=NARROW, run_before=settle)
