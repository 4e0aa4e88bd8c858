"""Days, weeks and months in the local time zone."""

import time
from datetime import date
from typing import Literal

from msgspec import Struct

PeriodUnit = Literal["day", "week", "month"]
PERIOD_UNITS: tuple[PeriodUnit, ...] = ("day", "week", "month")
QUARTER_HOUR_MS = 900_000
"""In every time zone, a day begins at a multiple of this."""


class Period(Struct, frozen=True, gc=False):
    unit: PeriodUnit
    number: int
    """The next period has the next number."""

    @classmethod
    def at(cls, unix_ms: int, unit: PeriodUnit) -> "Period | None":
        """None for a time that no calendar has, which a damaged log may hold."""
        try:
            day = date(*time.localtime(unix_ms // 1000)[:3])
        except (OverflowError, OSError, ValueError):
            return None
        if unit == "month":
            return cls(unit, day.year * 12 + day.month - 1)
        return cls(unit, day.toordinal() if unit == "day" else (day.toordinal() - 1) // 7)

    @property
    def first_day(self) -> date:
        """A week begins on Monday."""
        if self.unit == "month":
            return date(self.number // 12, self.number % 12 + 1, 1)
        return date.fromordinal(self.number if self.unit == "day" else self.number * 7 + 1)

    @property
    def name(self) -> str:
        """2026-09-14, 2026-W38 or 2026-09, as ISO 8601 has them."""
        day = self.first_day
        if self.unit == "week":
            year, week, _ = day.isocalendar()
            return f"{year:04}-W{week:02}"
        return day.isoformat() if self.unit == "day" else day.isoformat()[:7]
