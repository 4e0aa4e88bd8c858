"""Other processes that behave like a harness."""

import os
import subprocess
import sys
from contextlib import contextmanager

import pytest

# Elsewhere, and in a container, a lock that is not seen is unknown rather than free.
SEES_ALL_LOCKS = sys.platform == "linux" and os.readlink("/proc/self/ns/pid") == "pid:[4026531836]"
needs_lock_table = pytest.mark.skipif(not SEES_ALL_LOCKS, reason="needs the whole of /proc/locks")

# While any process calls `stat` on a file, Wine lets others open it even after its deletion.
# SQLite then takes the journal of a finished commit for a crash's, and rolls that commit back.
needs_prompt_deletion = pytest.mark.skipif(
    sys.platform == "win32" and "WINEPREFIX" in os.environ, reason="Wine revives a deleted journal"
)

_HOLD = """
import fcntl, sys
lock = open(sys.argv[1], "a")
fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
print(flush=True)
sys.stdin.read()
"""


@contextmanager
def holding_lock(log):
    """A process that holds the lock of this log's session."""
    command = [sys.executable, "-c", _HOLD, log.with_name("session.lock")]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE) as holder:
        assert holder.stdout.readline() == b"\n"
        yield holder
