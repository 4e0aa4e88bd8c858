"""What the app offers its screens and widgets: the engine, and ways to get about."""

import asyncio
import os
import time
from collections.abc import Callable, Generator, Sequence
from typing import Any, TypeVar

from rich.console import RenderableType
from textual.app import App, SuspendNotSupported
from textual.dom import DOMNode
from textual.events import Event, Key, Paste
from textual.notifications import SeverityLevel
from textual.signal import Signal
from textual.widgets import Input

from ..core.catalog.summary import SessionInfo
from ..core.engine.engine import Engine, EngineSnapshot, Report
from ..core.engine.requests import Work
from ..core.errors import DshError
from ..core.language import paragraph, tr, translated
from ..core.stores.protocol import Store
from ..core.transcript.session import OpenSession
from ..render.prose import load_renderers
from ..render.safe import safe_line
from .key_order import KeyOrder
from .keyboard import terminal_driver
from .preferences import Preferences
from .text_entry import fit_to_box, reveal_cursor

T = TypeVar("T")

ERROR_STATUS = 2
_EXCERPT_CHARS = 40


class Host(App[str]):
    def __init__(self, engine: Engine, preferences: Preferences) -> None:
        # Told nothing, Textual answers NO_COLOR with shades of grey on its own background.
        super().__init__(terminal_driver(), ansi_color=True if os.environ.get("NO_COLOR") else None)
        self.engine = engine
        self.preferences = preferences
        self.snapshot = EngineSnapshot()
        self._key_order = KeyOrder(self)
        self._last_notice = ("", 0.0)
        self._has_crashed = False
        self.snapshot_changed: Signal[EngineSnapshot] = Signal(self, "snapshot")
        self.sessions_changed: Signal[dict[str, SessionInfo]] = Signal(self, "sessions")
        self.session_changed: Signal[OpenSession] = Signal(self, "session")

    async def on_event(self, event: Event) -> None:
        if not self._key_order.admits(event):
            return
        if isinstance(event, Key):
            self.engine.note_keystroke()
        box = self.focused if self.screen_stack else None
        if isinstance(event, Key | Paste) and not event.is_forwarded and isinstance(box, Input):
            event, warning = fit_to_box(event, box, self.clipboard)
            if warning:
                self.say(warning, "warning")
        await super().on_event(event)
        if isinstance(event, Paste) and isinstance(box, Input):
            box.call_after_refresh(reveal_cursor, box)

    def panic(self, *renderables: RenderableType) -> None:
        self._has_crashed = True
        super().panic(*renderables)

    @property
    def return_code(self) -> int | None:
        """After a crash Textual gives 1 or nothing, which scripts read as no match, or success."""
        code = super().return_code
        return ERROR_STATUS if self._has_crashed or code == 1 else code

    @property
    def store(self) -> Store:
        """To be used on the engine's thread only."""
        return self.engine.store

    @property
    def sessions(self) -> dict[str, SessionInfo]:
        return self.snapshot.sessions

    async def ask(self, work: Callable[[], Generator[Any, None, T] | T]) -> T:
        """Run `work` on the engine's thread; a generator is run in slices."""
        result: T = await self.request(lambda _: work())
        return result

    async def request(self, work: Work[T]) -> T:
        """Like `ask`, with a `Cancel` that fires if the awaiting task is cancelled."""
        return await asyncio.wrap_future(self.engine.ask(work))

    async def report(self, build: Report[T]) -> T:
        """Like `request`, for work that reads the index."""
        return await asyncio.wrap_future(self.engine.report(build))

    async def open(self, key: str) -> OpenSession:
        self.engine.ask(lambda _: load_renderers())
        return await asyncio.wrap_future(self.engine.open(key))

    def go_to(self, key: str, seq: int | None = None, marks: Sequence[str] = ()) -> None:
        """Show a session in the main screen's reader."""
        raise NotImplementedError

    def say(self, text: str, severity: SeverityLevel = "information", seconds: float = 4) -> None:
        """Show a notice, unless the same one is still showing."""
        last, until = self._last_notice
        if text != last or time.monotonic() > until:
            self._last_notice = text, time.monotonic() + seconds
            self.notify(
                safe_line(translated(text)), severity=severity, timeout=seconds, markup=False
            )

    def write_to_terminal(self, sequence: str) -> None:
        """Between frames. Textual has no public way to do so."""
        if self._driver:
            self._driver.write(sequence)

    def copy_to_clipboard(self, text: str) -> None:
        """Textual calls this for Ctrl+C."""
        self.copy(text)

    def copy(self, text: str, advice: str = "") -> None:
        """Copy by every means there is, and say what is known to have worked, then `advice`."""
        text = text.encode(errors="replace").decode()
        super().copy_to_clipboard(text)  # asks the terminal, which never says whether it did
        self.run_worker(self._copy_outside(text, advice), group="clipboard")

    async def _copy_outside(self, text: str, advice: str) -> None:
        from .clipboard import copy_outside

        reached = None if self.is_headless else await asyncio.to_thread(copy_outside, text)
        start = safe_line(text[: 10 * _EXCERPT_CHARS])
        start = start if len(start) <= _EXCERPT_CHARS else start[:_EXCERPT_CHARS] + "…"
        if reached == "system":
            notice = tr("Copied “{text}”.", text=start)
        elif reached == "tmux":
            notice = tr("“{text}” is in tmux's paste buffer.", text=start)
        else:
            notice = tr(
                "Asked the terminal to copy “{text}”. If nothing pastes, allow it clipboard"
                " access (OSC 52), or select with Shift and the mouse.",
                text=start,
            )
        self.say(paragraph((notice, advice)), seconds=2 if reached and not advice else 5)

    def hand_over_terminal(self, work: Callable[[], object]) -> None:
        """Leave the screen to `work`, such as a pager, and come back. A failure is shown."""
        problem = ""
        try:
            with self.suspend():
                # Caught inside, or the app would not get the terminal back.
                try:
                    work()
                except (DshError, OSError) as error:
                    problem = str(error)
        except SuspendNotSupported:
            problem = tr("Other programs can only be opened from a terminal.")
        if problem:
            self.say(problem, "warning", seconds=8)


def host(node: DOMNode) -> Host:
    app = node.app
    assert isinstance(app, Host)
    return app
