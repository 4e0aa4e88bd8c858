"""Decides what a repair would do to one session. It changes nothing."""

import os
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct, field
from msgspec.structs import replace

from ..catalog.summary import QUIET_MS
from ..clock import unix_ms
from ..language import tr, tr_count
from ..log.versions import NEWEST_VERSION, writer_holds_a_lock
from ..recovery.causes import cause_of, causes_of, outline_of
from ..recovery.check import is_refused
from ..recovery.flaws import NEWER, Flaw
from ..recovery.placement import harness_path, is_same_file, named_logs
from ..stores.jsonl.naming import named_version
from ..stores.opener import file_pieces
from ..stores.stamps import Stamp, stamp
from .cases import Case
from .mending import MendedLog, mend, remaining_flaws

RepairStatus = Literal[
    "planned",
    "repaired",
    "written",
    "undone",
    "sound",
    "newer",
    "needs-id",
    "needs-output",
    "in-use",
    "continued",
    "hopeless",
    "failed",
]


class Repair(Struct, kw_only=True):
    """What was done about one session, or would be."""

    id: str
    path: str
    status: RepairStatus
    faults: list[str] = field(default_factory=list)
    mends: list[str] = field(default_factory=list)
    lost: list[str] = field(default_factory=list)
    """What the mended session lacks. The original keeps every byte."""
    note: str | None = None
    """Why nothing was done, and what to do instead."""
    log: str | None = None
    """Where the mended log is, or would be."""
    backup: str | None = None
    """The folder that keeps the originals."""

    def declined(self, status: RepairStatus, note: str) -> "Repair":
        self.status, self.note, self.log = status, note, None
        if status in ("sound", "newer", "hopeless"):
            self.mends, self.lost = [], []
        return self


class Swap(Struct):
    """The change to a sessions root."""

    id: str
    root: str
    log: str | None
    mended: MendedLog | None
    """None if the log that is there can stay."""
    is_verbatim: bool
    """The stored bytes go to `log`, in place of the mended ones."""
    moved: list[str]
    stamps: dict[str, Stamp | None]
    """Of the logs, from before they were read."""

    def pieces(self) -> Iterator[bytes]:
        assert self.mended
        assert self.log
        if self.is_verbatim:
            return file_pieces(self.mended.entry.path)
        return self.mended.pieces(compressed=self.log.endswith(".zstd"))

    @property
    def sources(self) -> list[str]:
        """The logs that the new one is made from."""
        if self.mended is None:
            return []
        path = self.mended.entry.path
        older = (flaw.subject for flaw in self.mended.flaws if flaw.rule == "emptied-generation")
        return [path, *(os.path.join(os.path.dirname(path), name) for name in older if name)]


def plan_copy(case: Case) -> tuple[Repair, MendedLog | None]:
    """Plan the session's copy for a new sessions root. A sound session is copied too."""
    repair, best, _ = _choose(case, in_place=False)
    if best is None or _is_hopeless(repair, best):
        return repair, None
    return repair, best


def plan_swap(case: Case) -> tuple[Repair, Swap | None]:
    """Plan a repair in place. The swap is None if nothing can or need be done."""
    logs = {entry.path for _, entry in case.copies} | case.nearby_logs
    stamps = {path: stamp(path) for path in logs}
    repair, best, copies = _choose(case, in_place=True)
    stays = best is not None and _can_stay(case, best)
    if best and stays and not case.misplaced and case.root:
        return _left_alone(repair, best), None
    needs_mending = best is not None and not stays and not _is_only_moved(case, best)
    if best and needs_mending and _may_be_newer(case, repair, best):
        return repair, None
    if best and needs_mending and _is_hopeless(repair, best):
        if not case.offenders:
            return repair, None
        repair.status, repair.note, best = "planned", None, None
    if case.root is None:
        note = tr(
            "It cannot be mended where it is. `{program} repair --output DIR` writes it into a "
            "new sessions folder."
        )
        return repair.declined("needs-output", note), None
    if _seems_in_use(case, copies) or _has_gained_a_generation(case, logs):
        return in_use(repair), None
    swap = _swap(case, case.root, best, stays, stamps)
    if swap.log and (others := set(named_logs(os.path.dirname(swap.log))) - logs):
        note = tr(
            "Another log is in its place: {path}. Repair the whole sessions folder.",
            path=min(others),
        )
        return repair.declined("failed", note), None
    if swap.log:
        stamps.setdefault(swap.log, None)  # nobody else may create it meanwhile
    repair.log = swap.log
    repair.mends += (
        tr("Set {path} aside, outside the sessions folder.", path=os.path.relpath(path, case.root))
        for path in swap.moved
    )
    return repair, swap


def in_use(repair: Repair) -> Repair:
    note = tr("A harness has it open, or wrote to it just now. Close the harness, and try again.")
    return repair.declined("in-use", note)


def _choose(case: Case, *, in_place: bool) -> tuple[Repair, MendedLog | None, list[MendedLog]]:
    """Mend each copy in memory. Returns the plan, the copy to keep, and all copies.

    The fullest is kept, and of equally full ones the one that needs no change.
    """
    copies = [
        mend(store, entry, case.subagents, is_named=case.is_named) for store, entry in case.copies
    ]
    best = max(
        copies,
        key=lambda one: (bool(one.header), len(one.message_ids), _can_stay(case, one)),
        default=None,
    )
    is_rewritten = best is not None and not (
        case.root and (_can_stay(case, best) or (in_place and _is_only_moved(case, best)))
    )
    is_about_contents = best and not best.is_accepted and (is_rewritten or not case.misplaced)
    flaws = _placement_flaws(case, best) + (best.flaws if best and is_about_contents else [])
    flaws = list({flaw.rule: flaw for flaw in flaws}.values())
    repair = Repair(id=case.id, path=best.entry.path if best else case.path, status="planned")
    repair.faults = [cause.detail for _, cause in causes_of(flaws)]
    version = best.stored_version if best and is_rewritten else NEWEST_VERSION
    outline = outline_of(flaws, version, has_chunks=bool(best and is_rewritten and best.has_chunks))
    repair.mends, repair.lost = outline.mends, outline.lost
    if best and is_rewritten and best.is_torn:
        repair.mends.append(tr("Keep the last events, which a resume would cut off."))
    if best and (
        count := len(set().union(*(one.message_ids for one in copies)) - best.message_ids)
    ):
        repair.lost.append(
            tr_count(
                "{count:,} message that only the other copy holds.",
                "{count:,} messages that only the other copy holds.",
                count,
            )
        )
    if best is None:
        repair.mends = []
    return repair, best, copies


def _placement_flaws(case: Case, best: MendedLog | None) -> list[Flaw]:
    """What is wrong with the place of the copy that is kept, which may be right already."""
    if best is None or case.root is None:
        return case.misplaced
    own_folder = os.path.relpath(os.path.dirname(best.entry.path), case.root)
    flaws = [one for one in case.misplaced if one != Flaw("duplicate-id", subject=own_folder)]
    if best.entry.path not in case.offenders and any(one.rule == "duplicate-id" for one in flaws):
        return [one for one in flaws if one.rule != "wrong-folder"]
    return flaws


def _can_stay(case: Case, copy: MendedLog) -> bool:
    """Whether this copy can be left as it is.

    A torn one can, unless the user named it or a resume would delete a prompt or a reply.
    """
    is_worth_saving = case.is_named or copy.has_stranded_speech
    needs_no_mend = copy.is_accepted or (copy.is_torn and not is_worth_saving)
    is_only_newer = bool(copy.flaws) and not is_refused(copy.flaws)
    # Its copies must leave the root even while its own contents wait to be named.
    waits_for_id = bool(case.misplaced) and not case.is_named and _is_doubtful(copy)
    return (
        needs_no_mend or is_only_newer or waits_for_id
    ) and copy.entry.path not in case.offenders


def _is_only_moved(case: Case, copy: MendedLog) -> bool:
    """Whether it is moved and not rewritten: it is misplaced, and may be from a newer harness."""
    return (
        copy.entry.path in case.offenders
        and copy.entry.path.endswith(".zstd") == case.compressed
        and _is_doubtful(copy)
        and not (case.is_named and is_refused(copy.flaws))
        and all(flaw.rule != "retired-field" for flaw in copy.flaws)
    )


def _left_alone(repair: Repair, best: MendedLog) -> Repair:
    if newer := [flaw for flaw in best.flaws if flaw.rule in NEWER]:
        return repair.declined("newer", cause_of(newer[0]).remedy)
    return repair.declined("sound", tr("Nothing was found that needs repair."))


def _is_doubtful(copy: MendedLog) -> bool:
    """Whether a newer harness, whose rules we do not know, may have written it."""
    return any(flaw.rule in (*NEWER, "unknown-event") for flaw in copy.flaws)


def _may_be_newer(case: Case, repair: Repair, best: MendedLog) -> bool:
    """Decline a log that a newer harness may have written, unless the user named it."""
    if case.is_named or not _is_doubtful(best):
        return False
    note = tr(
        "A newer harness may have written it, so upgrade first. To mend it anyway, name it: "
        "`{program} repair {id} --apply`.",
        id=case.id,
    )
    repair.declined("needs-id", note)
    return True


def _is_hopeless(repair: Repair, best: MendedLog) -> bool:
    """Decline the repair, and say so, if no log that the harness opens can be made."""
    if best.header is None:
        if any(flaw.rule == "newer-format" for flaw in best.flaws):
            repair.declined("newer", cause_of(best.flaws[0]).remedy)
        elif unread := [flaw for flaw in best.flaws if flaw.rule == "nothing-readable"]:
            repair.declined("hopeless", cause_of(unread[0]).remedy)
        else:
            note = tr(
                "It cannot be read to its end. `{program} inspect {id}` says why.", id=repair.id
            )
            repair.declined("hopeless", note)
        return True
    if left := remaining_flaws(best):
        note = tr(
            "The mended log would still be refused: {why} `{program} export {id}` saves its text.",
            why=cause_of(left[0]).detail,
            id=repair.id,
        )
        repair.declined("hopeless", note)
    return bool(left)


def _seems_in_use(case: Case, copies: list[MendedLog]) -> bool:
    """Whether a harness has a copy open. Old formats take no lock, so recent events count too."""
    for (store, entry), copy in zip(case.copies, copies, strict=True):
        is_recent = abs(unix_ms() - copy.last_time) < QUIET_MS
        if is_recent and not writer_holds_a_lock(copy.stored_version):
            return True
        if store.is_held(entry, NEWEST_VERSION):
            return True
    return False


def _has_gained_a_generation(case: Case, logs: set[str]) -> bool:
    """Since the store was listed, a harness or another repair may have upgraded the session."""

    def version(path: str) -> int:
        return named_version(os.path.basename(path)) or 0

    listed = {entry.path for _, entry in case.copies}
    return any(
        os.path.dirname(path) == entry.folder and version(path) > version(entry.path)
        for path in logs.difference(listed, case.offenders)
        for _, entry in case.copies
    )


def _swap(
    case: Case, root: str, best: MendedLog | None, stays: bool, stamps: dict[str, Stamp | None]
) -> Swap:
    """Where the kept copy's log goes, and which files and folders leave the root."""
    log = best.entry.path if best and stays else None
    is_verbatim = best is not None and _is_only_moved(case, best)
    if best and best.header and not stays:
        header = replace(best.header, version=best.stored_version) if is_verbatim else best.header
        log = os.path.join(root, harness_path(header, case.compressed))
        folder, name = os.path.split(log)
        for _, entry in case.copies:
            if entry.folder and is_same_file(entry.folder, folder):
                log = os.path.join(entry.folder, name)
    home = os.path.dirname(log) if log else None
    leaving = dict.fromkeys(case.offenders)
    for _, entry in case.copies:
        version = named_version(os.path.basename(entry.path))
        # A log that lies directly in a project folder must not take the whole project along.
        has_own_folder = os.path.dirname(os.path.dirname(entry.folder or "")) == root
        if entry.folder and home and entry.folder != home and is_same_file(entry.folder, home):
            continue  # a link: setting this "copy" aside would take the session with it
        if entry.folder and has_own_folder and entry.folder != home:
            leaving[entry.folder] = None
        elif version is None or version >= NEWEST_VERSION:  # an older generation does no harm
            leaving[entry.path] = None
    moved = [path for path in leaving if path != log and os.path.dirname(path) not in leaving]
    return Swap(case.id, root, log, None if stays else best, is_verbatim, moved, stamps)
