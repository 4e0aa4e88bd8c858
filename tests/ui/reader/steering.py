"""Opens a made-up session in the real app's reader."""

import asyncio
from contextlib import asynccontextmanager
from functools import wraps

from tests.ui.driving import NARROW, running, screen_text, settle


def in_loop(test):
    @wraps(test)
    def run(*args, **options):
        asyncio.run(test(*args, **options))

    return run


async def go_to(pilot, id, seq=None, marks=()):
    app = pilot.app
    app.go_to(next(key for key, info in app.sessions.items() if info.id == id), seq, marks)
    await settle(pilot)


@asynccontextmanager
async def reading(root, *sessions, size=NARROW):
    """The pilot and the reader, which shows the first session."""
    for session in sessions:
        session.save(root)
    async with running(root, size) as pilot:
        await go_to(pilot, sessions[0].id)
        yield pilot, pilot.app.main.reader


def at_cursor(pilot):
    return "\n".join(row for row in screen_text(pilot.app).split("\n") if "▌" in row)


def place_of(pilot, text):
    """Where this text starts on the screen, in a row without wide characters."""
    rows = screen_text(pilot.app).split("\n")
    return next((row.index(text), y) for y, row in enumerate(rows) if text in row)
