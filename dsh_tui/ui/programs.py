"""Runs other programs in the app's terminal: a pager, an editor, a client of the harness."""

import os
import shutil
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from typing import Literal

from ..core.errors import DshError
from ..core.language import tr
from ..core.sharing.shells import split_command

ProgramVariable = Literal["PAGER", "EDITOR"]

_DEFAULTS = {"PAGER": "less", "EDITOR": "vi"}
_WINDOWS_DEFAULTS = {"PAGER": "more.com", "EDITOR": "notepad"}
_GRACE_SECONDS = 1


class _Terminated(BaseException):
    """A signal has asked this process to end."""


def show_text(variable: ProgramVariable, text: str) -> None:
    """Run the program that this variable names on a private copy of `text`, and wait for it."""
    defaults = _WINDOWS_DEFAULTS if os.name == "nt" else _DEFAULTS
    command = os.environ.get(variable, "").strip() or defaults[variable]
    with _signals_deferred(), tempfile.TemporaryDirectory(prefix="dsh-tui-") as folder:
        path = os.path.join(folder, "item.txt")
        with open(path, "w", encoding="utf-8", errors="replace") as file:
            file.write(text + "\n")
        try:
            _run([*split_command(command), path])
        except (OSError, ValueError) as error:
            raise DshError(
                tr(
                    "Cannot run {command} ({cause}). Set ${variable} to another program.",
                    command=command,
                    cause=getattr(error, "strerror", None) or error,
                    variable=variable,
                )
            ) from error


def run_program(
    words: Sequence[str], folder: str | None = None, variables: dict[str, str] | None = None
) -> None:
    """Run a program with these further environment variables, and wait for it."""
    status = 0
    with _signals_deferred():
        try:
            status = _run(words, folder, variables)
        except (OSError, ValueError) as error:
            message = tr("Cannot run {program} ({cause}).", program=words[0], cause=error)
            raise DshError(message) from error
    if status:
        raise DshError(tr("{program} ended with status {status}.", program=words[0], status=status))


def stop_until_continued() -> None:
    """What Ctrl+Z does in any program: the whole job stops, until the shell's `fg`."""
    # With the default action, the system ignores it where no shell could continue the job.
    before = signal.signal(signal.SIGTSTP, signal.SIG_DFL)
    try:
        os.killpg(0, signal.SIGTSTP)
    finally:
        signal.signal(signal.SIGTSTP, before)


def _run(
    words: Sequence[str], folder: str | None = None, variables: dict[str, str] | None = None
) -> int:
    program = shutil.which(words[0]) or words[0]  # by itself, Windows would not find `code.cmd`
    child = subprocess.Popen([program, *words[1:]], cwd=folder, env=os.environ | (variables or {}))
    try:
        return child.wait()
    except _Terminated:
        child.terminate()
        with suppress(subprocess.TimeoutExpired):
            child.wait(_GRACE_SECONDS)
        raise


@contextmanager
def _signals_deferred() -> Iterator[None]:
    """SIGTERM and SIGHUP unwind the block before they act. Ctrl+C is for the other program."""
    received: list[int] = []

    def unwind(number: int, frame: object) -> None:
        received.append(number)
        if len(received) == 1:  # a closing terminal sends two, and the second must not interrupt
            raise _Terminated

    def ignore(number: int, frame: object) -> None:
        """Unlike SIG_IGN, this is not passed on to the program."""

    handlers = {"SIGTERM": unwind, "SIGHUP": unwind, "SIGINT": ignore, "SIGQUIT": ignore}
    try:
        with ExitStack() as restore, suppress(_Terminated):
            for name, handler in handlers.items():
                number = getattr(signal, name, None)
                if number and signal.getsignal(number) != signal.SIG_IGN:
                    restore.callback(signal.signal, number, signal.signal(number, handler))
            yield
    finally:
        if received:
            signal.raise_signal(received[0])
