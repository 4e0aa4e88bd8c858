"""Drives the real app, with its real engine, without a terminal."""

import asyncio
import os
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext

from dsh_tui.core import open_store
from dsh_tui.ui.launch import browser

NARROW, WIDE = (80, 24), (160, 48)
_PATIENCE_SECONDS = 60


@contextmanager
def app_on(source, index=":memory:", **options):
    """An app that has not started, on a path or a store. `snap_compare` takes one."""
    is_path = isinstance(source, str | os.PathLike)
    with (
        closing(open_store(source)) if is_path else nullcontext(source) as store,
        browser(store, index, **options) as app,
    ):
        yield app


@asynccontextmanager
async def running(source, size=WIDE, **options):
    """The pilot of an app that has settled. Use it inside `asyncio.run`."""
    with app_on(source, **options) as app:
        async with app.run_test(size=size) as pilot:
            await settle(pilot)
            yield pilot


async def settle(pilot):
    """Wait until the engine and the screens have nothing left to do."""
    app = pilot.app
    async with asyncio.timeout(_PATIENCE_SECONDS):
        quiet = 0
        while quiet < 2:
            await asyncio.wrap_future(app.engine.settle())
            await pilot.pause()
            # A worker that waits for the user's answer in a dialog never ends by itself.
            busy = not app.screen.is_modal and any(not one.is_finished for one in app.workers)
            quiet = 0 if busy else quiet + 1


async def press(pilot, *keys):
    await pilot.press(*keys)
    await settle(pilot)


async def until(pilot, condition):
    """Wait for something that the app must notice by itself."""
    try:
        async with asyncio.timeout(_PATIENCE_SECONDS):
            while not condition():
                await pilot.pause(0.01)
    except TimeoutError:
        raise AssertionError(f"it never happened:\n{screen_text(pilot.app)}") from None


def screen_text(app):
    return "\n".join(strip.text for strip in app.screen._compositor.render_strips())
