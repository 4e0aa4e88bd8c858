"""The time, as logs count it."""

import time


def unix_ms() -> int:
    return time.time_ns() // 1_000_000
