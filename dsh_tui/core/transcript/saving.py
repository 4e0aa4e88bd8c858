"""Writes an export to a file: whole or not at all, and never into a store."""

import os
import re
from collections.abc import Generator, Iterable
from contextlib import suppress

from ..catalog.workspace import workspace_file
from ..errors import DshError
from ..stores.discovery import default_locations, leaves
from ..stores.jsonl.naming import named_version
from ..stores.protocol import Store

_DATABASE_SUFFIXES = ("", "-wal", "-shm", "-journal")


class FileExists(DshError):
    """The export would overwrite a file, and nobody agreed to that."""


def _is_in_a_store(path: str, store: Store) -> bool:
    home, *roots = default_locations()
    places = [one.location for one in leaves(store)] + roots
    places += [os.path.realpath(os.path.join(home, name)) for name in ("sessions", "sessions.db")]
    places += filter(None, map(workspace_file, places[:]))
    if any(path == place + suffix for place in places for suffix in _DATABASE_SUFFIXES):
        return True
    if any(path.startswith(os.path.join(place, "")) for place in places):
        return True
    # A session's folder, in a store that is not open.
    folder, name = os.path.split(path)
    return any(named_version(one) is not None for one in (name, *os.listdir(folder)[:50]))


def save(
    content: Iterable[bytes], path: str, store: Store, *, overwrite: bool
) -> Generator[None, None, str]:
    """Works in short slices, and returns the real path. Only its owner can read the file."""
    import tempfile

    try:
        target = os.path.realpath(os.path.expanduser(path))
        if os.path.exists(target) and not os.path.isfile(target):
            raise DshError(f"{path} is not a regular file; name a file to write")
        if _is_in_a_store(target, store):
            raise DshError(f"{path} is in a session store; choose a place outside it")
        _refuse_existing(target, overwrite)
        handle, draft = tempfile.mkstemp(".part", ".dsh-tui-", os.path.dirname(target))
        try:
            with open(handle, "wb") as file:
                for count, piece in enumerate(content, 1):
                    file.write(piece)
                    if not count % 10:
                        yield
            _refuse_existing(target, overwrite)
            os.replace(draft, target)
        finally:
            with suppress(FileNotFoundError):
                os.remove(draft)
    except (OSError, ValueError) as error:
        cause = getattr(error, "strerror", None) or error
        raise DshError(f"cannot write {path}: {cause}; choose another place") from error
    return target


def _refuse_existing(path: str, overwrite: bool) -> None:
    if not overwrite and os.path.exists(path):
        raise FileExists(f"{path} exists")


def file_stem(text: str) -> str:
    """A harmless file name that recalls `text`."""
    return "-".join(re.findall(r"\w+", text))[:60] or "session"
