"""The base of the screens that fill the terminal."""

from textual.screen import Screen


class Page(Screen[None]):
    @property
    def is_current(self) -> bool:
        """False under an opaque screen, which Textual would repaint at each change to this one."""
        if not super().is_current:
            return False
        stack = self.app.screen_stack
        return all(above.styles.background.a < 1 for above in stack[stack.index(self) + 1 :])
