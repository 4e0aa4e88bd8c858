"""What the screens share about key bindings."""

from textual.binding import Binding
from textual.screen import Screen
from textual.widgets import Input


def key(
    keys: str,
    action: str,
    description: str,
    tooltip: str,
    show: bool = False,
    priority: bool = False,
) -> Binding:
    return Binding(keys, action, description, show=show, tooltip=tooltip, priority=priority)


def is_typed(screen: Screen[object], key_display: str) -> bool:
    """Whether this key would go into a text box, and never reach its binding."""
    return isinstance(screen.focused, Input) and len(key_display) == 1 and key_display.isascii()
