"""`dsh-tui show`"""

import sys
from argparse import Namespace
from collections.abc import Iterator
from contextlib import closing

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.language import tr
from ..core.sharing.notices import notices_about
from ..core.transcript.session import Moment, OpenSession
from ..render.export import event_lines, rewrite_notice
from .output import stores_of, warn
from .styles import has_colour, terminal_width

_Update = tuple[Moment, int | None]
"""A moment, and the seq from which it contradicts the one before, if it does."""


def run(args: Namespace) -> int:
    with closing(stores_of(args)) as stores:
        store, entry = find_session(stores, args.id)
        if args.follow:
            from ..core.engine.follow import follow_moments

            updates = follow_moments(store, entry)
        else:
            updates = ((now, None) for now in [OpenSession.read(store, entry).now])
        with closing(updates):
            if args.json:
                _print_events(_with_warnings(updates), args)
            else:
                _print_conversation(_with_warnings(updates), args)
    return 0


def _with_warnings(updates: Iterator[_Update]) -> Iterator[_Update]:
    """Says once what the log lacks."""
    said = set()
    for now, rewritten in updates:
        for notice in notices_about(
            now.info.entry, now.header, now.findings, is_written=now.running
        ):
            if notice not in said:
                said.add(notice)
                warn(notice)
        yield now, rewritten


def _wanted_seqs(now: Moment, args: Namespace) -> range | None:
    """The events that `--turn` or `--seq` picks. A range without an end stays open."""
    if args.seq:
        last = now.events + len(now.closers) - 1
        first, stop = args.seq.resolve(last)
        if first > last and not args.follow:
            raise DshError(
                tr("this session has no seq {seq}; its last is {last}", seq=first, last=last)
            )
        return range(first, stop)
    if not args.turn:
        return None
    last = now.turns[-1].number if now.turns else 0
    numbers = range(*args.turn.resolve(last))
    start = next((turn.seq for turn in now.turns if turn.number in numbers), None)
    if start is None:
        if args.follow:
            return range(0)
        raise DshError(
            tr("this session has no turn {turn}; its last is {last}", turn=numbers.start, last=last)
        )
    later = (turn.seq for turn in now.turns if turn.seq > start and turn.number not in numbers)
    return range(start, next(later, sys.maxsize))


def _print_events(updates: Iterator[_Update], args: Namespace) -> None:
    printed, closed = 0, False
    for now, rewritten in updates:
        if rewritten is not None:
            warn(rewrite_notice(rewritten))
            printed, closed = min(printed, rewritten), False
        if now.events > printed or not closed:
            wanted = _wanted_seqs(now, args)
            seqs = range(sys.maxsize) if wanted is None else wanted
            lines = event_lines(now, range(max(printed, seqs.start), seqs.stop))
            sys.stdout.buffer.writelines(map(str.encode, lines))
            sys.stdout.buffer.flush()
            printed, closed = now.events, not now.running


def _print_conversation(updates: Iterator[_Update], args: Namespace) -> None:
    from ..render.cards import DETAILS
    from ..render.terminal import Printer

    printer = Printer(terminal_width(), has_colour(), DETAILS.index(args.tools), args.reasoning)
    for count, (now, rewritten) in enumerate(updates):
        seqs = _wanted_seqs(now, args)
        if not count:
            sys.stdout.write(printer.title(now))
        if rewritten is not None:
            sys.stdout.write(printer.rewind(rewritten))
        sys.stdout.writelines(printer.news(now, seqs) if args.follow else printer.whole(now, seqs))
        sys.stdout.flush()
