"""Whether logs lie where the harness expects them. Some mistakes break its entire list."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..log.model import Header
from ..log.versions import NEWEST_VERSION
from ..stores.jsonl.naming import (
    is_project_folder,
    named_version,
    project_folder_name,
    session_folder_name,
    unescape,
)
from .flaws import Flaw, Rule

_SUFFIXES = (".jsonl", ".jsonl.zstd")


class Fault(Struct, frozen=True, gc=False):
    """A file that breaks the harness's entire list."""

    flaw: Flaw
    path: str
    root: str
    key: str | None = None
    """Of the session that it belongs to."""


class Place(Struct, frozen=True, gc=False):
    """A log that the harness would come across in a sessions root."""

    root: str
    in_project: bool
    """Its project folder is named like one, so `root` really is a sessions root."""
    id: str
    compressed: bool
    """Going by its name."""
    broken_rule: Rule | None


def harness_path(header: Header, compressed: bool) -> str:
    """Where the harness expects the session's log, relative to the sessions root."""
    version = f".v{header.version}" if header.version else ""
    name = f"session{version}.jsonl.zstd" if compressed else f"session{version}.jsonl"
    return os.sep.join((project_folder_name(header.cwd), session_folder_name(header.id), name))


def place_of(info: SessionInfo) -> Place | None:
    return _place_of(info.entry.path, info.header) if info.entry.container == "jsonl" else None


@lru_cache(maxsize=2**16)
def _place_of(path: str, header: Header | None) -> Place | None:
    *_, root, project, folder, name = "", "", "", *path.rsplit(os.sep, 3)
    id, compressed = header.id if header else unescape(folder), name.endswith(".zstd")
    if name.endswith(_SUFFIXES) and is_project_folder(folder) and not is_project_folder(project):
        return Place(root + os.sep + project, True, id, compressed, "flat-layout")
    version = named_version(name)
    if version is None:
        return None
    rule: Rule | None = None
    if header and header.version <= NEWEST_VERSION:  # the harness skips a newer one unread
        if version != header.version:
            rule = "wrong-name"
        elif not _is_at(path, harness_path(header, compressed), root):
            rule = "wrong-folder"
    return Place(root, is_project_folder(project), id, compressed, rule)


def _is_at(path: str, right: str, root: str) -> bool:
    right = root + os.sep + right
    return path == right or is_same_file(os.path.dirname(path), os.path.dirname(right))


def is_same_file(first: str, second: str) -> bool:
    """Whether both paths lead to one file or folder, as through a link or in another case."""
    try:
        return os.path.samefile(first, second)
    except (OSError, ValueError):
        return False


def root_above_renamed(info: SessionInfo) -> str | None:
    """For a log of another name in a session's folder: the sessions root that it lies in."""
    if info.entry.container != "jsonl" or info.entry.folder or info.header is None:
        return None
    project = os.path.dirname(os.path.dirname(info.entry.path))
    return os.path.dirname(project) if is_project_folder(os.path.basename(project)) else None


def is_hidden_by_name(info: SessionInfo) -> bool:
    """Whether it is a renamed log that the harness misses, and no copy beside the real one."""
    return bool(root_above_renamed(info)) and not named_logs(os.path.dirname(info.entry.path))


def listed_faults(logs: Sequence[tuple[SessionInfo, Place]]) -> Iterator[Fault]:
    """The faults that the paths and headers of one root's sessions show."""
    compressed = is_compressed(logs)
    copies = defaultdict(list)
    for info, at in logs:
        if at.broken_rule:
            yield Fault(Flaw(at.broken_rule), info.entry.path, at.root, info.key)
        if at.broken_rule != "flat-layout":
            copies[at.id].append(info)
            if at.compressed != compressed:
                yield Fault(Flaw("mixed-encodings"), info.entry.path, at.root, info.key)
    root = logs[0][1].root
    for same in copies.values():
        folders = [os.path.dirname(info.entry.path) for info in same] if len(same) > 1 else []
        for info, own in zip(same, folders, strict=False):
            # A link to the session's folder is no second copy.
            others = (one for one in folders if one != own and not is_same_file(one, own))
            if other := next(others, None):
                where = os.path.relpath(other, root)
                yield Fault(Flaw("duplicate-id", subject=where), info.entry.path, root, info.key)


def is_compressed(logs: Sequence[tuple[SessionInfo, Place]]) -> bool:
    """Whether a root's logs should be compressed. The setting is not stored, so most decide."""
    return 2 * sum(at.compressed for _, at in logs) >= len(logs)


def faults_beside(info: SessionInfo, root: str, compressed: bool) -> Iterator[Fault]:
    """Files in the session's folder that no list shows, such as an unpacked copy of its log."""
    for path in named_logs(info.entry.folder) if info.entry.folder else ():
        if path.endswith(".zstd") != compressed and path != info.entry.path:
            yield Fault(Flaw("mixed-encodings"), path, root, info.key)


def flat_files(root: str) -> Iterator[Fault]:
    """Files named like logs that lie directly in a project folder, whatever they hold."""
    for project in _names(root):
        for name in _names(folder := root + os.sep + project):
            if name.endswith(_SUFFIXES) and os.path.isfile(path := folder + os.sep + name):
                yield Fault(Flaw("flat-layout"), path, root)


def named_logs(folder: str) -> list[str]:
    """The files in it that the harness takes for logs."""
    return [folder + os.sep + name for name in _names(folder) if named_version(name) is not None]


def _names(folder: str) -> list[str]:
    try:
        return sorted(os.listdir(folder))
    except OSError:
        return []
