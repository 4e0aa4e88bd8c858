"""Keeps something up to date, however often it changes."""

from collections.abc import Awaitable, Callable

from textual.widget import Widget


class Refresher:
    """A running update is left to finish: restarted at each change, it might never show."""

    def __init__(self, owner: Widget, update: Callable[[], Awaitable[None]]) -> None:
        self._owner, self._update = owner, update
        self.is_stale = False
        """Another update will follow the running one."""
        self._running = False

    def request(self) -> None:
        self.is_stale = True
        if not self._running:
            self._running = True
            self._owner.run_worker(self._keep_up, group=self._update.__name__)  # type: ignore[arg-type]

    def cancel(self) -> None:
        self._owner.workers.cancel_group(self._owner, self._update.__name__)
        self.is_stale = self._running = False

    async def _keep_up(self) -> None:
        while self.is_stale:
            self.is_stale = False
            await self._update()
        self._running = False
