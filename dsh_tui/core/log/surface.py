"""The surface fold: which events the model sees, and in what order."""

from typing import Literal

from .model import Event
from .versions import replaced_range

Surface = Literal["current", "shadowed", "log-only"]
SURFACES: tuple[Surface, ...] = ("current", "shadowed", "log-only")


def fold(nodes: list[int], event: Event) -> list[int]:
    """Put a surface event into `nodes`, and return the seqs that it shadows.

    A broken op costs only itself: the event is appended and shadows nothing.
    """
    if event.surface_op != "append" and (ends := replaced_range(event.surface_op)):
        try:
            # Ranges run by list position; replacements leave the seqs unsorted.
            start = nodes.index(ends[0])
            stop = nodes.index(ends[1], start) + 1
        except ValueError:
            pass
        else:
            shadowed = nodes[start:stop]
            nodes[start:stop] = [event.seq]
            return shadowed
    nodes.append(event.seq)
    return []
