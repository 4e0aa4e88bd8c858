"""Other processes that behave like a harness."""

import subprocess
import sys
from contextlib import contextmanager

import pytest

needs_lock_table = pytest.mark.skipif(sys.platform != "linux", reason="reads /proc/locks")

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
