"""Comparing two strings, or two lists."""

from collections.abc import Sequence


def shared_start(first: Sequence[object], second: Sequence[object]) -> int:
    """How many of their leading members are equal."""
    count = 0
    for one, other in zip(first, second, strict=False):
        if one != other:
            break
        count += 1
    return count
