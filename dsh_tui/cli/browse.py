"""`dsh-tui` with no command: the browser."""

import atexit
import os
import re
import sys
import time
from argparse import Namespace
from contextlib import ExitStack, closing
from difflib import get_close_matches
from threading import Thread
from typing import TYPE_CHECKING

from ..core.catalog.lookup import SessionLookupError, find_session
from ..core.errors import DshError
from ..core.language import PROGRAM, tr
from ..core.stores.discovery import default_locations
from ..core.stores.protocol import Store
from .arguments import COMMANDS
from .output import stores_of
from .streams import is_terminal
from .termination import GRACE_SECONDS, on_termination

if TYPE_CHECKING:
    from ..ui.app import Browser

_MEANT = (*COMMANDS, "--help", "--version")
"""What a word that is no path may have been meant as."""


def run(args: Namespace) -> int:
    for path in args.paths:
        if not os.path.exists(path) and (meant := get_close_matches(path, _MEANT, 1, 0.7)):
            raise DshError(
                tr(
                    "{path} does not exist; for the command, start with `{program} {command}`",
                    path=path,
                    command=meant[0],
                )
            )
    args.store = [*args.paths, *(args.store or ())]
    if args.demo and args.store:
        raise DshError(tr("--demo makes its own sessions; leave out the path, or --demo"))
    app = _browse(args, demo=args.demo)
    if app.return_value == "demo":
        args.session = None
        app = _browse(args, demo=True)
    return app.return_code or 0


def _find_start(store: Store, typed: str) -> tuple[str, int | None]:
    """The key and the seq that `ID` or `ID:SEQ` names. An id may itself hold a colon."""
    try:
        return find_session(store, typed)[1].key, None
    except SessionLookupError:
        if not (parts := re.fullmatch(r"(.+):([0-9]{1,16})", typed)):
            raise
    return find_session(store, parts[1])[1].key, int(parts[2])


def _browse(args: Namespace, *, demo: bool) -> "Browser":
    with ExitStack() as opened:
        if demo:
            from ..core.demo.store import demo_store

        store = opened.enter_context(demo_store() if demo else closing(stores_of(args)))
        key, seq = _find_start(store, args.session) if args.session else (None, None)
        if not (is_terminal(sys.stdin) and is_terminal(sys.stdout)):
            raise DshError(tr("the browser needs a terminal; in a pipe, use list, show or search"))
        if not is_terminal(sys.stderr):
            message = tr("the browser draws on standard error; start it without redirecting that")
            print(f"{PROGRAM}: {message}")  # where it can be seen
            raise DshError(message)
        from ..ui.launch import browser

        index, places = ":memory:" if demo else args.index, args.store or default_locations()
        app = opened.enter_context(
            browser(store, index, places=places, start_at=key, start_seq=seq, demo=demo)
        )

        def leave(status: int) -> None:
            app.exit(return_code=status)
            time.sleep(GRACE_SECONDS)  # without a terminal, Textual may never finish
            try:
                opened.close()
                atexit._run_exitfuncs()  # these remove the temporary folders that are left
            finally:
                os._exit(status)

        # An exception from a handler could land anywhere in the event loop, and hang it.
        with on_termination(lambda n: Thread(target=leave, args=[n], daemon=True).start()):
            app.run()
    return app
