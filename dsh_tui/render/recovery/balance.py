"""The tail of a log as it is stored, beside what a resume would make of it."""

from collections.abc import Sequence

from ...core.language import tr, tr_count
from ...core.log import payloads as p
from ...core.log.closers import OUTCOME_UNKNOWN
from ...core.log.model import CHUNK, Event
from ...core.log.text import searchable_text, without_escapes
from ...core.log.tools import summarise_call
from ...core.log.versions import interpret
from ...core.recovery.report import RecoveryReport
from ..cards import Card, Part, StyledText, cell, gist, not_on_disk
from ..line_breaks import broken_lines
from .sheet import Sheet, SheetEntry

_TAIL_ENTRIES = 6
_NARROWEST, _WIDEST = 24, 64
_RULE: StyledText = ("│ ", "faint")


def add_balance(sheet: Sheet, report: RecoveryReport, width: int) -> None:
    column = max(_NARROWEST, min(_WIDEST, width * 2 // 5))

    def pair(stored: StyledText, resumed: StyledText, why: str = "") -> Card:
        card = Card("row", cells=[cell(stored[0], column, stored[1]), _RULE, resumed])
        # The explanation stays in the right-hand column, however it wraps.
        card.parts = [Part("text", _beside(why, width - column - 6, column), style="muted")]
        return card

    facts = [(tr("if it has stopped"), "warn")] if report.info.state == "running" else []
    sheet.heading(tr("What a resume would write"), *facts)
    sheet.add(SheetEntry(pair((tr("On disk"), "bold"), (tr("After a resume"), "bold"))))
    dropped = (tr("− dropped"), "bad")
    for run in _tail(report.rows):
        name = _name(run)
        resumed = (name, "muted") if run[0].seq < report.kept else dropped
        card = pair((f"{name}  {_words(run[0])}", ""), resumed)
        sheet.add(SheetEntry(card, run[0].seq, events=run))
    if report.is_damaged:
        damage = tr("▲ damage")
        if count := report.stranded_events:
            damage = tr_count(
                "▲ damage, then {count:,} event", "▲ damage, then {count:,} events", count
            )
        sheet.add(SheetEntry(pair((damage, "bad"), dropped), report.now.events))
    for closer in report.closers:
        card = pair(("", ""), (f"+ {_name([closer])}", "warn"), _explain(closer, report))
        card.facts.append(not_on_disk())
        sheet.add(SheetEntry(card, closer.seq, events=[closer]))
    if report.closers:
        why = tr("Marks the time of the resume.")
        sheet.add(SheetEntry(pair(("", ""), ("+ session/end-seed", "muted"), why)))


def _beside(text: str, width: int, column: int) -> str:
    rows = broken_lines(text, max(width, _NARROWEST))
    return "\n".join(f"{'':{column + 2}}{_RULE[0]}  {row}" for row in rows if row)


def _explain(closer: Event, report: RecoveryReport) -> str:
    match interpret(closer):
        case p.ToolResult(message=message, error=error):
            call = report.now.open_calls.get(message.source.call_id)
            name = gist(call.name) if call else message.source.call_id
            if error and error.code == OUTCOME_UNKNOWN:
                return tr(
                    "Answers the {tool} call: it began, and its outcome is unknown.", tool=name
                )
            return tr("Answers the {tool} call: it never began, and may be repeated.", tool=name)
        case p.StepEnd(step=step):
            return tr("Closes step {step}.", step=step)
        case p.TurnEnd(turn=turn):
            return tr("Closes turn {turn} as interrupted.", turn=turn)
    return ""


def _words(event: Event) -> str:
    payload = interpret(event)
    if isinstance(payload, p.ToolCall):
        return f"{payload.name} {summarise_call(payload.name, payload.arguments)}"
    return gist(without_escapes(searchable_text(payload)[:400]))


def _name(run: list[Event]) -> str:
    count = run[-1].end - run[0].seq
    name = f"{run[0].seq} {run[0].type}"
    return f"{name} ×{count}" if count > 1 else name


def _tail(rows: Sequence[Event]) -> list[list[Event]]:
    """The last events, with each run of stream chunks as one."""
    runs: list[list[Event]] = []
    for row in reversed(rows):
        if runs and row.type == runs[-1][-1].type == CHUNK:
            runs[-1].append(row)
        elif len(runs) == _TAIL_ENTRIES:
            break
        else:
            runs.append([row])
    return [run[::-1] for run in reversed(runs)]
