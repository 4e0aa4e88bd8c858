"""Tells someone who is looking elsewhere that a session needs them: a bell, and the title."""

from collections.abc import Callable, Mapping

from ..core.catalog.summary import SessionInfo
from ..core.language import PROGRAM, tr_count

_SAVE_TITLE, _RESTORE_TITLE = "\x1b[22;2t", "\x1b[23;2t"
_BELL = "\a"


class Alerts:
    def __init__(self, write: Callable[[str], object]) -> None:
        """`write` sends text to the terminal."""
        self._write = write
        self._in_need: set[str] = set()
        self._unread_since_start: set[str] | None = None
        """If these turn out to need the user, that is not news."""
        self._count_in_title = 0

    def update(self, sessions: Mapping[str, SessionInfo], *, enabled: bool) -> None:
        if self._unread_since_start is None:
            self._unread_since_start = set(sessions)
        in_need = {key for key, info in sessions.items() if info.needs_user}
        if enabled and in_need - self._in_need - self._unread_since_start:
            self._write(_BELL)
        self._in_need = in_need
        self._unread_since_start = {
            key for key in self._unread_since_start if key in sessions and not sessions[key].summary
        }
        self._show_count(len(in_need) if enabled else 0)

    def restore_title(self) -> None:
        self._show_count(0)

    def _show_count(self, count: int) -> None:
        before, self._count_in_title = self._count_in_title, count
        if count == before:
            return
        title = PROGRAM
        if count:
            title = tr_count(
                "({count}) needs you · {program}", "({count}) need you · {program}", count
            )
        if not before:
            self._write(_SAVE_TITLE)
        self._write(f"\x1b]2;{title}\x1b\\")  # even for 0: not every terminal can restore a title
        if not count:
            self._write(_RESTORE_TITLE)
