"""Hands text to the user's pager or editor."""

import os
from typing import Any

from textual.app import App, SuspendNotSupported

from ...core.errors import DshError
from ..host import host

_DEFAULTS = {"PAGER": "less", "EDITOR": "vi"}
_WINDOWS_DEFAULTS = {"PAGER": "more.com", "EDITOR": "notepad"}


def run_on(variable: str, text: str) -> None:
    """Run the program that this variable names on a private copy of `text`, and wait for it."""
    import shlex
    import subprocess
    import tempfile

    defaults = _WINDOWS_DEFAULTS if os.name == "nt" else _DEFAULTS
    command = os.environ.get(variable, "").strip() or defaults[variable]
    with tempfile.TemporaryDirectory(prefix="dsh-tui-") as folder:
        path = os.path.join(folder, "item.txt")
        with open(path, "w", encoding="utf-8") as file:
            file.write(text + "\n")
        try:
            subprocess.run([*shlex.split(command, posix=os.name != "nt"), path], check=False)
        except (OSError, ValueError) as error:
            raise DshError(f"Cannot run {command!r} ({error}). Set ${variable}.") from error


def open_outside(app: App[Any], variable: str, text: str) -> None:
    problem = ""
    try:
        with app.suspend():
            # Caught inside, or the app would not get the terminal back.
            try:
                run_on(variable, text)
            except (DshError, OSError, KeyboardInterrupt) as error:
                problem = str(error)
    except SuspendNotSupported:
        problem = "Other programs can only be opened from a terminal."
    if problem:
        host(app).say(problem, "warning")
