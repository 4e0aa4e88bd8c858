"""Makes the standard streams behave alike on every system, however they are redirected."""

import errno
import io
import os
import sys
from typing import Any, TextIO

from ..core.language import PROGRAM, translated
from ..render.safe import safe_text

# Windows reports a write to a closed pipe as an invalid argument.
_PIPE_CLOSED = (errno.EPIPE, errno.EINVAL) if sys.platform == "win32" else (errno.EPIPE,)


class OutputClosedError(BrokenPipeError):
    """The program that reads standard output has had enough, as `head` soon does."""


class _RedirectedOutput(io.FileIO):
    def isatty(self) -> bool:
        return False  # Windows would say that NUL is a terminal

    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError as error:
            if error.errno in _PIPE_CLOSED:
                raise OutputClosedError(*error.args) from error
            raise


class _RedirectedErrors(_RedirectedOutput):
    def write(self, data: Any) -> int:
        try:
            return super().write(data)
        except OSError:  # there is nowhere left to say so
            return len(data)


def prepare_streams() -> None:
    """Pipes and files get UTF-8, and a Windows console gets colour.

    A closed standard input or error becomes the null device. A closed standard output stays None.
    """
    # A file gets the lowest free descriptor, so these two take the place of what was closed.
    if sys.stdin is None:
        sys.stdin = open(os.devnull, encoding="utf-8")  # noqa: SIM115
    if sys.stderr is None:
        sys.stderr = open(os.devnull, "w", encoding="utf-8", errors="replace")  # noqa: SIM115
    if sys.stdout is sys.__stdout__ and isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout = _prepared(sys.stdout, _RedirectedOutput)
    if sys.stderr is sys.__stderr__ and isinstance(sys.stderr, io.TextIOWrapper):
        sys.stderr = _prepared(sys.stderr, _RedirectedErrors)
    if sys.platform == "win32" and any(map(is_terminal, (sys.stdout, sys.stderr))):
        from colorama import just_fix_windows_console

        just_fix_windows_console()


def is_terminal(stream: TextIO | None) -> bool:
    if stream is None or not stream.isatty():
        return False
    # Windows says so of NUL too, but Python opens that as a file and a console otherwise.
    raw = getattr(stream.buffer, "raw", stream.buffer)
    return sys.platform != "win32" or not isinstance(raw, io.FileIO)


def warn(message: str) -> None:
    print(f"{PROGRAM}: {safe_text(translated(message))}", file=sys.stderr)


def discard_output() -> None:
    """At exit, Python writes what is still buffered. That must neither fail nor wait."""
    if sys.__stdout__ is not None:
        with open(os.devnull, "wb") as nowhere:
            os.dup2(nowhere.fileno(), sys.__stdout__.fileno())


def _prepared(stream: io.TextIOWrapper, redirected: type[io.FileIO]) -> io.TextIOWrapper:
    if is_terminal(stream):
        stream.reconfigure(errors="backslashreplace")
        return stream
    return io.TextIOWrapper(
        io.BufferedWriter(redirected(stream.fileno(), "w", closefd=False)),
        encoding="utf-8",
        errors="backslashreplace",
        line_buffering=stream.line_buffering or stream.write_through,
    )
