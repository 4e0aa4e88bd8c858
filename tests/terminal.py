"""Runs a program in a pseudo-terminal, and watches what it writes."""

import os
import re
import select
import struct
import subprocess
import time

import pytest

_CONTROL = re.compile(rb"\x1b\[[0-?]*[ -/]*[@-~]")


class Terminal:
    def __init__(self, *command, size=(160, 48), env=None, **options):
        fcntl = pytest.importorskip("fcntl", reason="needs a pseudo-terminal")
        termios = pytest.importorskip("termios")
        self._fd, child = os.openpty()
        fcntl.ioctl(child, termios.TIOCSWINSZ, struct.pack("4H", size[1], size[0], 0, 0))
        env = {**os.environ, "TERM": "xterm-256color", **(env or {})}
        env |= {"COLUMNS": str(size[0]), "LINES": str(size[1])}
        streams = dict.fromkeys(("stdin", "stdout", "stderr"), child)
        self.started = time.perf_counter()
        self.process = subprocess.Popen([*map(str, command)], env=env, **streams, **options)
        os.close(child)
        self.output = b""
        """Since the last `send`."""

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.process.terminate()
        self.wait_for_exit()
        os.close(self._fd)

    def send(self, keys):
        """Return the `perf_counter` time."""
        self.output = b""
        os.write(self._fd, keys.encode())
        return time.perf_counter()

    def read(self, seconds):
        """Take what is written within this time, if anything. False once the program has gone."""
        if not select.select([self._fd], [], [], seconds)[0]:
            return True
        try:
            written = os.read(self._fd, 1 << 16)
        except OSError:
            return False
        self.output += written
        return bool(written)

    def drain(self, seconds):
        deadline = time.monotonic() + seconds
        while (left := deadline - time.monotonic()) > 0 and self.read(left):
            pass

    def wait_for(self, text, seconds=60):
        """Return the `perf_counter` time at which `text` was written."""
        deadline, checked = time.monotonic() + seconds, 0
        while text.encode() not in _CONTROL.sub(b"", self.output[max(0, checked - 4096) :]):
            checked = len(self.output)
            if time.monotonic() > deadline or not self.read(0.1):
                tail = _CONTROL.sub(b"", self.output)[-3000:].decode(errors="replace")
                raise AssertionError(f"{text!r} never showed:\n{tail}")
        return time.perf_counter()

    def wait_for_exit(self, seconds=60):
        deadline = time.monotonic() + seconds
        while self.process.poll() is None and time.monotonic() < deadline and self.read(0.002):
            pass
        return self.process.wait(seconds)
