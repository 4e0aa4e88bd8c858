"""`dsh-tui` with no command: the browser."""

import os
import signal
import sys
import threading
import time
from argparse import Namespace
from collections.abc import Callable
from contextlib import ExitStack, closing
from difflib import get_close_matches
from typing import TYPE_CHECKING

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.stores.discovery import default_locations
from .arguments import COMMANDS
from .output import stores_of

if TYPE_CHECKING:
    from ..ui.app import Browser

_GRACE_SECONDS = 2


def run(args: Namespace) -> int:
    for path in args.paths:
        if not os.path.exists(path) and (meant := get_close_matches(path, COMMANDS, 1, 0.7)):
            advice = f"for the command, start with `dsh-tui {meant[0]}`"
            raise DshError(f"{path} does not exist; {advice}")
    args.store = [*args.paths, *(args.store or ())]
    if args.demo and args.store:
        raise DshError("--demo makes its own sessions; leave out the path, or --demo")
    app = _browse(args, demo=args.demo)
    if app.return_value == "demo":
        args.session = None
        app = _browse(args, demo=True)
    return app.return_code or 0


def _browse(args: Namespace, *, demo: bool) -> "Browser":
    _on_termination(sys.exit)
    with ExitStack() as opened:
        if demo:
            from ..core.demo.store import demo_store

        store = opened.enter_context(demo_store() if demo else closing(stores_of(args)))
        key = find_session(store, args.session)[1].key if args.session else None
        if not (sys.stdin.isatty() and sys.stdout.isatty()):
            raise DshError("the browser needs a terminal; in a pipe, use list, show or search")
        if not sys.stderr.isatty():
            message = "the browser draws on standard error; start it without redirecting that"
            print(f"dsh-tui: {message}")  # where it can be seen
            raise DshError(message)
        from ..ui.launch import browser

        index, places = ":memory:" if demo else args.index, args.store or default_locations()
        app = opened.enter_context(browser(store, index, places=places, start_at=key, demo=demo))

        def leave(status: int) -> None:
            app.exit(return_code=status)
            time.sleep(_GRACE_SECONDS)  # without a terminal, Textual may never finish
            opened.close()
            os._exit(status)

        # An exception from a handler could land anywhere in the event loop, and hang it.
        _on_termination(lambda n: threading.Thread(target=leave, args=[n], daemon=True).start())
        app.run()
    return app


def _on_termination(leave: Callable[[int], object]) -> None:
    """So that closing the terminal still removes temporary files and child processes."""
    for name in ("SIGTERM", "SIGHUP"):
        if number := getattr(signal, name, None):
            signal.signal(number, lambda number, _: leave(128 + number))
