"""Words for a search hit."""

from ..core.search.results import Hit
from .safe import safe_line, safe_text

_ROLE_NAMES = {"context": "injected context", "tool-call": "call", "tool-result": "result"}
_TYPE_NAMES = {"todo/write": "to-do list", "turn/end": "end of turn"}


def hit_place(hit: Hit) -> str:
    """Such as "bash result, turn 4 · shadowed"."""
    what = _ROLE_NAMES.get(hit.role, hit.role)
    if hit.role in ("tool-call", "tool-result"):
        what = f"{hit.tool or 'tool'} {what}"
    elif hit.role == "other":
        what = _TYPE_NAMES.get(hit.type, hit.type)
    elif hit.type == "agent/inbox/spliced":
        what = "undelivered prompt"
    notes = [
        f"{what}, turn {hit.turn}" if hit.turn else what,
        hit.surface * (hit.surface != "current"),
        "inherited" * hit.inherited,
        "not on disk" * hit.synthetic,
    ]
    return safe_line(" · ".join(filter(None, notes)))


def snippet_pieces(hit: Hit) -> list[tuple[str, bool]]:
    """The snippet as safe pieces, each with whether it matched."""
    edges = [0, *(edge for span in hit.highlights for edge in span), len(hit.snippet)]
    return [
        (safe_text(hit.snippet[edges[at] : edges[at + 1]]), at % 2 == 1)
        for at in range(len(edges) - 1)
    ]
