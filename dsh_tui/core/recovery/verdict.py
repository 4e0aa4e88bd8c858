"""A report in plain words: what happened, and what to do next."""

from msgspec import Struct

from ..errors import DshError
from ..transcript.lineage import resume_command
from .report import Report, is_live


class Verdict(Struct, frozen=True):
    headline: str
    meaning: str
    next_step: str
    command: str = ""
    """For a POSIX shell, to resume the session."""


def _some(number: int, noun: str) -> str:
    return f"{number:,} {noun}{'s' * (number != 1)}"


def verdict_of(report: Report) -> Verdict:
    headline, meaning = _what_happened(report)
    if garbling := report.findings.garbling:
        meaning += (
            f" Bytes that are not UTF-8, first at seq {garbling.seq}, show as \ufffd here and in "
            "the harness, and cannot be searched."
        )
    if report.children:
        meaning += f" {_some(len(report.children), 'subagent')} of it did not end cleanly."
    if report.refusals:
        return Verdict(
            headline, f"{meaning} {report.refusals[0].detail}", report.refusals[0].remedy
        )
    return Verdict(headline, meaning, *_next_step(report))


def _what_happened(report: Report) -> tuple[str, str]:
    info, damage = report.info, report.findings.damage
    turn, events = report.turn, _some(report.now.events, "event")
    if info.state == "running":
        if info.certain:
            return "This session is running.", "A harness holds it and is not done writing."
        return "This session seems to be running.", "It was written to in the last two minutes."
    if info.state == "unsupported":
        return "This session is in a newer format.", "Nothing suggests that it is damaged."
    if damage:
        meaning = (
            f"{events} before the damage can be read." if damage.seq else "No event is intact."
        )
        if stranded := report.stranded_events:
            meaning += f" Beyond it, {stranded:,} more can be saved."
        if report.refusals:
            return "This log is damaged, and the harness will not open it.", meaning
        if info.state == "torn":
            return "The end of this log is torn.", f"A write did not finish. {meaning}"
        return "This log cannot be read to its end.", f"{meaning} The cause: {damage.detail}."
    if info.state == "interrupted":
        meaning = "Its harness has gone." if info.certain else "It may only be waiting."
        refused = ", and the harness will not open it" * bool(report.refusals)
        return f"This session stopped in turn {turn}{refused}.", f"{meaning} No event is damaged."
    if report.findings.garbling:
        refused = ", and the harness will not open it" * bool(report.refusals)
        return f"Some of this log's text is garbled{refused}.", f"Its {events} can be read."
    if report.refusals:
        return "This log is intact, but the harness will not open it.", f"Its {events} can be read."
    if report.dropped:
        meaning = f"The harness would drop {_some(report.dropped, 'event')} from its end."
        return "This log is intact, but resuming would shorten it.", meaning
    meaning = f"Its {events} can be read, and no turn is open."
    if report.faults:
        return "This log is intact, but another file breaks the harness's list.", meaning
    return "This log is intact.", meaning


def _next_step(report: Report) -> tuple[str, str]:
    info, damage = report.info, report.findings.damage
    if info.state == "running":
        stopped = " If it has stopped, resume it." * (not is_live(info))
        return f"Let it finish.{stopped}", ""
    if damage and damage.kind in ("unreadable", "over-limit"):
        advice = "Check the file and its permissions, or restore it from a backup."
        return advice if damage.kind == "unreadable" else "Try it in the harness itself.", ""
    steps = []
    if report.findings.garbling:
        steps.append("If an editor saved it in another encoding, such as GBK, save it as UTF-8.")
    if report.faults:
        steps.append(f"Deal with {report.faults[0].path}: it breaks the harness's whole list.")
    if report.dropped:
        steps.append(f"Keep a copy of the store: repair deletes {_some(report.dropped, 'event')}.")
    if unknown := len(report.calls["unknown"]):
        steps.append(f"Check the effects of the {_some(unknown, 'call')} of unknown outcome.")
    if report.children:
        steps.append("Inspect the subagents: resuming a parent does not repair them.")
    if any(item.kind == "queued" for item in report.unsent):
        steps.append("Copy the prompts that were never delivered, if you still want them.")
    if not (report.closers or damage):
        return " ".join(steps) or "Nothing needs repair.", ""
    command, where = "", "in `dsh web`"
    if report.container == "sqlite":
        where = "with the release that wrote it"
    elif not report.in_root:
        where = "where the harness stores it"
    else:
        try:
            command, where = resume_command(report.now), "in `dsh web`, or with this command"
        except DshError:
            command = ""
    steps.append(f"{'Then resume' if steps else 'Resume'} it {where}.")
    return " ".join(steps), command
