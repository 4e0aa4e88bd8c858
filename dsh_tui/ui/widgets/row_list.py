"""A list with a cursor that draws only its visible lines."""

from bisect import bisect_right
from collections.abc import Hashable, Sequence
from itertools import accumulate
from typing import ClassVar, Generic, TypeVar

from rich.style import Style
from rich.text import Text
from textual import events
from textual.binding import Binding, BindingType
from textual.cache import LRUCache
from textual.geometry import Size
from textual.message import Message
from textual.scroll_view import ScrollView
from textual.strip import Strip

from ...core.language import tr

R = TypeVar("R")

_KEPT_ROWS = 256


class RowList(ScrollView, Generic[R], can_focus=True):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("down,j", "move(1)", tr("Down"), show=False, tooltip=tr("Next row")),
        Binding("up,k", "move(-1)", tr("Up"), show=False, tooltip=tr("Previous row")),
        Binding(
            "pagedown,ctrl+d",
            "page(1)",
            tr("Page down"),
            show=False,
            tooltip=tr("A screen further"),
        ),
        Binding(
            "pageup,ctrl+u", "page(-1)", tr("Page up"), show=False, tooltip=tr("A screen back")
        ),
        Binding("home,g", "edge(0)", tr("First"), show=False, tooltip=tr("The first row")),
        Binding("end,G", "edge(1)", tr("Last"), show=False, tooltip=tr("The last row")),
        Binding("enter", "choose", tr("Open"), tooltip=tr("Open the selected row")),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        f"row--{name}" for name in ("cursor", "bar", "muted", "match", "good", "warn", "bad")
    }
    ALLOW_SELECT = False

    class Highlighted(Message):
        """The cursor is on another row."""

    class Chosen(Message):
        pass

    def __init__(self, *, id: str | None = None) -> None:
        super().__init__(id=id)
        self.rows: Sequence[R] = ()
        self.cursor = 0
        self.moved = False
        """Whether the user has moved the cursor since it was last put at the top."""
        self.placeholder: Sequence[Text] = ()
        self._tops = [0]
        self._inks: dict[str, Style] = {}
        self._drawn: LRUCache[tuple[int, bool, int], list[Strip]] = LRUCache(_KEPT_ROWS)

    def row_key(self, row: R) -> Hashable:
        raise NotImplementedError

    def row_height(self, row: R) -> int:
        raise NotImplementedError

    def row_gap(self, row: R) -> int:
        """How many of its last lines only part it from the next row."""
        return 0

    def draw(self, row: R, width: int) -> list[Text]:
        raise NotImplementedError

    @property
    def current(self) -> R | None:
        return self.rows[self.cursor] if self.rows else None

    @property
    def first_visible(self) -> int:
        return self._index_at(self.scroll_offset.y)

    @property
    def last_visible(self) -> int:
        return self._index_at(self.scroll_offset.y + self.size.height)

    def ink(self, name: str) -> Style:
        if name not in self._inks:
            # Only the whole style has a translucent colour blended with the background.
            blended = Style(color=self.get_component_rich_style(f"row--{name}").color)
            self._inks[name] = self.get_component_rich_style(f"row--{name}", partial=True) + blended
        return self._inks[name]

    @property
    def _base(self) -> Style:
        """Textual works it out from every ancestor at each use."""
        if "" not in self._inks:
            self._inks[""] = self.rich_style
        return self._inks[""]

    def set_rows(self, rows: Sequence[R], *, from_top: bool = False) -> None:
        """Unless `from_top`, the cursor stays on its row, and that row where it is on screen."""
        before, in_view = self._current_key(), self._in_view()
        above = self._tops[self.cursor] - self.scroll_offset.y
        self.rows = rows
        self._tops = [0, *accumulate(map(self.row_height, rows))]
        if from_top:
            self.cursor, self.moved, above = 0, False, 0
        else:
            found = self.index_of(before)
            self.cursor = max(0, min(self.cursor, len(rows) - 1)) if found is None else found
        self.virtual_size = Size(0, self._tops[-1])
        at_top = (
            not self.scroll_offset.y
            and self._tops[min(self.cursor + 1, len(rows))] <= self.size.height
        )
        self._scroll(0 if at_top else self._tops[self.cursor] - above)
        self._drawn.clear()
        if not rows or self._in_view() != in_view:
            self.refresh()
        if self._current_key() != before:
            self.post_message(self.Highlighted())

    def index_of(self, key: Hashable) -> int | None:
        return next((at for at, row in enumerate(self.rows) if self.row_key(row) == key), None)

    def move_to(self, index: int) -> None:
        if not self.rows:
            return
        before, self.cursor, self.moved = self.cursor, max(0, min(index, len(self.rows) - 1)), True
        self.reveal_cursor()
        if self.cursor != before:
            self.refresh()
            self.post_message(self.Highlighted())

    def reveal_cursor(self) -> None:
        if self.rows and self.size.height:
            top, bottom = self._tops[self.cursor : self.cursor + 2]
            self._scroll(min(top, max(self.scroll_offset.y, bottom - self.size.height)))

    def redraw(self) -> None:
        self._drawn.clear()
        self.refresh()

    def action_move(self, by: int) -> None:
        self.move_to(self.cursor + by)

    def action_page(self, by: int) -> None:
        self.move_to(self._index_at(self._tops[self.cursor] + by * self.size.height))

    def action_edge(self, end: int) -> None:
        self.move_to(end * len(self.rows))

    def action_choose(self) -> None:
        if self.rows:
            self.post_message(self.Chosen())

    def on_click(self, event: events.Click) -> None:
        offset = event.get_content_offset(self)
        if offset and (index := self._index_at(offset.y + self.scroll_offset.y)) < len(self.rows):
            self.move_to(index)
            self.clicked(offset.x, event.chain)

    def clicked(self, x: int, times: int) -> None:
        if times == 2:
            self.action_choose()

    def on_resize(self) -> None:
        self.redraw()
        self.reveal_cursor()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._inks.clear()
        self._drawn.clear()

    def render_line(self, y: int) -> Strip:
        width = self.scrollable_content_region.width
        line = y + self.scroll_offset.y
        index = self._index_at(line)
        if not self.rows and y < len(self.placeholder):
            return self._strip(Text(" ") + self.placeholder[y], width, self._base)
        if index >= len(self.rows):
            return Strip.blank(width, self._base)
        look = index, index == self.cursor, width
        if (strips := self._drawn.get(look)) is None:
            strips = self._drawn[look] = self._draw_row(index, width)
        return strips[line - self._tops[index]]

    def _draw_row(self, index: int, width: int) -> list[Strip]:
        row, selected = self.rows[index], index == self.cursor
        base = self.get_component_rich_style("row--cursor") if selected else self._base
        # The bar shows the cursor where there is no colour.
        bar = Text.assemble(("▌", self.ink("bar"))) if selected else Text(" ")
        lines = [*self.draw(row, max(1, width - 2)), *[Text()] * self.row_height(row)]
        gap = [Strip.blank(width, self._base)] * self.row_gap(row)
        return [
            self._strip(bar + line, width, base)
            for line in lines[: self.row_height(row) - len(gap)]
        ] + gap

    def _strip(self, text: Text, width: int, base: Style) -> Strip:
        text.truncate(width, overflow="ellipsis")
        strip = Strip(text.render(self.app.console, end="")).apply_style(base)
        return strip.adjust_cell_length(width, base)

    def _in_view(self) -> object:
        first = self.first_visible
        return first, self.cursor, self.rows[first : self.last_visible + 1]

    def _current_key(self) -> Hashable:
        return self.row_key(self.rows[self.cursor]) if self.rows else None

    def _index_at(self, line: int) -> int:
        return bisect_right(self._tops, line) - 1

    def _scroll(self, y: int) -> None:
        self.scroll_to(y=y, animate=False, immediate=True, force=True)


def left_and_right(left: Text, right: Text, width: int) -> Text:
    """One line with `right` at its end. `left` gives way."""
    left.truncate(max(1, width - right.cell_len - 1), overflow="ellipsis", pad=True)
    return Text.assemble(left, " ", right)
