"""What every command needs: its stores, and safe ways to print."""

import sys
from argparse import Namespace
from typing import Any

from ..core.log import jsontext
from ..core.stores.discovery import discover_stores, open_store
from ..core.stores.protocol import Store
from ..render.safe import safe_json
from .streams import warn as warn

NOTHING_FOUND = 1
"""The exit status that grep has for that."""


def stores_of(args: Namespace) -> Store:
    """What `--store` names, or else the harness's default locations. The caller closes it."""
    return open_store(*args.store) if args.store else discover_stores()


def print_json(value: Any) -> None:
    """One line of JSON Lines, which is UTF-8 in every locale."""
    sys.stdout.buffer.write(safe_json(jsontext.dumps(value).decode()).encode() + b"\n")
