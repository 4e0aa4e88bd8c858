"""Seeded random walks of keys, clicks and resizes. WALK_STEPS and WALK_SEED make longer ones."""

import os
import random
from contextlib import closing

from textual import events

from dsh_tui.core import open_store
from tests.builders import Session
from tests.core.transcript.samples import hostile, showcase, unsafe_in
from tests.ui.driving import handle_messages, key_event, running, screen_text, settle
from tests.ui.reader.steering import in_loop

STEPS, SEED = int(os.environ.get("WALK_STEPS", "120")), os.environ.get("WALK_SEED", "1")
KEYS = """j j j k k g G ctrl+d ctrl+u pagedown pageup enter enter enter n N y v v 1 1 2 3 4 t r [ ]
    x X o l l p m J s c C R P escape f,e,enter f,[,escape T,u,enter :,9,enter e,escape""".split()  # noqa: SIM905
MOUSE = [
    [events.MouseDown, events.MouseUp, events.Click],
    [events.MouseDown],
    [events.MouseMove, events.MouseUp],
]


async def walk(pilot, seed, steps, within=""):
    app, dice = pilot.app, random.Random(f"{SEED} {seed}")
    keys = sorted(key for key in app.sessions if key.startswith(within))
    for step in range(steps):
        roll = dice.random()
        if roll < 0.06 or not step or not (app.screen.is_modal or app.main.reader.has_focus_within):
            app.go_to(dice.choice(keys), dice.choice([None, dice.randrange(99)]), ["e", "["])
            await settle(pilot)
        elif roll < 0.12:
            await pilot.resize_terminal(*dice.choice([(80, 24), (120, 30), (33, 9), (12, 6)]))
        elif roll < 0.3:
            await handle_messages(pilot)  # the pilot cannot aim at a screen that has no layout yet
            width, height = app.size
            x = dice.choice([dice.randrange(width), width - 2])
            # Not the footer, where a click can quit.
            at = (x, dice.randrange(1, height - 1))
            await pilot._post_mouse_events(dice.choice(MOUSE), offset=at, button=1)
        else:
            # Faster than `press`, and keys then also arrive while the app is still busy.
            for key in dice.choice(KEYS).split(","):
                app.post_message(key_event(key))
            await pilot.pause(0)
        assert not unsafe_in(screen_text(app) + app.clipboard)
    await settle(pilot)
    assert app.is_running


@in_loop
async def test_made_up_sessions(tmp_path):
    for session in (showcase(), hostile(), Session("empty")):
        session.save(tmp_path)
    async with running(tmp_path, (80, 24)) as pilot:
        await walk(pilot, "made up", STEPS)


@in_loop
async def test_every_recorded_store(reference):
    homes = [*reference.glob("corpus/*/"), *reference.glob("damaged/*/"), reference / "public-logs"]
    with closing(open_store(*homes)) as stores:
        async with running(stores, (80, 24)) as pilot:
            for home in sorted(homes):
                await walk(pilot, home.name, max(STEPS // 40, 2), within=str(home.resolve()))
