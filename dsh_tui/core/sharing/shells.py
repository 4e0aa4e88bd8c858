"""One command line, quoted for each of the shells that users have."""

import os
import re
import shlex
import shutil
from collections.abc import Mapping, Sequence
from typing import Literal

from ..errors import DshError
from ..language import tr

Shell = Literal["sh", "fish", "powershell", "cmd"]

_BARE_WORD = re.compile(r"(?:--)?[A-Za-z][A-Za-z0-9_-]*")


def user_shell() -> Shell:
    """A guess from the environment, since a process is not told which shell started it."""
    name = os.path.basename(os.environ.get("SHELL", "")).lower().removesuffix(".exe")
    if os.name == "nt" and not name:
        # PowerShell adds the user's own folder to the two that Windows puts on this path.
        in_powershell = os.environ.get("PSMODULEPATH", "").count(";") >= 2
        return "cmd" if "PROMPT" in os.environ and not in_powershell else "powershell"
    if name in ("pwsh", "powershell") or (os.name != "nt" and "PSModulePath" in os.environ):
        return "powershell"
    return "fish" if name == "fish" else "sh"


def split_command(command: str, windows: bool = os.name == "nt") -> list[str]:
    """The words of a command line. The path of a program is one word, even with spaces in it."""
    if shutil.which(command):
        return [command]
    words = shlex.shlex(command, posix=True)
    words.whitespace_split, words.commenters = True, ""
    if windows:  # backslashes and apostrophes belong to paths there
        words.escape, words.quotes = "", '"'
    return list(words)


def command_line(
    words: Sequence[str], folder: str, variables: Mapping[str, str], shell: Shell
) -> str:
    """Goes to `folder` and, only if that works, runs `words` with these variables."""
    if shell == "powershell":
        steps = [f"Set-Location -LiteralPath {_for_powershell(folder)} -ErrorAction Stop"]
        steps += [f"$env:{name} = {_for_powershell(value)}" for name, value in variables.items()]
        return "; ".join([*steps, quoted_command(words, shell)])
    if shell == "cmd":
        steps = [f"cd /d {_for_cmd(folder)}"]
        steps += [f"set {_for_cmd(f'{name}={value}')}" for name, value in variables.items()]
        return " && ".join([*steps, quoted_command(words, shell)])
    quote = _for_fish if shell == "fish" else shlex.quote
    settings = [f"{name}={quote(value)}" for name, value in variables.items()]
    return " ".join(["cd --", quote(folder), "&&", *settings, quoted_command(words, shell)])


def quoted_command(words: Sequence[str], shell: Shell) -> str:
    if shell == "powershell":
        quoted = [word if _BARE_WORD.fullmatch(word) else _for_powershell(word) for word in words]
        return " ".join(quoted if quoted[0] == words[0] else ["&", *quoted])
    if shell == "cmd":
        return " ".join(word if _BARE_WORD.fullmatch(word) else _for_cmd(word) for word in words)
    return " ".join(map(_for_fish if shell == "fish" else shlex.quote, words))


def _for_powershell(word: str) -> str:
    """It takes typographic quotes for plain ones."""
    return "'" + re.sub("['‘’‚‛]", r"\g<0>\g<0>", word) + "'"


def _for_fish(word: str) -> str:
    return word if shlex.quote(word) == word else "'" + re.sub(r"['\\]", r"\\\g<0>", word) + "'"


def _for_cmd(word: str) -> str:
    if re.search('["%]', word):
        raise DshError(tr("cmd cannot quote {text}. Use PowerShell instead.", text=word))
    return f'"{word}"'
