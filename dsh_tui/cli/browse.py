"""`dsh-tui` with no command: the browser."""

import os
import signal
import sys
from argparse import Namespace
from contextlib import closing
from difflib import get_close_matches

from ..core.errors import DshError
from ..core.stores.discovery import default_locations
from ..core.stores.lookup import find_session
from .arguments import COMMANDS
from .output import stores_of


def run(args: Namespace) -> int:
    for path in args.paths:
        if not os.path.exists(path) and (meant := get_close_matches(path, COMMANDS, 1, 0.7)):
            raise DshError(
                f"{path} does not exist; for the command, start with `dsh-tui {meant[0]}`"
            )
    args.store = [*args.paths, *(args.store or ())]
    if args.demo and args.store:
        raise DshError("--demo makes its own sessions; leave out the path, or --demo")
    # So that closing the terminal still removes temporary files and child processes.
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda number, _: sys.exit(128 + number))
    return _demo(args) if args.demo else _stores(args)


def _stores(args: Namespace) -> int:
    with closing(stores_of(args)) as store:
        key = find_session(store, args.session)[1].key if args.session else None
        _need_terminal()
        from ..ui.launch import browser

        places = args.store or default_locations()
        with browser(store, args.index, places=places, start_at=key) as app:
            app.run()
    return _demo(args) if app.return_value == "demo" else app.return_code or 0


def _demo(args: Namespace) -> int:
    _need_terminal()
    from ..core.demo.store import demo_store
    from ..ui.launch import browser

    with demo_store() as store:
        key = find_session(store, args.session)[1].key if args.session else None
        with browser(store, ":memory:", start_at=key, demo=True) as app:
            app.run()
    return app.return_code or 0


def _need_terminal() -> None:
    if not (sys.stdin.isatty() and sys.stdout.isatty()):
        raise DshError("the browser needs a terminal; in a pipe, use list, show or search")
