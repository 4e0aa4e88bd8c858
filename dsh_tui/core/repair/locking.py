"""Takes a session's lock, which keeps the harness from loading it during a swap."""

import os
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress

from ..errors import DshError
from ..stores.jsonl.naming import LOCK_NAME


class SessionInUseError(DshError):
    """A harness holds the lock."""


class NoLockError(DshError):
    """This system or file system cannot take the lock."""


if sys.platform == "win32":
    import _winapi
    import ctypes
    from ctypes import wintypes

    from ..stores.jsonl.semaphore import semaphore_name

    _kernel = ctypes.WinDLL("kernel32", use_last_error=True)
    _kernel.CreateSemaphoreW.argtypes = (
        wintypes.LPVOID,
        wintypes.LONG,
        wintypes.LONG,
        wintypes.LPCWSTR,
    )
    _kernel.CreateSemaphoreW.restype = wintypes.HANDLE
    _kernel.ReleaseSemaphore.argtypes = (wintypes.HANDLE, wintypes.LONG, wintypes.LPVOID)

    @contextmanager
    def session_lock(folder: str, *, create: bool) -> Iterator[None]:
        """On Windows the lock is a named semaphore, and no file."""
        name = semaphore_name(os.path.join(folder, LOCK_NAME))
        handle = _kernel.CreateSemaphoreW(None, 1, 1, name)
        if not handle:
            raise NoLockError(ctypes.FormatError(ctypes.get_last_error()))
        try:
            if _winapi.WaitForSingleObject(handle, 0) != _winapi.WAIT_OBJECT_0:
                raise SessionInUseError
            try:
                yield
            finally:
                _kernel.ReleaseSemaphore(handle, 1, None)
        finally:
            _winapi.CloseHandle(handle)

else:
    import fcntl

    @contextmanager
    def session_lock(folder: str, *, create: bool) -> Iterator[None]:
        """A lock file made here is removed again: the harness checks that its lock is on the
        file that is there now. Without `create`, a missing one means that nobody holds it."""
        path = os.path.join(folder, LOCK_NAME)
        is_new = not os.path.lexists(path)
        if is_new and not create:
            yield
            return
        descriptor = os.open(path, os.O_WRONLY | os.O_CREAT, 0o600)
        try:
            try:
                fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
                if not os.path.samestat(os.fstat(descriptor), os.stat(path)):
                    raise FileNotFoundError
            except (BlockingIOError, FileNotFoundError):
                is_new = False
                raise SessionInUseError from None
            except OSError as error:
                raise NoLockError(error.strerror) from error
            yield
        finally:
            if is_new:
                with suppress(FileNotFoundError):
                    os.unlink(path)
            os.close(descriptor)
