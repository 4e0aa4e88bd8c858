import time
from types import SimpleNamespace

from dsh_tui.ui.alerts import Alerts
from tests.builders import Session
from tests.ui.driving import running, until
from tests.ui.reader.steering import in_loop

UNREAD = SimpleNamespace(needs_user=False, summary=None)
CALM = SimpleNamespace(needs_user=False, summary=True)
WAITING = SimpleNamespace(needs_user=True, summary=True)


def test_the_bell_rings_once_for_each_new_need_and_not_for_those_at_the_start():
    written = []
    alerts = Alerts(written.append)
    for sessions, bells in [
        ({"a": WAITING, "b": UNREAD, "c": CALM}, 0),
        ({"a": WAITING, "b": WAITING, "c": CALM}, 0),
        ({"a": WAITING, "b": WAITING, "c": WAITING}, 1),
        ({"a": CALM, "b": WAITING, "c": WAITING}, 1),
        ({"a": WAITING, "b": WAITING, "c": WAITING}, 2),
        ({"d": WAITING}, 3),
    ]:
        alerts.update(sessions, enabled=True)
        assert written.count("\a") == bells


@in_loop
async def test_the_app_alerts_when_a_turn_fails_unless_that_is_turned_off(tmp_path):
    sessions = [Session(id, time=int(time.time() * 1000) - 60_000).turn("hi") for id in "ab"]
    for session in sessions:
        session.save(tmp_path)
    async with running(tmp_path) as pilot:
        app, written = pilot.app, []
        app._driver.write = written.append

        async def fail(session):
            before = sum(info.needs_user for info in app.sessions.values())
            session.begin("more").end("error", error={"message": "No balance"}).save(tmp_path)
            await until(pilot, lambda: sum(i.needs_user for i in app.sessions.values()) > before)

        await fail(sessions[0])
        assert written.count("\a") == 1
        assert "\x1b]2;(1) needs you" in written[-1]
        commands = {one.title: one.callback for one in app.get_system_commands(app.screen)}
        commands["Turn alerts off"]()
        assert written[-1] == "\x1b[23;2t"
        written.clear()
        await fail(sessions[1])
        assert written == []
