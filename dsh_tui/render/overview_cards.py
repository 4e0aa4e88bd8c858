"""The overview of a session, as rows."""

from bisect import bisect_left
from collections.abc import Iterator, Sequence
from heapq import nlargest
from itertools import groupby
from typing import TYPE_CHECKING

from msgspec import Struct

from ..core.catalog.summary import SessionInfo
from ..core.language import listed, tr, tr_count
from ..core.log.paths import relative_path
from ..core.log.payloads import Usage
from ..core.log.usage import RequestFacts
from ..core.transcript.items import Turn
from ..core.transcript.overview import Overview
from ..core.transcript.session import Moment
from .call_cards import file_change
from .cards import Card, StyledText, cell, gist
from .message_cards import message_of
from .units import amount, clock, duration, part_read
from .usage import column_block

if TYPE_CHECKING:
    from ..core.reports.changes import NetChange

LinkedCard = tuple[Card, int | None]
"""With the seq that it leads to."""

_PLOT_ROWS = 5
_WIDEST_BAR = 3
_TOKEN_WIDTHS = (-8, -6, -5, -6, -13)
_REQUEST_WIDTHS = (-4, -4, -6, -5, -6)
_REQUESTS_SHOWN = 10
_TURN_WIDTHS = (-4, -11, -6, -5, -6, -5)


class CostRows(Struct, frozen=True):
    """The parts of the overview that `usage_cards` makes."""

    cost: Sequence[LinkedCard] = ()
    context: Sequence[LinkedCard] = ()
    lost_at: Sequence[int] = ()
    """The seqs of the requests that lost the cache."""


def row(*cells: StyledText, seq: int | None = None) -> LinkedCard:
    return Card("row", cells=list(cells)), seq


def heading(label: str, *facts: str) -> LinkedCard:
    return Card("rule", label, style="bold", facts=[(fact, "muted") for fact in facts]), None


def share(part: int, whole: int) -> str:
    if whole <= 0:
        return ""
    return "<1%" if 0 < 100 * part < whole else f"{100 * part // whole}%"


def _in_out_cached(usage: Usage) -> tuple[str, str, str]:
    """Blank if nothing was reported."""
    if not usage.total_tokens:
        return "", "", ""
    cached = share(usage.cache_read_tokens, usage.prompt_tokens)
    return amount(usage.prompt_tokens), amount(usage.output_tokens), cached


def _columns(values: Sequence[str], widths: Sequence[int], style: str) -> list[StyledText]:
    return [cell(value, width, style) for value, width in zip(values, widths, strict=True)]


def overview_rows(
    overview: Overview,
    files: Sequence["NetChange"],
    now: Moment,
    width: int,
    subagents: Sequence[SessionInfo] = (),
    costs: CostRows | None = None,
) -> Iterator[LinkedCard]:
    """All that comes before the rows of the turns.

    `files` are those that the session itself changed. `subagents` are those at any depth.
    """
    costs = costs or CostRows()
    yield from _totals(overview, now)
    yield from _tokens(overview, now, subagents)
    yield from costs.cost
    yield from _context(overview, now, width, costs.lost_at)
    yield from _tools(overview)
    yield from _changed_files(files, now.info.cwd)
    yield from _partly_read_files(overview, now.info.cwd)
    yield from costs.context
    yield from _requests(overview.requests)
    if now.turns:
        yield heading(tr("Turns"))
        yield turn_heads(), None


def _totals(overview: Overview, now: Moment) -> Iterator[LinkedCard]:
    size = [
        tr_count("{count:,} turn", "{count:,} turns", len(now.turns)),
        tr_count("{count:,} event", "{count:,} events", now.events),
    ]
    if inherited := len(now.turns) - len(overview.turns):
        size.append(
            tr_count(
                "{count:,} inherited turn is left out of the totals",
                "{count:,} inherited turns are left out of the totals",
                inherited,
            )
        )
    facts = {tr("session"): now.info.id, tr("project"): now.info.cwd}
    if header := now.header:
        began = clock(header.created_at)
        facts[tr("began")] = tr("{time} · format v{version}", time=began, version=header.version)
    facts[tr("size")] = " · ".join(size)
    if total_ms := sum(turn.elapsed_ms for turn in overview.turns):
        facts[tr("time")] = tr(
            "{total} · {model} in the model · {tools} in tools",
            total=duration(total_ms),
            model=duration(sum(turn.model_ms for turn in overview.turns)),
            tools=duration(overview.tool_ms),
        )
    for name, fact in facts.items():
        if fact:
            yield row(cell(name, 7, "muted"), (fact, ""))


def _tokens(
    overview: Overview, now: Moment, subagents: Sequence[SessionInfo]
) -> Iterator[LinkedCard]:
    unreported = sum(not one.prompt_tokens for one in now.requests if one.seq >= now.inherited)
    if not (overview.requests or subagents or unreported):
        return
    yield heading(tr("Tokens"))
    heads = (tr("requests"), tr("all in"), tr("out"), tr("cached"), tr("total"))
    yield _token_row("", heads, "faint")
    models, own = overview.spending_by("model"), now.summary.usage
    for model, spent in models.items():
        yield _usage_row(model or tr("unknown model"), spent.requests, spent.usage)
    if len(models) > 1:
        yield _usage_row(tr("this session"), len(overview.requests), own, "bold")
    kinds = overview.spending_by("kind")
    shares = {"compaction": tr("of which compactions"), "attempt": tr("of which failed requests")}
    for kind, name in shares.items():
        if kind in kinds:
            yield _usage_row(name, kinds[kind].requests, kinds[kind].usage, "muted")
    if not all(one.summary for one in subagents):
        yield row((tr("Its subagents have not all been read yet."), "muted"))
    elif subagents:
        theirs = sum((one.summary.usage for one in subagents if one.summary), Usage())
        name = tr_count("{count:,} subagent", "{count:,} subagents", len(subagents))
        yield _usage_row(name, None, theirs)
        yield _usage_row(tr("with subagents"), None, own + theirs, "bold")
    if unreported:
        words = tr_count(
            "{count:,} reply has no usage in the log, so the true total is higher.",
            "{count:,} replies have no usage in the log, so the true total is higher.",
            unreported,
        )
        yield row((words, "warn"))


def _usage_row(name: str, requests: int | None, usage: Usage, style: str = "") -> LinkedCard:
    counted = "" if requests is None else f"{requests:,}"
    return _token_row(name, (counted, *_in_out_cached(usage), f"{usage.total_tokens:,}"), style)


def _token_row(name: str, values: Sequence[str], style: str) -> LinkedCard:
    return row(cell(name, 24, style), *_columns(values, _TOKEN_WIDTHS, style))


def _requests(requests: list[RequestFacts]) -> Iterator[LinkedCard]:
    """Cached input costs next to nothing, so the rest tells which requests cost most."""
    if not requests:
        return
    costliest = nlargest(
        _REQUESTS_SHOWN,
        requests,
        key=lambda one: one.usage.total_tokens - one.usage.cache_read_tokens,
    )
    choice = tr(
        "the {shown} of {count:,} with the most uncached tokens",
        shown=len(costliest),
        count=len(requests),
    )
    yield heading(tr("Requests"), choice if len(costliest) < len(requests) else "")
    heads = (tr("turn"), tr("step"), tr("all in"), tr("out"), tr("cached"))
    yield row(*_columns(heads, _REQUEST_WIDTHS, "faint"), (tr("model"), "faint"))
    kinds = {"reply": "", "attempt": tr("failed"), "compaction": tr("compaction")}
    for request in sorted(costliest, key=lambda one: one.seq):
        values = (str(request.turn), str(request.step or ""), *_in_out_cached(request.usage))
        words = (f"{request.model}  ", "muted"), (kinds[request.kind], "warn")
        yield row(*_columns(values, _REQUEST_WIDTHS, "muted"), *words, seq=request.seq)


def _context(
    overview: Overview, now: Moment, width: int, lost_at: Sequence[int]
) -> Iterator[LinkedCard]:
    if not (sizes := overview.context_sizes):
        return
    facts = [tr("last {amount} tok", amount=amount(sizes[-1]))]
    if window := now.context_window:
        filled = share(sizes[-1], window)
        facts.append(tr("{share} of the {size} window", share=filled, size=amount(window)))
    if count := len(overview.compactions):
        facts.append(tr_count("▲ {count:,} compaction", "▲ {count:,} compactions", count))
    yield heading(tr("Context size"), *facts)
    if len(sizes) > 1:
        seqs = [one.seq for one in now.requests if one.prompt_tokens and one.seq >= now.inherited]
        marks = {"×": [bisect_left(seqs, seq) for seq in lost_at], "▲": overview.compactions}
        yield from _plot(sizes, marks, width)


def _tools(overview: Overview) -> Iterator[LinkedCard]:
    if overview.tools:
        yield heading(tr("Tools"))
    for name, use in sorted(overview.tools.items(), key=lambda pair: -pair[1].calls):
        cells = [
            cell(name or tr("tool"), 24, "tool"),
            cell(tr_count("{count:,} call", "{count:,} calls", use.calls), -12),
            cell(duration(use.elapsed_ms), -11, "muted"),
        ]
        if use.failures:
            cells.append((tr("✗ {count:,} failed", count=use.failures) + "  ", "bad"))
        if use.unknown:
            cells.append((tr("? {count:,} unknown", count=use.unknown), "warn"))
        yield row(*cells, seq=use.seq)


def _changed_files(files: Sequence["NetChange"], folder: str | None) -> Iterator[LinkedCard]:
    if files:
        yield heading(tr("Files changed"), tr("net, by the editing tools"))
    for file in files:
        added, removed = (file.diff.added, file.diff.removed) if file.diff else ("?", "?")
        source = file.moved_from and relative_path(file.moved_from, folder)
        yield row(
            cell(f"+{added}", -6, "good"),
            cell(f"−{removed}", -6, "bad"),
            cell(tr_count("{count:,} edit", "{count:,} edits", len(file.edits)), -10, "muted"),
            (file_change(relative_path(file.path, folder), file.change, source), ""),
            seq=file.edits[-1].call.seq,
        )


def _partly_read_files(overview: Overview, folder: str | None) -> Iterator[LinkedCard]:
    if partly_read := [read for _, read in sorted(overview.partly_read.items()) if read]:
        yield heading(tr("Files read in part"))
    for read in partly_read:
        ranges = listed(dict.fromkeys(map(part_read, read.ranges)))
        yield row((relative_path(read.path, folder) + "  ", ""), (ranges, "muted"), seq=read.seq)


def _plot(sizes: list[int], marks: dict[str, list[int]], width: int) -> Iterator[LinkedCard]:
    """A bar for each request, or for the largest of several. `marks` go under these requests."""
    room, peak = max(width - 8, 1), max(*sizes, 1)
    count = min(room, len(sizes))
    thickness = min(room // count, _WIDEST_BAR)
    by_bar = groupby(enumerate(sizes), key=lambda pair: pair[0] * count // len(sizes))
    levels = [max(1, max(s for _, s in group) * _PLOT_ROWS * 8 // peak) for _, group in by_bar]
    gap = " " if thickness == _WIDEST_BAR else ""
    for line in reversed(range(_PLOT_ROWS)):
        bars = (column_block(level, line) * (thickness - len(gap)) for level in levels)
        label = amount(peak) if line == _PLOT_ROWS - 1 else "" if line else "0"
        yield row(cell(label, -5, "muted"), (gap.join(bars), "accent"))
    marked = {
        min(at * count // len(sizes), count - 1): mark for mark in marks for at in marks[mark]
    }
    if marked:
        symbols = "".join(marked.get(bar, "").ljust(thickness) for bar in range(count))
        yield row(cell("", 5), (symbols, "warn"))


def turn_heads() -> Card:
    names = (tr("turn"), tr("time"), tr("all in"), tr("out"), tr("cached"), tr("calls"))
    heads = _columns(names, _TURN_WIDTHS, "faint")
    return Card("row", cells=[*heads, (tr("prompt"), "faint")])


def turn_row(turn: Turn) -> Card:
    start = (str(turn.number), duration(turn.elapsed_ms))
    values = (*start, *_in_out_cached(turn.usage), str(turn.calls or ""))
    cells = _columns(values, _TURN_WIDTHS, "muted")
    return Card("row", cells=[*cells, _opening(turn)], facts=_failures(turn))


def outline_row(turn: Turn) -> Card:
    start = (
        cell(str(turn.number), -4, "bold"),
        cell(clock(turn.events[0].time, "%H:%M"), 5, "muted"),
    )
    facts = [*_failures(turn), (duration(turn.elapsed_ms), "muted")]
    return Card("row", cells=[*start, _opening(turn)], facts=facts)


def _opening(turn: Turn) -> StyledText:
    message = message_of(turn.opener) if turn.opener else None
    return (gist(message.text()), "" if turn.has_prompt else "faint") if message else ("", "")


def _failures(turn: Turn) -> list[StyledText]:
    return [(f"✗ {turn.failures}", "bad")] if turn.failures else []
