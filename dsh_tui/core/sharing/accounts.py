"""The user's name outside a path: in `ls -l`, `id`, `ps`, the environment or a shell's prompt."""

import re
from collections.abc import Iterator
from itertools import product

from .secret import Secret

ACCOUNT_TRIGGERS = ("rw-", "rwx", "r--", "r-x", "uid=", "logname=")

_MODE = "[-r][-w][-xsS][-r][-w][-xsS][-r][-w][-xtT][.+@]?"
_NAME = r"[^\W\d][\w.-]{0,31}+"
_DECLARED = re.compile(
    rf"""(?x) (?<=[-dlcbsp]) {_MODE} [ ]{{1,8}}+ (?P<links>\d{{1,8}}+[ ]{{1,8}}+)?
              (?:[\w-]{{1,32}}+[+\\])?  # a Windows domain; there a name can have a space
              (?P<owner> {_NAME}
                         (?:[ ][A-Z][a-z]{{1,31}}+(?=[ ]++(?:\d{{4,}}+|None)[ ]++\d++[ ]))? )
              (?(links)[ ]|/\w)  # `ls -l` or `tar -tv`
            | uid=\d{{1,10}}+\( (?P<id>{_NAME}) \) | LOGNAME= (?P<login>{_NAME})"""
)
_BEFORE = re.compile(
    rf"""(?x) (?: {_MODE} [ ]++ (?:\d++[ ]++)? (?:\S+?(?:[ ]++|/|\+|\\))?  # owner or group
                | [=,]\d++\( | id:[ ]\([ ]*+\d++/[ ]*+                    # `id` and `stat`
                | (?:USER|USERNAME|LOGNAME)=["']?
                | chown[ ](?:-\w++[ ])?(?:[^\s:]++:)? ) \Z"""
)
_AFTER = re.compile("@[A-Za-z0-9]")
_AFTER_AT_A_LINE_START = re.compile(r"[ ]{1,16}+\d{1,8}+[ ]{1,8}+\d|:x:\d")  # `ps`, /etc/passwd
_LOOK_BACK = 80
_SYSTEM_ACCOUNT = re.compile(
    "(?i)root|daemon|bin|sys|adm|admin|administrators?|system|nobody|www-data|nginx|postgres|mysql"
    "|redis|syslog|node|app|user|owner|_.*|systemd-.*"
)


def account_names(text: str, at: int) -> Iterator[Secret]:
    """`at` is the place of one of `ACCOUNT_TRIGGERS`."""
    if found := _DECLARED.match(text, at):
        name = found["owner"] or found["id"] or found["login"]
        if not _SYSTEM_ACCOUNT.fullmatch(name):
            yield Secret("user", name, "~")


def names_an_account(text: str, start: int, end: int) -> bool:
    """Whether a user's name stands here as such. It may be an everyday word too, such as `dev`."""
    if _AFTER.match(text, end):
        return True
    if start and text[start - 1] != "\n":
        is_after_a_sign = text[start - 1] in " /(=:\"'+\\"
        return is_after_a_sign and bool(_BEFORE.search(text, max(0, start - _LOOK_BACK), start))
    is_all_the_output = not start and text[end : end + 3] in ("\n", "\r\n")  # of `whoami`
    return is_all_the_output or bool(_AFTER_AT_A_LINE_START.match(text, end))


def stored_signs(name: str) -> list[str]:
    """Stored JSON holds one of these wherever `names_an_account` is true.

    None is the name between spaces, since it may be a word that half of a log has.
    """
    mode_starts = map("".join, product("-r", "-w", "-xsS", repeat=2))
    before = "id: (", "USER=", "USERNAME=", "LOGNAME=", "chown ", f"({name}"
    after = "@", ":x:", "\n", "\r", "  ", *(f" {digit}" for digit in range(10))
    return [*mode_starts, *before, *(name + one for one in after)]
