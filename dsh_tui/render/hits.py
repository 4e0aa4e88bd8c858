"""Words for a search hit."""

from collections.abc import Iterable

from ..core.language import listed, tr
from ..core.search.results import Fit, Hit
from .safe import safe_line, safe_text


def hit_place(hit: Hit) -> str:
    """Such as "bash result, turn 4 · shadowed"."""
    what = _what(hit)
    notes = {
        tr("{what}, turn {turn}", what=what, turn=hit.turn): hit.turn and hit.role != "title",
        what: not hit.turn or hit.role == "title",
        tr("shadowed"): hit.surface == "shadowed",
        tr("inherited"): hit.inherited,
        tr("not on disk"): hit.synthetic,
        tr("beyond the damage"): hit.stranded,
    }
    return safe_line(" · ".join(note for note, applies in notes.items() if applies))


def correction_note(fits: Iterable[Fit]) -> str:
    """What was found in place of mistyped words. Empty if nothing was."""
    pairs = dict.fromkeys(pair for fit in fits for pair in fit.corrections)
    notes = (tr("“{found}” for “{typed}”", found=found, typed=typed) for typed, found in pairs)
    return safe_line(listed(notes))


def shortfall_note(fit: Fit) -> str:
    """What a partial match lacks. Empty for any other."""
    if fit.missing:
        return safe_line(tr("without {words}", words=listed(fit.missing)))
    return tr("words far apart") if fit.scattered else ""


def snippet_pieces(hit: Hit) -> list[tuple[str, bool]]:
    """The snippet as safe pieces, each with whether it matched."""
    edges = [0, *(edge for span in hit.highlights for edge in span), len(hit.snippet)]
    return [
        (safe_text(hit.snippet[edges[at] : edges[at + 1]]), at % 2 == 1)
        for at in range(len(edges) - 1)
    ]


def _what(hit: Hit) -> str:
    by_type = {
        "todo/write": tr("to-do list"),
        "turn/end": tr("end of turn"),
        "agent/inbox/spliced": tr("undelivered prompt"),
        "command/run": tr("slash command"),
    }
    by_role = {
        "prompt": tr("prompt"),
        "reply": tr("reply"),
        "reasoning": tr("reasoning"),
        "title": tr("title"),
        "context": tr("injected context"),
        "tool-call": tr("{tool} call", tool=hit.tool or tr("tool")),
        "tool-result": tr("{tool} result", tool=hit.tool or tr("tool")),
    }
    return by_type.get(hit.type) or by_role.get(hit.role, hit.type)
