"""Colour for short commands, which would spend longer importing Rich than working."""

import os
import sys

BOLD, DIM, MATCH, NAME = "1", "2", "1;33", "36"
STATE_STYLES = {"ok": DIM, "running": "32", "interrupted": "33", "torn": "33"}
DAMAGED = "31"


def styled(text: str, style: str) -> str:
    """`text` must be safe already."""
    if not text or not sys.stdout.isatty() or os.environ.get("NO_COLOR"):
        return text
    return f"\x1b[{style}m{text}\x1b[0m"
