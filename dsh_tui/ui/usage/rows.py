"""The rows of the Usage screen. They are made on the engine's thread."""

from collections.abc import Hashable

from msgspec import Struct

from ...core.language import tr
from ...core.reports.costs import TurnSpend
from ...core.reports.prices import Spend
from ...core.reports.usage import UsageGroup, UsageReport
from ...core.reports.usage_periods import PERIOD_UNITS, Period
from ...render.cards import gist
from ...render.message_cards import message_of


class UsageRow(Struct, frozen=True, gc=False):
    key: Hashable
    label: str
    note: str
    """Both may hold a log's text, which is not yet safe."""
    spend: Spend
    source: UsageGroup | TurnSpend


def group_rows(report: UsageReport) -> list[UsageRow]:
    """The latest period first."""
    groups = report.groups[::-1] if report.by in PERIOD_UNITS else report.groups
    return [UsageRow(one.key, *_names(one, report), one.spend, one) for one in groups]


def turn_rows(turns: list[TurnSpend]) -> list[UsageRow]:
    rows = []
    for one in turns:
        message = message_of(one.turn.opener) if one.turn and one.turn.opener else None
        label = tr("turn {number}", number=one.turn.number) if one.turn else tr("before turn 1")
        rows.append(
            UsageRow(one.seq, label, gist(message.text() if message else ""), one.spend, one)
        )
    return rows


def _names(group: UsageGroup, report: UsageReport) -> tuple[str, str]:
    info = group.session
    if group.name is None:
        return tr("unknown"), ""
    if isinstance(group.key, Period):
        return group.name, _period_note(group.key)
    if report.by == "project":
        return info.project, group.name
    if report.by == "session":
        kind = tr("subagent") if info.is_subagent else tr("fork") if info.is_fork else ""
        return gist(info.label), " · ".join(filter(None, (kind, info.project)))
    return group.name, ""


def _period_note(period: Period) -> str:
    day = period.first_day
    if period.unit == "day":
        weekdays = tr("Mon"), tr("Tue"), tr("Wed"), tr("Thu"), tr("Fri"), tr("Sat"), tr("Sun")
        return weekdays[day.weekday()]
    return tr("from {day}", day=day.isoformat()) if period.unit == "week" else ""
