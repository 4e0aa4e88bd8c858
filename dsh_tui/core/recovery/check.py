"""Passes one log through all of the harness's rules."""

import os
from collections.abc import Generator, Sequence

from msgspec import Struct, field
from msgspec.structs import replace

from ..language import tr
from ..log.model import Event, Header
from ..log.validation import Validator, header_violation
from ..log.versions import NEWEST_VERSION
from ..log.vocabulary import known_types
from ..stores.findings import OverLimitError
from ..stores.jsonl.folder import FileStore
from ..stores.jsonl.lines import SAVED_ANOTHER_WAY
from ..stores.jsonl.naming import named_version
from ..stores.protocol import Entry, Store
from .flaws import NEWER, Flaw, Flaws, Rule
from .framing import Framing, check_framing, note_damage, refuses_damage
from .rules.events import EventRules
from .rules.header import mended_header, missing_presets, rebuilt_header
from .rules.order import in_order
from .rules.output import Output, Sink
from .salvage import salvage_rows
from .stored import StoredLog, read_stored

_ROWS_PER_SLICE = 2_000


class Checked(Struct):
    """What passing one log through the rules has shown."""

    flaws: list[Flaw] = field(default_factory=list)
    framing: Framing = field(default_factory=lambda: Framing(0))
    header: Header | None = None
    """The mended one. None if no log can be made of it."""
    stored_version: int = NEWEST_VERSION
    last_time: int = 0
    """Of its latest event."""
    lacks_system_prompt: bool = False
    """Even if it opens now, the harness refuses it after one more turn."""


def is_refused(flaws: Sequence[Flaw]) -> bool:
    """Whether the harness refuses a log with these flaws. Needing a newer one does not count."""
    return any(flaw.rule not in NEWER for flaw in flaws)


def check_session(store: Store, entry: Entry) -> Generator[None, None, list[Flaw]]:
    """Why the harness would refuse this log, wherever it lay. Works in short slices."""
    log = yield from read_stored(entry, store.read(entry))
    return (yield from check_log(log)).flaws


def check_log(log: StoredLog) -> Generator[None, None, Checked]:
    """Find the log's flaws. Of a torn log, only the part that the harness keeps is judged."""
    if log.container == "sqlite" and log.header:
        return (yield from _check_for_old_releases(log, log.header))
    return (yield from _pass_through_rules(log, None))


def mend_log(log: StoredLog, sink: Sink) -> Generator[None, None, Checked]:
    """Gives `sink` the events of the mended log, which keeps all that can be read."""
    return (yield from _pass_through_rules(log, sink))


def _pass_through_rules(log: StoredLog, sink: Sink | None) -> Generator[None, None, Checked]:
    flaws, damage = Flaws(), log.findings.damage
    if damage and damage.kind == "newer-format":
        return Checked([Flaw("newer-format")])
    is_cut_short = damage is not None and damage.kind in ("unreadable", "over-limit")
    framing = check_framing(log, flaws) if log.header else Framing(0)
    if is_cut_short:  # by our limits or our permissions, which the harness need not share
        return Checked(flaws.found(), framing)
    rows, header = log.rows, log.header
    is_salvaged = header is None or (damage and (sink is not None or refuses_damage(log)))
    if is_salvaged:
        try:
            rows = yield from _all_rows(log)
        except OverLimitError:
            return Checked(flaws.found() or [Flaw("unreadable-bytes")], framing)
        how_saved = damage.detail if damage and damage.detail in SAVED_ANOTHER_WAY else ""
        if header is None and not rows:
            if how_saved:
                return Checked([Flaw("nothing-readable", subject=how_saved)])
            return (yield from _from_older_generation(log, sink))
        if header is None:
            flaws.note("lost-header", subject=how_saved)
            header = rebuilt_header(log, rows)
        elif not refuses_damage(log):
            note_damage(log, flaws)
        rows = in_order(rows, flaws)
        if not flaws.found():
            flaws.note("disorder")
    elif sink is None and rows and framing.kept < rows[-1].end:
        rows = [row for row in rows if row.end <= framing.kept]
    assert header
    damaged = any(rule in flaws for rule in ("unreadable-bytes", "missing-events", "lost-header"))
    out = Output(header.version, flaws, sink, damaged=damaged)
    rules = EventRules(header, rows, out)
    mended = yield from _apply_rules(log, header, rows, rules, flaws)
    if rules.lacks_system_prompt and "system-prompt" not in flaws:
        framing.notes.append(
            tr(
                "It has no system prompt, so it resumes once and is refused after that. "
                "`{program} repair ID --apply` gives it one."
            )
        )
    last_time = max((row.time for row in rows), default=0)
    return Checked(
        flaws.found(), framing, mended, header.version, last_time, rules.lacks_system_prompt
    )


def _apply_rules(
    log: StoredLog, header: Header, rows: Sequence[Event], rules: EventRules, flaws: Flaws
) -> Generator[None, None, Header]:
    mended = mended_header(log, header, flaws)
    if presets := missing_presets(log, header, rows):
        flaws.note("preset", subject=min(presets))
        rules.dropped_presets = presets
        if mended.agent_preset in presets:
            mended = replace(mended, agent_preset=None)
    yield from rules.run(log.subagents)
    was_seeded = bool(header.is_seeded) if header.version >= 2 else header.seed_length is not None
    if was_seeded != rules.is_seeded and log.header:
        flaws.note("seed-marker")
    return replace(mended, is_seeded=rules.is_seeded)


def _all_rows(log: StoredLog) -> Generator[None, None, Sequence[Event]]:
    if log.data:
        return (yield from salvage_rows(log.data))
    return [*log.rows, *log.findings.stranded]


def _from_older_generation(log: StoredLog, sink: Sink | None) -> Generator[None, None, Checked]:
    """Check the session's previous file, when nothing is left of the newest, which hides it."""
    folder = log.entry.folder if log.entry.container == "jsonl" else None
    newest = named_version(os.path.basename(log.entry.path)) or 0
    try:
        names = os.listdir(folder) if folder else []
    except OSError:
        names = []
    versions = {name: version for name in names if (version := named_version(name)) is not None}
    older = [name for name, version in versions.items() if version < newest]
    for name in sorted(older, key=versions.__getitem__)[-1:]:
        store = FileStore(os.path.join(folder or "", name), log.entry.home)
        for entry in store.entries():
            older_log = yield from read_stored(entry, store.read(entry))
            checked = yield from _pass_through_rules(older_log, sink)
            if checked.header:
                checked.flaws.insert(0, Flaw("emptied-generation", subject=name))
                return replace(checked, framing=Framing(0))
    return Checked([Flaw("nothing-readable")])


def _check_for_old_releases(log: StoredLog, header: Header) -> Generator[None, None, Checked]:
    """Check a `sessions.db` session as 0.1.0 and 0.1.1 do, the only releases that open it."""
    flaws = Flaws()
    framing = check_framing(log, flaws)
    if refuses_damage(log):
        in_order([*log.rows, *log.findings.stranded], flaws)
    validator, violation = Validator(header, known_types(header.version)), header_violation(header)
    for start in range(0, len(log.rows), _ROWS_PER_SLICE):
        violation = violation or validator.admit(list(log.rows[start : start + _ROWS_PER_SLICE]))
        yield
    if violation and violation.seq is None:
        flaws.note("header-field")
    elif violation:
        rule: Rule = "plugin-event" if violation.kind == "unknown-type" else "malformed"
        event_type = next(row.type for row in log.rows if row.seq == violation.seq)
        flaws.note(rule, violation.seq, event_type)
    return Checked(flaws.found(), framing, header)
