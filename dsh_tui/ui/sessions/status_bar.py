"""The top line: which store this is, and what is going on in it."""

import os
from collections import Counter
from collections.abc import Iterator

from textual.content import Content
from textual.widget import Widget

from ...core.catalog.condition import Condition
from ...core.engine.engine import EngineSnapshot
from ...core.language import tr, tr_count
from ...render.safe import safe_line
from ...render.states import THEME_COLOURS, mark_of
from ..host import host

_BAR_CELLS = 10
_NAME_CHARS = 28


def shortened_home(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if (path + os.sep).startswith(home + os.sep) else path


def indexing_progress(snapshot: EngineSnapshot) -> str:
    """Empty when there is nothing to wait for. A few growing logs are not worth a flicker."""
    if not snapshot.indexing or snapshot.to_index <= max(1, snapshot.running):
        return ""
    filled = _BAR_CELLS * snapshot.indexed // snapshot.to_index
    bar = "━" * filled + "┄" * (_BAR_CELLS - filled)
    return tr(
        "indexing {done:,}/{total:,} {bar}", done=snapshot.indexed, total=snapshot.to_index, bar=bar
    )


class StatusBar(Widget):
    def __init__(self, name: str) -> None:
        super().__init__()
        name = safe_line(shortened_home(name))
        self._store_name = name if len(name) <= _NAME_CHARS else "…" + name[1 - _NAME_CHARS :]

    def on_mount(self) -> None:
        host(self).snapshot_changed.subscribe(self, lambda _: self.refresh())

    def on_click(self) -> None:
        if host(self).snapshot.attention:
            self.call_later(self.screen.run_action, "attention")

    def render(self) -> Content:
        snapshot = host(self).snapshot
        progress = Content.styled(indexing_progress(snapshot), "$foreground-muted")
        room = max(self.size.width - progress.cell_length, 1)
        store = [Content.styled(self._store_name, "bold")]
        if snapshot.listed:
            total = tr_count("{count:,} session", "{count:,} sessions", len(snapshot.sessions))
            store.append(Content.styled(total, "$foreground-muted"))
        news = list(_news(snapshot))
        while (line := Content("  ").join(store + news)).cell_length > room and store and news:
            store.pop()
        return line.truncate(room, ellipsis=True, pad=True) + progress


def _news(snapshot: EngineSnapshot) -> Iterator[Content]:
    held = (info for info in snapshot.sessions.values() if info.state == "running" or info.idle)
    activities = Counter(info.activity for info in held)
    if count := activities["working"]:
        yield _marked("running", tr("{count:,} running", count=count))
    if count := activities["needs-approval"] + activities["needs-answer"]:
        yield _marked("needs-approval", tr("{count:,} waiting", count=count))
    if count := snapshot.attention:
        words = tr_count("{count:,} needs attention", "{count:,} need attention", count)
        yield _marked("interrupted", words)


def _marked(condition: Condition, words: str) -> Content:
    mark = mark_of(condition)
    return Content.styled(f"{mark.symbol} {words}", THEME_COLOURS[mark.ink])
