"""Paths in logs, which may come from another system than the one that reads them."""

import ntpath
import posixpath
import re
from functools import lru_cache

_WINDOWS_START = re.compile(r"[A-Za-z]:(?:[\\/]|\Z)|\\\\|//(?=[^/])")
_LONG_PATH_PREFIX = re.compile(r"\A//\?/(?:UNC(?=(/)))?", re.I)
_WSL_SHARE = re.compile(r"\A//wsl(?:\.localhost|\$)/[^/]+", re.I)
_DRIVE_IN_WSL = re.compile(r"\A/mnt/([a-z])(?=/|\Z)")


def is_absolute(path: str) -> bool:
    """Whether the path is absolute on any system."""
    return path.startswith("/") or _is_windows(path)


def absolute_path(path: str, directory: str | None) -> str:
    """`path` as seen from `directory`, by the rules of the system that they are from."""
    directory = directory or ""
    system = ntpath if _is_windows(path) or _is_windows(directory) else posixpath
    return str(system.normpath(system.join(directory, path)))


@lru_cache(maxsize=4096)
def path_key(path: str) -> str:
    r"""The same for every spelling of one place. Compare keys, and show the paths themselves.

    `D:\Code\shop`, `d:/code/shop/` and WSL's `/mnt/d/Code/shop` all give `d:/code/shop`, and
    `\\wsl.localhost\Ubuntu\home\dev` gives `/home/dev`. A key's separator is always `/`.
    """
    if _is_windows(path):
        path = _LONG_PATH_PREFIX.sub(r"\1", path.replace("\\", "/"))
        path = _WSL_SHARE.sub("", path) or "/"
    path = posixpath.normpath(_DRIVE_IN_WSL.sub(r"\1:", path)) if path else ""
    return path.lower() if _is_windows(path) else path


def last_part(path: str) -> str:
    """The name of the file or folder."""
    return path.replace("\\", "/").rstrip("/").rpartition("/")[2] or path


def is_within(path: str, folder: str) -> bool:
    """Whether `path` is `folder` or lies below it."""
    return f"{path_key(path)}/".startswith(path_key(folder).rstrip("/") + "/")


def ends_with(path: str, tail: str) -> bool:
    """Whether the last parts of `path` are `tail`, such as `cart.py` or `src/cart.py`."""
    key, tail = path_key(path), posixpath.normpath(tail.replace("\\", "/"))
    return f"/{key}".endswith("/" + (tail.lower() if _is_windows(key) else tail))


def relative_path(path: str, folder: str | None) -> str:
    """`path` without `folder` in front, if it lies below it."""
    if not folder or not is_within(path, folder):
        return path
    depth = path_key(path).count("/") - path_key(folder).rstrip("/").count("/")
    parts_and_separators = re.split(r"([\\/])" if _is_windows(path) else "(/)", path)
    return "".join(parts_and_separators[1 - 2 * depth :]) if depth else path


def _is_windows(path: str) -> bool:
    return _WINDOWS_START.match(path) is not None
