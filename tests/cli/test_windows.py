"""What only Windows does. `.ci/windows` runs these under Wine."""

import ctypes
import hashlib
import subprocess
import sys
import time
from contextlib import closing
from pathlib import Path

import pytest

from dsh_tui.core import SessionQuery, open_store
from tests.builders import Session
from tests.cli.running import dsh_tui, records

pytestmark = pytest.mark.skipif(sys.platform != "win32", reason="needs Windows")


@pytest.mark.parametrize(
    ("session", "held", "free"),
    [
        (Session("a").begin("waiting since May"), ("running", "working"), ("interrupted", None)),
        (Session("a", time=int(time.time() * 1000)).turn("hi"), ("ok", "idle"), ("ok", None)),
    ],
)
def test_a_session_is_open_while_the_harness_holds_its_semaphore(tmp_path, session, held, free):
    log = session.save(tmp_path / "Sessions")
    digest = hashlib.sha256(str(log.with_name("session.lock")).lower().encode()).hexdigest()
    kernel = ctypes.WinDLL("kernel32")
    name = f"Local\\dsh-session-lock-{digest}"

    def state():
        (record,) = records("list", "--store", tmp_path / "Sessions")
        return record["state"], record["activity"]

    for _ in range(2):  # our look must not keep the lock from the next harness
        handle = kernel.CreateSemaphoreW(None, 1, 1, name)
        assert kernel.WaitForSingleObject(handle, 0) == 0
        assert state() == held
        kernel.CloseHandle(handle)
    assert state() == free


def test_clearing_an_index_that_is_open_says_what_to_close(tmp_path):
    Session("a").turn("hello").save(root := tmp_path / "sessions")
    with closing(open_store(root)) as store, SessionQuery(store) as query:
        query.search_sessions("hello")
        done = dsh_tui("index", "--clear")
        assert (done.returncode, "quit it" in done.stderr) == (2, True)
        assert query.search_sessions("hello").items
    assert dsh_tui("index", "--clear").stdout.startswith("Removed")


IN_A_CONSOLE = """
import ctypes, msvcrt, sys
from dsh_tui.cli.main import main

def shows_colour():
    mode = ctypes.c_ulong()
    assert ctypes.windll.kernel32.GetConsoleMode(msvcrt.get_osfhandle(1), ctypes.byref(mode))
    return bool(mode.value & 4)  # ENABLE_VIRTUAL_TERMINAL_PROCESSING

seen = [shows_colour(), main(["list"]), shows_colour(), sys.stdout.isatty()]
open("seen", "w").write(repr(seen))
"""


def test_colour_is_turned_on_in_a_console():
    command = [sys.executable, "-c", IN_A_CONSOLE]
    subprocess.run(command, creationflags=subprocess.CREATE_NO_WINDOW, check=True)
    assert Path("seen").read_text() == "[False, 0, True, True]"
