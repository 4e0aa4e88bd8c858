"""The Usage screen: totals, a chart and a table that leads from a day to its sessions and turns."""

from collections.abc import Hashable
from datetime import date, timedelta
from functools import partial
from typing import ClassVar

from msgspec import Struct, field
from rich.text import Text
from textual import events, on
from textual.app import ComposeResult
from textual.binding import BindingType
from textual.containers import Vertical
from textual.content import Content
from textual.widgets import Static

from ...core.catalog.scope import Scope
from ...core.errors import DshError
from ...core.language import tr
from ...core.reports.costs import TurnSpend, spend_by_turn
from ...core.reports.prices import Prices
from ...core.reports.usage import GROUPINGS, Grouping, GroupKey, UsageReport, find_usage, membership
from ...core.reports.usage_periods import Period
from ...core.transcript.session import OpenSession
from ...core.when import parse_when
from ...render import usage as words
from ...render.safe import safe_line
from ...render.units import amount
from ..host import host
from ..keys import key
from ..refresher import Refresher
from ..widgets.key_hints import KeyHints
from ..widgets.page import Page
from .chart import UsageChart
from .header import GROUPING_ACTIONS, grouping_tabs, totals
from .rows import UsageRow, group_rows, turn_rows
from .table import UsageTable

_RECENT_DAYS = {
    None: tr("all time"),
    30: tr("the last 30 days"),
    7: tr("the last 7 days"),
    1: tr("today"),
}


class _Level(Struct, eq=False):
    """What the screen shows after so many presses of Enter."""

    by: Grouping | None
    """None for the turns of the session in `within`."""
    within: dict[Grouping, GroupKey] = field(default_factory=dict)
    title: str = ""
    cursor: Hashable = None
    """The key of the row that was chosen."""


class UsageScreen(Page):
    CSS_PATH = "usage.tcss"
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", tr("Back"), tr("One level up, or leave the usage"), show=True),
        *(
            key(str(number), f"group('{by}')", GROUPING_ACTIONS[by], GROUPING_ACTIONS[by])
            for number, by in enumerate(GROUPINGS, 1)
        ),
        key("p", "period", tr("Period"), tr("All time, 30 days, 7 days or today"), show=True),
        key("t", "measure", tr("Tokens/cost"), tr("What the bars show"), show=True),
        key("left,h", "along(1)", tr("Earlier"), tr("The bar to the left")),
        key("right,l", "along(-1)", tr("Later"), tr("The bar to the right")),
    ]
    AUTO_FOCUS = "UsageTable"

    def __init__(self) -> None:
        super().__init__()
        self.table, self.chart = UsageTable(), UsageChart()
        self._box = Vertical(id="usage")
        self._groupings, self._totals = Static(id="groupings"), Static(id="totals")
        self._headings = Static(id="headings")
        self._levels = [_Level("day")]
        self._shown: tuple[_Level, UsageReport] | None = None
        self._days: int | None = None
        self._prefers_cost: bool | None = None
        self._prices: Prices | None = None
        self._session: OpenSession | None = None
        """Held while its turns show, so that the engine keeps following it."""
        self._refresher = Refresher(self, self._update_or_explain, rests=True)

    def compose(self) -> ComposeResult:
        with self._box:
            yield from (self._groupings, self._totals, self.chart, self._headings, self.table)
        yield KeyHints()

    def on_mount(self) -> None:
        self.table.placeholder = [Text(tr("Adding up…"))]
        host(self).snapshot_changed.subscribe(self, self._changed)
        host(self).session_changed.subscribe(self, self._changed)

    def on_screen_resume(self) -> None:
        self._prices = None  # the user may have edited them meanwhile
        self._ask_again()

    def on_screen_suspend(self) -> None:
        self._refresher.cancel()
        self._session = None

    def _changed(self, what: object) -> None:
        if self.is_active and (what is self._session or not isinstance(what, OpenSession)):
            self._refresher.request()

    def _ask_again(self) -> None:
        self._show_place()
        self._refresher.cancel()
        self._refresher.request()

    async def _update_or_explain(self) -> None:
        try:
            await self._update(self._levels[-1])
        except DshError as error:
            self._show_failure(str(error))

    async def _update(self, level: _Level) -> None:
        app, scope = host(self), Scope(since=self._since())
        self._prices = prices = self._prices or await app.ask(Prices)
        report = await app.report(
            lambda query, cancel: find_usage(
                query,
                scope,
                by=level.by or "session",
                within=level.within,
                prices=prices,
                wait=False,
                cancel=cancel,
            )
        )
        rows: list[UsageRow]
        if level.by:
            self._session, rows = None, await app.ask(lambda: group_rows(report))
        elif level.within["session"] not in app.sessions:
            raise DshError(tr("That session is no longer in the store."))
        else:
            self._session = await app.open(str(level.within["session"]))
            now, is_within = self._session.now, membership(level.within)
            requests = (
                one
                for one in now.own_requests()
                if scope.covers(one.time) and is_within(now.info, one)
            )
            rows = await app.ask(lambda: turn_rows(spend_by_turn(now, requests, prices)))
        is_new = self._shown is None or self._shown[0] is not level
        self._shown = level, report
        self._show(rows, report, from_top=is_new)
        if is_new and (at := self.table.index_of(level.cursor)):
            self.table.move_to(at)

    def _since(self) -> int | None:
        if self._days is None:
            return None
        return parse_when((date.today() - timedelta(self._days - 1)).isoformat())

    def _show(self, rows: list[UsageRow], report: UsageReport, *, from_top: bool) -> None:
        by_cost, currency = self._shows_cost(report), report.prices.currency
        sizes = {
            row.key: words.size_of(row.spend, by_cost=by_cost)
            for row in rows
            if isinstance(row.key, Period)
        }
        self.chart.set_class(not sizes, "-empty")
        self.chart.show(sizes, partial(words.money, currency=currency) if by_cost else _tokens)
        self.table.placeholder = [Text(tr("No request with token counts was found."))]
        self.table.show(rows, currency, by_cost=by_cost, bars=not sizes, from_top=from_top)
        self._totals.update(totals(report))
        self._box.border_subtitle = Content(self._footnote(report))
        self._follow_cursor()
        self._show_headings()
        self.refresh_bindings()

    def _show_failure(self, message: str) -> None:
        self._shown = None
        self.chart.add_class("-empty")
        self.table.placeholder = []
        self.table.set_rows([])
        self._totals.update(Content.styled(safe_line(message), "$text-error"))
        self._show_headings()

    def _shows_cost(self, report: UsageReport) -> bool:
        if self._prefers_cost is None:
            return words.mostly_priced(report.total)
        return self._prefers_cost

    def _footnote(self, report: UsageReport) -> str:
        snapshot = host(self).snapshot
        if not snapshot.indexing:
            return words.estimate_note(report.prices)
        return tr(
            "Estimates from {done:,} of {total:,} sessions so far, at the prices of {month}.",
            done=snapshot.indexed,
            total=snapshot.to_index,
            month=report.prices.as_of,
        )

    def _show_place(self) -> None:
        start = tr("Usage, {period}", period=_RECENT_DAYS[self._days])
        titles = [start, *(level.title for level in self._levels[1:])]
        self._box.border_title = Content.styled(safe_line(" › ".join(titles)), "bold")
        self._groupings.update(grouping_tabs(self._levels[-1].by))

    @on(UsageTable.Resized)
    def _show_headings(self) -> None:
        self._headings.update(self.table.headings() if self.table.rows else "")

    def on_click(self, event: events.Click) -> None:
        if by := event.style.meta.get("grouping"):
            self.action_group(by)

    @on(UsageTable.Highlighted)
    def _follow_cursor(self) -> None:
        row = self.table.current
        self.chart.point_at(row.key if row and isinstance(row.key, Period) else None)

    @on(UsageChart.Picked)
    def _follow_chart(self, event: UsageChart.Picked) -> None:
        self.table.move_to(self.table.index_of(event.period) or 0)

    @on(UsageTable.Chosen)
    def _go_deeper(self) -> None:
        row, level = self.table.current, self._levels[-1]
        if row is None or self._shown is None or self._shown[0] is not level:
            return  # these rows are about to be replaced
        if isinstance(row.source, TurnSpend):
            host(self).go_to(str(level.within["session"]), row.source.seq)
        elif level.by:
            level.cursor, within = row.key, level.within | {level.by: row.source.key}
            self._levels.append(
                _Level(None if "session" in within else "session", within, row.label)
            )
            self._ask_again()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        return action != "along" or not self.chart.has_class("-empty")

    def action_back(self) -> None:
        if len(self._levels) == 1:
            self.app.pop_screen()
        else:
            self._levels.pop()
            self._ask_again()

    def action_group(self, by: Grouping) -> None:
        level = self._levels[-1]
        self._levels[-1] = _Level(by, level.within, level.title)
        self._ask_again()

    def action_period(self) -> None:
        choices = list(_RECENT_DAYS)
        self._days = choices[(choices.index(self._days) + 1) % len(choices)]
        self._ask_again()

    def action_measure(self) -> None:
        if self._shown:
            report = self._shown[1]
            self._prefers_cost = not self._shows_cost(report)
            self._show(list(self.table.rows), report, from_top=False)

    def action_along(self, rows: int) -> None:
        self.table.action_move(rows)


def _tokens(count: float) -> str:
    return tr("{amount} tok", amount=amount(int(count)))
