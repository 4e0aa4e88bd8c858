"""`dsh-tui usage`."""

import sys
from argparse import Namespace

from ..core.catalog.lookup import short_ids
from ..core.config import config_path
from ..core.language import tr
from ..core.reports.prices import Prices, Spend
from ..core.reports.usage import UsageGroup, UsageReport, find_usage, group_record
from ..render import usage as words
from .filters import scope_of, warn_of_unknown_project
from .indexing import synced_query
from .output import NOTHING_FOUND, print_json, warn
from .styles import BOLD, DIM, NAME, styled
from .table import TableCell, print_table

_NUMBER_COLUMNS = range(1, 6)
_BAR_CELLS = 20


def run(args: Namespace) -> int:
    scope, prices = scope_of(args), Prices()
    with synced_query(args) as (_, query):
        sessions = query.sessions()
        report = find_usage(query, scope, by=args.by, prices=prices, wait=False)
    warn_of_unknown_project(scope, sessions)
    if args.json:
        for group in report.groups:
            print_json(group_record(group, report))
    elif report.groups:
        ids = short_ids(info.id for info in sessions) if args.by == "session" else {}
        _print_groups(report, ids)
        _print_notes(report)
    elif sessions:
        warn(tr("no request with token counts was found"))
    return 0 if report.groups else NOTHING_FOUND


def _print_groups(report: UsageReport, ids: dict[str, str]) -> None:
    first, last = {
        "day": (tr("DAY"), ""),
        "week": (tr("WEEK"), ""),
        "month": (tr("MONTH"), ""),
        "model": (tr("MODEL"), ""),
        "project": (tr("PROJECT"), tr("FOLDER")),
        "session": (tr("SESSION"), tr("TITLE")),
    }[report.by]
    by_cost, currency = words.mostly_priced(report.total), report.prices.currency
    largest = max(words.size_of(group.spend, by_cost=by_cost) for group in report.groups) or 1

    def ends(group: UsageGroup) -> tuple[str, TableCell]:
        info = group.session
        if report.by == "session":
            return ids.get(info.id, info.id), (info.label, "")
        if report.by == "project":
            return info.project, (group.name or "", DIM)
        share = words.size_of(group.spend, by_cost=by_cost) / largest
        return group.name or "", (words.bar(share, _BAR_CELLS) if sys.stdout.isatty() else "", DIM)

    rows = []
    for group in report.groups:
        name, end = ends(group)
        rows.append([(name or tr("unknown"), NAME), *_numbers(group.spend, currency, ""), end])
    rows.append([(tr("total"), BOLD), *_numbers(report.total, currency, BOLD), ("", "")])
    numbers = tr("REQUESTS"), tr("UNCACHED"), tr("CACHED"), tr("OUTPUT"), tr("EST. COST")
    print_table([first, *numbers, last], rows, right=_NUMBER_COLUMNS)


def _numbers(spend: Spend, currency: str, style: str) -> list[TableCell]:
    texts = f"{spend.requests:,}", *words.token_texts(spend.usage), words.cost_text(spend, currency)
    return [(text, style) for text in texts]


def _print_notes(report: UsageReport) -> None:
    print()
    print(styled(words.estimate_note(report.prices), DIM))
    if report.unpriced:
        print(words.unpriced_note(report.unpriced))
        print(styled(tr("You can add [[prices]] to {path}.", path=config_path()), DIM))
