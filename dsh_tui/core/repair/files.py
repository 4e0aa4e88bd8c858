"""File operations that a kill or a power cut leaves either done or not done."""

import errno
import os
import shutil
import sys
from collections.abc import Iterable
from contextlib import suppress
from hashlib import sha256

from ..private import make_private_folder
from ..stores.opener import file_pieces

_STAGING_SUFFIX = ".repair.tmp"
"""The harness ignores such a file. The name is fixed, so a later run reuses what a kill left."""


def write_whole(path: str, pieces: Iterable[bytes], like: str | None = None) -> None:
    """The file appears complete or not at all. It is private, or gets the mode of `like`."""
    make_folder(os.path.dirname(path))
    staging = path + _STAGING_SUFFIX
    try:
        with open(staging, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if like:
            with suppress(OSError):  # some file systems have no modes
                shutil.copystat(like, staging)
        _give_to_folder_owner(staging)
        os.replace(staging, path)
    finally:
        remove_staging(path)
    _sync_folder(os.path.dirname(path))


def copy_whole(source: str, path: str) -> None:
    write_whole(path, file_pieces(source), like=source)


def move(source: str, target: str) -> None:
    """Move a file or folder. If that is cut short, moving again, either way, completes it."""
    make_folder(os.path.dirname(target))
    if not os.path.lexists(target):
        try:
            os.rename(source, target)
            return
        except OSError as error:
            if error.errno != errno.EXDEV:
                raise
    if os.path.islink(source):
        if not os.path.lexists(target):
            os.symlink(os.readlink(source), target)
        os.unlink(source)
    elif os.path.isdir(source):
        make_folder(target)
        for name in os.listdir(source):
            if name.endswith(_STAGING_SUFFIX):
                os.unlink(os.path.join(source, name))
            else:
                move(os.path.join(source, name), os.path.join(target, name))
        os.rmdir(source)
    else:
        copy_whole(source, target)
        os.unlink(source)


def would_overwrite(source: str, target: str) -> bool:
    """Whether `move` would replace a file with a different one."""
    if not (os.path.lexists(source) and os.path.lexists(target)):
        return False
    if os.path.islink(source) or os.path.islink(target):
        both_are_links = os.path.islink(source) and os.path.islink(target)
        return not both_are_links or os.readlink(source) != os.readlink(target)
    if os.path.isdir(source) and os.path.isdir(target):
        return any(
            would_overwrite(os.path.join(source, name), os.path.join(target, name))
            for name in os.listdir(source)
        )
    return os.path.isdir(source) or os.path.isdir(target) or digest_of(source) != digest_of(target)


def make_folder(path: str) -> None:
    """Create the folder and its parents. Only their owner can enter the new ones."""
    if not os.path.exists(path) and path != os.path.dirname(path):
        make_folder(os.path.dirname(path))
        make_private_folder(path)
        _give_to_folder_owner(path)


def _give_to_folder_owner(path: str) -> None:
    """After `sudo`, or a run in a container, the user's harness must still be able to read it."""
    if sys.platform != "win32" and os.geteuid() == 0:
        owner = os.stat(os.path.dirname(path))
        with suppress(OSError):  # some file systems have no owners
            os.chown(path, owner.st_uid, owner.st_gid, follow_symlinks=False)


def remove_staging(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path + _STAGING_SUFFIX)


def digest_of(path: str) -> str | None:
    """The file's SHA-256 in hex. None if there is no such file."""
    try:
        return digest_of_pieces(file_pieces(path))
    except FileNotFoundError:
        return None


def digest_of_pieces(pieces: Iterable[bytes]) -> str:
    digest = sha256()
    for piece in pieces:
        digest.update(piece)
    return digest.hexdigest()


def remove_empty_folders(folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def _sync_folder(folder: str) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some file systems cannot
            os.fsync(descriptor)
        os.close(descriptor)
