"""Colour and width for short commands, which would spend longer importing Rich than working."""

import os
import sys
from argparse import Action, ArgumentParser, Namespace

BOLD, DIM, MATCH, NAME = "1", "2", "1;33", "36"


class ColourOption(Action):
    """Applies `--color` through the environment, where Rich and Textual look too."""

    def __call__(
        self, parser: ArgumentParser, namespace: Namespace, values: object, _: str | None = None
    ) -> None:
        if values == "always":
            os.environ["FORCE_COLOR"] = "1"
            os.environ.pop("NO_COLOR", None)
        elif values == "never":
            os.environ["NO_COLOR"] = "1"


def has_colour() -> bool:
    is_forced = os.environ.get("FORCE_COLOR", "") not in ("", "0", "false")
    return not os.environ.get("NO_COLOR") and (is_forced or sys.stdout.isatty())


def styled(text: str, style: str) -> str:
    """`text` must be safe already."""
    return f"\x1b[{style}m{text}\x1b[0m" if text and has_colour() else text


def terminal_width() -> int | None:
    """None in a pipe, where lines stay whole."""
    return (os.get_terminal_size().columns or 80) if sys.stdout.isatty() else None
