"""`dsh-tui show`"""

import os
import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from ..core.catalog.lookup import find_session
from ..core.transcript.session import Moment, OpenSession
from ..render.export import event_lines
from .output import stores_of, warn
from .styles import has_colour


def run(args: Namespace) -> int:
    with closing(stores_of(args)) as stores:
        store, entry = find_session(stores, args.id)
        if args.follow:
            from ..core.engine.follow import follow

            moments = (session.now for session in follow(store, entry))
        else:
            moments = (now for now in [OpenSession.read(store, entry).now])
        with closing(moments):
            if args.json:
                _print_events(moments)
            else:
                _print_conversation(moments, args)
    return 0


def warn_of_damage(now: Moment) -> None:
    if (damage := now.log.findings.damage) and not now.running:
        warn(f"reading stops at seq {damage.seq}: {damage.detail}; see `dsh-tui inspect`")


def warn_of_garbling(now: Moment) -> None:
    if now.log.findings.garbling:
        warn("some of this log is not UTF-8, and is garbled; see `dsh-tui inspect`")


def _print_events(moments: Iterator[Moment]) -> None:
    printed, closed = 0, False
    for now in moments:
        if not printed:
            warn_of_garbling(now)
        if now.events > printed or not closed:
            warn_of_damage(now)
            sys.stdout.buffer.writelines(map(str.encode, event_lines(now, printed)))
            sys.stdout.buffer.flush()
            printed, closed = max(printed, now.events), not now.running


def _print_conversation(moments: Iterator[Moment], args: Namespace) -> None:
    from ..render.cards import DETAILS
    from ..render.terminal import Printer

    width = (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else None
    printer = Printer(width, has_colour(), DETAILS.index(args.tools), args.reasoning)
    for count, now in enumerate(moments):
        if not count:
            warn_of_garbling(now)
            sys.stdout.write(printer.title(now))
        sys.stdout.writelines(printer.news(now))
        sys.stdout.flush()
