"""Draws the visible rows of a viewport, and moves it by key and by mouse."""

from collections.abc import Iterator
from functools import lru_cache
from itertools import islice
from typing import ClassVar

from rich.console import Console
from rich.segment import Segment
from rich.style import Style
from rich.text import Span, Text
from textual import events
from textual.binding import BindingType
from textual.message import Message
from textual.selection import Selection
from textual.strip import Strip
from textual.widget import Widget

from ...core.language import tr
from ...render.layout import Layout
from ...render.palette import TERMINAL_FILLS, TERMINAL_INKS, painter
from ...render.wrapping import Line
from ..keys import key
from .viewport import Spot, Viewport

_GUTTER, _MARGIN = 2, 2
_NARROWEST = 8
_WHEEL_ROWS = 3
_KEPT_ROWS = 256
"""Most moves leave most rows as they were painted."""


class Scroller(Widget, can_focus=True):
    DEFAULT_CSS = """
    Scroller {
        width: 1fr;
        height: 1fr;
        color: $foreground;
        background: $background;

        & > .ink--muted { color: $foreground 76%; }
        & > .ink--faint { color: $foreground 58%; }
        & > .ink--accent { color: $text-primary; }
        & > .ink--good { color: $text-success; }
        & > .ink--warn { color: $text-warning; }
        & > .ink--bad { color: $text-error; }
        & > .ink--keyword { color: $text-secondary; }
        & > .ink--literal { color: $text-accent; }
        & > .fill--prompt { background: $primary 14%; }
        & > .fill--listing { background: $foreground 5%; }
        & > .fill--added { background: $success 14%; }
        & > .fill--removed { background: $error 14%; }
        & > .fill--cursor { background: $foreground 9%; }

        &:ansi > .ink--muted, &:ansi > .ink--faint { color: ansi_default; text-style: dim; }
        &:ansi > .fill--prompt, &:ansi > .fill--listing, &:ansi > .fill--cursor,
        &:ansi > .fill--added, &:ansi > .fill--removed { background: ansi_default; }
    }
    """
    COMPONENT_CLASSES: ClassVar[set[str]] = {
        *(f"ink--{name}" for name in TERMINAL_INKS),
        *(f"fill--{name}" for name in TERMINAL_FILLS),
    }
    BINDINGS: ClassVar[list[BindingType]] = [
        key("j,down", "move(1)", tr("Down"), tr("Next item, or on through a long one")),
        key("k,up", "move(-1)", tr("Up"), tr("Previous item")),
        key("ctrl+d", "page(0.5)", tr("Half page down"), tr("Down half a page")),
        key("ctrl+u", "page(-0.5)", tr("Half page up"), tr("Up half a page")),
        key("pagedown,space", "page(1)", tr("Page down"), tr("Down a page")),
        key("pageup,b", "page(-1)", tr("Page up"), tr("Up a page")),
        key("g,home", "start", tr("Start"), tr("To the start")),
        key("G,end", "end", tr("End"), tr("To the end, and follow what is written")),
    ]

    class Changed(Message):
        """The position or the content."""

        def __init__(self, by_user: bool) -> None:
            super().__init__()
            self.by_user = by_user

    def __init__(self, id: str | None = None) -> None:
        super().__init__(id=id)
        self.port = Viewport(self.layout_of)
        self.text_width = 80
        self.following = False
        """It stays at the end as the content grows."""
        self.match: Spot | None = None
        self._spots: list[Spot] | None = None
        self._painter: Console | None = None
        self._strip = lru_cache(_KEPT_ROWS)(self._paint)
        self._thumb = range(0)
        self._dragging = False

    def layout_of(self, index: int) -> Layout:
        raise NotImplementedError

    def clicked(self, spot: Spot, x: int) -> None:
        raise NotImplementedError

    def redraw(self, by_user: bool = False) -> None:
        self._spots = None
        self.refresh()
        self.post_message(self.Changed(by_user))

    def moved(self, direction: int = 0) -> None:
        """By the user. Coming down to the end resumes following, and any other move pauses it."""
        self.following, self.match = direction > 0 and self.port.at_end, None
        if not direction and self.text_selection:
            self.screen.clear_selection()
        self.redraw(by_user=True)

    def follow(self) -> None:
        self.following = True
        self.port.to_end()
        self.redraw()

    def action_move(self, direction: int) -> None:
        self.port.move(direction)
        self.moved(direction if self.port.cursor >= len(self.port.source) - 1 else -1)

    def action_page(self, pages: float) -> None:
        rows = round(pages * max(self.port.height - 2, 2))
        if not self.port.scroll(rows):
            self.port.cursor = max(len(self.port.source) - 1, 0) if rows > 0 else 0
        self.moved(rows)

    def action_start(self) -> None:
        self.port.put(Spot(0))
        self.moved()

    def action_end(self) -> None:
        self.moved()
        self.follow()

    def on_mouse_scroll_down(self, event: events.MouseScrollDown) -> None:
        self._wheel(event, _WHEEL_ROWS)

    def on_mouse_scroll_up(self, event: events.MouseScrollUp) -> None:
        self._wheel(event, -_WHEEL_ROWS)

    def _wheel(self, event: events.MouseEvent, rows: int) -> None:
        event.stop()
        self.port.scroll(rows)
        self.moved(rows)

    def on_mouse_down(self, event: events.MouseDown) -> None:
        at = event.get_content_offset(self)
        if at and at.x == self.size.width - 1:
            self._dragging = True
            self.capture_mouse()
            self.on_mouse_move(event)

    def on_mouse_move(self, event: events.MouseEvent) -> None:
        if self._dragging and self.port.source:
            self.screen.clear_selection()
            share = event.get_content_offset_capture(self).y / max(self.size.height - 1, 1)
            if share >= 1:
                self.action_end()
                return
            card, within = divmod(max(share, 0) * len(self.port.source), 1)
            self.port.put(Spot(int(card), int(within * len(self.layout_of(int(card))))))
            self.moved()

    def on_mouse_up(self) -> None:
        self._dragging = False
        self.release_mouse()

    def on_click(self, event: events.Click) -> None:
        event.prevent_default()  # a double click would select all
        at, spots = event.get_content_offset(self), self.spots
        if at and at.x < self.size.width - 1 and at.y < len(spots) and not self.selected_text():
            self.clicked(spots[at.y], at.x - _GUTTER)

    def on_resize(self) -> None:
        self.text_width = max(self.size.width - _GUTTER - _MARGIN, _NARROWEST)
        self.port.height = max(self.size.height, 1)
        self.keep_place()
        self.redraw()

    def keep_place(self) -> None:
        """After the rows have changed, bring back what the user was looking at."""
        port = self.port
        if self.following:
            port.to_end()
        elif port.source and port.cursor not in {spot.card for spot in port.visible()}:
            port.reveal(Spot(port.cursor))

    def on_focus(self) -> None:
        self.refresh()

    def on_blur(self) -> None:
        self.refresh()

    def notify_style_update(self) -> None:
        super().notify_style_update()
        self._painter = None
        self._strip.cache_clear()

    @property
    def spots(self) -> list[Spot]:
        if self._spots is None:
            self._spots = self.port.visible()
            self._thumb = self._place_thumb(self._spots)
        return self._spots

    def _paints(self) -> Console:
        if self._painter is None:
            inks = {name: self.get_component_rich_style(f"ink--{name}") for name in TERMINAL_INKS}
            ink = {name: Style(color=one.color, dim=one.dim) for name, one in inks.items()}
            fills = {
                name: self.get_component_rich_style(f"fill--{name}") for name in TERMINAL_FILLS
            }
            fill = {name: Style(bgcolor=one.bgcolor) for name, one in fills.items()}
            self._painter = painter(ink | {"base": self.rich_style}, fill)
        return self._painter

    def render_line(self, y: int) -> Strip:
        spot = self.spots[y] if y < len(self.spots) else None
        line = self.port.line(spot) if spot else None
        row = self._row(spot, line, y) if spot and line else Text()
        thumb = "▐" if y in self._thumb else " "
        strip = self._strip(row.plain, tuple(row.spans), thumb, self.size.width)
        return strip.apply_offsets(0, self.port.origin + y)

    def _paint(self, text: str, spans: tuple[Span, ...], thumb: str, width: int) -> Strip:
        paints = self._paints()
        body = Strip(Text(text, spans=list(spans)).render(paints))
        edge = Segment(thumb, paints.get_style("faint"))
        strip = Strip([*body.adjust_cell_length(max(width - 1, 0)), edge], width)
        return strip.apply_style(paints.get_style("base"))

    def _row(self, spot: Spot, line: Line, y: int) -> Text:
        card, is_cursor = self.layout_of(spot.card).card, spot.card == self.port.cursor
        row = Text.assemble(
            ("▌" if is_cursor else " ", "accent" if self.has_focus else "faint"),
            ("┆" if card.shadowed else " ", "faint"),
        )
        body = Text.assemble(line.lead, line.text)
        body.truncate(self.text_width, pad=True)
        if line.fill:
            body.stylize_before(
                line.fill, 0 if card.role == "user" else len(line.lead) - line.indent
            )
        elif is_cursor and self.has_focus and spot[1:] == (0, 0) and card.role != "assistant":
            body.stylize_before("cursor")
        if spot == self.match:
            body.spans += [one._replace(style="match") for one in body.spans if one.style == "mark"]
        row.append_text(body)
        if self.text_selection and (span := self.text_selection.get_span(self.port.origin + y)):
            fill = self.selection_style.bgcolor
            selected = Style(reverse=True) if self.app.no_color else Style(bgcolor=fill)
            row.stylize(selected, max(span[0], _GUTTER), len(row) if span[1] < 0 else span[1])
        return row

    def _place_thumb(self, spots: list[Spot]) -> range:
        """By cards and pieces, since most heights are unknown."""
        height = self.port.height
        if not spots:
            return range(0)
        top, end = self._share(spots[0], 0), self._share(spots[-1], 1)
        if top <= 0 and end >= 1:
            return range(0)
        size = max(1, round((end - top) * height))
        start = height - size if end >= 1 else min(int(top * height), height - size)
        return range(start, start + size)

    def _share(self, spot: Spot, past: int) -> float:
        layout = self.layout_of(spot.card)
        in_piece = max(spot.row + past, 0) / len(layout.rows(spot.piece))
        return (spot.card + (spot.piece + in_piece) / len(layout)) / len(self.port.source)

    def selection_updated(self, selection: Selection | None) -> None:
        self.refresh()

    def selected_text(self) -> str:
        return self.get_selection(self.text_selection)[0] if self.text_selection else ""

    def get_selection(self, selection: Selection) -> tuple[str, str]:
        """Without decoration, and with wrapped lines whole again."""
        return "".join(self._selected(selection)).removesuffix("\n"), "\n"

    def _selected(self, selection: Selection) -> Iterator[str]:
        port = self.port
        first = selection.start.y if selection.start else port.origin
        last = selection.end.y if selection.end else port.origin + len(self.spots) - 1
        start, moved = port.step(port.top, first - port.origin)
        rows = islice(port.walk(start, 1), max(last - first + 1, 0))
        for y, spot in enumerate(rows, port.origin + moved):
            line, span = port.line(spot), selection.get_span(y)
            if line and span:
                left, right = (max(x - _GUTTER - len(line.lead), 0) for x in span)
                yield line.text.plain[left : None if span[1] < 0 else right]
            yield "" if line and line.continues else "\n"
