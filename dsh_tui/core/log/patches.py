"""The input of `apply_patch`, which is not a unified diff."""

import re
from typing import Literal

from msgspec import Struct, field

from .hunks import Hunk

PatchAction = Literal["add", "delete", "update"]
_ACTIONS: dict[str, PatchAction] = {"Add": "add", "Delete": "delete", "Update": "update"}
_HEADER = re.compile(r"\*\*\* (Add|Delete|Update) File: (.*\S)")
_MOVE = "*** Move to: "


class PatchOperation(Struct, gc=False):
    action: PatchAction
    path: str
    """As the model wrote it."""
    move_to: str = ""
    hunks: list[Hunk] = field(default_factory=list)
    """An added file has one, with all its lines."""


def parse_patch(patch: str) -> list[PatchOperation]:
    """Whatever operations can be made out. The harness, not we, decides whether it is valid."""
    operations: list[PatchOperation] = []
    for line in patch.replace("\r\n", "\n").rstrip().split("\n"):
        current = operations[-1] if operations else None
        # In an update, an indented line is context, whatever it looks like.
        marker = line.rstrip() if current and current.action == "update" else line.strip()
        if header := _HEADER.match(marker):
            operations.append(PatchOperation(_ACTIONS[header[1]], header[2].strip()))
        elif marker == "*** End Patch":
            break
        elif current and marker.startswith(_MOVE):
            current.move_to = marker.removeprefix(_MOVE).strip()
        elif current and (line or current.action == "update"):
            _add_line(current.hunks, line)
    for operation in operations:
        operation.hunks = [hunk for hunk in operation.hunks if hunk.old != hunk.new]
    return operations


def _add_line(hunks: list[Hunk], line: str) -> None:
    if not hunks or line.startswith("@@"):
        hunks.append(Hunk([], []))
    sign, text = line[:1] or " ", line[1:]
    if sign in " -":
        hunks[-1].old.append(text)
    if sign in " +":
        hunks[-1].new.append(text)
