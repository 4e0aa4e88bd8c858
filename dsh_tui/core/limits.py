"""Bounds on input. Reading a log stops at the first row that passes one."""

from collections.abc import Callable

MAX_LINE_BYTES = 128 * 2**20
MAX_LOG_BYTES = 2**30
"""For one log, both on disk and decompressed."""
MAX_ZIP_BYTES = 4 * 2**30
"""For all the logs of one ZIP, unpacked."""
MAX_EVENTS = 10_000_000
MAX_NESTING = 256
"""Levels of JSON in one row. Code that recurses a few frames per level stays within its stack."""
MAX_SOURCE_SEQS = 20_000_000
"""For the ranges of one log, once expanded."""
MAX_BAD_LINES = 100_000
MAX_BAD_FRAMES = 1_000
"""After so many bad lines or frames, the search for stranded events ends."""
MAX_SAFE_INTEGER = 2**53 - 1
"""The largest integer that JavaScript, and so the harness, keeps exactly."""
MAX_QUERY_CHARS = 100_000


def whole_number(
    error: Callable[[str], Exception], name: str, value: object, low: int, high: int
) -> int:
    if type(value) is not int or not low <= value <= high:
        raise error(f"{name} must be an integer from {low} to {high}, not {value!r}")
    return value
