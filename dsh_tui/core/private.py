"""Files that only their owner can read."""

import os
from contextlib import suppress


def create_privately(path: str) -> None:
    """Create an empty file and its folders. Any that exist already keep their mode."""
    make_private_folder(os.path.dirname(path))
    with suppress(FileExistsError):
        os.close(os.open(path, os.O_CREAT | os.O_EXCL | os.O_WRONLY, 0o600))


def make_private_folder(path: str) -> None:
    """Unlike `os.makedirs`, this gives the mode to the parents too."""
    if not os.path.exists(path) and path != os.path.dirname(path):
        make_private_folder(os.path.dirname(path))
        with suppress(FileExistsError):
            os.mkdir(path, 0o700)
