"""Keeps something up to date, however often it changes."""

from collections.abc import Awaitable, Callable

from textual.widget import Widget
from textual.worker import Worker


class Refresher:
    """A running update is left to finish: restarted at each change, it might never show."""

    def __init__(self, owner: Widget, update: Callable[[], Awaitable[None]]) -> None:
        self._owner, self._update = owner, update
        self.is_stale = False
        """Another update will follow the running one."""
        self._worker: Worker[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    def request(self) -> None:
        self.is_stale = True
        if not self.is_running:
            self._worker = self._owner.run_worker(self._keep_up)

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()
        self.is_stale, self._worker = False, None

    async def _keep_up(self) -> None:
        while self.is_stale:
            self.is_stale = False
            await self._update()
