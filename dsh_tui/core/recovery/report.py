"""Everything that the inspector says about one session."""

import os
from collections.abc import Generator, Sequence

from msgspec import Struct

from ..catalog.listing import Listing
from ..catalog.summary import SessionInfo
from ..language import tr
from ..log.closers import closers_of
from ..log.model import CHUNK, Event
from ..log.versions import NEWEST_VERSION
from ..stores.findings import Findings
from ..transcript.items import Call, Item
from ..transcript.session import Moment
from . import placement, remains
from .causes import Cause, RepairOutline, causes_of, outline_of
from .check import check_log, is_refused
from .flaws import Flaw
from .placement import Fault
from .stored import Container, stored_log
from .survey import Survey


class RecoveryReport(Struct, frozen=True, kw_only=True):
    now: Moment
    container: Container
    kept: int
    """How many of the readable events the harness would keep."""
    closers: list[Event]
    """What closes the kept events. None while a writer is known to hold the session."""
    calls: dict[remains.CallGroup, list[Call]]
    unsent: list[Item]
    """A reply that was cut off, and prompts that were never delivered."""
    unfinished: list[Event]
    children: list[SessionInfo]
    crashes: list[remains.Crash]
    flaws: list[Flaw]
    """Empty if no cause of refusal is known, which is no promise that it opens."""
    can_be_mended: bool
    faults: list[Fault]
    """Other files that break the list that it is in."""
    notes: list[str]
    root: str | None
    """The sessions root that it lies in, if it lies where a harness would look."""

    @property
    def info(self) -> SessionInfo:
        return self.now.info

    @property
    def rows(self) -> Sequence[Event]:
        """The readable ones."""
        return self.now.rows

    @property
    def findings(self) -> Findings:
        return self.now.findings

    @property
    def refusals(self) -> list[tuple[Flaw, Cause]]:
        return causes_of(self.flaws)

    @property
    def is_refused(self) -> bool:
        return is_refused(self.flaws)

    @property
    def repair(self) -> RepairOutline | None:
        """What `repair` would do about the flaws."""
        if not (self.is_refused and self.can_be_mended):
            return None
        is_rewritten = any(flaw.rule != "duplicate-id" for flaw in self.flaws)
        version = self.now.version if is_rewritten else NEWEST_VERSION
        has_chunks = is_rewritten and any(row.type == CHUNK for row in self.rows)
        return outline_of(self.flaws, version, has_chunks=has_chunks)

    @property
    def stranded_events(self) -> int:
        return sum(row.end - row.seq for row in self.findings.stranded)

    @property
    def dropped(self) -> int:
        """How many events a resume would delete."""
        return 0 if self.is_refused else self.now.events - self.kept + self.stranded_events

    @property
    def is_damaged(self) -> bool:
        """Whether the log has damage. Under a live writer, a torn tail is a write in progress."""
        return self.findings.damage is not None and not is_live(self.info)


def is_live(info: SessionInfo) -> bool:
    """Whether its lock shows that a harness is writing it."""
    return info.state == "running" and info.certain


def build_report(
    now: Moment, listing: Listing, survey: Survey
) -> Generator[None, None, RecoveryReport]:
    """Works in short slices. `survey` is of `listing`."""
    info, rows = now.info, now.rows
    log = stored_log(info.entry, now.header, rows, now.findings)
    checked = yield from check_log(log)
    flaws = [*survey.flaws_around(info), *checked.flaws]
    kept = now.events if is_refused(flaws) or not now.header else checked.framing.kept
    kept_rows = rows if kept == now.events else [row for row in rows if row.end <= kept]
    root = survey.root_of(info)
    return RecoveryReport(
        now=now,
        container=log.container,
        kept=kept,
        closers=[] if is_live(info) else closers_of(list(kept_rows), now.version),
        calls=remains.open_calls(now),
        unsent=[
            item
            for item in now.timeline.tail
            if item.kind in ("stream", "queued") and not item.stranded
        ],
        unfinished=remains.unfinished(rows),
        children=remains.crashed_children(info, listing),
        crashes=list(remains.earlier_crashes(now)),
        flaws=list({flaw.rule: flaw for flaw in flaws}.values()),
        can_be_mended=checked.header is not None and not info.entry.superseded,
        faults=[one for one in survey.faults if one.root == root and one.key != info.key],
        notes=checked.framing.notes + _whereabouts(info, log.container, root),
        root=root,
    )


def _whereabouts(info: SessionInfo, container: Container, root: str | None) -> list[str]:
    header = info.header
    if container == "sqlite":
        return [tr("Only the releases 0.1.0 and 0.1.1 open this kind of database.")]
    if container == "segments":
        return [tr("It resumes only under a profile with the SQLite plugin, from 0.2.3 on.")]
    if header is None or header.version > NEWEST_VERSION:
        return []
    notes = []
    if info.entry.superseded:
        notes.append(tr("The harness has moved this session into its database; this file is old."))
    if root is None:
        path = placement.harness_path(header, container == "zstd")
        notes.append(
            tr(
                "The harness does not look here. It expects {path} in its sessions folder.",
                path=path,
            )
        )
    elif header.version < NEWEST_VERSION:
        notes.append(
            tr("It is in an older format. A resume writes a new file, and keeps this one.")
        )
    if root and header.cwd and os.path.isabs(header.cwd) and not os.path.isdir(header.cwd):
        notes.append(
            tr(
                "Its project folder, {path}, is not on this machine; a turn needs it.",
                path=header.cwd,
            )
        )
    return notes
