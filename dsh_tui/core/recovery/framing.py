"""What the harness makes of a log's bytes. It is stricter than our reader."""

from msgspec import Struct, field

from ..language import tr
from ..log.versions import NEWEST_VERSION
from ..stores.findings import Damage, Quirk
from .flaws import Flaws
from .stored import StoredLog

_START_QUIRKS = ("bom", "late-header", "unended-header")


class Framing(Struct):
    kept: int
    """How many events the harness would keep, if it opened the log."""
    notes: list[str] = field(default_factory=list)


def check_framing(log: StoredLog, flaws: Flaws) -> Framing:
    """Note the flaws in the log's bytes, and say how many events the harness would keep."""
    assert log.header
    framing = Framing(log.rows[-1].end if log.rows else 0)
    damage, version = log.findings.damage, log.header.version
    if log.has_skippable_frame:
        flaws.note("packaging")
    if _has_misleading_name(log):
        flaws.note("wrong-encoding")
    for quirk in sorted(log.findings.quirks, key=lambda quirk: quirk.seq):
        if quirk.kind == "header-frame":
            flaws.note("packaging")
        elif quirk.kind in _START_QUIRKS:
            flaws.note("header-start")
        elif quirk.kind == "no-final-newline":
            _unended_line(log, quirk, framing, flaws)
        elif quirk.kind == "blank-line" or (quirk.kind == "envelope-field" and version >= 2):
            _bad_row(log, quirk, framing, flaws)
    if refuses_damage(log):
        note_damage(log, flaws)
    elif damage and log.container == "zstd" and _is_fatal(damage, log, strict=True):
        framing.notes.append(
            tr("The release that wrote it refuses this damage; newer ones do not.")
        )
    return framing


def note_damage(log: StoredLog, flaws: Flaws) -> None:
    """Note damaged bytes as a flaw. A gap in the numbering is left to `rules.order`."""
    damage = log.findings.damage
    if damage and damage.kind != "seq-gap":
        is_zeros = damage.byte and log.data and not log.data[damage.byte :].strip(b"\0")
        flaws.note("zero-tail" if is_zeros else "unreadable-bytes", damage.seq)


def refuses_damage(log: StoredLog) -> bool:
    """Whether the harness refuses the log for its damage, rather than cut off a torn tail."""
    damage = log.findings.damage
    return damage is not None and _is_fatal(damage, log, _is_strict(log))


def _is_strict(log: StoredLog) -> bool:
    """Whether one bad row makes the harness refuse the log. In plain or older ones it does not."""
    is_newest = log.header is not None and log.header.version == NEWEST_VERSION
    return is_newest and log.container in ("zstd", "segments")


def _has_misleading_name(log: StoredLog) -> bool:
    path = log.entry.path
    is_named = log.entry.container == "jsonl" and log.entry.folder is not None
    return is_named and bool(log.data) and (log.container == "zstd") != path.endswith(".zstd")


def _unended_line(log: StoredLog, quirk: Quirk, framing: Framing, flaws: Flaws) -> None:
    if log.container == "zstd":
        flaws.note("unended-line", quirk.seq)
    else:
        framing.kept = min(framing.kept, quirk.seq)
        framing.notes.append(
            tr("The last line lacks its line break, so a resume takes it for torn and drops it.")
        )


def _bad_row(log: StoredLog, quirk: Quirk, framing: Framing, flaws: Flaws) -> None:
    ends_later = any(row.type == "turn/end" and row.seq >= quirk.seq for row in reversed(log.rows))
    if _is_strict(log) or ends_later or log.findings.verdict == "corrupt":
        if quirk.kind == "blank-line":
            flaws.note("blank-line", quirk.seq)
        else:
            flaws.note("envelope", quirk.seq, quirk.detail, count=0)
    else:
        framing.kept = min(framing.kept, quirk.seq)
        note = tr(
            "The line of event {seq} is blank or odd, so a resume drops all from there on.",
            seq=quirk.seq,
        )
        framing.notes.append(note)


def _is_fatal(damage: Damage, log: StoredLog, strict: bool) -> bool:
    findings = log.findings
    if damage.kind in ("over-limit", "unreadable"):
        return False  # our limits and our permissions, which the harness need not share
    if damage.kind == "torn-frame":
        return False  # it seems to run to the end of the file, so a resume cuts off all after it
    if findings.verdict == "corrupt" or damage.kind == "bad-frame" or log.has_broken_frame:
        return True
    if damage.kind == "torn-line":
        return log.container == "zstd"
    return strict and not any(quirk.kind == "in-torn-frame" for quirk in findings.quirks)
