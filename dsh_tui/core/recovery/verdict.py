"""A report in plain words: what happened, and what to do next."""

import os

from msgspec import Struct, field

from ..language import PROGRAM, paragraph, tr, tr_count
from ..stores.discovery import default_locations
from ..stores.homes import resolved
from .flaws import JUDGED_RELEASE, NEWER
from .report import RecoveryReport, is_live


class Verdict(Struct, frozen=True):
    headline: str
    meaning: str
    next_step: str
    command: list[str] = field(default_factory=list)
    """The words of the command that takes the next step."""


def verdict_of(report: RecoveryReport) -> Verdict:
    headline, sentences = _headline(report), _meaning(report)
    if report.findings.garbling:
        sentences.append(tr("Some of its text is not UTF-8, and shows as \ufffd."))
    if report.children:
        sentences.append(
            tr("{count:,} of its subagents did not end cleanly.", count=len(report.children))
        )
    steps, command = _after_refusal(report) if report.flaws else _next_steps(report)
    return Verdict(headline, paragraph(sentences), paragraph(steps), command)


def _headline(report: RecoveryReport) -> str:
    info, release = report.info, JUDGED_RELEASE
    if report.flaws and not report.is_refused:
        if needed := report.flaws[0].release:
            return tr("This session needs harness {release} or later.", release=needed)
        return tr("This session is in a newer format.")
    if report.is_refused and report.container == "sqlite":
        return tr("Even the harness that wrote this session will not open it.")
    if report.is_refused and all(cause.kind == "request" for _, cause in report.refusals):
        return tr("This session opens in harness {release}, but every turn fails.", release=release)
    if report.is_refused:
        return tr("Harness {release} will not open this session.", release=release)
    return _state_in_words(report) if info.state != "ok" else _intact_in_words(report)


def _state_in_words(report: RecoveryReport) -> str:
    info = report.info
    if info.state == "running":
        return (
            tr("This session is running.")
            if info.certain
            else tr("This session seems to be running.")
        )
    if report.dropped and report.findings.stranded:
        return tr("This session opens, but resuming it would delete what follows the damage.")
    if info.state == "torn":
        return tr("The last write to this session did not finish.")
    if info.state == "interrupted":
        return tr("This session stopped in turn {turn}.", turn=report.now.open_turn)
    return tr("This session cannot be read to its end.")


def _intact_in_words(report: RecoveryReport) -> str:
    if report.findings.garbling:
        return tr("Some of this session's text is garbled.")
    if report.dropped:
        return tr("This session is intact, but resuming would shorten it.")
    if report.faults:
        return tr("This session is intact, but another file breaks the harness's list.")
    return tr("This session is intact.")


def _meaning(report: RecoveryReport) -> list[str]:
    info, damage, events = report.info, report.findings.damage, report.now.events
    if info.state == "running":
        if info.certain:
            return [tr("A harness has it open and is not done writing.")]
        return [tr("It was written to in the last two minutes.")]
    if info.state == "unsupported":
        return [tr("Nothing suggests that it is damaged.")]
    if damage and report.stranded_events:
        return [
            tr(
                "Events that can be read: {before:,} before the damage, and {after:,} after it.",
                before=events,
                after=report.stranded_events,
            )
        ]
    if damage:
        readable = tr_count(
            "{count:,} event before the damage can be read.",
            "{count:,} events before the damage can be read.",
            events,
        )
        return [readable if events else tr("None of its events can be read.")]
    sentences = [
        tr_count("Its only event can be read.", "All its {count:,} events can be read.", events)
    ]
    if info.state == "interrupted" and report.is_refused:
        sentences.append(tr("It stopped in turn {turn}.", turn=report.now.open_turn))
    elif info.state == "interrupted":
        sentences.append(
            tr("Its harness has gone.") if info.certain else tr("It may only be waiting.")
        )
    return sentences


def _after_refusal(report: RecoveryReport) -> tuple[list[str], list[str]]:
    first = report.refusals[0][1]
    if not report.is_refused:
        return [first.remedy], []
    if report.repair is None and report.now.events:
        return [tr("It cannot be repaired here, but its text can be saved:")], _command(
            report, "export"
        )
    if report.repair is None:
        return [first.remedy], []
    if report.root is None:
        step = tr("Write a repaired copy into a new sessions folder:")
        return [step], _command(report, "repair", "--output", "repaired")
    steps = [tr("Repair it. The original is kept, and --undo puts it back.")]
    if any(flaw.rule in (*NEWER, "unknown-event") for flaw in report.flaws):
        steps = [tr("Try a newer harness first. If that refuses it too, repair it.")]
    return steps, _command(report, "repair", "--apply")


def _next_steps(report: RecoveryReport) -> tuple[list[str], list[str]]:
    info, damage = report.info, report.findings.damage
    if info.state == "running":
        return [
            tr("Let it finish.")
            if is_live(info)
            else tr("Let it finish, or resume it if it has stopped.")
        ], []
    if damage and damage.kind == "unreadable":
        return [tr("Check the file and its permissions, or restore it from a backup.")], []
    if damage and damage.kind == "over-limit":
        return [tr("Try it in the harness itself.")], []
    steps = _precautions(report)
    if report.faults and report.root:
        steps.append(tr("Repair the sessions folder, so that the harness can list it again:"))
        return steps, [PROGRAM, "repair", "--apply", *store_option(report.root)]
    if report.dropped and report.root:
        steps.append(
            tr_count(
                "Repair it, or a resume deletes its last event:",
                "Repair it, or a resume deletes its last {count:,} events:",
                report.dropped,
            )
        )
        return steps, _command(report, "repair", "--apply")
    if not (report.closers or damage) or report.container == "segments":
        return steps or [tr("Nothing needs repair.")], []
    if report.root is None:
        steps.append(tr("To go on with it, write it into a new sessions folder:"))
        return steps, _command(report, "repair", "--output", "repaired")
    steps.append(tr("Resume it in `dsh web`, or with the command that this one prints:"))
    return steps, _command(report, "resume")


def _precautions(report: RecoveryReport) -> list[str]:
    steps = []
    if report.findings.garbling:
        steps.append(
            tr("If an editor saved it in another encoding, such as GBK, save it as UTF-8.")
        )
    if unknown := len(report.calls["unknown"]):
        steps.append(
            tr_count(
                "Check the effects of the call whose outcome is unknown.",
                "Check the effects of the {count:,} calls whose outcome is unknown.",
                unknown,
            )
        )
    if report.children:
        steps.append(tr("Inspect the subagents: resuming a parent does not repair them."))
    if any(item.kind == "queued" for item in report.unsent):
        steps.append(tr("A prompt that is still waiting runs as soon as you resume."))
    return steps


def _command(report: RecoveryReport, name: str, *options: str) -> list[str]:
    store = store_option(report.root or report.info.entry.path)
    if report.info.id.startswith("-"):
        return [PROGRAM, name, *options, *store, "--", report.info.id]
    return [PROGRAM, name, report.info.id, *options, *store]


def store_option(*paths: str) -> list[str]:
    """The `--store` options for these paths, or none if they are opened by default."""
    defaults = set(resolved(default_locations()))
    if all(defaults & {path, os.path.dirname(path)} for path in paths):
        return []
    return [word for path in paths for word in ("--store", path)]
