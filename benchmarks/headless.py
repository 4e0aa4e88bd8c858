"""Times the app without a terminal, in a process of its own, and prints the figures as JSON.

It imports nothing from this folder, so that the last release's Python can run it too.
"""

import asyncio
import json
import sys
import time
from contextlib import closing

from textual import events

from dsh_tui.core import open_store
from dsh_tui.ui.launch import browser

SIZE = 160, 48
KEY_SECONDS = 0.12
"""100 words a minute."""


async def first_index(app, _):
    """Seconds from the opening of the store, and the worst lateness of a 1 ms timer in ms."""
    longest = 0
    while app.snapshot.indexing or not app.snapshot.listed:
        started = time.perf_counter()
        await asyncio.sleep(0.001)
        longest = max(longest, time.perf_counter() - started - 0.001)
    return time.perf_counter() - OPENED_AT, longest * 1000


async def keystrokes(app, pilot, fields, *queries):
    """For each query and each of its letters, the ms until a frame with the results is drawn.

    `fields`, such as `mode:words `, is typed first and not timed.
    """
    await first_index(app, pilot)
    await pilot.press("slash")
    finder, draw, painted, typed = app.screen.finder, app._display, asyncio.Event(), ""

    def note_frame(*frame):
        draw(*frame)
        if finder.is_current and finder.search.text == typed:
            painted.set()

    app._display = note_frame
    delays = []
    for query in queries:
        await pilot.press("ctrl+u", *fields)
        await pilot.pause(KEY_SECONDS)
        delays.append([])
        for length, letter in enumerate(query, 1):
            typed, started = fields + query[:length], time.perf_counter()
            painted.clear()
            app.post_message(events.Key("space" if letter == " " else letter, letter))
            await asyncio.wait_for(painted.wait(), 60)
            delays[-1].append((time.perf_counter() - started) * 1000)
            await asyncio.sleep(max(0, started + KEY_SECONDS - time.perf_counter()))
    return delays


async def main(measure, path, index, *arguments):
    with closing(open_store(path)) as store, browser(store, index) as app:
        async with app.run_test(size=SIZE) as pilot:
            measures = {"first-index": first_index, "keystrokes": keystrokes}
            return await measures[measure](app, pilot, *arguments)


if __name__ == "__main__":
    OPENED_AT = time.perf_counter()
    print(json.dumps(asyncio.run(main(*sys.argv[1:]))))
