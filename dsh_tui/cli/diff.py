"""`dsh-tui diff`."""

import sys
from argparse import Namespace
from collections.abc import Iterable, Iterator

from ..core.catalog.lookup import find_session
from ..core.language import tr
from ..core.query.service import SessionQuery
from ..core.reports.changes import change_records, find_changes
from ..core.reports.forks import ForkComparison, compare_fork, fork_records
from ..render.cards import FULL, Card
from ..render.changes import (
    PlacedCard,
    change_cards,
    has_gap_between,
    note,
    parting_note,
    side_cards,
)
from ..render.terminal import Printer
from .indexing import synced_query
from .output import NOTHING_FOUND, print_json
from .styles import has_colour, terminal_width


def run(args: Namespace) -> int:
    with synced_query(args) as (store, query):
        key = find_session(store, args.id)[1].key
        return (_print_fork if args.fork else _print_changes)(query, key, args.json)


def _print_changes(query: SessionQuery, key: str, as_json: bool) -> int:
    changes = find_changes(query, key, wait=False)
    if as_json:
        for record in change_records(changes):
            print_json(record)
    else:
        _print_cards([note(changes.session.label, "bold"), *change_cards(changes)])
    return 0 if changes.files else NOTHING_FOUND


def _print_fork(query: SessionQuery, key: str, as_json: bool) -> int:
    comparison = compare_fork(query, key, wait=False)
    if as_json:
        for record in fork_records(comparison):
            print_json(record)
    else:
        _print_cards(_both_sides(comparison))
    return 0


def _both_sides(comparison: ForkComparison) -> Iterator[PlacedCard]:
    yield note(parting_note(comparison))
    source, fork = comparison.source, comparison.fork
    for title, side in (
        (tr("Source: {name}", name=source.session.label), source),
        (tr("Fork: {name}", name=fork.session.label), fork),
    ):
        yield PlacedCard(Card("rule", title, style="accent", facts=[(side.session.id, "muted")]))
        yield from side_cards(side, comparison.prices)


def _print_cards(cards: Iterable[PlacedCard]) -> None:
    printer, before = Printer(terminal_width(), has_colour(), FULL, reasoning=False), None
    for card in (placed.card for placed in cards):
        gap = "\n" if before and has_gap_between(before, card) else ""
        sys.stdout.write(gap + printer.card(card, FULL))
        before = card
