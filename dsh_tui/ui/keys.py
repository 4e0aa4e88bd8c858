"""What the screens share about key bindings."""

from collections.abc import Iterator

from textual import actions
from textual.binding import Binding
from textual.dom import DOMNode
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


def own_bindings(node: DOMNode) -> Iterator[Binding]:
    """The described bindings of our own classes, without those that Textual's add."""
    for cls in type(node).__mro__:
        if cls.__module__.startswith("dsh_tui."):
            for binding in vars(cls).get("BINDINGS", ()):
                if isinstance(binding, Binding) and binding.description:
                    yield binding


def key_names(node: DOMNode, binding: Binding) -> list[str]:
    if binding.key_display:
        return [binding.key_display]
    keys = (binding.with_key(key.strip()) for key in binding.key.split(","))
    return [node.app.get_key_display(key) for key in keys]


def action_name(binding: Binding) -> str:
    return actions.parse(binding.action)[1]


def is_enabled(node: DOMNode, binding: Binding) -> bool:
    namespace, name, parameters = actions.parse(binding.action)
    return bool((node.app if namespace == "app" else node).check_action(name, parameters))
