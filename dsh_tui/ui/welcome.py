"""What shows while no session has been found."""

from collections.abc import Sequence
from typing import ClassVar

from textual.app import ComposeResult
from textual.binding import Binding, BindingType
from textual.containers import VerticalScroll
from textual.content import Content
from textual.widgets import Static

from ..core.language import tr
from ..render.safe import safe_line
from .host import host
from .sessions.status_bar import shortened_home
from .widgets.key_hints import KeyHints
from .widgets.page import Page


def _advice() -> Content:
    def command(text: str) -> tuple[str, str]:
        return f"  {text}\n", "$text-primary"

    return Content.assemble(
        "\n" + tr("A session shows here as soon as the harness writes one.") + "\n\n",
        (tr("If yours are elsewhere") + "\n", "bold"),
        command(tr("{program} PATH")),
        "    " + tr("a harness home, a sessions folder, a log, a SQLite store or a ZIP") + "\n",
        "  " + tr("Or set the environment variable DSH_HOME to the harness's home.") + "\n\n",
        Content(tr("Press d to look around a demo.")).highlight_regex(
            r"\bd\b", style="bold $text-accent"
        ),
    )


class WelcomeScreen(Page):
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
            yield Static(
                Content.assemble((tr("No sessions found"), "bold"), "\n\n", tr("Looked in"), places)
            )
            if problems:
                yield Static(Content.styled(problems, "$text-error"))
            yield Static(_advice())
        yield KeyHints()

    def action_demo(self) -> None:
        self.app.exit("demo")
