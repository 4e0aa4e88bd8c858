"""From a fork, or from its source, to the screen that compares them."""

from rich.text import Text

from ...core.catalog.summary import SessionInfo
from ...core.language import tr
from ...render.safe import safe_line
from ..host import Host
from ..widgets.picker import Picker
from .screen import ForkScreen


def open_comparison(app: Host, info: SessionInfo) -> None:
    families, sessions = app.snapshot.families, app.sessions
    pairs: list[tuple[SessionInfo, SessionInfo]] = []
    labels = []
    if info.is_fork and (source := sessions.get(families.parent(info.key) or "")):
        pairs.append((source, info))
        labels.append(tr("Source: {name}", name=source.label))
    for key in families.children(info.key):
        if (fork := sessions.get(key)) and fork.is_fork:
            pairs.append((info, fork))
            labels.append(tr("Fork: {name}", name=fork.label))

    def show(at: int | None) -> None:
        if at is not None:
            app.push_screen(ForkScreen(*(one.key for one in pairs[at])))

    if len(pairs) == 1:
        show(0)
    elif pairs:
        app.push_screen(Picker(tr("Compare with"), [Text(safe_line(one)) for one in labels]), show)
    elif info.is_fork:
        app.say(tr("The source of this fork is not in the open stores."))
    else:
        app.say(tr("This session is not a fork, and has none."))
