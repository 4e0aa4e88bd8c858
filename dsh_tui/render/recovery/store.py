"""The report on a whole store."""

from collections.abc import Collection

from ...core.catalog.summary import SessionInfo
from ...core.language import PROGRAM, tr, tr_count
from ...core.recovery.causes import cause_of, causes_of
from ...core.recovery.check import is_refused
from ...core.recovery.flaws import JUDGED_RELEASE, Flaw
from ...core.recovery.placement import Fault
from ...core.recovery.survey import Survey
from ...core.recovery.verdict import store_option
from ..cards import Card, Part, cell
from ..safe import safe_line
from ..states import StateMark, condition_of, mark_of
from ..units import clock
from .sheet import Sheet, SheetEntry


def survey_sheet(survey: Survey, sessions: Collection[SessionInfo]) -> Sheet:
    sheet, attention = Sheet(), survey.attention(sessions)
    if survey.faults:
        sheet.heading(tr("Files that keep the harness from listing any session"), style="bad")
        sheet.each(one_for_each_file(survey.faults), fault_entry)
    for path in survey.damaged_databases:
        sheet.add(fault_entry(Fault(Flaw("damaged-database"), path, path)))
    if attention:
        count = tr("{count:,} of {total:,}, worst first", count=len(attention), total=len(sessions))
        sheet.heading(tr("Crashed, damaged or refused sessions"), (count, "muted"))
        sheet.each(attention, lambda info: session_entry(info, survey.flaws_of(info.key)))
    if not sheet:
        sheet.say(
            tr_count(
                "Found no crash and nothing that harness {release} refuses, in {count:,} session.",
                "Found no crash and nothing that harness {release} refuses, in {count:,} sessions.",
                len(sessions),
                release=JUDGED_RELEASE,
            )
        )
    refused = [info for info in attention if is_refused(survey.flaws_of(info.key))]
    if stores := [
        *survey.damaged_databases,
        *(fault.root for fault in survey.faults),
        *(survey.root_of(info) or info.entry.path for info in refused),
    ]:
        sheet.say(tr("Next: see what a repair would do. This changes nothing:"), "bold", apart=True)
        sheet.command([PROGRAM, "repair", *store_option(*dict.fromkeys(stores))])
    return sheet


def one_for_each_file(faults: list[Fault]) -> list[Fault]:
    return list({fault.path: fault for fault in faults}.values())


def fault_entry(fault: Fault) -> SheetEntry:
    parts = [
        Part("text", f"✗ {cause_of(fault.flaw).detail}"),
        Part("text", fault.path, style="literal"),
    ]
    return SheetEntry(Card("row", parts=parts), key=fault.key, copy=fault.path, apart=True)


def session_entry(info: SessionInfo, flaws: list[Flaw]) -> SheetEntry:
    is_whole = info.state in ("ok", "interrupted")
    mark = mark_of("refused" if is_whole and is_refused(flaws) else condition_of(info))
    if flaws and not is_refused(flaws):
        mark = StateMark("↑", "muted", tr("newer"))
    label = safe_line(info.label[:200])
    card = Card("row", cells=[cell(str(mark), 14, mark.ink), (label, "bold")], nested=True)
    card.facts = [(info.project, "muted"), (clock(info.updated_at), "faint")]
    cause = causes_of(flaws)[0][1].detail if flaws else _state_in_words(info)
    card.parts = [Part("text", f"{safe_line(info.id)} · {cause}", style="muted")]
    return SheetEntry(card, key=info.key, copy=info.id)


def _state_in_words(info: SessionInfo) -> str:
    if info.state == "torn":
        return tr("Its last write did not finish.")
    if info.state == "interrupted":
        return (
            tr("It stopped in mid-turn.") if info.certain else tr("It stopped, or is only waiting.")
        )
    if info.summary and info.summary.damage:
        return tr("It cannot be read to its end.")
    if info.summary and info.summary.garbled:
        return tr("Some of its text is not UTF-8.")
    return tr("The harness will not open it.")
