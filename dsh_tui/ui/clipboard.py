"""Puts text on the clipboard, and tells how far it is known to have got."""

import os
import subprocess
import sys
from collections.abc import Iterator
from typing import Literal

Reached = Literal["system", "tmux"]
_PATIENCE_SECONDS = 3


def copy_outside(text: str) -> Reached | None:
    """Where the text is now, or None if nothing took it. This can block for seconds."""
    if _copy_on_windows(text) or any(_feed(*tool, text) for tool in _clipboard_tools()):
        return "system"
    # By default tmux drops a program's request to the terminal, but with -w it makes its own.
    if os.environ.get("TMUX") and any(
        _feed(command, "utf-8", text) for command in ("tmux load-buffer -w -", "tmux load-buffer -")
    ):
        return "tmux"
    return None


def _is_remote() -> bool:
    """Over SSH, this machine's clipboard is not the one that the user pastes from."""
    return bool(os.environ.get("SSH_CONNECTION"))


def _copy_on_windows(text: str) -> bool:
    if os.name != "nt" or _is_remote():
        return False
    import pyperclip

    try:
        pyperclip.copy(text)
    except pyperclip.PyperclipException:
        return False
    return True


def _clipboard_tools() -> Iterator[tuple[str, str]]:
    """Commands, with the encoding that each reads. pyperclip would not notice that one failed."""
    if sys.platform == "darwin" and not _is_remote():
        yield "env LC_ALL=en_US.UTF-8 pbcopy", "utf-8"
    if os.environ.get("WSL_DISTRO_NAME") and not _is_remote():
        yield "clip.exe", "utf-16-le"
    if os.environ.get("WAYLAND_DISPLAY"):
        yield "wl-copy", "utf-8"
    if os.environ.get("DISPLAY"):
        yield "xclip -selection clipboard", "utf-8"
        yield "xsel --clipboard --input", "utf-8"


def _feed(command: str, encoding: str, text: str) -> bool:
    try:
        subprocess.run(
            command.split(),
            input=text.encode(encoding),
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
            timeout=_PATIENCE_SECONDS,
            check=True,
        )
    except (OSError, subprocess.SubprocessError):
        return False
    return True
