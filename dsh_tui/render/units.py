"""Times, amounts and ranges of lines, as people read them. Any number is accepted."""

import time
from typing import TYPE_CHECKING

from ..core.language import tr

if TYPE_CHECKING:
    from ..core.log.files import LineRange

_HOUR, _DAY = 3_600, 86_400


def clock(unix_ms: int, pattern: str = "%Y-%m-%d %H:%M") -> str:
    """Local time."""
    try:
        return time.strftime(pattern, time.localtime(unix_ms // 1000))
    except (OverflowError, OSError, ValueError):
        return "?"


def age(unix_ms: int) -> str:
    if not unix_ms:
        return ""
    seconds = time.time() - unix_ms / 1000
    if seconds < -60:
        return clock(unix_ms, "%Y-%m-%d")
    if seconds >= 365 * _DAY:
        return tr("{years:.0f} y", years=seconds // (365 * _DAY))
    if seconds >= 30 * _DAY:
        return tr("{months:.0f} mo", months=seconds // (30 * _DAY))
    if seconds >= _DAY:
        return tr("{days:.0f} d", days=seconds // _DAY)
    if seconds >= _HOUR:
        return tr("{hours:.0f} h", hours=seconds // _HOUR)
    return tr("{minutes:.0f} min", minutes=seconds // 60) if seconds >= 60 else tr("now")


def duration(ms: float) -> str:
    if ms < 1000:
        return tr("{ms:.0f} ms", ms=max(ms, 0))
    if ms < 59_500:
        return tr("{seconds} s", seconds=f"{ms / 1000:.{1 if ms < 9_950 else 0}f}")
    minutes, seconds = divmod(round(ms / 1000), 60)
    if minutes < 60:
        if seconds:
            return tr("{minutes} min {seconds} s", minutes=minutes, seconds=seconds)
        return tr("{minutes} min", minutes=minutes)
    hours, minutes = divmod(minutes, 60)
    if minutes:
        return tr("{hours} h {minutes} min", hours=hours, minutes=minutes)
    return tr("{hours} h", hours=hours)


def part_read(lines: "LineRange") -> str:
    first, last, total = lines.first, lines.last, lines.total
    if last is None:
        return tr("from line {first:,}", first=first)
    if total is None:
        return tr("lines {first:,}–{last:,}", first=first, last=last)
    return tr("lines {first:,}–{last:,} of {total:,}", first=first, last=last, total=total)


def amount(number: int) -> str:
    """Such as 950, 4.1k, 41k or 1.2M."""
    if number >= 10**15:
        return tr("many")
    for size, unit in ((10**9, "G"), (10**6, "M"), (10**3, "k")):
        if number >= 0.9995 * size:  # or the next smaller unit would round it up to 1000
            return f"{number / size:.{1 if number < 9.95 * size else 0}f}{unit}"
    return str(number)
