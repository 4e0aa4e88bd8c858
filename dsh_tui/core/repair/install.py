"""Puts a mended log into a sessions root, and takes it out again. No original byte is destroyed."""

import os
from collections.abc import Iterable, Iterator
from contextlib import ExitStack, contextmanager, suppress

from ..errors import DshError
from ..language import tr
from ..stores.stamps import stamp
from .files import (
    copy_whole,
    digest_of,
    digest_of_pieces,
    make_folder,
    move,
    remove_empty_folders,
    remove_staging,
    would_overwrite,
    write_whole,
)
from .journal import Backup, Journal, new_backup
from .locking import NoLockError, SessionInUseError, session_lock
from .plan import Swap


class ContinuedError(DshError):
    """Undoing a repair would lose what has been written since."""


def install(swap: Swap, *, harness_closed: bool) -> str:
    """Make the swap under the session's lock. Returns the folder that keeps the originals."""
    root, log = swap.root, swap.log
    folder = os.path.dirname(log) if log else None
    parents = (folder, os.path.dirname(folder)) if folder else ()
    new_folders = [one for one in parents if not os.path.exists(one)]
    try:
        if folder:
            make_folder(folder)
        with _locked(folder, swap.moved, harness_closed):
            if any(stamp(path) != planned for path, planned in swap.stamps.items()):
                raise SessionInUseError
            before = digest_of(log) if log else None
            journal = Journal(
                swap.id,
                log and os.path.relpath(log, root),
                before,
                digest_of_pieces(swap.pieces()) if swap.mended else before,
                [os.path.relpath(path, root) for path in swap.moved],
                [os.path.relpath(path, root) for path in new_folders],
                [os.path.relpath(path, root) for path in swap.sources],
            )
            backup = new_backup(root, journal)
            try:
                _carry_out(swap, backup)
            except OSError:
                _restore(backup)
                raise
    finally:
        remove_empty_folders(new_folders)
    return backup.folder


def _carry_out(swap: Swap, backup: Backup) -> None:
    """The session is in its place before any copy of it leaves, so a kill never hides it."""
    journal = backup.journal
    backup.save()
    if swap.mended and swap.log and journal.log:
        if journal.digest_before:
            copy_whole(swap.log, backup.kept(journal.log))
        write_whole(swap.log, swap.pieces())
    for path in journal.moved:
        move(backup.in_root(path), backup.kept(path))


def uninstall(backup: Backup, *, harness_closed: bool) -> None:
    journal = backup.journal
    log = backup.in_root(journal.log) if journal.log else None
    folder = os.path.dirname(log) if log and os.path.isdir(os.path.dirname(log)) else None
    with _locked(folder, (), harness_closed):
        if log and digest_of(log) not in (journal.digest_before, journal.digest_after):
            raise ContinuedError(tr("The session has been continued or changed since its repair."))
        for path in journal.moved:
            if would_overwrite(backup.kept(path), backup.in_root(path)):
                raise ContinuedError(tr("Something new is at {path}.", path=backup.in_root(path)))
        if lost := _lost_original(backup):
            raise DshError(
                tr(
                    "The original of {path} is gone or changed, so the repaired log stays.",
                    path=backup.in_root(lost),
                )
            )
        _restore(backup)
    remove_empty_folders(map(backup.in_root, journal.new_folders))


def _lost_original(backup: Backup) -> str | None:
    """The path of an original that an undo needs and that has been deleted or changed."""
    journal = backup.journal
    for path in filter(None, (journal.log, *journal.sources)):
        places = backup.in_root(path), backup.kept(path)
        if path != journal.log:
            if not any(map(os.path.exists, places)):
                return path
        elif journal.digest_before and journal.digest_before not in map(digest_of, places):
            return path
    return None


def _restore(backup: Backup) -> None:
    """Put the originals back, also after a repair or an undo that stopped half-way."""
    journal = backup.journal
    for path in reversed(journal.moved):
        if os.path.lexists(backup.kept(path)):
            move(backup.kept(path), backup.in_root(path))
    if journal.log:
        log = backup.in_root(journal.log)
        remove_staging(log)
        if journal.digest_before is None:
            with suppress(FileNotFoundError):
                os.unlink(log)
        elif digest_of(log) != journal.digest_before:
            copy_whole(backup.kept(journal.log), log)
    backup.discard()


@contextmanager
def _locked(folder: str | None, leaving: Iterable[str], harness_closed: bool) -> Iterator[None]:
    with ExitStack() as locks:
        for one in filter(None, (folder, *filter(os.path.isdir, leaving))):
            try:
                locks.enter_context(session_lock(one, create=one == folder))
            except NoLockError:
                if not harness_closed:
                    raise
        yield
