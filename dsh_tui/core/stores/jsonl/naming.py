"""How the harness names folders and logs."""

import re
from functools import lru_cache

_LOG_NAME = re.compile(r"session(?:\.v([1-9][0-9]{0,99}))?\.jsonl(?:\.zstd)?")
LOG_SUFFIXES = (".jsonl", ".zstd", ".zst")
LOCK_NAME = "session.lock"
SEGMENTS_FOLDER = ".segments"
SEGMENTS_DATABASE = "sessions.sqlite"


@lru_cache
def named_version(file_name: str) -> int | None:
    """The format version that a log's name gives; None if the harness would not use this name."""
    found = _LOG_NAME.fullmatch(file_name)
    return int(found[1] or 0) if found else None


def is_backup_name(file_name: str) -> bool:
    """Such as `session.v4.jsonl.zstd.bak`. The harness's own drafts end in `.tmp`."""
    return file_name.startswith("session") and ".jsonl" in file_name and file_name[-4:] != ".tmp"


def _escape(text: str) -> str:
    def units(found: re.Match[str]) -> str:
        return "~" + found[0].encode("utf-16-be", "surrogatepass").hex("~", 2).upper()

    return re.sub(r"[^A-Za-z0-9._-]+", units, text)


def session_folder_name(session_id: str) -> str:
    return "~002E" * len(session_id) if session_id in (".", "..") else _escape(session_id)


def id_hash(session_id: str) -> str:
    """The segment store names a session's routing record and its lock by this."""
    from hashlib import sha256

    return sha256(session_id.encode(errors="surrogateescape")).hexdigest()


def project_folder_name(cwd: str | None) -> str:
    if cwd is None:
        return "_no-cwd"
    name = _escape(re.sub(r"[/\\:]+", "-", cwd)).lstrip("-") or "root"
    return f"--{name[:251]}--"


def is_project_folder(name: str) -> bool:
    return name == "_no-cwd" or (len(name) > 4 and name[:2] == name[-2:] == "--")


def unescape(folder_name: str) -> str:
    def text(found: re.Match[str]) -> str:
        return bytes.fromhex(found[0].replace("~", "")).decode("utf-16-be", "replace")

    return re.sub(r"(?:~[0-9A-F]{4})+", text, folder_name) if "~" in folder_name else folder_name
