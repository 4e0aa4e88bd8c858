"""Which files a call read or changed, and how. What a shell command changes is not in any log."""

import re
from collections import Counter
from typing import Any, Literal

from msgspec import Struct, field

from . import payloads as p
from .hunks import Hunk, lines_of
from .model import Json
from .patches import PatchOperation, parse_patch
from .paths import absolute_path, is_absolute, path_key
from .tools import ToolKind, as_text, parse_arguments, tool_kind

ChangeKind = Literal["read", "created", "modified", "deleted", "moved"]

_PATH_TAG = re.compile(r"<path>(.+)</path>\n")
_NUMBERED_LINE = re.compile(r"^([1-9][0-9]{0,9}): ?(.*)", re.M)
_FIRST_NUMBER = re.compile(r"<content>\n([1-9][0-9]{0,9}):")
_LAST_SHOWN = re.compile(r"Showing lines \d+-(\d{1,10})(?: of (\d{1,10}))?[^\n]*\n</content>\s*\Z")
_END_OF_FILE = re.compile(r"\(End of file - total (\d{1,10}) lines?\)\n</content>\s*\Z")
_UPDATED_FILE = re.compile(r"^Updated file\b", re.M)
_FOOTER_CHARS = 200
_CUT_LINE = "(line truncated to "
_PATCHED_FILE = re.compile(r"^([AMD]) (.+)", re.M)
_PATCH_STOPPED = re.compile(r"Patch stopped after (\d{1,9}) of")


class LineRange(Struct, frozen=True, array_like=True, gc=False):
    """The part of a file that a call read. None stands for what the log does not tell."""

    first: int
    last: int | None
    total: int | None


class FileFacts(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    path: str
    """Absolute, unless the log names no directory. Compare paths by `paths.path_key`."""
    change: ChangeKind
    added: int | None = 0
    removed: int | None = 0
    """Lines; None if the log does not tell."""
    moved_from: str | None = None
    partial: LineRange | None = None
    """Set if only a part of the file was read."""


class FileEdit(Struct, gc=False):
    """What one call did to one file, in full."""

    path: str
    change: ChangeKind
    hunks: list[Hunk] | None = field(default_factory=list)
    """None if the log does not tell what changed. A new or a deleted file is one hunk."""
    text: str | None = None
    """The whole file after the call, if the call wrote all of it."""
    moved_from: str | None = None
    partial: LineRange | None = None

    def facts(self) -> FileFacts:
        if self.hunks is None or any(hunk.everywhere for hunk in self.hunks):
            return FileFacts(self.path, self.change, None, None, self.moved_from)
        signs = [line[0] for hunk in self.hunks for line in hunk.diff()]
        added, removed = signs.count("+"), signs.count("-")
        return FileFacts(self.path, self.change, added, removed, self.moved_from, self.partial)


def intended_edits(name: str, arguments: Any, directory: str | None) -> list[FileEdit]:
    """What the call asks for, whether or not it happened. `arguments` is JSON text or its value."""
    kind, fields = tool_kind(name), parse_arguments(arguments)
    if not isinstance(fields, dict):
        return []
    if kind == "patch":
        return [_patch_edit(one, directory) for one in parse_patch(as_text(fields.get("input")))]
    path = fields.get("file_path") or fields.get("path")
    if not path or not isinstance(path, str):
        return []
    edit = _intended_edit(kind, fields, absolute_path(path, directory))
    return [edit] if edit else []


def edits_of(
    name: str, arguments: Any, output: p.ToolOutput, directory: str | None
) -> list[FileEdit]:
    """What a call that has its result read and changed. `directory` is where it ran."""
    if output.is_error:
        return []
    meta = output.meta or p.ResultMeta()
    intended = intended_edits(name, arguments, directory)
    if not intended:
        return _logged_edits(meta, directory)
    if tool_kind(name) == "patch":
        return _applied(intended, output, _logged_edits(meta, directory))
    edit, text = intended[0], output.text()
    tag = _PATH_TAG.match(text)
    if reported := meta.path or (tag[1] if tag else ""):
        edit.path = absolute_path(reported, directory)
    if edit.change == "read":
        edit.partial = edit.partial or _part_read(text, meta)
    elif meta.operation == "create":
        edit.change = "created"
    elif meta.diffs:
        edit.change, edit.hunks = "modified", [_hunk(one) for one in meta.diffs]
    elif meta.operation == "update" or _UPDATED_FILE.search(text):
        edit.change, edit.hunks = "modified", None
    return [edit]


def listing_of(output: str) -> tuple[int, str] | None:
    """The number of the first line, and the lines, if this is the text of a file that was read."""
    if not output.startswith("<path>") or not (lines := _NUMBERED_LINE.findall(output)):
        return None
    return int(lines[0][0]), "\n".join(text for _, text in lines)


def whole_text_read(output: p.ToolOutput) -> str | None:
    """The file, if a `read` returned all of it. Its line endings are not in the log."""
    text = output.text()
    listing = listing_of(text)
    if not listing or _CUT_LINE in text or _part_read(text, output.meta or p.ResultMeta()):
        return None
    return listing[1] + "\n"


def _intended_edit(kind: ToolKind, fields: Json, path: str) -> FileEdit | None:
    def text(key: str) -> str:
        return as_text(fields.get(key))

    match fields.get("command") if kind == "editor" else kind:
        case "read" | "view":
            return FileEdit(path, "read", partial=_viewed_range(fields.get("view_range")))
        case "write" | "create":
            whole = text("content" if kind == "write" else "file_text")
            return FileEdit(path, "created", [Hunk([], lines_of(whole))], whole)
        case "edit":
            hunk = _replacement(text("old_string"), text("new_string"))
            hunk.everywhere = fields.get("replace_all") is True
        case "str_replace":
            hunk = _replacement(text("old_str"), text("new_str"))
        case "insert":
            line = fields.get("insert_line")
            hunk = Hunk([], lines_of(text("new_str")))
            hunk.after_line = line if type(line) is int else None
        case _:
            return None
    return FileEdit(path, "modified", [hunk])


def _replacement(old: str, new: str) -> Hunk:
    return Hunk(lines_of(f"{old}\n"), lines_of(f"{new}\n"), whole_lines=False)


def _viewed_range(view_range: Any) -> LineRange | None:
    match view_range:
        case [int(first), int(last)] if 0 < first < 2**32 and last < 2**32:
            if (first, last) != (1, -1):
                return LineRange(first, last if last > 0 else None, None)
    return None


def _part_read(text: str, meta: p.ResultMeta) -> LineRange | None:
    start, footer = _FIRST_NUMBER.search(text), text[-_FOOTER_CHARS:]
    first = int(start[1]) if start else meta.offset or 1
    if shown := _LAST_SHOWN.search(footer):
        return LineRange(first, int(shown[1]), int(shown[2]) if shown[2] else meta.total_lines)
    end = _END_OF_FILE.search(footer)
    total = int(end[1]) if end else meta.total_lines
    last = total if end or meta.lines is None else first + len(meta.lines) - 1
    return LineRange(first, last, total) if first > 1 or last != total else None


def _hunk(diff: p.LoggedDiff) -> Hunk:
    """Lines are joined without a final newline, so a trailing one stands for a blank line."""
    old = [] if diff.old_text is None else diff.old_text.split("\n")
    return Hunk(old, diff.new_text.split("\n") if diff.new_text else [])


def _logged_edits(meta: p.ResultMeta, directory: str | None) -> list[FileEdit]:
    """The edits that a result lists in `meta.diffs`, which any tool may do."""
    hunks: dict[str, list[Hunk]] = {}
    for diff in meta.diffs:
        if path := diff.path or meta.path:
            hunks.setdefault(absolute_path(path, directory), []).append(_hunk(diff))
    change: ChangeKind = "created" if meta.operation == "create" else "modified"
    return [FileEdit(path, change, of_file) for path, of_file in hunks.items()]


def _patch_edit(operation: PatchOperation, directory: str | None) -> FileEdit:
    path, hunks = absolute_path(operation.path, directory), operation.hunks
    if operation.action == "add":
        text = "".join(f"{line}\n" for hunk in hunks for line in hunk.new)
        return FileEdit(path, "created", hunks, text)
    if operation.action == "delete":
        return FileEdit(path, "deleted", None)
    if operation.move_to:
        destination = absolute_path(operation.move_to, directory)
        return FileEdit(destination, "moved", hunks, moved_from=path)
    return FileEdit(path, "modified", hunks)


def _applied(
    intended: list[FileEdit], output: p.ToolOutput, logged: list[FileEdit]
) -> list[FileEdit]:
    """The operations of a patch that ran, with the hunks that the harness logged where it did."""
    text = output.text()
    if stopped := _PATCH_STOPPED.match(text):
        intended = intended[: int(stopped[1])]
    elif output.meta and output.meta.stopped:
        return logged
    _take_reported_paths(intended, text)
    hunks = {path_key(edit.path): edit.hunks or [] for edit in logged}
    uses = Counter(
        path_key(path) for one in intended for path in (one.path, one.moved_from) if path
    )
    for edit in intended:
        key = path_key(edit.path)
        # The logged hunks of a file that several operations touch cannot be told apart.
        if edit.change == "moved" or not hunks.get(key) or uses[key] > 1:
            continue
        if edit.change == "deleted":
            edit.hunks = [Hunk(lines_of("\n".join(hunks[key][0].old)), [])]
        else:
            edit.change, edit.hunks = "modified", hunks[key]
    return intended


def _take_reported_paths(edits: list[FileEdit], text: str) -> None:
    """The result names each file by its real path, grouped by letter and otherwise in order."""
    reported = _PATCHED_FILE.findall(text)
    for letter, changes in ("A", ("created",)), ("M", ("modified", "moved")), ("D", ("deleted",)):
        paths = [path for its_letter, path in reported if its_letter == letter]
        group = [edit for edit in edits if edit.change in changes]
        if len(paths) == len(group):
            for edit, path in zip(group, paths, strict=True):
                edit.path = path if is_absolute(path) else edit.path
