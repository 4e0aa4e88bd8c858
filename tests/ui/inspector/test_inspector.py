import asyncio
import functools
import json
import shutil
from contextlib import closing

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.log.model import Event
from dsh_tui.core.recovery.verdict import verdict_of
from dsh_tui.render.describe import describe
from dsh_tui.render.recovery.sheet import Sheet
from dsh_tui.ui.inspector.screen import InspectorScreen
from dsh_tui.ui.themes import DARK, LIGHT
from tests.builders import Session, fingerprint
from tests.core.recovery.cases import CALLS, SQLITE_DAMAGE, collided, crashed, damaged_database
from tests.ui.driving import NARROW, WIDE, app_on, press, running, screen_text, settle, until
from tests.writers import needs_lock_table


def in_app(test):
    """Runs an async test."""
    return functools.wraps(test)(lambda *args, **options: asyncio.run(test(*args, **options)))


def key_of(app, id):
    return next(key for key, info in app.sessions.items() if info.id == id)


async def inspect(pilot, id):
    pilot.app.go_to(key_of(pilot.app, id))
    await press(pilot, "i")
    return pilot.app.screen


async def select(pilot, words):
    view = pilot.app.screen.view
    view.jump([next(at for at, entry in enumerate(view.sheet) if words in entry.card.text())])
    await settle(pilot)


@in_app
async def test_a_crash_can_be_explored_and_the_store_is_unchanged(tmp_path):
    crashed().save(tmp_path)
    before = fingerprint(tmp_path)
    async with running(tmp_path) as pilot:
        app, screen = pilot.app, await inspect(pilot, "session-crashed")
        for words, copied in (
            ("migrate.sh", "./migrate.sh --all 订单"),
            ("Then update", "Then update [/the] docs"),
        ):
            await select(pilot, words)
            await press(pilot, "y")
            assert app.clipboard == copied
        await select(pilot, "+ 14 tool/result")
        await press(pilot, "y", "enter")
        assert json.loads(app.clipboard) == screen.report.closers[0].to_dict()
        assert "TOOL_OUTCOME_UNKNOWN" in screen_text(app)
        await press(pilot, "escape", "G", "left_square_bracket", "j")
        assert screen.view.entry.card.label == "Turn 1"
        await press(pilot, "enter")
        assert app.screen is app.main
        assert "▌" in next(row for row in screen_text(app).splitlines() if "by a crash" in row)[40:]
    assert fingerprint(tmp_path) == before


@in_app
async def test_it_follows_a_repair_and_a_deletion(tmp_path):
    session = crashed().call(*CALLS[2])
    log = session.save(tmp_path)
    Session().turn("hi").save(tmp_path)
    async with running(tmp_path) as pilot:
        screen = await inspect(pilot, session.id)
        session.events += map(Event.to_dict, screen.report.closers)
        session.save(tmp_path)
        await until(pilot, lambda: "This session is intact." in screen_text(pilot.app))
        assert len(screen.report.crashes) == 2
        shutil.rmtree(log.parent)
        await until(pilot, lambda: "no longer in the store" in screen_text(pilot.app))


@in_app
async def test_stranded_events_are_exported_without_harm(tmp_path, monkeypatch):
    stranded = collided(tmp_path / "store")
    monkeypatch.chdir(tmp_path)
    (taken := tmp_path / "session-collided.stranded.jsonl").write_text("mine")
    async with running(tmp_path / "store") as pilot:
        await inspect(pilot, "session-collided")
        await press(pilot, "e", "enter")
        assert "That file exists" in screen_text(pilot.app)
        await press(pilot, "end", "ctrl+u", *"store/x", "enter")
        await press(pilot, "e", "end", "ctrl+u", "x", "enter")
    assert (taken.read_text(), (tmp_path / "store/x").exists()) == ("mine", False)
    assert [*map(json.loads, (tmp_path / "x").read_bytes().splitlines())] == stranded


@in_app
async def test_from_a_session_to_the_store_and_on(tmp_path):
    Session().turn("hi").save(tmp_path)
    crashed().save(tmp_path)
    async with running(tmp_path, NARROW) as pilot:
        await inspect(pilot, "session-a")
        await press(pilot, "s")
        await select(pilot, "session-crashed")
        collided(tmp_path)
        await until(pilot, lambda: "Two writers" in screen_text(pilot.app))
        await press(pilot, "enter")
        assert pilot.app.screen.report.info.id == "session-crashed"
        await press(pilot, "escape", "escape", "escape")
        assert not isinstance(pilot.app.screen, InspectorScreen)


@pytest.mark.parametrize("case", SQLITE_DAMAGE)
@in_app
async def test_damaged_databases(tmp_path, case):
    _, state, events, kind = SQLITE_DAMAGE[case]
    async with running(damaged_database(tmp_path, case)) as pilot:
        assert "1 needs attention" in screen_text(pilot.app)
        report = (await inspect(pilot, "hurt")).report
        assert (report.info.state, report.now.events) == (state, events)
        assert report.findings.damage.kind == kind
        assert f"The damage starts at event {events}" in screen_text(pilot.app)


@in_app
async def test_each_reported_kind_of_damage(reference):
    cases = json.loads((reference / "damaged/expected.json").read_bytes())
    stores = open_store(*(reference / "damaged" / case for case in cases))
    with closing(stores):
        async with running(stores, NARROW) as pilot:
            for expected in cases.values():
                screen = InspectorScreen(key_of(pilot.app, expected["session_id"]))
                await pilot.app.push_screen(screen)
                await until(pilot, lambda: "Next:" in screen_text(pilot.app))
                report = screen.report
                assert (report.info.state, report.now.events) == (
                    expected["state"],
                    expected["readable_events"],
                )
                assert verdict_of(report).headline[:60] in screen_text(pilot.app)
                said = " ".join(describe(item, report.now).text() for item in report.now.timeline)
                assert (expected["marker"] or "") in said
                await pilot.app.pop_screen()


@needs_lock_table
@pytest.mark.parametrize(
    ("size", "theme"), [(NARROW, DARK), (WIDE, LIGHT)], ids=["narrow", "wide-light"]
)
@pytest.mark.parametrize("id", ["session-crashed", "session-collided", None])
def test_pictures(snap_compare, tmp_path, monkeypatch, id, size, theme):
    crashed().save(tmp_path)
    collided(tmp_path)
    # The folder differs from run to run.
    monkeypatch.setattr(Sheet, "say", without(str(tmp_path), Sheet.say))
    monkeypatch.setattr(Sheet, "command", without(str(tmp_path), Sheet.command))
    monkeypatch.setattr("dsh_tui.render.recovery.sheet.user_shell", lambda: "sh")

    async def arrive(pilot):
        pilot.app.theme = theme.name
        await settle(pilot)
        await (inspect(pilot, id) if id else press(pilot, "I"))

    with app_on(tmp_path) as app:
        assert snap_compare(app, terminal_size=size, run_before=arrive)


def without(folder, draw):
    def shortened(sheet, text, *args, **options):
        if isinstance(text, list):
            return draw(sheet, [word.replace(folder, "sessions") for word in text])
        return draw(sheet, text.replace(folder, "~"), *args, **options)

    return shortened
