"""Keeps something up to date, however often it changes."""

import asyncio
import time
from collections.abc import Awaitable, Callable

from textual.widget import Widget
from textual.worker import Worker

_REST_FACTOR = 4


class Refresher:
    """A running update is left to finish: restarted at each change, it might never show."""

    def __init__(
        self, owner: Widget, update: Callable[[], Awaitable[None]], *, rests: bool = False
    ) -> None:
        """With `rests`, updates take at most a fifth of the time while a store keeps changing."""
        self._owner, self._update, self._rests = owner, update, rests
        self._is_stale = False
        """Another update will follow the running one."""
        self._worker: Worker[None] | None = None

    @property
    def is_running(self) -> bool:
        return self._worker is not None and not self._worker.is_finished

    def request(self) -> None:
        self._is_stale = True
        if not self.is_running:
            self._worker = self._owner.run_worker(self._keep_up)

    def cancel(self) -> None:
        if self._worker:
            self._worker.cancel()
        self._is_stale, self._worker = False, None

    async def _keep_up(self) -> None:
        while self._is_stale:
            self._is_stale = False
            started = time.monotonic()
            await self._update()
            if self._rests:
                await asyncio.sleep((time.monotonic() - started) * _REST_FACTOR)
