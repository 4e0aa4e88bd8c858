import pytest

from tests.builders import Session, connect
from tests.cli.running import dsh_tui


@pytest.mark.parametrize("is_named", [False, True])
@pytest.mark.parametrize("command", ["show ok", "export ok", "inspect ok", "search needle"])
def test_a_refused_database_does_not_fail_the_logs_beside_it(
    private_environment, command, is_named
):
    home = private_environment / ".dsh"
    Session("ok").turn("needle").save(home / "sessions")
    connect(home / "sessions.db", schema=19).close()
    done = dsh_tui(*command.split(), *(["--store", home] if is_named else []))
    assert (done.returncode, bool(done.stdout)) == (0, True)
