"""The tail of a log as it is stored, beside what a resume would make of it."""

from ...core.log import payloads as p
from ...core.log.closers import OUTCOME_UNKNOWN
from ...core.log.model import CHUNK, Event
from ...core.log.text import searchable_text, without_escapes
from ...core.log.versions import interpret
from ...core.recovery.report import Report
from ...core.transcript.calls import summarise_call
from ..cards import NOT_ON_DISK, Card, Part, Span, cell, gist
from ..units import counted
from ..wrapping import breaks
from .sheet import Entry, Sheet

_TAIL_ENTRIES = 6
_NARROWEST, _WIDEST = 24, 64
_RULE: Span = ("│ ", "faint")


def add_balance(sheet: Sheet, report: Report, width: int) -> None:
    column = max(_NARROWEST, min(_WIDEST, width * 2 // 5))

    def pair(stored: Span, resumed: Span, why: str = "") -> Card:
        card = Card("row", cells=[cell(stored[0], column, stored[1]), _RULE, resumed])
        # The explanation stays in the right-hand column, however it wraps.
        card.parts = [Part("text", _beside(why, width - column - 6, column), style="muted")]
        return card

    facts = [("if it has stopped", "warn")] * (report.info.state == "running")
    facts += [("only if the harness opened it", "warn")] * bool(report.refusals)
    sheet.heading("Stored against balanced", *facts)
    sheet.add(Entry(pair(("On disk", "bold"), ("After a resume", "bold"))))
    for run in _tail(report.rows):
        name = _name(run)
        resumed = (name, "muted") if run[0].seq < report.kept else ("− dropped", "bad")
        sheet.add(Entry(pair((f"{name}  {_words(run[0])}", ""), resumed), run[0].seq, events=run))
    if report.is_damaged:
        beyond = f", then {counted(count, 'event')}" if (count := report.stranded_events) else ""
        fate = "stops the harness" if report.refusals else "− dropped"
        sheet.add(Entry(pair((f"▲ damage{beyond}", "bad"), (fate, "bad")), report.now.events))
    for closer in report.closers:
        card = pair(("", ""), (f"+ {_name([closer])}", "warn"), _explain(closer, report))
        card.facts.append(NOT_ON_DISK)
        sheet.add(Entry(card, closer.seq, events=[closer]))
    if report.closers:
        why = "Marks the resume. Unlike the closers, it has the current time."
        sheet.add(Entry(pair(("", ""), ("+ session/end-seed", "muted"), why)))


def _beside(text: str, width: int, column: int) -> str:
    starts = [0, *breaks(text, max(width, _NARROWEST))]
    rows = (
        text[start:end].rstrip() for start, end in zip(starts, [*starts[1:], None], strict=True)
    )
    return "\n".join(f"{'':{column + 2}}{_RULE[0]}  {row}" for row in rows if row)


def _explain(closer: Event, report: Report) -> str:
    match interpret(closer):
        case p.ToolResult(message=message, error=error):
            call = report.now.open_calls.get(message.source.call_id)
            name = f"the {gist(call.name)} call" if call else "a call"
            if error and error.code == OUTCOME_UNKNOWN:
                return f"Answers {name}: it began, and its outcome is unknown."
            return f"Answers {name}: it never began, and may be repeated."
        case p.StepEnd(step=step):
            return f"Closes step {step}."
        case p.TurnEnd(turn=turn):
            return f"Closes turn {turn} as interrupted."
    return ""


def _words(event: Event) -> str:
    payload = interpret(event)
    if isinstance(payload, p.ToolCall):
        return f"{payload.name} {summarise_call(payload.name, payload.arguments)}"
    return gist(without_escapes(searchable_text(payload)[:400]))


def _name(run: list[Event]) -> str:
    count = run[-1].end - run[0].seq
    return f"{run[0].seq} {run[0].type}" + f" ×{count}" * (count > 1)


def _tail(rows: list[Event]) -> list[list[Event]]:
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
