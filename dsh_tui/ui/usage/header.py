"""The top of the Usage screen: the groupings to choose from, and the totals."""

from textual.content import Content
from textual.style import Style

from ...core.language import tr, tr_count
from ...core.reports.usage import GROUPINGS, Grouping, UsageReport
from ...render import usage as words

_NAMES: dict[Grouping, str] = {
    "day": tr("day"),
    "week": tr("week"),
    "month": tr("month"),
    "project": tr("project"),
    "model": tr("model"),
    "session": tr("session"),
}
GROUPING_ACTIONS: dict[Grouping, str] = {
    "day": tr("Group by day"),
    "week": tr("Group by week"),
    "month": tr("Group by month"),
    "project": tr("Group by project"),
    "model": tr("Group by model"),
    "session": tr("Group by session"),
}


def grouping_tabs(current: Grouping | None) -> Content:
    """A click on one has its name as `grouping` in the meta of the event's style."""
    tabs = []
    for number, by in enumerate(GROUPINGS, 1):
        style = "bold reverse" if by == current else "$foreground-muted"
        tab = Content.styled(f" {number} {_NAMES[by]} ", style)
        tabs.append(tab.stylize(Style.from_meta({"grouping": by})))
    return Content(" ").join(tabs)


def totals(report: UsageReport) -> Content:
    total = report.total
    if not total.requests:
        return Content()
    uncached, cached, output = words.token_texts(total.usage)
    counts = tr_count(
        "{count:,} request · {input} uncached · {cached} cached · {output} output",
        "{count:,} requests · {input} uncached · {cached} cached · {output} output",
        total.requests,
        input=uncached,
        cached=cached,
        output=output,
    )
    lines = [
        Content.assemble((words.cost_text(total, report.prices.currency), "bold"), "  ", counts)
    ]
    if report.unpriced:
        lines.append(Content.styled(words.unpriced_note(report.unpriced), "$text-warning"))
    return Content("\n").join(lines)
