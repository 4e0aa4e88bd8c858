"""Puts every action that a key could trigger now into the command palette."""

from collections.abc import Callable, Iterator
from functools import partial
from typing import Any

from rich.align import Align
from rich.text import Text
from textual.app import SystemCommand
from textual.binding import Binding
from textual.command import CommandList, CommandPalette
from textual.dom import DOMNode
from textual.screen import Screen

from ..core.language import tr
from .keys import is_enabled, is_typed, key_names, own_bindings
from .reader_keys import reader_bindings, run_from_list
from .sessions.screen import MainScreen


class ActionPalette(CommandPalette):
    def _watch__list_visible(self) -> None:
        """Textual has no setting for what it says when nothing matches."""
        super()._watch__list_visible()
        commands = self.query_one(CommandList)
        if any(option.id == self._NO_MATCHES for option in commands.options):
            text = Text(tr("No matches found"), style="not bold")
            commands.replace_option_prompt(self._NO_MATCHES, Align.center(text))


def bound_commands(screen: Screen[Any]) -> Iterator[SystemCommand]:
    offered = set()
    for node, binding, run in _actions(screen):
        if binding.description not in offered and is_enabled(node, binding):
            offered.add(binding.description)
            keys = [name for name in key_names(node, binding) if not is_typed(screen, name)]
            help = f"{binding.tooltip}  ({' '.join(keys)})" if keys else binding.tooltip
            yield SystemCommand(binding.description, help.strip(), run)


def _actions(screen: Screen[Any]) -> Iterator[tuple[DOMNode, Binding, Callable[[], object]]]:
    for node in (screen.focused or screen).ancestors_with_self:
        for binding in own_bindings(node):
            yield node, binding, partial(screen.app.run_action, binding.action, node)
    if isinstance(screen, MainScreen):
        for widget, binding in reader_bindings(screen):
            yield widget, binding, partial(run_from_list, screen, widget, binding)
