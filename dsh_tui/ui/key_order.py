"""Keys that arrive together, as over a slow link, take effect one after another.

Textual routes each key as it comes. One could then overtake the key before it, or reach the widget
that this key is about to take the focus from: the `q` of a filter's text would quit.
"""

import asyncio
from collections import deque
from contextlib import suppress
from typing import Any

from textual.app import App
from textual.events import Event, Key, Paste
from textual.message_pump import MessagePump
from textual.widgets import Input

_BURST_KEYS = 5
"""With so many waiting, nothing is painted: a held key must not outrun the screen."""
_PATIENCE_SECONDS = 1.0
"""How long to wait for one key, since a widget that it closes may never answer."""


class KeyOrder:
    def __init__(self, app: App[Any]) -> None:
        self._app = app
        self._keys: deque[Event] = deque()
        """The key that is taking effect, and then those that wait."""

    def admits(self, event: Event) -> bool:
        """Whether the event may take effect now. If not, it is posted again in its turn."""
        if not isinstance(event, Key | Paste) or event.is_forwarded:
            return True
        if not self._keys:
            self._app.run_worker(self._release(), group="keys")
        if not self._keys or event is not self._keys[0]:
            self._keys.append(event)
        return event is self._keys[0]

    async def _release(self) -> None:
        await self._finish_first()
        while 0 < len(self._keys) < _BURST_KEYS:
            await self._release_first()
        if self._keys:
            with self._app.batch_update():
                while self._keys:
                    await self._release_first()
            for screen in self._app.screen_stack:
                screen.refresh()  # the end of a batch does not paint what it held back

    def _join_typed_text(self) -> None:
        """Many characters for a box, as a terminal without bracketed paste sends, go in as one."""
        characters = []
        while self._keys and isinstance(key := self._keys[0], Key) and key.is_printable:
            characters.append(key.character or "")
            self._keys.popleft()
        if characters:
            self._keys.appendleft(Paste("".join(characters)))

    async def _release_first(self) -> None:
        app = self._app
        if len(self._keys) >= _BURST_KEYS and app.screen_stack and isinstance(app.focused, Input):
            self._join_typed_text()
        app.post_message(self._keys[0])
        await self._finish_first()

    async def _finish_first(self) -> None:
        """Wait until the focused widget and its ancestors have handled the first key.

        If that moves the focus, wait for the new widget and its ancestors too.
        """
        app, followed = self._app, None
        with suppress(TimeoutError):
            async with asyncio.timeout(_PATIENCE_SECONDS):
                await _caught_up(app)
                while app.screen_stack and followed is not (start := app.focused or app.screen):
                    for node in (*start.ancestors_with_self, app):
                        await _caught_up(node)
                    followed = start
        self._keys.popleft()


async def _caught_up(node: MessagePump) -> None:
    done = asyncio.Event()
    if node.call_later(done.set):
        await done.wait()
