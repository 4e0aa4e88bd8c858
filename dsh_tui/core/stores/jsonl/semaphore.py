"""On Windows, the harness's lock is a named semaphore. It exists while a session is open."""

import os
import sys
from hashlib import sha256

_SYNCHRONIZE = 0x00100000


def semaphore_name(lock_path: str) -> str:
    digest = sha256(os.path.abspath(lock_path).lower().encode(errors="replace")).hexdigest()
    return f"Local\\dsh-session-lock-{digest}"


if sys.platform == "win32":
    import ctypes
    from ctypes import wintypes

    _kernel = ctypes.WinDLL("kernel32")
    _kernel.OpenSemaphoreW.restype = wintypes.HANDLE

    def is_held_on_windows(lock_path: str) -> bool | None:
        """True or None, never False.

        A harness has another semaphore, or none, if it runs in WSL or another logon session, or
        reaches the folder through a link.
        """
        handle = _kernel.OpenSemaphoreW(_SYNCHRONIZE, False, semaphore_name(lock_path))
        if not handle:
            return None
        # Waiting would take the lock, and keeping the handle would let it outlive its holder.
        _kernel.CloseHandle(wintypes.HANDLE(handle))
        return True
