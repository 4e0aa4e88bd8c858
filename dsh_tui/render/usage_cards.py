"""The overview's rows on money: what a session cost, and what made its steps dear."""

from collections.abc import Iterator
from heapq import nlargest

from rich.cells import cell_len

from ..core.language import tr, tr_count
from ..core.reports.cache_losses import CacheChange, CacheLoss
from ..core.reports.context_parts import ContextParts, PartKind
from ..core.reports.prices import Prices, Spend
from .cards import Card, Part, cell, gist
from .overview_cards import LinkedCard, heading, row, share
from .units import amount, duration
from .usage import bar, cost_text, money

_LOSSES_SHOWN = 10
_BAR_CELLS = 20
_NAME_CELLS = 24


def _change_names() -> dict[CacheChange, str]:
    return {
        "system-prompt": tr("new system prompt"),
        "tools": tr("other tools"),
        "model": tr("other model"),
        "settings": tr("other model settings"),
        "compaction": tr("compaction"),
        "history": tr("earlier messages changed"),
    }


def _kind_names() -> dict[PartKind, str]:
    return {
        "system-prompt": tr("system prompt"),
        "tool-definitions": tr("tool definitions"),
        "prompt": tr("prompts"),
        "injected": tr("added by the harness"),
        "report": tr("agents' messages"),
        "summary": tr("compaction summary"),
        "reasoning": tr("reasoning"),
        "reply": tr("replies"),
        "call": tr("tool calls"),
        "result": tr("tool results"),
    }


def cost_rows(own: Spend, subagents: Spend, prices: Prices) -> Iterator[LinkedCard]:
    if not own.requests and not subagents.requests:
        return
    if prices.has_own_rows:
        yield heading(tr("Cost"), tr("estimated at your prices, or {month}'s", month=prices.as_of))
    else:
        yield heading(tr("Cost"), tr("estimated at the prices of {month}", month=prices.as_of))
    spends = {tr("this session"): own}
    if subagents.requests:
        spends |= {tr("subagents"): subagents, tr("with subagents"): own + subagents}
    for name, spend in spends.items():
        cells = [cell(name, _NAME_CELLS), cell(cost_text(spend, prices.currency), -12, "bold")]
        if spend.unpriced_tokens:
            words = tr("{amount} tok have no known price", amount=amount(spend.unpriced_tokens))
            cells.append((words, "warn"))
        yield row(*cells)


def problem_rows(message: str) -> Iterator[LinkedCard]:
    """In place of the cost, if the user's prices cannot be used."""
    yield heading(tr("Cost"))
    yield Card("row", parts=[Part("text", message, style="warn")]), None


def loss_rows(losses: list[CacheLoss], currency: str) -> Iterator[LinkedCard]:
    if not losses:
        return
    facts = [tr_count("× {count:,} time", "× {count:,} times", len(losses))]
    if extra := sum(loss.extra_cost or 0 for loss in losses):
        facts.append(tr("about {cost} extra", cost=money(extra, currency)))
    yield heading(tr("Cache lost"), *facts)
    heads = (tr("turn"), -4), (tr("step"), -4), (tr("missed"), -6), (tr("extra"), -10)
    yield row(*(cell(*head, "faint") for head in heads), (tr("what came before"), "faint"))
    dearest = nlargest(_LOSSES_SHOWN, losses, key=lambda one: (one.extra_cost or 0, one.tokens))
    for loss in sorted(dearest, key=lambda one: one.request.seq):
        request, cost = loss.request, loss.extra_cost
        causes = [_change_names()[change] for change in loss.changes]
        if loss.pause_ms:
            causes.append(tr("{time} pause", time=duration(loss.pause_ms)))
        yield row(
            cell(str(request.turn), -4, "muted"),
            cell(str(request.step), -4, "muted"),
            cell(amount(loss.tokens), -6),
            cell(tr("unpriced") if cost is None else money(cost, currency), -10, "warn"),
            (" · ".join(causes), "") if causes else (tr("no cause in the log"), "muted"),
            seq=request.seq,
        )
    if others := len(losses) - len(dearest):
        yield row(
            (tr_count("and {count:,} smaller one", "and {count:,} smaller ones", others), "muted")
        )


def context_rows(parts: ContextParts) -> Iterator[LinkedCard]:
    if not (total := sum(parts.tokens.values())):
        return
    yield heading(tr("Context now"), tr("about {amount} tok of text", amount=amount(total)))
    for kind, tokens in parts.tokens.items():
        yield row(
            cell(_kind_names()[kind], _NAME_CELLS),
            cell(amount(tokens), -5),
            cell(share(tokens, total), -4, "muted"),
            (bar(tokens / total, _BAR_CELLS), "accent"),
        )
    yield heading(tr("Largest in the context"))
    widest = max(cell_len(_kind_names()[part.kind]) for part in parts.largest)
    for part in parts.largest:
        name = cell(_kind_names()[part.kind], widest, "muted")
        yield row(cell(amount(part.tokens), -5), name, (gist(part.label), ""), seq=part.seq)
