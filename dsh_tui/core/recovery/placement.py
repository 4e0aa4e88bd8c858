"""Whether logs lie where the harness expects them. Some mistakes break its entire list."""

import os
from collections import defaultdict
from collections.abc import Iterator, Sequence
from functools import lru_cache

from msgspec import Struct

from ..catalog.summary import SessionInfo
from ..log.model import Header
from ..stores.jsonl.naming import named_version, project_folder_name, session_folder_name, unescape
from .causes import Cause, Fault

_SUFFIXES = (".jsonl", ".jsonl.zstd")
_MOVE_OUT = "Move it out of the sessions folder."
_FLAT = Cause("flat-layout", "A log lies directly in a project folder.", _MOVE_OUT)
_project_folder_name = lru_cache(maxsize=4096)(project_folder_name)


class Place(Struct, frozen=True, gc=False):
    """A log that the harness would come across in a sessions root."""

    root: str
    in_project: bool
    """Its project folder is named like one, so `root` really is a sessions root."""
    id: str
    compressed: bool
    """Going by its name."""
    cause: Cause | None


def _is_project(name: str) -> bool:
    return name == "_no-cwd" or (name.startswith("--") and name.endswith("--"))


def harness_path(header: Header, compressed: bool) -> str:
    """Below the sessions root."""
    name = f"session{f'.v{header.version}' * bool(header.version)}.jsonl{'.zstd' * compressed}"
    return os.sep.join((_project_folder_name(header.cwd), session_folder_name(header.id), name))


@lru_cache(maxsize=2**16)
def place_of(path: str, header: Header | None) -> Place | None:
    *_, root, project, folder, name = "", "", "", *path.rsplit(os.sep, 3)
    id, compressed = header.id if header else unescape(folder), name.endswith(".zstd")
    if name.endswith(_SUFFIXES) and _is_project(folder) and not _is_project(project):
        return Place(root + os.sep + project, True, id, compressed, _FLAT)
    version = named_version(name)
    if version is None:
        return None
    cause = None
    if header and version != header.version:
        detail = f"The file's name says format v{version}, and its header v{header.version}."
        right = os.path.basename(harness_path(header, compressed))
        cause = Cause("wrong-name", detail, f"Rename it to {right}.")
    elif header and not _is_at(path, right := harness_path(header, compressed), root):
        detail = "The log is not in the folder that the id and cwd in its header call for."
        remedy = f"Move it to {right}, or out of the sessions folder if it is a copy."
        cause = Cause("wrong-folder", detail, remedy)
    return Place(root, _is_project(project), id, compressed, cause)


def _is_at(path: str, right: str, root: str) -> bool:
    right = root + os.sep + right
    return path == right or os.path.realpath(path) == os.path.realpath(right)


def hidden_by_name(info: SessionInfo) -> Cause | None:
    """For a renamed log in a session's folder, unless it is a copy beside the real one."""
    path, header = info.entry.path, info.header
    if info.entry.key != path or header is None:
        return None
    folder = os.path.dirname(path)
    if not _is_project(os.path.basename(os.path.dirname(folder))):
        return None
    if any(named_version(os.path.basename(one)) is not None for one in _files(folder)):
        return None
    right = os.path.basename(harness_path(header, not path.endswith(".jsonl")))
    return Cause(
        "renamed", "The harness does not see a log of this name.", f"Rename it to {right}."
    )


def listed_faults(logs: Sequence[tuple[SessionInfo, Place]]) -> Iterator[Fault]:
    """What the paths and headers of one root's sessions show."""
    yield from (Fault(at.cause, info.entry.path, info.key) for info, at in logs if at.cause)
    nested = [(info, at) for info, at in logs if at.cause is not _FLAT]
    if len({at.id for _, at in nested}) < len(nested):
        yield from _duplicates(nested)
    compressed = is_compressed(logs)
    for info, at in nested:
        if at.compressed != compressed:
            yield Fault(_other_encoding(compressed), info.entry.path, info.key)


def _duplicates(logs: Sequence[tuple[SessionInfo, Place]]) -> Iterator[Fault]:
    homes = defaultdict(list)
    for info, at in logs:
        homes[at.id].append(info)
    for info, at in logs:
        if len(copies := homes[at.id]) > 1:
            other = os.path.relpath(copies[info is copies[0]].key, at.root)
            remedy = "Keep one, and move the other out of the sessions folder."
            cause = Cause("duplicate-id", f"The same id is also in {other}.", remedy)
            yield Fault(cause, info.entry.path, info.key)


def is_compressed(logs: Sequence[tuple[SessionInfo, Place]]) -> bool:
    """The harness's setting is not stored, so most of the logs decide."""
    return 2 * sum(at.compressed for _, at in logs) >= len(logs)


def _other_encoding(compressed: bool) -> Cause:
    odd, usual = ("plain", "compressed") if compressed else ("compressed", "plain")
    detail = f"A {odd} log lies among {usual} ones, and the harness allows only one kind."
    return Cause("mixed-encodings", detail, _MOVE_OUT)


def faults_beside(info: SessionInfo, compressed: bool) -> Iterator[Fault]:
    """Files in the session's folder that no list shows, such as an unpacked copy of its log."""
    for path in _files(os.path.dirname(info.entry.path)):
        is_odd = path.endswith(".zstd") != compressed and path != info.entry.path
        if is_odd and named_version(os.path.basename(path)) is not None:
            yield Fault(_other_encoding(compressed), path, info.key)


def flat_files(root: str) -> Iterator[Fault]:
    """The harness goes by their names, so they need not be logs."""
    for project in _files(root):
        yield from (
            Fault(_FLAT, path)
            for path in _files(project)
            if path.endswith(_SUFFIXES) and os.path.isfile(path)
        )


def _files(folder: str) -> list[str]:
    try:
        return [folder + os.sep + name for name in sorted(os.listdir(folder))]
    except OSError:
        return []
