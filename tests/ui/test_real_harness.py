"""The app beside the harness itself."""

import asyncio
import json

import pytest

from dsh_tui.core import discover_stores
from tests import harness
from tests.ui.driving import press, running, screen_text, until


def markers_seen(finder):
    return " ".join(row.hit.snippet for row in finder.results.rows if row.hit)


@pytest.mark.parametrize(
    ("version", "backend"), [(harness.CURRENT, "jsonl"), (harness.WITH_SQLITE, "sqlite")]
)
def test_every_word_that_a_live_harness_writes_is_found(
    reference, tmp_path, monkeypatch, version, backend
):
    monkeypatch.setenv("DSH_HOME", str(tmp_path / "home/.dsh"))
    monkeypatch.chdir(tmp_path)

    async def scenario():
        async with running(discover_stores()) as pilot:
            app, found = pilot.app, 0
            assert "No sessions found" in screen_text(app)
            options = ("live", "--backend", backend, "--seconds", 2, "--interval", 0.4)
            with harness.record(version, tmp_path / "home", *options) as writer:
                while line := await asyncio.to_thread(writer.stdout.readline):
                    if marker := json.loads(line).get("marker"):
                        if not found:
                            await until(pilot, lambda: app.sessions and app.screen is app.main)
                            await pilot.press("slash")
                        finder = app.screen.finder
                        app.screen.query_one("#query").value = marker
                        await until(pilot, lambda: marker in markers_seen(finder))  # noqa: B023
                        assert not app.snapshot.problems
                        found += 1
            assert (writer.returncode, found >= 3) == (0, True)
            await until(pilot, lambda: [one.state for one in app.sessions.values()] == ["ok"])

    asyncio.run(scenario())


def test_a_repair_by_the_harness_shows_in_the_open_session(reference, tmp_path):
    def run_harness(scenario):
        with harness.record(harness.CURRENT, tmp_path, scenario) as writer:
            writer.communicate()
        assert writer.returncode == 0

    async def scenario():
        async with running(tmp_path / ".dsh") as pilot:
            app = pilot.app
            await press(pilot, "enter", "G")
            assert "not on disk" in screen_text(app)
            stored = app.main.reader.session.now.events
            await asyncio.to_thread(run_harness, "resume")
            await until(pilot, lambda: [one.state for one in app.sessions.values()] == ["ok"])
            await until(pilot, lambda: "not on disk" not in screen_text(app))
            assert app.main.reader.session.now.events > stored

    run_harness("crash-stream")
    asyncio.run(scenario())
