"""The change that a tool call made to a file, as a diff."""

from collections.abc import Iterator
from difflib import SequenceMatcher
from typing import Any

from msgspec import Struct

from ..log.model import Event
from .calls import as_text

EDITING_TOOLS = frozenset(("edit", "write", "str_replace_editor"))
HUNK_BREAK = "@@"
_MAX_COMPARED_LINES = 1_000
"""Matching lines can take quadratic time. A longer hunk shows as all removed, then all added."""
_ARGUMENT_PAIRS = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("", "content"),
    ("", "file_text"),
)
EDIT_ARGUMENTS = frozenset(key for pair in _ARGUMENT_PAIRS for key in pair)


class Change(Struct):
    path: str
    lines: list[str]
    """Each starts with `+`, `-` or a space, or is HUNK_BREAK."""

    def count(self, sign: str) -> int:
        return sum(line.startswith(sign) for line in self.lines)


def change_of(name: str, arguments: Any, result: Event | None) -> Change | None:
    """From the hunks in the result, which have context, or else from what the call asked for."""
    if name not in EDITING_TOOLS or not isinstance(arguments, dict):
        return None
    match result.data if result else None:
        case {"meta": {"diffs": list(diffs)}}:
            pass
        case _:
            diffs = []
    hunks = [(one.get("oldText"), one.get("newText")) for one in diffs if isinstance(one, dict)]
    asked = [(arguments.get(old), arguments.get(new)) for old, new in _ARGUMENT_PAIRS]
    lines: list[str] = []
    for old, new in hunks or [pair for pair in asked if pair != (None, None)]:
        hunk = list(_diff(_lines(old), _lines(new)))
        telling = [at for at, line in enumerate(hunk) if line != " "]  # not blank context
        lines += [HUNK_BREAK, *hunk[telling[0] : telling[-1] + 1]] if telling else []
    path = as_text(arguments.get("file_path") or arguments.get("path"))
    return Change(path, lines[1:]) if lines else None


def _lines(text: Any) -> list[str]:
    return as_text(text).removesuffix("\n").split("\n") if text else []


def _diff(old: list[str], new: list[str]) -> Iterator[str]:
    steps: list[Any] = [("replace", 0, len(old), 0, len(new))]
    if max(len(old), len(new)) <= _MAX_COMPARED_LINES:
        steps = SequenceMatcher(None, old, new).get_opcodes()
    for step, old_start, old_stop, new_start, new_stop in steps:
        if step == "equal":
            yield from (" " + line for line in old[old_start:old_stop])
        else:
            yield from ("-" + line for line in old[old_start:old_stop])
            yield from ("+" + line for line in new[new_start:new_stop])
