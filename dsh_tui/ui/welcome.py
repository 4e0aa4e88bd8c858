"""What shows while no session has been found."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.screen import Screen
from textual.widgets import Static

from ..core.language import tr
from ..render.safe import safe_line
from .host import host
from .sessions.status_bar import shortened_home
from .widgets.key_hints import KeyHints

_ADVICE = """
A session shows here as soon as the harness writes one.

[b]If yours are elsewhere[/b]
  [$text-primary]dsh-tui PATH[/]            a harness home, a sessions folder, a log,
                          a SQLite store or an export ZIP
  [$text-primary]DSH_HOME=PATH dsh-tui[/]   the home that the harness was given

Press [b $text-accent]d[/] to look around a demo."""


class WelcomeScreen(Screen[None]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("d", "demo", tr("Demo"), tooltip=tr("Browse made-up sessions")),
    ]

    def __init__(self, places: Sequence[str]) -> None:
        super().__init__()
        self._places = places

    def compose(self) -> ComposeResult:
        places = "".join(f"\n  {safe_line(shortened_home(place))}" for place in self._places)
        problems = "".join(f"\n{safe_line(one)}" for one in host(self).snapshot.problems)
        with VerticalScroll(id="welcome"):
            yield Static(Content.assemble(("No sessions found", "bold"), "\n\nLooked in", places))
            if problems:
                yield Static(Content.styled(problems, "$text-error"))
            yield Static(Content.from_markup(_ADVICE))
        yield KeyHints()

    def action_demo(self) -> None:
        self.app.exit("demo")
