"""Bounds on what a log may hold. Reading stops at the first row that passes one."""

MAX_LINE_BYTES = 128 * 2**20
MAX_LOG_BYTES = 2**30
"""For one log, both on disk and decompressed."""
MAX_SOURCE_SEQS = 10_000_000
"""For the ranges of one event, once expanded."""
MAX_SAFE_INTEGER = 2**53 - 1
"""The largest integer that JavaScript, and so the harness, keeps exactly."""
