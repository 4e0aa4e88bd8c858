"""Tells from `stat` alone that a file or folder has not changed."""

import os
import time

Stamp = tuple[int, int, int, int]
"""The inode, the size, and the times of the last write and the last change, in nanoseconds."""

_FINE_TICK_NS = 25_000_000
_COARSE_TICK_NS = 2_000_000_000


def stamp(path: str) -> Stamp | None:
    try:
        return stamp_of(os.stat(path))
    except (FileNotFoundError, NotADirectoryError):
        return None


def stamp_of(stat: os.stat_result) -> Stamp:
    return stat.st_ino, stat.st_size, stat.st_mtime_ns, stat.st_ctime_ns


def file_revision(stat: os.stat_result) -> str:
    return f"{stat.st_ino}:{stat.st_size}:{stat.st_mtime_ns}:{stat.st_ctime_ns}"


def database_revision(path: str) -> str:
    """Differs after each write to a SQLite database. Change times are left out: reads move them."""
    return str([taken and taken[:3] for taken in (stamp(path), stamp(f"{path}-wal"))])


def is_settled(taken: Stamp | None) -> bool:
    """Whether a further write must change the stamp: file times move in ticks."""
    if taken is None:
        return True
    modified = taken[2]
    tick = _FINE_TICK_NS if modified % 1_000_000_000 else _COARSE_TICK_NS
    return abs(time.time_ns() - modified) > tick
