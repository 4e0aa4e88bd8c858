"""What a reader sees of a moment, as text with single spaces."""

from dsh_tui.core.reports.changes import changes_of
from dsh_tui.core.slices import finish
from dsh_tui.core.transcript.overview import overview_of
from dsh_tui.render.cards import SHORT
from dsh_tui.render.describe import describe
from dsh_tui.render.overview_cards import overview_rows
from dsh_tui.render.plain import plain_rows


def _rows(cards):
    return [" ".join(row.split()) for card in cards for row in plain_rows(card, SHORT)]


def cards_of(now):
    return [describe(item, now) for item in now.timeline]


def conversation(now):
    return _rows(cards_of(now))


def overview(now, subagents=()):
    totals, files = finish(overview_of(now)), finish(changes_of(now)).files
    return _rows(card for card, _ in overview_rows(totals, files, now, 80, subagents))


def said(now):
    return [(card.label, card.parts[0].text) for card in cards_of(now) if card.role == "user"]
