"""Puts every action that a key could trigger now into the command palette."""

from collections.abc import Iterator
from functools import partial
from typing import Any

from textual.app import SystemCommand
from textual.screen import Screen

from .help import key_names, own_bindings


def bound_commands(screen: Screen[Any]) -> Iterator[SystemCommand]:
    app = screen.app
    offered = set()
    for node in (screen.focused or screen).ancestors_with_self:
        for binding in own_bindings(node):
            if binding.description not in offered:
                offered.add(binding.description)
                help = f"{binding.tooltip}  ({key_names(node, binding)})".strip()
                run = partial(app.run_action, binding.action, node)
                yield SystemCommand(binding.description, help, run)
