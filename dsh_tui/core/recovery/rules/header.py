"""The header: which fields it may have, and where a lost one can be found again."""

import os
from collections.abc import Iterator, Sequence
from contextlib import suppress
from glob import escape, iglob

from msgspec.structs import replace

from ...log.model import Event, Header
from ...log.paths import is_absolute
from ...log.versions import NEWEST_VERSION
from ...stores.findings import Quirk
from ...stores.jsonl.naming import is_project_folder, named_version, project_folder_name, unescape
from ...stores.jsonl.reader import opening
from ..flaws import Flaws
from ..stored import StoredLog
from .output import as_object

_RETIRED_FIELDS = ("sandboxMode", "approvalPolicy")
_BUILT_IN_PRESETS = ("standard", "minimal", "ptc", "cordis")
_SETTINGS = (
    *("*.yml", "*.yaml", "profiles/*/*.yml", "profiles/*/*.yaml"),
    *(
        f"profiles/*/node_modules/{package}/{files}"
        for package in ("*", "@*/*")
        for files in ("*.patch.yml", "presets/*.yml")
    ),
)


def mended_header(log: StoredLog, header: Header, flaws: Flaws) -> Header:
    """The header as v4 requires it, with its flaws noted. The events decide `isSeeded` later."""
    odd = _odd_fields(log.findings.quirks)
    if retired := retired_fields(log.findings.quirks):
        flaws.note("retired-field", subject=retired[0])
    if header.origin == "side":
        flaws.needs_release("0.2.3", None, "a side conversation")
    is_invalid = {
        "delegationDepth": header.delegation_depth is None or header.delegation_depth < 0,
        "createdAt": header.created_at < 0,
        "isSeeded": (header.is_seeded is None) == (header.version >= 2),
        "seedLength": header.seed_length is not None and header.version >= 2,
        "origin": header.origin not in (None, "subagent", "side"),
    }
    if log.container in ("zstd", "plain", "zip"):  # a database has columns instead
        for name in (*odd, *filter(is_invalid.get, is_invalid)):
            if name not in _RETIRED_FIELDS:
                flaws.note("header-field", subject=name)
    cwd = header.cwd
    if cwd is None or not is_absolute(cwd):
        cwd = _project_of(log)
        flaws.note("no-cwd", subject=cwd)
    return replace(
        header,
        version=NEWEST_VERSION,
        cwd=cwd,
        created_at=max(header.created_at, 0),
        delegation_depth=max(header.delegation_depth or 0, 0),
        seed_length=None,
        origin=None if is_invalid["origin"] else header.origin,
        agent_preset=header.agent_preset and current_preset(header.agent_preset, header.version),
    )


def _odd_fields(quirks: list[Quirk]) -> list[str]:
    return [name for one in quirks if one.kind == "header-field" for name in one.detail.split(", ")]


def retired_fields(quirks: list[Quirk]) -> list[str]:
    """The header's retired fields. One in any header breaks the harness's entire list."""
    return [name for name in _odd_fields(quirks) if name in _RETIRED_FIELDS]


def rebuilt_header(log: StoredLog, rows: Sequence[Event]) -> Header:
    """A header for a log that lost its own, from its path and its first events."""
    version = named_version(os.path.basename(log.entry.path))
    if version is None:
        version = 0 if any(row.type == "assistant/chunk" for row in rows) else NEWEST_VERSION
    created_at = max(min(row.time for row in rows[:3]), 0)
    is_seeded = False if version >= 2 else None
    cwd = _project_of(log)
    return Header(version, log.entry.name, created_at, cwd, delegation_depth=0, is_seeded=is_seeded)


def _project_of(log: StoredLog) -> str:
    """A guess at its `cwd`: a neighbouring log's, or else what its project folder's name says."""
    project = os.path.dirname(log.entry.folder or "")
    name = os.path.basename(project)
    if not is_project_folder(name) or name == "_no-cwd":
        return os.path.expanduser("~")
    for path in sorted(iglob(os.path.join(escape(project), "*", "session*.jsonl*"))):
        header = opening(path).header if os.path.isfile(path) else None
        if header and is_absolute(cwd := header.cwd or "") and project_folder_name(cwd) == name:
            return cwd
    parts = [unescape(part) for part in name[2:-2].split("-")]
    if len(parts[0]) == 1 and parts[0].isupper():
        return f"{parts[0]}:\\" + "\\".join(parts[1:])
    return _existing_path(parts)


def _existing_path(parts: list[str]) -> str:
    """Join the parts with `/`, or with `-` where only that leads to a folder on this machine."""
    path = ""
    while parts:
        names = ("-".join(parts[:count]) for count in range(1, len(parts) + 1))
        name = next((one for one in names if os.path.isdir(f"{path}/{one}")), parts[0])
        path, parts = f"{path}/{name}", parts[name.count("-") + 1 :]
    return path


def current_preset(name: str, version: int) -> str:
    return "ptc" if name == "code" and version < 3 else name


def missing_presets(log: StoredLog, header: Header, rows: Sequence[Event]) -> set[str]:
    """The log's custom presets, if the one in force is not set up in its home. Otherwise none."""
    chosen = (row for row in rows if row.type == "agent-preset/selected")
    names = [header.agent_preset, *(as_object(row.data).get("agentPreset") for row in chosen)]
    own = [
        name
        for name in names
        if isinstance(name, str) and current_preset(name, header.version) not in _BUILT_IN_PRESETS
    ]
    home = log.entry.home
    if names[-1] not in own or home is None or log.entry.container != "jsonl":
        return set()
    if os.path.exists(os.path.join(home, ".agent-presets", own[-1].replace("\0", ""))):
        return set()
    return set() if any(own[-1] in text for text in _settings_of(home)) else set(own)


def _settings_of(home: str) -> Iterator[str]:
    for pattern in _SETTINGS:
        for path in filter(os.path.isfile, iglob(os.path.join(escape(home), pattern))):
            with suppress(OSError), open(path, encoding="utf-8", errors="replace") as file:
                yield file.read()
