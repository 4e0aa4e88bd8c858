"""The report on a whole store."""

from functools import partial

from ...core.catalog.summary import SessionInfo, SessionState
from ...core.recovery.causes import Fault
from ...core.recovery.survey import Survey
from ..cards import Card, Part, cell
from ..safe import safe_line
from ..units import clock, counted
from .sheet import Entry, Sheet

STATE_MARKS: dict[SessionState, tuple[str, str]] = {
    "ok": ("✓", "good"),
    "running": ("●", "good"),
    "interrupted": ("▲", "warn"),
    "torn": ("▲", "warn"),
    "corrupt": ("✗", "bad"),
    "unsupported": ("✗", "bad"),
}
_ONLY_IN_REPORTS = (
    "If the harness will not open a session that is not listed here, inspect that one."
)


def survey_sheet(survey: Survey, total: int) -> Sheet:
    sheet = Sheet()
    if survey.faults:
        sheet.heading("Faults that break the harness's whole list", style="bad")
        sheet.each(survey.faults, fault_entry)
    if survey.attention:
        count = f"{len(survey.attention):,} of {total:,}, worst first"
        sheet.heading("Sessions that need attention", (count, "muted"))
        sheet.each(survey.attention, partial(_attention_entry, survey))
    if not sheet:
        sheet.say(f"Found no crash, damage or misplaced log in {counted(total, 'session')}.")
    sheet.say(_ONLY_IN_REPORTS, "muted", apart=True)
    return sheet


def fault_entry(fault: Fault) -> Entry:
    parts = [
        Part("text", f"✗ {fault.cause.detail}"),
        Part("text", fault.path, style="literal"),
        Part("text", fault.cause.remedy, style="muted"),
    ]
    return Entry(Card("row", parts=parts), key=fault.key, copy=fault.path, apart=True)


def _attention_entry(survey: Survey, info: SessionInfo) -> Entry:
    cause = survey.causes.get(info.key)
    return session_entry(info, cause.detail if cause else "")


def session_entry(info: SessionInfo, cause: str = "") -> Entry:
    damage = info.summary.damage if info.summary else None
    mark, style = STATE_MARKS[info.state]
    state = f"{mark} {info.state}"
    if damage:
        cause = f"seq {damage.seq}: {damage.detail}"
    elif info.state == "interrupted":
        cause = "stopped in mid-turn" if info.certain else "stopped, or only waiting"
    elif not cause and info.summary and info.summary.garbled:
        state, style, cause = "▲ garbled", "warn", "some of its text is not UTF-8"
    else:
        state, style = "✗ refused", "bad"
    card = Card("row", cells=[cell(state, 13, style), (safe_line(info.label[:200]), "bold")])
    card.facts = [(info.project, "muted"), (clock(info.updated_at), "faint")]
    card.parts = [Part("text", f"  {safe_line(info.id)} · {cause}", style="muted")]
    return Entry(card, key=info.key, copy=info.id)
