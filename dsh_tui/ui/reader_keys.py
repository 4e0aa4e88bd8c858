"""Lets the reader's keys act on the selected session while the list has the focus."""

from collections.abc import Iterator
from contextlib import suppress

from textual.binding import Binding
from textual.widget import Widget

from ..core.errors import DshError
from .host import host
from .keys import action_name, own_bindings
from .sessions.screen import MainScreen

_ON_THE_WHOLE_SESSION = ("export", "copy", "resume", "open", "compare_fork")
_CHANGE_THE_LOOK = ("view", "next_view", "tools", "reasoning")
_MOVE_IN_IT = ("turn", "failure", "outline", "ask_seq", "context_here", "json", "types", "history")


def reader_bindings(main: MainScreen) -> Iterator[tuple[Widget, Binding]]:
    """Those that the list can use now, each with its widget."""
    if main.shown is None or main.focused is not main.sessions.list:
        return
    offered = (*_ON_THE_WHOLE_SESSION, *_CHANGE_THE_LOOK, *_MOVE_IN_IT)
    for widget in (main.reader, main.reader.main):
        for binding in own_bindings(widget):
            if action_name(binding) in offered:
                yield widget, binding


async def run_from_list(main: MainScreen, widget: Widget, binding: Binding) -> None:
    reader, name = main.reader, action_name(binding)
    with suppress(DshError):  # the screen reports it
        # Just after a move in the list, the reader may still hold the session before.
        if main.shown and (reader.session is None or reader.session.info.key != main.shown):
            reader.show(await host(main).open(main.shown))
        if name in _MOVE_IN_IT or (name in _CHANGE_THE_LOOK and not reader.display):
            main.action_other_pane()
        main.app.call_later(main.app.run_action, binding.action, widget)  # after the focus moves
