"""What `dsh-tui repair` does. Whatever goes wrong with one session costs only that one."""

import errno
import os
from collections.abc import Callable, Iterable
from typing import TypedDict, Unpack

from ..catalog.lookup import LAST, find_session, whole_id
from ..errors import DshError
from ..language import tr
from ..query.service import SessionQuery
from ..stores.discovery import leaves, list_each
from ..stores.protocol import Store
from .cases import Case, find_cases
from .install import ContinuedError, install, uninstall
from .journal import Backup, backups_folder, backups_of
from .locking import NoLockError, SessionInUseError
from .output import NewRoot
from .plan import Repair, in_use, plan_copy, plan_swap

_LEVELS_BELOW_ROOT = 3  # project, session, log
_WRITE_REFUSED = (errno.EACCES, errno.EPERM, errno.EROFS)


class RepairOptions(TypedDict, total=False):
    query: SessionQuery | None
    """An up-to-date query on the same store. Its index spares checking unchanged logs again."""
    on_result: Callable[[Repair], object]
    """Called as each session is done."""


def plan_repairs(
    store: Store, ids: Iterable[str] = (), **options: Unpack[RepairOptions]
) -> list[Repair]:
    """What `apply_repairs` would do. With no ids, for every session that needs it."""
    cases = find_cases(store, ids, options.get("query"))
    return _each(cases, lambda case: plan_swap(case)[0], options)


def apply_repairs(
    store: Store,
    ids: Iterable[str] = (),
    *,
    harness_closed: bool = False,
    **options: Unpack[RepairOptions],
) -> list[Repair]:
    """Mend sessions in their store. `harness_closed` goes ahead where no lock can be taken."""

    def apply(case: Case) -> Repair:
        repair, swap = plan_swap(case)
        if swap:
            try:
                repair.backup = install(swap, harness_closed=harness_closed)
                repair.status = "repaired"
            except (DshError, OSError) as error:
                _explain(repair, error)
        return repair

    return _each(find_cases(store, ids, options.get("query")), apply, options)


def write_repairs(
    store: Store,
    folder: str | os.PathLike[str],
    ids: Iterable[str] = (),
    **options: Unpack[RepairOptions],
) -> list[Repair]:
    """Write mended copies into a new sessions root. A named session brings its subagents."""
    root = NewRoot(folder)

    def write(case: Case) -> Repair:
        repair, mended = plan_copy(case)
        if mended:
            root.add(repair, mended)
        return repair

    cases = find_cases(store, ids, options.get("query"), with_subagents=True)
    return _each([case for case in cases if case.copies], write, options)


def undo_repairs(
    store: Store, ids: Iterable[str] = (), *, harness_closed: bool = False
) -> list[Repair]:
    """Put back what `apply_repairs` changed, except for sessions that were continued since."""
    by_session: dict[tuple[str, str], list[Backup]] = {}
    for root in _repaired_roots(store):
        for backup in filter(lambda one: _concerns(store, one), backups_of(root)):
            by_session.setdefault((root, backup.journal.id), []).append(backup)
    wanted = set()
    for typed in [ids] if isinstance(ids, str) else ids:
        if typed == LAST:
            holder, entry = find_session(store, typed)
            typed = header.id if (header := holder.header(entry)) else entry.name
        try:
            wanted.add(whole_id((id for _, id in by_session), typed))
        except DshError as error:
            message = tr("No single repaired session has the id {id}.", id=typed)
            raise DshError(message) from error
    chosen = [backups for (_, id), backups in by_session.items() if not wanted or id in wanted]
    return [_undo(backups, harness_closed) for backups in chosen]


def _undo(backups: list[Backup], harness_closed: bool) -> Repair:
    newest, journal = backups[0], backups[0].journal
    path = newest.in_root(journal.log or journal.moved[0])
    repair = Repair(id=journal.id, path=path, status="undone")
    for backup in backups:
        try:
            uninstall(backup, harness_closed=harness_closed)
        except (DshError, OSError) as error:
            # An earlier repair that the session has outlived is simply part of its history.
            if backup is newest or not isinstance(error, ContinuedError):
                repair.backup = backup.folder
                _explain(repair, error)
            break
        if sources := backup.journal.sources:  # the log that the repair made may be gone now
            repair.path = backup.in_root(sources[0])
    return repair


def _repaired_roots(store: Store) -> list[str]:
    roots: dict[str, str] = {}
    paths = {one.location for one in leaves(store)}
    paths |= {os.path.dirname(entry.path) for _, entry in list_each(store)[0].values()}
    for _ in range(_LEVELS_BELOW_ROOT + 1):
        roots |= {backups_folder(path): path for path in paths}
        paths = set(map(os.path.dirname, paths))
    return [root for shelf, root in roots.items() if os.path.isdir(shelf)]


def _concerns(store: Store, backup: Backup) -> bool:
    """Whether the backup is of a session in this store, which may be only part of the root."""
    paths = map(backup.in_root, filter(None, (backup.journal.log, *backup.journal.moved)))
    locations = tuple(one.location + os.sep for one in leaves(store))
    return any((path + os.sep).startswith(locations) for path in paths)


def _each(cases: list[Case], act: Callable[[Case], Repair], options: RepairOptions) -> list[Repair]:
    results = []
    for case in cases:
        try:
            repair = act(case)
        except Exception as error:  # a log may be wrong in ways that nobody foresaw
            repair = Repair(id=case.id, path=case.path, status="failed")
            _explain(repair, error)
        results.append(repair)
        if report := options.get("on_result"):
            report(repair)
    return results


def _explain(repair: Repair, error: Exception) -> None:
    if isinstance(error, SessionInUseError):
        in_use(repair)
    elif isinstance(error, NoLockError):
        note = tr(
            "The session cannot be locked here ({cause}). Close the harness, and then run the "
            "command again with --harness-closed.",
            cause=error,
        )
        repair.declined("in-use", note)
    elif isinstance(error, ContinuedError):
        note = tr("{why} Its originals stay in {path}.", why=error, path=repair.backup)
        repair.declined("continued", note)
    elif isinstance(error, OSError) and error.errno == errno.ENOSPC:
        note = tr("The disk is full. Nothing was lost: make room, and run the command again.")
        repair.declined("failed", note)
    elif isinstance(error, OSError) and error.errno in _WRITE_REFUSED and error.filename:
        note = tr(
            "Access to {path} was refused. Nothing was lost: make it and its folder writable, "
            "close any program that has it open, and run the command again.",
            path=error.filename,
        )
        repair.declined("failed", note)
    else:
        cause = error if isinstance(error, DshError | OSError) else repr(error)
        repair.declined("failed", tr("This failed, and nothing was lost: {cause}", cause=cause))
