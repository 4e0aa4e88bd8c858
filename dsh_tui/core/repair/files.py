"""File operations that a kill or a power cut leaves either done or not done."""

import os
import sys
from collections.abc import Iterable, Iterator
from contextlib import suppress
from hashlib import file_digest

from ..private import make_private_folder

_STAGING_SUFFIX = ".repair.tmp"
"""The harness ignores such a file. The name is fixed, so a later run reuses what a kill left."""
_PIECE_BYTES = 2**20


def write_whole(path: str, pieces: Iterable[bytes], times_of: str | None = None) -> None:
    """The file appears complete or not at all, and only its owner can read it."""
    make_private_folder(os.path.dirname(path))
    staging = path + _STAGING_SUFFIX
    try:
        with open(staging, "wb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.writelines(pieces)
            file.flush()
            os.fsync(file.fileno())
        if times_of:
            stat = os.stat(times_of)
            os.utime(staging, ns=(stat.st_atime_ns, stat.st_mtime_ns))
        os.replace(staging, path)
    finally:
        remove_staging(path)
    _sync_folder(os.path.dirname(path))


def copy_whole(source: str, path: str) -> None:
    write_whole(path, _pieces_of(source), times_of=source)


def remove_staging(path: str) -> None:
    with suppress(FileNotFoundError):
        os.unlink(path + _STAGING_SUFFIX)


def digest_of(path: str) -> str | None:
    """None if there is no such file."""
    try:
        with open(path, "rb") as file:
            return file_digest(file, "sha256").hexdigest()
    except FileNotFoundError:
        return None


def remove_empty_folders(folders: Iterable[str]) -> None:
    for folder in folders:
        with suppress(OSError):
            os.rmdir(folder)


def _pieces_of(path: str) -> Iterator[bytes]:
    with open(path, "rb") as file:
        while piece := file.read(_PIECE_BYTES):
            yield piece


def _sync_folder(folder: str) -> None:
    if sys.platform != "win32":
        descriptor = os.open(folder, os.O_RDONLY)
        with suppress(OSError):  # some file systems cannot
            os.fsync(descriptor)
        os.close(descriptor)
