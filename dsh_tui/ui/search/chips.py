"""The row of toggles and filters under the search box."""

import time
from collections.abc import Mapping

from textual.app import ComposeResult
from textual.containers import Container, Horizontal, VerticalGroup
from textual.content import Content
from textual.widgets import Static

from ...core.log.surface import SURFACES, Surface
from ...core.reports.search import Search
from ...render.safe import safe_line

ROLES = {
    None: "all kinds",
    "prompt": "prompts",
    "reply": "replies",
    "tool-call": "tool calls",
    "tool-result": "tool results",
    "reasoning": "reasoning",
}
PERIODS = {"any time": 0, "past hour": 1, "past day": 24, "past week": 168, "past month": 744}
"""In hours."""
_MEANINGS = ("the model sees it", "compacted away", "never sent to it")
_FILTER_KEYS = {
    "mode": "^r",
    "order": "^o",
    "role": "^n",
    "project": "^g",
    "period": "^t",
    "scope": "^s",
}


def period_start(period: str) -> int | None:
    hours = PERIODS[period]
    return int((time.time() - hours * 3600) * 1000) if hours else None


class Chip(Static):
    ALLOW_SELECT = False

    def __init__(self, key: str, action: str) -> None:
        super().__init__()
        self._key, self._action = key, action

    def label(self, text: Content, *, layout: bool = True) -> None:
        content = Content.assemble((self._key, "bold $text-accent"), " ", text)
        if not (isinstance(self.content, Content) and content.is_same(self.content)):
            self.update(content, layout=layout)

    async def on_click(self) -> None:
        await self.screen.run_action(self._action)


class Chips(VerticalGroup):
    def __init__(self) -> None:
        super().__init__()
        self._surfaces = [Chip(f"F{n}", f"surface({n - 2})") for n in range(2, 2 + len(SURFACES))]
        self._filters = {action: Chip(key, action) for action, key in _FILTER_KEYS.items()}

    def compose(self) -> ComposeResult:
        yield Horizontal(*self._surfaces, id="surfaces")
        yield Container(*self._filters.values(), id="filters")

    def show(
        self, search: Search, period: str, project: str, counts: Mapping[Surface, int]
    ) -> None:
        for chip, surface, meaning in zip(self._surfaces, SURFACES, _MEANINGS, strict=True):
            on = surface in search.surfaces
            count = f" {counts.get(surface, 0):,}" if counts else ""
            name = (f"{'[x]' if on else '[ ]'} {surface}", "" if on else "$foreground-muted")
            notes = (count, "bold"), (f"\n       {meaning}", "$foreground-muted")
            chip.label(Content.assemble(name, *notes), layout=False)
        labels = {
            "mode": (search.mode, search.mode != "words"),
            "order": (f"by {search.order}", search.order != "relevance"),
            "role": (ROLES[search.role], search.role),
            "project": (safe_line(project)[:20] or "all projects", search.projects),
            "period": (period, search.since),
            "scope": ("this session" if search.session else "all sessions", search.session),
        }
        for action, (text, changed) in labels.items():
            style = "bold underline $text-primary" if changed else ""
            self._filters[action].label(Content.styled(text, style))
