"""Drives the real app, with its real engine, without a terminal."""

import asyncio
import os
from contextlib import asynccontextmanager, closing, contextmanager, nullcontext

from textual.events import Key
from textual.keys import REPLACED_KEYS, _character_to_key, key_to_character
from textual.notifications import Notify
from textual.widgets import Input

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
    """The pilot of an app that has settled. Use it inside `asyncio.run`.

    `pilot.notices` keeps every notice, since the app forgets each after a few seconds.
    """
    notices = []

    def keep_notice(message):
        if isinstance(message, Notify):
            notices.append(message.notification.message)

    with app_on(source, **options) as app:
        async with app.run_test(size=size, message_hook=keep_notice) as pilot:
            pilot.notices = notices
            await settle(pilot)
            yield pilot


async def settle(pilot):
    """Wait until the engine and the screens have nothing left to do."""
    app = pilot.app
    async with asyncio.timeout(_PATIENCE_SECONDS):
        quiet = 0
        while quiet < 2:
            await asyncio.wrap_future(app.engine.settle())
            await handle_messages(pilot)
            if any(_is_working(worker, app) for worker in app.workers):
                quiet = 0
                await asyncio.sleep(0.01)
            else:
                quiet += 1


async def press(pilot, *keys):
    """Let each key take full effect, except that typing into a box does not wait for results."""
    app = pilot.app
    for key in keys:
        event = key_event(key)
        is_typing = event.is_printable and isinstance(app.focused, Input)
        app.post_message(event)
        await (handle_messages if is_typing else settle)(pilot)
    await settle(pilot)


def key_event(key):
    """From a character, or from Textual's name for a key."""
    if len(key) == 1:
        return Key(_character_to_key(key), key)
    return Key(key, key_to_character(REPLACED_KEYS.get(key, key)))


def _is_working(worker, app):
    waits_for_the_user = worker.group == "menu" and app.screen.is_modal
    return not (worker.is_finished or waits_for_the_user)


async def handle_messages(pilot):
    """Wait until every message is handled and the screen is painted.

    `pilot.press` and `pilot.pause()` wait only until the process uses little processor time. On a
    busy machine it always does.
    """
    app, quiet = pilot.app, 0
    async with asyncio.timeout(_PATIENCE_SECONDS):
        while quiet < 2 and app._exception is None:
            await pilot.pause(0)
            await app.animator.wait_until_complete()
            nodes = [app, *app.screen.walk_children(with_self=True)]
            busy = (
                any(node.message_queue_size or node._next_callbacks for node in nodes)
                or any(one.group == "keys" and not one.is_finished for one in app.workers)
                or app.screen._callbacks
                or app._resize_timer
            )
            quiet = 0 if busy else quiet + 1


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
