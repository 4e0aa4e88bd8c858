"""Sees whether the harness holds a session's lock, without ever asking for it.

The harness tries for its lock once, so even a momentary shared probe could fail a user's resume.
"""

import os
import sys

from ...log.versions import writer_holds_a_lock
from .naming import LOCK_NAME

_REMOTE_FILESYSTEMS = ("nfs", "cifs", "smb", "9p", "fuse.sshfs", "virtiofs", "ceph", "vboxsf")
_FIRST_PID_NAMESPACE = "pid:[4026531836]"  # a constant of the kernel


def is_held(session_folder: str, version: int) -> bool | None:
    """Whether a harness holds the session's lock. None if that cannot be known."""
    if not writer_holds_a_lock(version):
        return None
    try:
        return _is_held(os.path.join(session_folder, LOCK_NAME))
    except FileNotFoundError as error:
        return False if str(error.filename).endswith(LOCK_NAME) else None
    except OSError:
        return None


if sys.platform == "linux":

    def _is_held(path: str) -> bool | None:
        stat = os.stat(path)
        device = f"{os.major(stat.st_dev):02x}:{os.minor(stat.st_dev):02x}"
        with open("/proc/locks", encoding="ascii") as table:
            # Each line: number, FLOCK, ADVISORY, WRITE, pid, major:minor:inode. Waiters have "->".
            locks = [line.split() for line in table if f":{stat.st_ino} " in line]
        for _, kind, _, _, pid, file, *_ in locks:
            if kind == "FLOCK" and (file == f"{device}:{stat.st_ino}" or _has_open(pid, stat)):
                return True
        return None if _is_contained() or _is_remote(stat.st_dev) else False

    def _has_open(pid: str, file: os.stat_result) -> bool:
        """Whether that process has the file open.

        On btrfs and overlay mounts, the lock table names another device than `stat` does.
        """
        try:
            with os.scandir(f"/proc/{pid}/fd") as descriptors:
                return any(os.path.samestat(one.stat(), file) for one in descriptors)
        except OSError:
            return False

    def _is_contained() -> bool:
        """Whether we run in a container or sandbox, whose lock table lacks holders outside it."""
        return os.readlink("/proc/self/ns/pid") != _FIRST_PID_NAMESPACE

    def _is_remote(device: int) -> bool:
        """Whether it is a network mount, whose holders on other hosts the lock table lacks."""
        if os.major(device):
            return False  # a local block device
        with open("/proc/self/mountinfo", encoding="utf-8", errors="replace") as mounts:
            return any(
                line.partition(" - ")[2].startswith(_REMOTE_FILESYSTEMS)
                for line in mounts
                if line.split()[2] == f"0:{os.minor(device)}"
            )

elif sys.platform == "darwin":

    def _is_held(path: str) -> bool | None:
        import fcntl
        import struct

        layout = "qqihh"  # struct flock: start, length, pid, type, whence
        question = struct.pack(layout, 0, 0, 0, fcntl.F_WRLCK, os.SEEK_SET)
        with open(path, "rb") as file:
            answer = fcntl.fcntl(file, fcntl.F_GETLK, question)
        return bool(struct.unpack(layout, answer)[3] != fcntl.F_UNLCK)

elif sys.platform == "win32":
    from .semaphore import is_held_on_windows as _is_held

else:

    def _is_held(path: str) -> bool | None:
        return None
