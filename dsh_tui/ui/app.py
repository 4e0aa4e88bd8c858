"""The app: passes the engine's changes on to the screens, and switches between those."""

import os
from collections.abc import Iterable, Sequence
from typing import TYPE_CHECKING, Any, ClassVar

from rich.text import Text
from textual.app import SystemCommand
from textual.binding import BindingType
from textual.command import CommandPalette
from textual.events import Key
from textual.message import Message
from textual.screen import Screen
from textual.theme import ThemeProvider

from ..core.engine.engine import Change, Engine, EngineSnapshot
from ..core.errors import DshError
from ..core.language import PROGRAM, tr, translated
from ..render.safe import safe_line, safe_text
from . import themes
from .alerts import Alerts
from .host import ERROR_STATUS, Host
from .keys import key
from .preferences import Preferences
from .reader_keys import reader_bindings, run_from_list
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
            message.change is self.change
            or type(message.change) is type(self.change) is EngineSnapshot
        )


class Browser(Host):
    TITLE = "dsh-tui"
    CSS_PATH = "app.tcss"
    HORIZONTAL_BREAKPOINTS = [(0, "-narrow"), (WIDE_CELLS, "-wide")]  # noqa: RUF012
    BINDINGS: ClassVar[list[BindingType]] = [
        key("u", "usage", tr("Usage"), tr("Tokens and their cost, across sessions"), show=True),
        key("slash", "search", tr("Search"), tr("Search all sessions"), show=True),
        key(
            "i",
            "inspect",
            tr("Inspect"),
            tr("What a crash left, and what resuming writes"),
            show=True,
        ),
        key("I", "survey", tr("Check store"), tr("Crashed, damaged or refused sessions")),
        key("question_mark,f1", "help", tr("Help"), tr("This list of keys"), show=True),
        # VS Code and Zellij keep Ctrl+P for themselves, and a text box takes `>`.
        key(
            "ctrl+p,greater_than_sign,f9",
            "command_palette",
            tr("Commands"),
            tr("All actions, themes"),
            priority=True,
        ),
        key("ctrl+z", "stop", tr("Suspend"), tr("To the shell; fg comes back"), priority=True),
        key("q", "quit", tr("Quit"), tr("Leave {program}"), show=True),
        key("ctrl+q", "quit", tr("Quit"), tr("Leave {program}"), priority=True),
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
        self._alerts = Alerts(self.write_to_terminal)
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
        self.app_suspend_signal.subscribe(
            self, lambda _: self._alerts.restore_title(), immediate=True
        )
        self.app_resume_signal.subscribe(self, lambda _: self._alert())

    def on_exit_app(self) -> None:
        self._alerts.restore_title()

    def _fatal_error(self) -> None:
        """Textual's own report lists local variables, which can hold the text of a transcript."""
        from traceback import format_exc

        self._alerts.restore_title()
        message = tr("an unexpected error occurred; please report it with the lines below")
        self.panic(Text(safe_text(f"{PROGRAM}: {message}\n{format_exc().rstrip()}")))

    async def on_key(self, event: Key) -> None:
        """It has come up from the focus, and no binding has been tried yet."""
        if self.screen is not self.main:
            return
        for widget, binding in reader_bindings(self.main):
            if event.key in binding.key.split(",") and event.key not in self.main.active_bindings:
                event.prevent_default()
                await run_from_list(self.main, widget, binding)
                return

    @property
    def _alerts_are_on(self) -> bool:
        return self.preferences.get("alerts") is not False

    def _alert(self) -> None:
        if self.snapshot.listed:
            self._alerts.update(self.sessions, enabled=self._alerts_are_on)

    def _toggle_alerts(self) -> None:
        self.preferences["alerts"] = not self._alerts_are_on
        self._alert()

    def _remember_theme(self, _: object) -> None:
        if self.theme != self.preferences.get("theme", themes.DARK.name):
            self.preferences["theme"] = self.theme

    def on_engine_changed(self, message: EngineChanged) -> None:
        change = message.change
        if isinstance(change, DshError):
            self.exit(
                return_code=ERROR_STATUS,
                message=Text(safe_line(f"{PROGRAM}: {translated(str(change))}")),
            )
        elif isinstance(change, Exception):
            raise change
        elif isinstance(change, EngineSnapshot):
            self._take_snapshot(change)
        else:
            self.session_changed.publish(change)

    def _take_snapshot(self, snapshot: EngineSnapshot) -> None:
        before, self.snapshot = self.snapshot, snapshot
        if snapshot.sessions is not before.sessions:
            self.sessions_changed.publish(snapshot.sessions)
            self._alert()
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
        if action == "command_palette":
            return not any(isinstance(screen, CommandPalette) for screen in self.screen_stack)
        if action == "stop":
            return os.name == "posix"
        if action == "usage" and self.screen is not self.main:
            return False
        if action == "search" and self.screen is self._search:
            return False
        return bool(self.sessions) or action not in ("search", "inspect", "survey", "usage")

    def action_search(self) -> None:
        # Screens that not every run needs load on first use, which keeps start-up short.
        from .search.screen import SearchScreen

        if self._search is None:
            self._search = SearchScreen()
            self.install_screen(self._search, "search")
        self._back_to_main()
        self._search.come_from(self.main.shown)
        self.push_screen(self._search)

    def action_usage(self) -> None:
        from .usage.screen import UsageScreen

        if not self.is_screen_installed("usage"):  # kept, so that it opens where it was left
            self.install_screen(UsageScreen(), "usage")
        self.push_screen("usage")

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

    def action_command_palette(self) -> None:
        from .palette import ActionPalette

        self.push_screen(ActionPalette(placeholder=tr("Type the name of an action")))

    def search_themes(self) -> None:
        from .palette import ActionPalette

        placeholder = tr("Type the name of a theme")
        self.push_screen(ActionPalette([ThemeProvider], placeholder=placeholder))

    def action_help_quit(self) -> None:
        """Textual calls this for Ctrl+C when there is nothing to copy."""
        self.say(tr("To leave, press Ctrl+Q, or q outside a text box."))

    def action_help(self) -> None:
        from .help import HelpScreen

        self.push_screen(HelpScreen(self.screen))

    def get_system_commands(self, screen: Screen[Any]) -> Iterable[SystemCommand]:
        from .palette import bound_commands

        yield from bound_commands(screen)
        yield SystemCommand(
            tr("Theme"), tr("Choose a dark or light theme"), self.action_change_theme
        )
        yield SystemCommand(
            tr("Turn alerts off") if self._alerts_are_on else tr("Turn alerts on"),
            tr("The bell and the count in the terminal's title, when a session needs you"),
            self._toggle_alerts,
        )
