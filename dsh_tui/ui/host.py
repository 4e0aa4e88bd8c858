"""What the app offers its screens and widgets: the engine, and ways to get about."""

import asyncio
import os
from collections.abc import Callable, Generator, Sequence
from contextlib import suppress
from typing import Any, TypeVar

from textual.app import App
from textual.dom import DOMNode
from textual.events import Event
from textual.notifications import SeverityLevel
from textual.screen import Screen
from textual.signal import Signal

from ..core.catalog.summary import SessionInfo
from ..core.engine.engine import Engine, Snapshot
from ..core.engine.requests import Work
from ..core.stores.protocol import Store
from ..core.transcript.session import OpenSession
from ..render.prose import load_renderers
from ..render.safe import safe_line
from .key_order import KeyOrder
from .preferences import Preferences

T = TypeVar("T")


class Host(App[str]):
    def __init__(self, engine: Engine, preferences: Preferences) -> None:
        # Told nothing, Textual answers NO_COLOR with shades of grey on its own background.
        super().__init__(ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.engine = engine
        self.preferences = preferences
        self.snapshot = Snapshot()
        self._key_order = KeyOrder(self)
        self.snapshot_changed: Signal[Snapshot] = Signal(self, "snapshot")
        self.sessions_changed: Signal[dict[str, SessionInfo]] = Signal(self, "sessions")
        self.session_changed: Signal[OpenSession] = Signal(self, "session")

    async def on_event(self, event: Event) -> None:
        if self._key_order.admits(event):
            await super().on_event(event)

    @property
    def _background_screens(self) -> list[Screen[Any]]:
        """Textual would repaint an opaque screen whenever the one that it hides changes."""
        stack = self._screen_stack
        is_covered = len(stack) > 1 and stack[-1].styles.background.a == 1
        return [] if is_covered else super()._background_screens

    @property
    def store(self) -> Store:
        """To be used on the engine's thread only."""
        return self.engine.store

    @property
    def sessions(self) -> dict[str, SessionInfo]:
        return self.snapshot.sessions

    async def ask(self, work: Callable[[], Generator[Any, None, T]] | Callable[[], T]) -> T:
        """Run `work` on the engine's thread; a generator is run in slices."""
        result: T = await self.request(lambda _: work())
        return result

    async def request(self, work: Work[T]) -> T:
        """Like `ask`, with a `Cancel` that fires if the awaiting task is cancelled."""
        return await asyncio.wrap_future(self.engine.ask(work))

    async def open(self, key: str) -> OpenSession:
        self.engine.ask(lambda _: load_renderers())
        return await asyncio.wrap_future(self.engine.open(key))

    def go_to(self, key: str, seq: int | None = None, marks: Sequence[str] = ()) -> None:
        """Show a session in the main screen's reader."""
        raise NotImplementedError

    def say(self, text: str, severity: SeverityLevel = "information", seconds: float = 4) -> None:
        self.notify(safe_line(text), severity=severity, timeout=seconds, markup=False)

    def copy(self, text: str, what: str) -> None:
        """Many terminals drop OSC 52 without a word, so the system clipboard gets it too."""
        text = text.encode(errors="replace").decode()
        self.copy_to_clipboard(text)
        if not self.is_headless:
            self.run_worker(lambda: _copy_to_system(text), thread=True, group="clipboard")
        self.say(f"Copied {what}", seconds=2)


def _copy_to_system(text: str) -> None:
    import pyperclip

    with suppress(pyperclip.PyperclipException, OSError):
        pyperclip.copy(text)


def host(node: DOMNode) -> Host:
    app = node.app
    assert isinstance(app, Host)
    return app
