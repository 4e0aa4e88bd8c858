"""What the reader's border says."""

from rich.cells import cell_len, set_cell_size
from textual.content import Content
from textual.style import Style

from ...core.language import tr, tr_count
from ...core.transcript.session import Moment
from ...render.safe import safe_line
from ...render.states import THEME_COLOURS, condition_of, mark_of
from ...render.units import amount
from .views import VIEWS

_BORDER_CELLS = 6
_SHORTEST_LABEL = 30


def _state(now: Moment) -> tuple[str, str] | None:
    if now.loading:
        return tr("loading…"), "$foreground-muted"
    condition = condition_of(now.info)
    mark = mark_of(condition)
    return None if condition == "ok" else (str(mark), THEME_COLOURS[mark.ink])


def title(now: Moment, width: int) -> Content:
    """The least telling facts give way first, and then the label."""
    info, summary = now.info, now.summary
    label = safe_line(info.label[:200])
    ending = _state(now)
    tokens = summary.usage.total_tokens
    facts = {
        "project": safe_line(info.project),
        "model": safe_line(summary.model),
        "turns": tr_count("{count:,} turn", "{count:,} turns", summary.turns),
        "tokens": tr("{amount} tok", amount=amount(tokens)) if tokens else "",
    }
    for dropped in ("", "model", "tokens", "project", "turns"):
        facts.pop(dropped, None)
        rest = Content.assemble(
            *((f" · {fact}", "$foreground-muted") for fact in facts.values() if fact),
            *([(" · ", "$foreground-muted"), ending] if ending else ()),
        )
        room = width - _BORDER_CELLS - rest.cell_length
        if room >= min(cell_len(label), _SHORTEST_LABEL):
            break
    if cell_len(label) > room:
        label = set_cell_size(label, max(room - 1, 0)) + "…"
    return Content.assemble((label, "bold"), rest)


def footer(view: str | None, status: list[tuple[str, str]], width: int) -> Content:
    """The views on the left, if there is room, and the status on the right."""
    right = Content(" · ").join(Content.styled(safe_line(text), style) for text, style in status)
    tabs = [
        Content(one.label).stylize(Style.from_meta({"@click": f"view({name!r})"}))
        if name != view
        else Content.styled(one.label, "bold underline $text-primary")
        for name, one in VIEWS.items()
    ]
    room = width - _BORDER_CELLS - right.cell_length
    left = Content("  ").join(tabs)
    if view and left.cell_length + 3 > room:
        left = tabs[list(VIEWS).index(view)]
    if not view:
        return right
    rule = f" {'─' * (room - left.cell_length - 2)} "
    return Content.assemble(left, (rule, "$border-blurred"), right) if right else left
