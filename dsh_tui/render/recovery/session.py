"""The report on one session."""

from functools import partial

from ...core.log.model import Event
from ...core.log.payloads import Block, Message, Payload
from ...core.log.versions import current_type, decode_as
from ...core.recovery.remains import Crash, Outcome
from ...core.recovery.report import Report
from ...core.recovery.verdict import verdict_of
from ...core.transcript.calls import arguments_of, as_text, summarise_call
from ...core.transcript.items import Call, Item
from ...core.transcript.session import Moment
from ..call_cards import call_card
from ..cards import FULL, HIDDEN, SHORT, Card, Part, json_part
from ..describe import describe
from ..notes import approval, fields_of
from ..units import clock, counted
from .balance import add_balance
from .sheet import Entry, Sheet
from .store import STATE_MARKS, fault_entry, session_entry

_GROUPS: dict[Outcome, tuple[str, str, str, int]] = {
    "unknown": ("Outcome unknown", "may have had effects", "warn", FULL),
    "never-started": ("Never started", "had no effect", "bold", HIDDEN),
    "finished": ("Finished", "result is stored", "bold", HIDDEN),
}
_FAULTS_SHOWN = 5


def report_sheet(report: Report, width: int) -> Sheet:
    sheet = Sheet()
    _add_verdict(sheet, report)
    _add_calls(sheet, report)
    if report.rows and (report.closers or report.dropped or report.is_damaged):
        add_balance(sheet, report, width)
    _add_salvage(sheet, report)
    if report.is_damaged and report.info.state != "unsupported":
        _add_damage(sheet, report)
    _add_opening(sheet, report)
    if report.crashes:
        sheet.heading("Earlier crashes", ("already repaired", "muted"))
        sheet.each(report.crashes, _crash_entry)
    if report.is_damaged and report.findings.stranded:
        sheet.heading("Stranded events", (counted(report.stranded_events, "event"), "muted"))
        timeline = report.stranded.timeline
        items = timeline.items + [item for item in timeline.tail if item.kind != "closer"]
        sheet.each(items, partial(_stranded_entry, report.stranded))
        if not items:
            sheet.say("They hold no message or tool call.", "muted")
    return sheet


def _add_verdict(sheet: Sheet, report: Report) -> None:
    verdict = verdict_of(report)
    mark, style = STATE_MARKS[report.info.state]
    doubts = report.dropped or report.faults or report.findings.garbling
    if report.refusals or (report.info.state == "ok" and doubts):
        mark, style = STATE_MARKS["corrupt" if report.refusals else "torn"]
    parts = [Part("text", f"{mark} {verdict.headline}", style=style), Part("text", verdict.meaning)]
    sheet.add(Entry(Card("row", parts=parts)))
    sheet.say(f"Next: {verdict.next_step}", "bold", apart=True)
    if verdict.command:
        shown = Part("text", f'$ {verdict.command}"continue"', style="literal")
        sheet.add(Entry(Card("row", parts=[shown]), copy=verdict.command))


def _add_calls(sheet: Sheet, report: Report) -> None:
    if count := sum(map(len, report.calls.values())):
        sheet.heading("Tool calls of the open turn", (counted(count, "call"), "muted"))
    for outcome, (title, meaning, style, _) in _GROUPS.items():
        if calls := report.calls[outcome]:
            cells = [(f"{title} ({len(calls):,})", style), (f"  {meaning}", "muted")]
            sheet.add(Entry(Card("row", cells=cells), apart=True))
            sheet.each(calls, partial(_call_entry, outcome, report.info.state == "running"))


def _call_entry(outcome: Outcome, running: bool, call: Call) -> Entry:
    card = call_card(call, running)
    if outcome == "unknown" and not running:
        card.parts.insert(0, Part("text", what_to_check(call), style="warn"))
    if outcome != "finished" and not running:
        card.facts = []  # the group says it, and a count of changed lines would mislead
    seq = (call.started or call.events[0]).seq
    copy = as_text(fields_of(arguments_of(call)).get("command"))
    return Entry(card, seq, events=call.events, detail=_GROUPS[outcome][3], copy=copy)


def what_to_check(call: Call) -> str:
    arguments = arguments_of(call)
    fields = fields_of(arguments)
    if call.name in ("read", "read_image", "glob", "grep", "web_search"):
        return "It only reads, so there is nothing to check."
    if path := fields.get("file_path") or (
        call.name == "str_replace_editor" and fields.get("path")
    ):
        return f"Check whether {as_text(path)} was changed."
    if fields.get("command"):
        return "Check what this command did, and whether it still runs:"
    if "subagent" in call.name:
        return "Check what the subagent did, in its own session."
    return f"Check the effects of {call.name} {summarise_call(call.name, arguments)}"


def _add_salvage(sheet: Sheet, report: Report) -> None:
    if report.info.state == "running" and report.info.certain and not report.children:
        return
    if report.unsent or report.unfinished or report.children:
        sheet.heading("What can still be saved")
    sheet.each(report.unsent, partial(_unsent_entry, report.now))
    sheet.each(report.unfinished, _unfinished_entry)
    if report.children:
        sheet.say("Subagents that did not end cleanly; resuming this session leaves them so:")
        sheet.each(report.children, session_entry)


def _unsent_entry(now: Moment, item: Item) -> Entry:
    return Entry(describe(item, now), item.seq, events=item.events)


class _Summary(Payload):
    summary: list[Block] | None = None


def _unfinished_entry(event: Event) -> Entry:
    if current_type(event.type) == "approval/asked":
        card = Card("aside", "Approval that nobody answered", approval(event, None)[0])
        card.parts = [json_part(event.data)]
    else:
        summary = Message(content=decode_as(event.raw, _Summary).summary or []).text()
        card = Card("aside", "Unfinished compaction", "" if summary else "no summary was stored")
        card.parts = [Part("markdown", summary) if summary else json_part(event.data)]
    card.style, card.facts = "warn", [(f"seq {event.seq}", "muted")]
    return Entry(card, event.seq, events=[event])


def _add_damage(sheet: Sheet, report: Report) -> None:
    damage = report.findings.damage
    assert damage
    places = {"byte": damage.byte, "row": damage.row, "seq": damage.seq}
    where = ", ".join(f"{name} {at}" for name, at in places.items() if at is not None)
    sheet.heading("Damage", (damage.kind, "bad"))
    sheet.say(f"At {where}: {damage.detail}.", seq=damage.seq)
    sheet.say(report.info.entry.path, "literal")
    stranded = counted(report.stranded_events, "stranded event")
    if report.refusals:
        sheet.say("Repair would drop nothing: the harness repairs no log that it refuses.")
    elif damage.kind not in ("unreadable", "over-limit"):
        lost = f"the rows from {damage.row} on"
        if damage.row is None:
            rest = report.size - damage.byte if report.size and damage.byte is not None else 0
            lost = f"the last {counted(rest, 'byte')}" if rest else "all from there on"
        sheet.say(f"Repair would drop {lost}{f', with {stranded}' * bool(report.stranded_events)}.")
    if report.stranded_events:
        sheet.say(f"Beyond it: {stranded}, shown below. `inspect --stranded` prints them.")


def _add_opening(sheet: Sheet, report: Report) -> None:
    answer = ("no", "bad") if report.refusals else ("no known obstacle", "muted")
    if not report.refusals and (report.faults or not report.now.log.header):
        answer = ("in doubt", "warn")
    sheet.heading("Would the harness open it?", answer)
    for cause in report.refusals:
        remedy = cause.remedy * (cause is not report.refusals[0])  # the first is the next step
        parts = [Part("text", f"✗ {cause.detail}"), Part("text", remedy, style="muted")]
        sheet.add(Entry(Card("row", parts=parts), cause.seq))
    if not report.refusals:
        sheet.say("No known cause of refusal was found. That is not a promise that it opens.")
    if report.faults:
        breaks = "breaks" if len(report.faults) == 1 else "break"
        sheet.say(f"{counted(len(report.faults), 'other fault')} {breaks} its whole list:", "warn")
        sheet.each(report.faults[:_FAULTS_SHOWN], fault_entry)
    for note in report.notes:
        sheet.say(note, "muted")


def _crash_entry(crash: Crash) -> Entry:
    unknown = f"{counted(crash.unknown_calls, 'call')} with an unknown outcome"
    card = Card("row", f"Turn {crash.turn}", clock(crash.end.time), link="timeline")
    card.facts = [(unknown, "warn")] * bool(crash.unknown_calls)
    card.facts += [("in the parent", "muted")] * crash.inherited
    card.facts.append((f"seq {crash.end.seq}", "muted"))
    return Entry(card, crash.end.seq)


def _stranded_entry(stranded: Moment, item: Item) -> Entry:
    card = describe(item, stranded)
    card.link = ""
    detail = {"call": SHORT, "reasoning": HIDDEN, "context": HIDDEN}.get(item.kind, FULL)
    return Entry(card, events=item.events, detail=detail)
