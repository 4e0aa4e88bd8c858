"""A unified diff of two whole texts.

difflib alone takes minutes on a long file with many changes. Here the lines that each text has
exactly once cut both into short stretches, and only those are compared.
"""

from bisect import bisect_left
from collections import Counter
from itertools import accumulate

from ..log.hunks import Hunk

_CONTEXT = 3


def unified_lines(old: list[str], new: list[str]) -> list[str]:
    lines: list[str] = []
    old_at = new_at = 0
    for old_end, new_end in [*_anchors(old, new), (len(old), len(new))]:
        lines += Hunk(old[old_at : old_end + 1], new[new_at : new_end + 1]).diff()
        old_at, new_at = old_end + 1, new_end + 1
    return _in_hunks(lines)


def _anchors(old: list[str], new: list[str]) -> list[tuple[int, int]]:
    """The places, in both texts, of the most unique lines that have kept their order."""
    in_old, in_new = Counter(old), Counter(new)
    places = {line: at for at, line in enumerate(new) if in_old[line] == in_new[line] == 1}
    ends: list[int] = []  # for each length, the lowest place in `new` at which such a run ends
    ranked = []
    for old_at, line in enumerate(old):
        if (new_at := places.get(line)) is not None:
            rank = bisect_left(ends, new_at)
            ends[rank : rank + 1] = [new_at]
            ranked.append((rank, old_at, new_at))
    anchors: list[tuple[int, int]] = []
    for rank, old_at, new_at in reversed(ranked):
        if rank == len(ends) - len(anchors) - 1:
            anchors.append((old_at, new_at))
    return anchors[::-1]


def _in_hunks(lines: list[str]) -> list[str]:
    """Keeps the changed lines and their context, each stretch under its line numbers."""
    stretches: list[list[int]] = []
    for at in (at for at, line in enumerate(lines) if line[0] != " "):
        if not stretches or at - _CONTEXT > stretches[-1][1]:
            stretches.append([max(at - _CONTEXT, 0), 0])
        stretches[-1][1] = min(at + 1 + _CONTEXT, len(lines))
    old, new = ([0, *accumulate(line[0] != sign for line in lines)] for sign in "+-")
    kept = []
    for start, stop in stretches:
        kept.append(f"@@ -{_range(old[start], old[stop])} +{_range(new[start], new[stop])} @@")
        kept += lines[start:stop]
    return kept


def _range(before: int, last: int) -> str:
    """An empty range is named by the line before it."""
    return f"{before + 1 if last > before else before},{last - before}"
