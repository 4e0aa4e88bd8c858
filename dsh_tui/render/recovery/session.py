"""The report on one session."""

from functools import partial

from ...core.catalog.summary import SessionInfo
from ...core.language import tr, tr_count, with_remark
from ...core.log.model import Event
from ...core.log.payloads import Block, Message, Payload
from ...core.log.tools import as_text, is_read_only, summarise_call, tool_kind
from ...core.log.versions import current_type, decode_as
from ...core.recovery.causes import RepairOutline
from ...core.recovery.flaws import JUDGED_RELEASE
from ...core.recovery.remains import CallGroup, Crash
from ...core.recovery.report import RecoveryReport
from ...core.recovery.verdict import verdict_of
from ...core.stores.findings import Damage
from ...core.transcript.calls import arguments_of
from ...core.transcript.items import Call, Item
from ...core.transcript.session import Moment
from ..call_cards import approval, call_card
from ..cards import FULL, HIDDEN, SHORT, Card, Part, json_part
from ..describe import describe
from ..states import mark_of
from ..units import clock
from ..values import fields_of
from .balance import add_balance
from .sheet import Sheet, SheetEntry
from .store import fault_entry, one_for_each_file, session_entry

_FAULTS_SHOWN = 5


def report_sheet(report: RecoveryReport, width: int) -> Sheet:
    sheet = Sheet()
    _add_verdict(sheet, report)
    _add_causes(sheet, report)
    if outline := report.repair:
        _add_repair(sheet, outline)
    _add_calls(sheet, report)
    can_resume = bool(report.rows) and not report.is_refused
    if can_resume and (report.closers or report.dropped or report.is_damaged):
        add_balance(sheet, report, width)
    _add_salvage(sheet, report)
    _add_notes(sheet, report)
    if report.crashes and not report.is_refused:
        sheet.heading(tr("Earlier crashes"), (tr("already closed by a resume"), "muted"))
        sheet.each(report.crashes, _crash_entry)
    if report.is_damaged and report.findings.stranded:
        _add_stranded(sheet, report)
    return sheet


def _add_verdict(sheet: Sheet, report: RecoveryReport) -> None:
    verdict, mark = verdict_of(report), mark_of(report.info.state)
    has_doubts = report.dropped or report.faults or report.findings.garbling or report.flaws
    if report.is_refused:
        mark = mark_of("refused")
    elif has_doubts and report.info.state in ("ok", "unsupported"):
        mark = mark_of("garbled")
    headline = Part("text", f"{mark.symbol} {verdict.headline}", style=mark.ink)
    sheet.add(SheetEntry(Card("row", parts=[headline, Part("text", verdict.meaning)])))
    sheet.say(tr("Next: {step}", step=verdict.next_step), "bold", apart=True)
    if verdict.command:
        sheet.command(verdict.command)


def _add_causes(sheet: Sheet, report: RecoveryReport) -> None:
    damage = report.findings.damage if report.is_damaged else None
    if report.info.state == "unsupported" or not (report.is_refused or damage or report.faults):
        return
    sheet.heading(tr("What is wrong"))
    for flaw, cause in report.refusals:
        sheet.say(
            f"✗ {cause.detail}", seq=flaw.seq if flaw.seq in range(report.now.events) else None
        )
    if damage:
        sheet.say(_place_of(damage), "muted", seq=damage.seq)
    if damage or report.is_refused:
        sheet.say(report.info.entry.path, "literal")
    if report.faults:
        sheet.say(tr("These files keep the harness from listing any session:"), "warn")
        sheet.each(one_for_each_file(report.faults)[:_FAULTS_SHOWN], fault_entry)


def _place_of(damage: Damage) -> str:
    if damage.kind in ("unreadable", "over-limit"):
        return tr("Reading stops at event {seq}: {cause}.", seq=damage.seq, cause=damage.detail)
    if damage.byte is None:
        return tr("The damage starts at event {seq}.", seq=damage.seq)
    return tr(
        "The damage starts at event {seq}, at byte {byte:,}.", seq=damage.seq, byte=damage.byte
    )


def _add_repair(sheet: Sheet, outline: RepairOutline) -> None:
    sheet.heading(tr("What a repair would do"))
    for mend in outline.mends:
        sheet.say(f"• {mend}")
    for loss in outline.lost:
        sheet.say(tr("Lost: {what}", what=loss), "warn")
    if not outline.lost:
        sheet.say(tr("Nothing would be lost."), "good")


def _add_calls(sheet: Sheet, report: RecoveryReport) -> None:
    groups: dict[CallGroup, tuple[str, str, str]] = {
        "unknown": (tr("Outcome unknown"), tr("may have had effects"), "warn"),
        "never-started": (tr("Never started"), tr("had no effect"), "bold"),
        "finished": (tr("Finished"), tr("outcome is stored"), "bold"),
    }
    # Beyond the damage, the turn may well have ended.
    if report.is_refused and report.findings.stranded:
        return
    if count := sum(map(len, report.calls.values())):
        calls = tr_count("{count:,} call", "{count:,} calls", count)
        sheet.heading(tr("Tool calls of the open turn"), (calls, "muted"))
    for group, (title, meaning, style) in groups.items():
        if members := report.calls[group]:
            cells = [(with_remark(title, f"{len(members):,}"), style), (f"  {meaning}", "muted")]
            sheet.add(SheetEntry(Card("row", cells=cells), apart=True))
            sheet.each(members, partial(_call_entry, group, report.info))


def _call_entry(group: CallGroup, info: SessionInfo, call: Call) -> SheetEntry:
    card, running = call_card(call, project=info.cwd), info.state == "running"
    if group == "unknown" and not running:
        card.parts.insert(0, Part("text", what_to_check(call), style="warn"))
    if group != "finished" and not running:
        card.facts = []  # the group says it, and a count of changed lines would mislead
    seq = (call.started or call.events[0]).seq
    copy = as_text(fields_of(arguments_of(call)).get("command"))
    detail = FULL if group == "unknown" else HIDDEN
    return SheetEntry(card, seq, events=call.events, detail=detail, copy=copy)


def what_to_check(call: Call) -> str:
    arguments = arguments_of(call)
    kind, summary = tool_kind(call.name), summarise_call(call.name, arguments)
    if is_read_only(call.name, arguments):
        return tr("It only reads, so there is nothing to check.")
    if kind in ("write", "edit", "editor", "patch"):
        return tr("Check whether {files} was changed.", files=summary)
    if kind == "shell":
        return tr("Check what this command did, and whether it still runs:")
    if kind == "subagent":
        return tr("Check what the subagent did, in its own session.")
    return tr("Check the effects of {tool} {summary}", tool=call.name, summary=summary)


def _add_salvage(sheet: Sheet, report: RecoveryReport) -> None:
    if report.info.state == "running" and report.info.certain and not report.children:
        return
    if report.unsent or report.unfinished or report.children:
        sheet.heading(tr("What was left unfinished"))
    sheet.each(report.unsent, partial(_unsent_entry, report.now))
    sheet.each(report.unfinished, _unfinished_entry)
    if report.children:
        sheet.say(tr("Subagents:"))
        sheet.each(report.children, lambda child: session_entry(child, []))


def _unsent_entry(now: Moment, item: Item) -> SheetEntry:
    return SheetEntry(describe(item, now), item.seq, events=item.events)


class _Summary(Payload):
    summary: list[Block] | None = None


def _unfinished_entry(event: Event) -> SheetEntry:
    if current_type(event.type) == "approval/asked":
        card = Card("aside", tr("Approval that nobody answered"), approval(event, None)[0])
        card.parts = [json_part(event.data)]
    else:
        summary = Message(content=decode_as(event.raw, _Summary).summary or []).text()
        subtitle = "" if summary else tr("no summary was stored")
        card = Card("aside", tr("Unfinished compaction"), subtitle)
        card.parts = [Part("markdown", summary) if summary else json_part(event.data)]
    card.style, card.facts = "warn", [(f"#{event.seq}", "muted")]
    return SheetEntry(card, event.seq, events=[event])


def _add_notes(sheet: Sheet, report: RecoveryReport) -> None:
    notes = list(report.notes)
    is_judged = report.root and report.now.header and report.info.state != "corrupt"
    if is_judged and not report.flaws:
        no_cause = tr(
            "Nothing was found that harness {release} refuses. That is not a promise.",
            release=JUDGED_RELEASE,
        )
        notes.insert(0, no_cause)
    if notes and not report.is_refused:
        sheet.heading(tr("Would the harness open it?"))
        for note in notes:
            sheet.say(note, "muted")


def _crash_entry(crash: Crash) -> SheetEntry:
    card = Card("row", tr("Turn {number}", number=crash.turn), clock(crash.end.time))
    card.link = tr("timeline")
    if crash.unknown_calls:
        unknown = tr_count(
            "{count:,} call with an unknown outcome",
            "{count:,} calls with an unknown outcome",
            crash.unknown_calls,
        )
        card.facts.append((unknown, "warn"))
    if crash.inherited:
        card.facts.append((tr("in the parent"), "muted"))
    card.facts.append((f"#{crash.end.seq}", "muted"))
    return SheetEntry(card, crash.end.seq)


def _add_stranded(sheet: Sheet, report: RecoveryReport) -> None:
    items = [item for item in report.now.timeline.tail if item.stranded and item.kind != "stranded"]
    count = tr_count("{count:,} event", "{count:,} events", report.stranded_events)
    sheet.heading(tr("Beyond the damage"), (count, "muted"))
    sheet.each(items, partial(_stranded_entry, report.now))
    if not items:
        sheet.say(tr("They hold no message or tool call."), "muted")


def _stranded_entry(now: Moment, item: Item) -> SheetEntry:
    card = describe(item, now)
    card.link = ""
    detail = {"call": SHORT, "reasoning": HIDDEN, "context": HIDDEN}.get(item.kind, FULL)
    return SheetEntry(card, item.seq, events=item.events, detail=detail)
