"""A range of turns or of seqs, as the command line gives it."""

import re
import sys
from argparse import ArgumentTypeError

from ..core.language import tr


class NumberRange:
    """`3`, `2-5`, `4-`, `-4`, `last` or `2-last`. Both ends are included."""

    def __init__(self, text: str) -> None:
        found = re.fullmatch(r"([0-9]{1,15}|last)?(?:(-|\.\.|:)([0-9]{1,15}|last)?)?", text)
        if found is None or not (found[1] or found[3]):
            raise ArgumentTypeError(
                tr("{text!r} is not a number or a range such as 2-5, 4- or last", text=text)
            )
        self._first: str = found[1] or "0"
        self._last: str | None = found[3] if found[2] else self._first
        if self._first.isdigit() and (self._last or "").isdigit():
            start, stop = self.resolve(0)
            if start >= stop:
                raise ArgumentTypeError(tr("the range {text} ends before it starts", text=text))

    def resolve(self, last: int) -> tuple[int, int]:
        """The start, and the first number beyond it. What ends with `last` stays open."""
        start = last if self._first == "last" else int(self._first)
        return start, sys.maxsize if self._last in (None, "last") else int(self._last or 0) + 1
