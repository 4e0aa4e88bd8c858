"""The app: passes the engine's changes on to the screens, and switches between those."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding, BindingType
from textual.message import Message
from textual.screen import Screen

from ..core.engine.engine import Change, Engine, Snapshot
from ..core.errors import DshError
from ..core.language import PROGRAM, tr
from ..render.safe import safe_line
from . import themes
from .host import ERROR_STATUS, Host
from .keys import key
from .preferences import Preferences
from .sessions.screen import WIDE_CELLS, MainScreen
from .welcome import WelcomeScreen

if TYPE_CHECKING:
    from .search.screen import SearchScreen


class EngineChanged(Message):
    def __init__(self, change: Change) -> None:
        super().__init__()
        self.change = change

    def can_replace(self, message: Message) -> bool:
        return isinstance(message, EngineChanged) and (
            message.change is self.change or type(message.change) is type(self.change) is Snapshot
        )


class Browser(Host):
    TITLE = "dsh-tui"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_CELLS, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("slash", "search", tr("Search"), tooltip=tr("Search all sessions")),
        Binding(
            "i", "inspect", tr("Inspect"), tooltip=tr("What a crash left, and what resuming writes")
        ),
        Binding(
            "I", "survey", tr("Check store"), show=False, tooltip=tr("Sessions that need attention")
        ),
        Binding("question_mark,f1", "help", tr("Help"), tooltip=tr("This list of keys")),
        Binding(
            "ctrl+p",
            "command_palette",
            tr("Commands"),
            show=False,
            tooltip=tr("All actions, themes"),
        ),
        key("ctrl+z", "stop", tr("Suspend"), tr("To the shell; fg comes back"), priority=True),
        Binding("q", "quit", tr("Quit"), tooltip=tr("Leave dsh-tui")),
        Binding(
            "ctrl+q", "quit", tr("Quit"), show=False, tooltip=tr("Leave dsh-tui"), priority=True
        ),
    ]

    def __init__(
        self,
        engine: Engine,
        preferences: Preferences,
        *,
        name: str,
        places: Sequence[str] = (),
        start_at: str | None = None,
        start_seq: int | None = None,
    ) -> None:
        super().__init__(engine, preferences)
        self.main = MainScreen(name)
        self._places = places or [name]
        self._start_at, self._start_seq = start_at, start_seq
        self._search: SearchScreen | None = None
        for theme in (themes.DARK, themes.LIGHT):
            self.register_theme(theme)
        saved = preferences.get("theme")
        self.theme = saved if saved in list(self.available_themes) else themes.DARK.name

    def get_default_screen(self) -> Screen[None]:
        return self.main

    def on_load(self) -> None:
        self.engine.start(lambda change: self.post_message(EngineChanged(change)))

    def on_mount(self) -> None:
        self.theme_changed_signal.subscribe(self, self._remember_theme)

    def _remember_theme(self, _: object) -> None:
        if self.theme != self.preferences.get("theme", themes.DARK.name):
            self.preferences["theme"] = self.theme

    def on_engine_changed(self, message: EngineChanged) -> None:
        change = message.change
        if isinstance(change, DshError):
            self.exit(return_code=ERROR_STATUS, message=Text(safe_line(f"{PROGRAM}: {change}")))
        elif isinstance(change, Exception):
            raise change
        elif isinstance(change, Snapshot):
            self._take_snapshot(change)
        else:
            self.session_changed.publish(change)

    def _take_snapshot(self, snapshot: Snapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if snapshot.sessions is not before.sessions:
            self.sessions_changed.publish(snapshot.sessions)
        self.snapshot_changed.publish(snapshot)
        if not snapshot.sessions and not before.listed:
            self.push_screen(WelcomeScreen(self._places))
        elif snapshot.sessions or before.sessions:
            if any(isinstance(screen, WelcomeScreen) for screen in self.screen_stack):
                self._back_to_main()
            for problem in set(snapshot.problems) - set(before.problems):
                self.say(problem, "warning", seconds=15)
        if self._start_at in snapshot.sessions:
            key, self._start_at = self._start_at, None
            self.go_to(key, self._start_seq)

    def go_to(self, key: str, seq: int | None = None, marks: Sequence[str] = ()) -> None:
        self._back_to_main()
        self.main.go_to(key, seq, marks)

    def _back_to_main(self) -> None:
        while len(self.screen_stack) > 1:
            self.pop_screen()

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "stop":
            return os.name == "posix"
        if action == "search" and self.screen is self._search:
            return False
        return bool(self.sessions) or action not in ("search", "inspect", "survey")

    def action_search(self) -> None:
        # Screens that not every run needs load on first use, which keeps start-up short.
        from .search.screen import SearchScreen

        if self._search is None:
            self._search = SearchScreen()
            self.install_screen(self._search, "search")
        self._back_to_main()
        self._search.come_from(self.main.shown)
        self.push_screen(self._search)

    def action_inspect(self) -> None:
        self._inspect(self.main.shown)

    def action_survey(self) -> None:
        self._inspect(None)

    def _inspect(self, key: str | None) -> None:
        from .inspector.screen import InspectorScreen

        self._back_to_main()
        self.push_screen(InspectorScreen(key))

    def action_stop(self) -> None:
        from .programs import stop_until_continued

        self.hand_over_terminal(stop_until_continued)

    def action_help(self) -> None:
        from .help import HelpScreen

        self.push_screen(HelpScreen(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from .palette import bound_commands

        yield from bound_commands(screen)
        yield SystemCommand("Theme", "Choose a dark or light theme", self.action_change_theme)
