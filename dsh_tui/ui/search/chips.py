"""The row under the search box: the surface filters or, while a field is typed, help with it."""

from collections.abc import Collection, Mapping

from textual.app import ComposeResult
from textual.containers import HorizontalGroup
from textual.content import Content
from textual.widgets import Static

from ...core.language import tr
from ...core.log.surface import SURFACES, Surface
from ...render.safe import safe_line
from ...render.units import amount


class Chip(Static):
    ALLOW_SELECT = False

    def __init__(self, action: str) -> None:
        super().__init__()
        self._action = action

    async def on_click(self) -> None:
        await self.screen.run_action(self._action)


class FilterRow(HorizontalGroup):
    def __init__(self) -> None:
        super().__init__()
        self._chips = [Chip(f"surface({at})") for at in range(len(SURFACES))]
        self._help = Static()

    def compose(self) -> ComposeResult:
        yield from self._chips
        yield self._help

    def show_surfaces(self, chosen: Collection[str], counts: Mapping[Surface, int]) -> None:
        labels = tr("model sees"), tr("compacted away"), tr("log only")
        for key, (chip, surface, label) in enumerate(
            zip(self._chips, SURFACES, labels, strict=True), 2
        ):
            is_on = surface in chosen
            content = Content.assemble(
                (f"F{key} ", "bold $text-accent"),
                (f"{'[x]' if is_on else '[ ]'} {label}", "" if is_on else "$foreground-muted"),
                (f" {amount(counts.get(surface, 0)) if counts else '':<4}", "bold"),
            )
            _show(chip, content)

    def show_help(self, values: list[str], hint: str) -> None:
        """With neither, the surfaces show again."""
        content = Content.styled(safe_line(hint), "$text-warning")
        if values:
            first, *others = map(safe_line, values[:20])
            rest = (f"  {'  '.join(others)}", "$foreground-muted")
            content = Content.assemble(("tab ", "bold $text-accent"), first, rest)
        _show(self._help, content)
        self.set_class(bool(values or hint), "-helping")


def _show(widget: Static, content: Content) -> None:
    """An update repaints the widget, changed or not, and a layout repaints the whole screen."""
    old = widget.content if isinstance(widget.content, Content) else Content()
    if not content.is_same(old):
        widget.update(
            content, layout=isinstance(widget, Chip) and old.cell_length != content.cell_length
        )
