"""Clues to a fork's source. From harness 0.2.2 on, a fork's header no longer names it."""

from msgspec import Struct

from . import payloads as p
from .model import Event


class Ancestry(Struct, omit_defaults=True, gc=False):
    """A fork copies events unchanged, the marks of earlier forks among them.

    Those marks cut a log into stretches that different sessions wrote, and a stretch is known by
    its first message. So the source is the session whose `own_start` is the fork's `source_start`.
    A stretch without a message is known by the mark that begins it.
    """

    own_start: str = ""
    source_start: str = ""
    """Of the last inherited stretch that holds a message."""
    own_cut: str = ""
    """The seq and time of its last mark."""
    source_cut: str = ""
    """The source's `own_cut`, if the source had written no message yet."""
    source_id: str = ""
    """From the last inherited delivery note. It may name an ancestor of the source."""
    delivered_as: str = ""
    """From the last delivery note so far."""

    def note_message(self, event: Event, message: p.Message) -> None:
        self.own_start = self.own_start or f"{event.time}:{message.id}"

    def note_cut(self, mark: Event) -> None:
        self.source_cut = "" if self.own_start else self.own_cut
        self.own_cut = f"{mark.seq}:{mark.time}"
        self.source_start = self.own_start or self.source_start
        self.own_start, self.source_id = "", self.delivered_as
