"""Tool calls with their results, in the shapes of the harness's own tools."""

import re
from textwrap import dedent

from msgspec import Struct

from ..log.model import Json

_COLOURS = {"red": 31, "green": 32, "yellow": 33, "cyan": 36, "bold": 1, "dim": 2}
_LANGUAGES = {"py": "python", "ts": "typescript", "md": "markdown"}


class ScriptedCall(Struct):
    name: str
    arguments: Json
    output: str = ""
    meta: Json | None = None
    seconds: float = 0.004
    is_error: bool = False
    approval: str = ""
    """Why the user is asked first."""


def block(text: str) -> str:
    return dedent(text).strip("\n")


def bash(
    command: str,
    description: str,
    output: str = "",
    *,
    seconds: float = 0.3,
    exit_code: int = 0,
    approval: str = "",
) -> ScriptedCall:
    """In `output`, `«red:words»` becomes a terminal colour."""
    text = re.sub(
        r"«(\w+):(.*?)»",
        lambda found: f"\x1b[{_COLOURS[found[1]]}m{found[2]}\x1b[0m",
        block(output),
    )
    text += f"\n[exit code: {exit_code}]" if exit_code else ""
    arguments = {"command": command, "description": description}
    return ScriptedCall("bash", arguments, text, seconds=seconds, approval=approval)


def read(path: str, content: str) -> ScriptedCall:
    lines = list(enumerate(block(content).split("\n"), 1))
    listing = "\n".join(f"{number}: {text}" for number, text in lines)
    suffix = path.rpartition(".")[2]
    meta = {
        "path": path,
        "offset": 1,
        "lines": [{"number": number, "text": text} for number, text in lines],
        "totalLines": len(lines),
        "lang": _LANGUAGES.get(suffix, suffix),
    }
    output = _about_file(path, f"{listing}\n\n(End of file - total {len(lines)} lines)")
    return ScriptedCall("read", {"file_path": path}, output, meta)


def edit(path: str, hunk: str) -> ScriptedCall:
    """Each line of `hunk` starts with a space, `-` or `+`."""
    lines = block(hunk).split("\n")
    old, new = (
        "\n".join(line[1:] for line in lines if not line.startswith(other)) for other in "+-"
    )
    arguments = {"file_path": path, "old_string": old, "new_string": new}
    diffs = [{"path": path, "oldText": old, "newText": new}]
    return ScriptedCall("edit", arguments, f"Edited {path}.", {"diffs": diffs})


def write(path: str, content: str) -> ScriptedCall:
    arguments = {"file_path": path, "content": block(content) + "\n"}
    return ScriptedCall("write", arguments, _about_file(path, "Created file"), {"diffs": []})


def fetch(url: str, status: int, page: str) -> ScriptedCall:
    meta = {"url": url, "statusCode": status, "truncated": False}
    return ScriptedCall("web_fetch", {"url": url}, f"HTTP {status}\n\n{page}", meta, seconds=0.6)


def _about_file(path: str, content: str) -> str:
    return f"<path>{path}</path>\n<type>file</type>\n<content>\n{content}\n</content>"


def grep(pattern: str, hits: str) -> ScriptedCall:
    """Each line of `hits` is `path:number:text`."""
    lines = block(hits).split("\n")
    files: dict[str, list[Json]] = {}
    for path, number, text in (line.split(":", 2) for line in lines):
        files.setdefault(path, []).append({"lineNumber": int(number), "line": text})
    found = [{"path": path, "matches": matches} for path, matches in files.items()]
    meta = {"shape": "matches", "files": found, "truncated": False, "total": len(lines)}
    return ScriptedCall("grep", {"pattern": pattern}, "\n".join(lines), meta, seconds=0.08)


def todos(items: tuple[str, ...], done: int) -> ScriptedCall:
    """The first `done` are completed, and the next is in progress."""
    statuses = ["completed"] * done + ["in_progress"] + ["pending"] * len(items)
    listed = [{"content": a, "status": b} for a, b in zip(items, statuses, strict=False)]
    return ScriptedCall("todo_write", {"todos": listed}, f"{done} of {len(items)} done.")


def approved_plan(plan: str) -> ScriptedCall:
    return ScriptedCall("exit_plan_mode", {"plan": block(plan)}, "Plan approved.", seconds=21)
