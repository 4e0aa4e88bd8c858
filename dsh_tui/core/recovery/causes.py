"""Each flaw in a user's words: what is wrong, what a repair does about it, and what that costs."""

from typing import Literal, assert_never

from msgspec import Struct

from ..language import tr, tr_count
from ..log.versions import NEWEST_VERSION
from .flaws import NEWER, Flaw, Rule

CauseKind = Literal[
    "header",
    "newer-format",
    "newer-release",
    "framing",
    "numbering",
    "unknown-type",
    "invalid-event",
    "bracketing",
    "conversion",
    "request",
    "renamed",
    "wrong-name",
    "wrong-folder",
    "duplicate-id",
    "flat-layout",
    "mixed-encodings",
    "retired-field",
    "damaged-database",
]


class Cause(Struct, frozen=True, gc=False):
    kind: CauseKind
    detail: str
    remedy: str
    """What a repair does, or else what the user can do."""
    lost: str = ""
    """What the repaired session would lack."""


class RepairOutline(Struct, frozen=True):
    mends: list[str]
    lost: list[str]


def outline_of(flaws: list[Flaw], version: int, *, has_chunks: bool) -> RepairOutline:
    """What a repair does to a log of this version, and what the mended log then lacks."""
    rules = {flaw.rule for flaw in flaws}
    if version < NEWEST_VERSION:
        flaws = [*flaws, Flaw("unconvertible")]
    if "two-writers" in rules:
        flaws = [flaw for flaw in flaws if flaw.rule != "disorder"]
    causes = [cause_of(flaw) for flaw in flaws if flaw.rule not in NEWER]
    lost = [cause.lost for cause in causes if cause.lost]
    if has_chunks:
        lost.append(tr("The word-by-word timing of the replies, but none of their text."))
    return RepairOutline(list(dict.fromkeys(cause.remedy for cause in causes)), lost)


def causes_of(flaws: list[Flaw]) -> list[tuple[Flaw, Cause]]:
    """Without the flaws that merely follow from others, such as a turn whose end is missing."""
    rules = {flaw.rule for flaw in flaws}
    is_broken = not rules.isdisjoint(("missing-events", "two-writers"))
    hidden: set[Rule] = {"missing-events"} if "unreadable-bytes" in rules else set()
    hidden |= {"disorder"} if "two-writers" in rules else set()
    pairs = ((flaw, cause_of(flaw)) for flaw in flaws if flaw.rule not in hidden)
    return [pair for pair in pairs if not (is_broken and pair[1].kind == "bracketing")]


def cause_of(flaw: Flaw) -> Cause:
    name, count = flaw.subject, flaw.count
    match flaw.rule:
        case "unreadable-bytes":
            return Cause(
                "framing",
                tr("Part of the file is damaged."),
                tr("Keep every event that can still be read, before the damage and after it."),
                tr("Whatever only the damaged bytes held. Text next to them may be garbled."),
            )
        case "zero-tail":
            detail = tr("The file ends in zeros, as after a power cut.")
            return Cause("framing", detail, tr("Leave the zeros out."))
        case "packaging":
            detail = tr("The file was compressed again, in a way that the harness cannot read.")
            return Cause("framing", detail, tr("Compress it as the harness does."))
        case "blank-line":
            return Cause("framing", tr("The log has a blank line."), tr("Leave blank lines out."))
        case "unended-line":
            detail = tr("The log's last line lacks its line break.")
            return Cause("framing", detail, tr("Add the line break."))
        case "wrong-encoding":
            detail = tr("The file's name and its contents disagree on whether it is compressed.")
            return Cause("wrong-name", detail, tr("Write it as its neighbours are written."))
        case "emptied-generation":
            return Cause(
                "header",
                tr("Nothing is left of the session's newest file, and it hides an older one."),
                tr("Rebuild the session from {name}.", name=name),
                tr("Whatever was said after {name} was last written.", name=name),
            )
        case "nothing-readable" if name:
            remedy = tr("Save it again as UTF-8 with one event on a line.")
            return Cause("header", _saved_another_way(name), remedy)
        case "nothing-readable":
            detail = tr("Nothing in the file can be read. Releases up to 0.1.2 may fail to start.")
            return Cause("header", detail, tr("Restore the file from a backup, or delete it."))
        case "lost-header":
            return Cause(
                "header",
                _saved_another_way(name)
                if name
                else tr("The log's first line, which names the session, is missing or damaged."),
                tr("Write a new first line from the names of its folders."),
                tr("The session's parent and agent preset, if it had them."),
            )
        case "header-start":
            detail = tr("An editor has left invisible characters around the log's first line.")
            return Cause("header", detail, tr("Write the first line without them."))
        case "header-field":
            detail = tr("The log's first line has a wrong or missing field: {name}.", name=name)
            lost = tr("The value of {name} in the first line, if it had one.", name=name)
            return Cause("header", detail, tr("Write the first line as the harness does."), lost)
        case "retired-field":
            detail = tr("The log's first line has a setting that is retired: {name}.", name=name)
            lost = tr("The setting {name}.", name=name)
            return Cause("retired-field", detail, tr("Leave the retired setting out."), lost)
        case "no-cwd":
            detail = tr("The session does not name its project folder by a full path.")
            return Cause("header", detail, tr("Make {name} its project folder.", name=name))
        case "seed-marker":
            return Cause(
                "header",
                tr("The log disagrees with itself on whether it is a fork of another session."),
                tr("Make the first line agree with the events."),
                tr("Where the part copied from the other session ended, if that is not marked."),
            )
        case "preset":
            return Cause(
                "header",
                tr("Its agent preset, {name}, is not set up in this harness home.", name=name),
                tr("Let the session use the default preset."),
                tr("The choice of the preset {name}.", name=name),
            )
        case "missing-events":
            return Cause(
                "numbering",
                tr_count("{count:,} event is missing.", "{count:,} events are missing.", count),
                tr("Number the remaining events anew."),
                tr_count(
                    "Event {seq}, which the file no longer holds in readable form.",
                    "{count:,} events that the file no longer holds in readable form; the first "
                    "is number {seq}.",
                    count,
                    seq=flaw.seq,
                ),
            )
        case "disorder":
            detail = tr("Some events are repeated or out of order.")
            return Cause("numbering", detail, tr("Put the events in order, each once."))
        case "two-writers":
            detail = tr("Two harnesses wrote to this session at the same time.")
            return Cause("numbering", detail, tr("Keep the turns of both, one after the other."))
        case "boundary":
            detail = tr("The start or end of a turn or step is missing or misplaced.")
            return Cause("bracketing", detail, tr("Mark where each turn and step starts and ends."))
        case "unanswered-call":
            return Cause(
                "bracketing",
                tr_count(
                    "A call to {name} has no result.",
                    "{count:,} tool calls have no result.",
                    count,
                    name=name,
                ),
                tr_count(
                    "Record that the outcome of a call to {name} is unknown.",
                    "Record that the outcome of {count:,} tool calls is unknown.",
                    count,
                    name=name,
                ),
            )
        case "unannounced-call":
            detail = tr("A tool ran, but the reply that asked for it is missing.")
            return Cause("bracketing", detail, tr("Add a stand-in reply that asks for the tool."))
        case "call-record":
            detail = tr("The record of a tool call is missing, or differs from the reply's.")
            return Cause("bracketing", detail, tr("Record the call as the reply asked for it."))
        case "call-id":
            detail = tr("A tool call has no id of its own.")
            return Cause("invalid-event", detail, tr("Give the call and its result a new id."))
        case "system-prompt":
            detail = tr("The conversation does not start with a system prompt.")
            return Cause("bracketing", detail, tr("Put the system prompt first, or an empty one."))
        case "compaction":
            detail = tr("A compaction of the conversation is only partly recorded.")
            return Cause("bracketing", detail, tr("Complete the record of the compaction."))
        case "out-of-place":
            return Cause(
                "bracketing",
                tr("A {name} event does not fit the events around it.", name=name),
                tr_count(
                    "Keep {count:,} misplaced event as a note that the harness ignores.",
                    "Keep {count:,} misplaced events as notes that the harness ignores.",
                    count,
                ),
                tr("The effect of the misplaced events, such as {name}.", name=name),
            )
        case "reference":
            detail = tr("A {name} event refers to an event that is not there.", name=name)
            return Cause("bracketing", detail, tr("Drop references to events that are not there."))
        case "inbox":
            detail = tr("The record of the prompts that were waiting to be sent does not add up.")
            return Cause("bracketing", detail, tr("Correct the record of waiting prompts."))
        case "descriptor":
            detail = tr("The log describes this subagent in an outdated way, or not at all.")
            return Cause("conversion", detail, tr("Describe the subagent as the harness does now."))
        case "plugin-event" | "unknown-event":
            detail = tr("The harness does not know the event {name}, from a plugin.", name=name)
            if flaw.rule == "unknown-event":
                detail = tr(
                    "The harness does not know the event {name}, perhaps from a newer release.",
                    name=name,
                )
            remedy = tr_count(
                "Keep {count:,} unknown event as a note that the harness ignores.",
                "Keep {count:,} unknown events as notes that the harness ignores.",
                count,
            )
            return Cause("unknown-type", detail, remedy)
        case "envelope":
            detail = tr("An event has a wrong or missing field: {name}.", name=name)
            lost = tr("The value of {name} in that event, if it had one.", name=name)
            return Cause("invalid-event", detail, tr("Correct or drop the field."), lost)
        case "malformed":
            detail = tr("An event is incomplete or malformed: {name}.", name=name)
            remedy = tr(
                "Complete malformed events, or keep them as notes that the harness ignores."
            )
            return Cause("invalid-event", detail, remedy)
        case "token-count":
            return Cause(
                "invalid-event",
                tr("A reply has token counts that are not whole numbers."),
                tr("Leave those token counts out."),
                tr("The token counts of those replies."),
            )
        case "old-shape":
            detail = tr("Some events are in an older format than the log says.")
            return Cause("invalid-event", detail, tr("Convert those events to the current format."))
        case "unconvertible":
            detail = tr(
                "The harness cannot upgrade this older log, because of its field {name}.", name=name
            )
            return Cause("conversion", detail, tr("Upgrade the log to the current format."))
        case "lone-surrogate":
            return Cause(
                "request",
                tr("A message holds half of an emoji, for which the model's provider rejects it."),
                tr("Replace each half character with \ufffd."),
                tr("The half characters."),
            )
        case "unknown-block":
            detail = tr("A message has a kind of content that the harness cannot send.")
            return Cause("request", detail, tr("Keep that content as plain text."))
        case "tool-name":
            remedy = tr("Name such calls “unknown”, and forget the nameless tool.")
            return Cause("request", tr("A tool has no name."), remedy)
        case "reused-call-id":
            detail = tr("Two tool calls share an id, for which the model's provider rejects them.")
            return Cause("request", detail, tr("Give the later call and its result a new id."))
        case "newer-feature":
            detail = tr("It needs harness {release} or later.", release=flaw.release)
            return Cause("newer-release", detail, tr("Upgrade the harness, if yours is older."))
        case "newer-format":
            detail = tr("Its format is newer than any that dsh-tui knows.")
            return Cause("newer-format", detail, tr("Upgrade the harness and dsh-tui."))
        case "renamed":
            detail = tr("The log was renamed, so the harness does not see it.")
            return Cause("renamed", detail, tr("Write it under the name that the harness expects."))
        case "wrong-name":
            detail = tr("The file's name gives another format version than its contents.")
            return Cause("wrong-name", detail, tr("Write it under the name that fits."))
        case "wrong-folder":
            detail = tr("The session's folder was moved, renamed or copied.")
            return Cause(
                "wrong-folder", detail, tr("Put the session where the harness expects it.")
            )
        case "duplicate-id":
            detail = tr("The same session is also in {name}.", name=name)
            remedy = tr("Keep only the fuller copy in the sessions folder.")
            return Cause("duplicate-id", detail, remedy)
        case "flat-layout":
            detail = tr("A file named like a log lies directly in a project's folder.")
            return Cause("flat-layout", detail, tr("Give the session a folder of its own."))
        case "mixed-encodings":
            detail = tr(
                "Compressed and plain logs are mixed, and the harness allows only one kind."
            )
            return Cause("mixed-encodings", detail, tr("Keep the session in the usual kind only."))
        case "damaged-database":
            return Cause(
                "damaged-database",
                tr("The database is cut short or damaged; what you see was rescued from it."),
                tr("Write what was rescued into a new sessions folder."),
            )
    assert_never(flaw.rule)


def _saved_another_way(how: str) -> str:
    return tr("Another program has rewritten the file: {cause}.", cause=how)
