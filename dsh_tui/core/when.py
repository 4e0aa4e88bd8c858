"""Reads the times that people type."""

import re
from datetime import date, datetime, time, timedelta

from .errors import DshError
from .language import tr

_UNIT_MINUTES = {"m": 1, "min": 1, "h": 60, "d": 24 * 60, "w": 7 * 24 * 60}
_DAYS_AGO = {"today": 0, "yesterday": 1}


def parse_when(text: str, *, end_of_day: bool = False) -> int:
    """A date, a time or an age, in Unix ms. A time without a zone is local."""
    typed = text.strip().lower()
    try:
        if re.fullmatch(r"\d{12,13}", typed):
            return int(typed)
        if (age := re.fullmatch(r"(\d+) ?([a-z]+)", typed)) and age[2] in _UNIT_MINUTES:
            ago = timedelta(minutes=int(age[1]) * _UNIT_MINUTES[age[2]])
            moment = datetime.now().astimezone() - ago
        elif typed in _DAYS_AGO or len(typed) <= len("2026-03-01"):
            day = (
                date.today() - timedelta(_DAYS_AGO[typed])
                if typed in _DAYS_AGO
                else date.fromisoformat(typed)
            )
            moment = datetime.combine(day, time(23, 59, 59, 999_000) if end_of_day else time.min)
        else:
            moment = datetime.fromisoformat(typed.upper())
        return _unix_ms(moment)
    except (ValueError, OverflowError, OSError):
        raise DshError(
            tr(
                "{text!r} is not a time; write it like 2026-03-01, 2026-03-01T14:30, yesterday, "
                "or an age such as 90m, 12h, 3d or 2w",
                text=text,
            )
        ) from None


def _unix_ms(moment: datetime) -> int:
    try:
        return round(moment.timestamp() * 1000)
    except (ValueError, OverflowError, OSError):  # Windows has local time only from 1970 to 3000
        return round(moment.replace(tzinfo=datetime.now().astimezone().tzinfo).timestamp() * 1000)
