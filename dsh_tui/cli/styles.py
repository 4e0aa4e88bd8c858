"""Colour for short commands, which would spend longer importing Rich than working."""

import os
import sys

BOLD, DIM, MATCH, NAME = "1", "2", "1;33", "36"
STATE_STYLES = {"ok": DIM, "running": "32", "interrupted": "33", "torn": "33"}
DAMAGED = "31"


def has_colour() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def styled(text: str, style: str) -> str:
    """`text` must be safe already."""
    return f"\x1b[{style}m{text}\x1b[0m" if text and has_colour() else text
