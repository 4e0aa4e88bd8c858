"""One changed stretch of a file, and its lines as a diff."""

from collections.abc import Iterable, Iterator

from msgspec import Struct

from ..sequences import shared_start

HUNK_BREAK = "@@"
_MAX_COMPARED_LINES = 1_000
"""Matching lines can take quadratic time. A longer stretch shows as all removed, then all added."""


class Hunk(Struct, gc=False):
    """The lines `old` became the lines `new`. Both may hold unchanged lines around the change."""

    old: list[str]
    new: list[str]
    whole_lines: bool = True
    """False if it replaces a piece of text, which may begin and end inside a line."""
    everywhere: bool = False
    """Every occurrence was replaced, and the log does not say how many there were."""
    after_line: int | None = None
    """Where a plain insertion went. No other hunk has a line number."""

    def margins(self) -> tuple[int, int]:
        """How many lines at its start, and how many more at its end, stay as they are."""
        head = shared_start(self.old, self.new)
        return head, shared_start(self.old[head:][::-1], self.new[head:][::-1])

    def diff(self) -> Iterator[str]:
        """Lines that start with `+`, `-` or a space."""
        old, new = self.old, self.new
        head, tail = self.margins()
        yield from (f" {line}" for line in old[:head])
        yield from _compare(old[head : len(old) - tail], new[head : len(new) - tail])
        yield from (f" {line}" for line in old[len(old) - tail :])


def lines_of(text: str) -> list[str]:
    """The lines of a whole file."""
    return text.replace("\r\n", "\n").removesuffix("\n").split("\n") if text else []


def diff_lines(hunks: Iterable[Hunk]) -> list[str]:
    """A diff to show, with HUNK_BREAK between hunks and without blank lines at their ends."""
    lines: list[str] = []
    for hunk in hunks:
        diff = list(hunk.diff())
        if telling := [at for at, line in enumerate(diff) if line != " "]:
            lines += [HUNK_BREAK, *diff[telling[0] : telling[-1] + 1]]
    return lines[1:]


def _compare(old: list[str], new: list[str]) -> Iterator[str]:
    old_at = new_at = 0
    for old_start, new_start, size in _matching_stretches(old, new):
        yield from (f"-{line}" for line in old[old_at:old_start])
        yield from (f"+{line}" for line in new[new_at:new_start])
        old_at, new_at = old_start + size, new_start + size
        yield from (f" {line}" for line in old[old_start:old_at])


def _matching_stretches(old: list[str], new: list[str]) -> Iterable[tuple[int, int, int]]:
    """As difflib gives them: the last is empty, and lies at the end of both."""
    if max(len(old), len(new)) > _MAX_COMPARED_LINES or set(old).isdisjoint(new):
        return [(len(old), len(new), 0)]
    from difflib import SequenceMatcher

    return SequenceMatcher(None, old, new).get_matching_blocks()
