"""The overview of a session, as rows."""

from collections.abc import Iterator
from itertools import groupby

from ..core.log.payloads import Usage
from ..core.transcript.items import Turn
from ..core.transcript.overview import Overview
from ..core.transcript.session import Moment
from .cards import Card, Span, cell, gist
from .describe import message_of
from .units import amount, clock, counted, duration

Row = tuple[Card, int | None]
"""With the seq that it leads to."""

_PLOT_ROWS = 5
_BARS = " ▁▂▃▄▅▆▇█"
_WIDEST_BAR = 3
_TURN_COLUMNS = (
    ("turn", -4),
    ("time", -11),
    ("in", -5),
    ("out", -5),
    ("cached", -6),
    ("calls", -5),
)


def _row(*cells: Span, seq: int | None = None) -> Row:
    return Card("row", cells=list(cells)), seq


def _heading(label: str, *facts: str) -> Row:
    return Card("rule", label, style="bold", facts=[(fact, "muted") for fact in facts]), None


def _share(part: int, whole: int) -> str:
    return f"{100 * part // whole}%" if whole > 0 else ""


def _cached(usage: Usage) -> str:
    return _share(usage.cache_read_tokens, usage.prompt_tokens)


def overview_rows(overview: Overview, now: Moment, width: int) -> Iterator[Row]:
    """All that comes before the rows of the turns."""
    yield from _totals(overview, now)
    if sizes := overview.context_sizes:
        marks = [f"▲ {counted(len(overview.compactions), 'compaction')}"] * bool(
            overview.compactions
        )
        yield _heading("Context size", f"last {amount(sizes[-1])} tok", *marks)
        yield from _plot(sizes, overview.compactions, width)
    if overview.tools:
        yield _heading("Tools")
    for name, use in sorted(overview.tools.items(), key=lambda pair: -pair[1].calls):
        failures = (f"✗ {use.failures:,} failed" if use.failures else "", "bad")
        columns = (
            cell(counted(use.calls, "call"), -12),
            cell(duration(use.elapsed_ms), -11, "muted"),
        )
        yield _row(cell(name, 20, "tool"), *columns, failures, seq=use.seq)
    if overview.files:
        yield _heading("Files changed", "by the editing tools")
    for path, file in sorted(overview.files.items()):
        counts = cell(f"+{file.added}", -6, "good"), cell(f"−{file.removed}", -6, "bad")
        yield _row(
            *counts, cell(counted(file.edits, "edit"), -10, "muted"), (path, ""), seq=file.seq
        )
    if overview.turns:
        yield _heading("Turns")
        yield turn_heads(), None


def _totals(overview: Overview, now: Moment) -> Iterator[Row]:
    usage, info = now.summary.usage, now.info
    total_ms = sum(turn.elapsed_ms for turn in overview.turns)
    model_ms = sum(turn.model_ms for turn in overview.turns)
    header = info.header
    facts = {
        "session": info.id,
        "project": info.cwd,
        "began": header and f"{clock(header.created_at)} · format v{header.version}",
        "size": f"{counted(len(overview.turns), 'turn')} · {counted(now.events, 'event')}",
        "tokens": usage.prompt_tokens
        and f"{amount(usage.prompt_tokens)} in, {_cached(usage)} of them cached"
        f" · {amount(usage.output_tokens)} out",
        "time": total_ms
        and f"{duration(total_ms)} · {duration(model_ms)} in the model"
        f" · {duration(overview.tool_ms)} in tools",
    }
    for name, fact in facts.items():
        if fact:
            yield _row(cell(name, 7, "muted"), (str(fact), ""))


def _plot(sizes: list[int], compactions: list[int], width: int) -> Iterator[Row]:
    """A bar for each request, or for the largest of several."""
    room, peak = max(width - 8, 1), max(*sizes, 1)
    count = min(room, len(sizes))
    thickness = min(room // count, _WIDEST_BAR)
    by_bar = groupby(enumerate(sizes), key=lambda pair: pair[0] * count // len(sizes))
    levels = [max(1, max(s for _, s in group) * _PLOT_ROWS * 8 // peak) for _, group in by_bar]
    gap = " " * (thickness == _WIDEST_BAR)
    for row in reversed(range(_PLOT_ROWS)):
        bars = (_BARS[min(max(level - row * 8, 0), 8)] * (thickness - len(gap)) for level in levels)
        label = amount(peak) if row == _PLOT_ROWS - 1 else "" if row else "0"
        yield _row(cell(label, -5, "muted"), (gap.join(bars), "accent"))
    if marked := {min(at * count // len(sizes), count - 1) for at in compactions}:
        marks = "".join(("▲" if bar in marked else "").ljust(thickness) for bar in range(count))
        yield _row(cell("", 5), (marks, "warn"))


def turn_heads() -> Card:
    heads = [cell(name, width, "faint") for name, width in _TURN_COLUMNS]
    return Card("row", cells=[*heads, ("prompt", "faint")])


def turn_row(turn: Turn) -> Card:
    usage = turn.usage.total
    values = (
        *(str(turn.number), duration(turn.elapsed_ms)),
        *(amount(usage.prompt_tokens), amount(usage.output_tokens), _cached(usage)),
        str(turn.calls or ""),
    )
    cells = [
        cell(one, width, "muted") for one, (_, width) in zip(values, _TURN_COLUMNS, strict=True)
    ]
    return Card("row", cells=[*cells, _opening(turn)], facts=_failures(turn))


def outline_row(turn: Turn) -> Card:
    start = (
        cell(str(turn.number), -4, "bold"),
        cell(clock(turn.events[0].time, "%H:%M"), 5, "muted"),
    )
    facts = [*_failures(turn), (duration(turn.elapsed_ms), "muted")]
    return Card("row", cells=[*start, _opening(turn)], facts=facts)


def _opening(turn: Turn) -> Span:
    message = message_of(turn.opener) if turn.opener else None
    return (gist(message.text()), "" if message.is_prompt else "faint") if message else ("", "")


def _failures(turn: Turn) -> list[Span]:
    return [(f"✗ {turn.failures}", "bad")] if turn.failures else []
