"""The bottom line: the keys that work now.

Textual's Footer mounts a widget for each key, which stalls the screen at every change of focus.
"""

from textual import events
from textual.content import Content
from textual.style import Style
from textual.widget import Widget

from ..keys import is_typed

_ALWAYS_SHOWN = 4
"""The last ones, which are the app's own."""


class KeyHints(Widget):
    ALLOW_SELECT = False

    def on_mount(self) -> None:
        self.screen.bindings_updated_signal.subscribe(self, lambda _: self.refresh())

    def on_click(self, event: events.Click) -> None:
        if key := event.style.meta.get("key"):
            self.app.simulate_key(key)

    def render(self) -> Content:
        by_action: dict[str, Content] = {}
        for _, binding, enabled, _ in self.screen.active_bindings.values():
            key = self.app.get_key_display(binding)
            if binding.show and enabled and not is_typed(self.screen, key):
                hint = Content.assemble((key, "bold $text-accent"), f" {binding.description}")
                by_action.setdefault(
                    binding.action, hint.stylize(Style.from_meta({"key": binding.key}))
                )
        hints, gap = list(by_action.values()), Content("  ")
        while len(hints) > _ALWAYS_SHOWN and gap.join(hints).cell_length > self.size.width:
            del hints[-_ALWAYS_SHOWN - 1]
        return gap.join(hints)
