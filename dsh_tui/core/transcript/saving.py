"""Writes an export to a file: whole or not at all, and never into a store."""

import os
import re
from collections.abc import Generator, Iterable
from contextlib import suppress

from ..errors import DshError
from ..language import tr
from ..stores.discovery import list_each
from ..stores.guard import is_in_a_store
from ..stores.jsonl.naming import named_version
from ..stores.protocol import Store

_BYTES_PER_SLICE = 2**16


class FileExists(DshError):
    """The export would overwrite a file, and nobody agreed to that."""


def save(
    content: Iterable[bytes], path: str, store: Store, *, overwrite: bool
) -> Generator[None, None, str]:
    """Works in short slices, and returns the real path. Only its owner can read the file."""
    try:
        target = check_target(path, store, overwrite=overwrite)
        # Named before it is made, so that a signal at any moment finds it to remove.
        draft = os.path.join(os.path.dirname(target), f".dsh-tui-{os.urandom(8).hex()}.part")
        try:
            with open(draft, "xb", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
                written = 0
                for piece in content:
                    if (written := written + file.write(piece)) >= _BYTES_PER_SLICE:
                        written = 0
                        yield
            _refuse_existing(target, overwrite)
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(draft)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        message = tr("Cannot write {path}: {cause}. Choose another place.", path=path, cause=cause)
        raise DshError(message) from error
    return target


def check_target(path: str, store: Store, *, overwrite: bool) -> str:
    """The real path, if a file may be written there while `store` is open."""
    target = os.path.realpath(os.path.expanduser(path))
    if os.path.exists(target) and not os.path.isfile(target):
        raise DshError(tr("{path} is not a regular file. Name a file to write.", path=path))
    if is_in_a_store(path) or _holds_sessions(target, store):
        raise DshError(tr("{path} is in a session store. Choose a place outside it.", path=path))
    _refuse_existing(target, overwrite)
    return target


def _holds_sessions(path: str, store: Store) -> bool:
    """Whether the file is a log, or an open ZIP. It may be the only copy of a session."""
    if not os.path.exists(path):
        return False
    if named_version(os.path.basename(path)) is not None:
        return True
    return any(path == entry.path for _, entry in list_each(store)[0].values())


def _refuse_existing(path: str, overwrite: bool) -> None:
    if not overwrite and os.path.exists(path):
        raise FileExists(tr("{path} exists", path=path))


def file_stem(text: str) -> str:
    """A harmless file name that recalls `text`."""
    return "-".join(re.findall(r"\w+", text))[:60] or "session"
