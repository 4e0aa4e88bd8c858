"""The top line: which store this is, and what is going on in it."""

import os

from textual.content import Content
from textual.widget import Widget

from ...core.engine.engine import Snapshot
from ...render.safe import safe_line
from ...render.units import counted
from ..host import host

_BAR_CELLS = 10
_NAME_CHARS = 28


def shortened_home(path: str) -> str:
    home = os.path.expanduser("~")
    return "~" + path.removeprefix(home) if (path + os.sep).startswith(home + os.sep) else path


def indexing_progress(snapshot: Snapshot) -> str:
    """Empty when there is nothing to wait for. A few growing logs are not worth a flicker."""
    if not snapshot.indexing or snapshot.to_index <= max(1, snapshot.running):
        return ""
    filled = _BAR_CELLS * snapshot.indexed // snapshot.to_index
    bar = "━" * filled + "┄" * (_BAR_CELLS - filled)
    return f"indexing {snapshot.indexed:,}/{snapshot.to_index:,} {bar}"


class StatusBar(Widget):
    def __init__(self, name: str) -> None:
        super().__init__()
        name = safe_line(shortened_home(name))
        self._store_name = name if len(name) <= _NAME_CHARS else "…" + name[1 - _NAME_CHARS :]

    def on_mount(self) -> None:
        host(self).snapshot_changed.subscribe(self, lambda _: self.refresh())

    def on_click(self) -> None:
        if host(self).snapshot.attention:
            self.call_later(self.app.run_action, "survey")

    def render(self) -> Content:
        snapshot = host(self).snapshot
        parts = [Content.styled(self._store_name, "bold")]
        if snapshot.listed:
            parts.append(
                Content.styled(counted(len(snapshot.sessions), "session"), "$foreground-muted")
            )
        if snapshot.running:
            parts.append(Content.styled(f"● {snapshot.running} running", "$text-success"))
        if count := snapshot.attention:
            need = "needs" if count == 1 else "need"
            parts.append(Content.styled(f"▲ {count} {need} attention", "$text-warning"))
        progress = Content.styled(indexing_progress(snapshot), "$foreground-muted")
        room = max(self.size.width - progress.cell_length, 1)
        return Content("  ").join(parts).truncate(room, ellipsis=True, pad=True) + progress
