"""A bar for each day, week or month, with a gap where nothing was used."""

import math
from collections.abc import Callable, Mapping
from typing import ClassVar

from rich.text import Text
from textual import events
from textual.message import Message
from textual.widget import Widget

from ...core.reports.usage_periods import Period
from ...render.usage import column_block

_NARROWEST, _WIDEST = 2, 7
"""Cells for a bar and the gap after it."""


class UsageChart(Widget):
    COMPONENT_CLASSES: ClassVar[set[str]] = {"chart--bar", "chart--current", "chart--scale"}
    ALLOW_SELECT = False

    class Picked(Message):
        def __init__(self, period: Period) -> None:
            super().__init__()
            self.period = period

    def __init__(self) -> None:
        super().__init__()
        self._sizes: Mapping[Period, float] = {}
        self._describe: Callable[[float], str] = str
        self._current: Period | None = None
        self._shown: list[Period] = []
        self._cells = _NARROWEST
        self._scale_cells = 0

    def show(self, sizes: Mapping[Period, float], describe: Callable[[float], str]) -> None:
        self._sizes, self._describe = sizes, describe
        self._scale_cells = max((len(describe(size)) for size in sizes.values()), default=0) + 2
        self.refresh()

    def point_at(self, period: Period | None) -> None:
        self._current = period
        self.refresh()

    def on_click(self, event: events.Click) -> None:
        at = (event.x - self._scale_cells) // self._cells
        if 0 <= at < len(self._shown) and self._shown[at] in self._sizes:
            self.post_message(self.Picked(self._shown[at]))

    def render(self) -> Text:
        if not self._sizes:
            return Text()
        self._choose_periods()
        height = max(self.size.height - 1, 1)
        peak = max(self._sizes.get(period, 0) for period in self._shown)
        eighths = {
            period: math.ceil(self._sizes.get(period, 0) / (peak or 1) * height * 8)
            for period in self._shown
        }
        bar, current, scale = (
            self.get_component_rich_style(f"chart--{name}") for name in ("bar", "current", "scale")
        )
        lines = []
        for row in reversed(range(height)):
            label = self._describe(peak) if row == height - 1 else "" if row else "0"
            line = Text.assemble((f"{label} ".rjust(self._scale_cells), scale))
            for period, level in eighths.items():
                block = column_block(level, row)
                style = current if period == self._current else bar
                line.append(block * (self._cells - 1) + " ", style)
            lines.append(line)
        return Text("\n", no_wrap=True).join([*lines, Text.assemble((self._axis(), scale))])

    def _choose_periods(self) -> None:
        """As many as fit, moved no further than it takes to show the current one."""
        numbers = [period.number for period in self._sizes]
        unit, first, last = next(iter(self._sizes)).unit, min(numbers), max(numbers)
        room = max(self.size.width - self._scale_cells, _WIDEST)
        self._cells = min(max(room // (last - first + 1), _NARROWEST), _WIDEST)
        count = min(room // self._cells, last - first + 1)
        end = self._shown[-1].number if self._shown and self._shown[-1].unit == unit else last
        if self._current:
            end = min(max(end, self._current.number), self._current.number + count - 1)
        end = min(max(end, first + count - 1), last)
        self._shown = [Period(unit, number) for number in range(end - count + 1, end + 1)]

    def _axis(self) -> str:
        """The current period under its bar, and the first and last where they leave it room."""
        width, count = self.size.width, len(self._shown)
        labels = []
        if self._current and self._current in self._shown:
            name = self._current.name
            x = self._scale_cells + self._shown.index(self._current) * self._cells
            x += (self._cells - 2) // 2
            fits = x + len(name) + 2 <= width
            labels.append((x, f"▲ {name}") if fits else (x - len(name) - 1, f"{name} ▲"))
        first, last = self._shown[0].name, self._shown[-1].name
        labels += [
            (self._scale_cells, first),
            (self._scale_cells + count * self._cells - 1 - len(last), last),
        ]
        axis = " " * width
        for x, label in labels:
            if x >= self._scale_cells - 1 and axis[x - 1 : x + len(label) + 1].isspace():
                axis = axis[:x] + label + axis[x + len(label) :]
        return axis
