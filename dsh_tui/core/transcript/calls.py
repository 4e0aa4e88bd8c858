"""What a tool call asked for, and how it ended."""

import re
from typing import Any

from msgspec import Struct

from ..log import jsontext
from ..log import payloads as p
from ..log.closers import NOT_STARTED, OUTCOME_UNKNOWN
from ..log.model import Json
from ..log.versions import interpret
from .items import Call

_SUMMARY_CHARS = 300
# The argument that says most about a call, for the harness's tools and for tools like them.
_TELLING = (
    *("command", "pattern", "file_path", "path", "url", "queries", "query", "description"),
    *("questions", "name", "objective", "message", "plan", "files", "job_id", "cd", "code"),
)
_SHELL_ENDING = re.compile(
    r"^\[(?:exit code: (-?[1-9]\d*)|killed by signal: (\w+)|timed out after \d+ms)\]\Z", re.M
)
_NUMBERED_LINE = re.compile(r"^([1-9][0-9]{0,9}): ?(.*)", re.M)
_ERROR_WORDS = {
    OUTCOME_UNKNOWN: "outcome unknown",
    NOT_STARTED: "never started",
    "ABORTED": "cancelled",
    "ABORTED_BEFORE_DISPATCH": "cancelled",
    "TOOL_TIMEOUT": "timed out",
}


class Result(Struct):
    content: list[p.Block]
    failure: str
    """A few words, such as `exit 1`; empty if the call succeeded."""
    error: p.Failure | None = None

    @property
    def text(self) -> str:
        return p.Message(content=self.content).text()


def parse_arguments(arguments: Any) -> Any:
    """The value of a call's arguments. Text that is not JSON is returned itself."""
    if not isinstance(arguments, str):
        return arguments
    try:
        return jsontext.loads(arguments.encode(errors="replace"))
    except (ValueError, RecursionError):
        return arguments


def as_text(value: Any) -> str:
    """A string itself, nothing for null, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else jsontext.dumps(value).decode()


def telling_argument(arguments: Json) -> str | None:
    return next((key for key in _TELLING if arguments.get(key)), None)


def summarise_call(name: str, arguments: Any) -> str:
    """One line on what the call does, without its name. `arguments` is JSON text or a value."""
    match value := parse_arguments(arguments):
        case {"todos": list(todos)}:
            done = sum(isinstance(one, dict) and one.get("status") == "completed" for one in todos)
            summary = f"{done} of {len(todos)} done"
        case {"command": str(command), "path": str(path)} if name == "str_replace_editor":
            summary = f"{command} {path}"
        case {"pattern": str(pattern)} if place := value.get("path") or value.get("include"):
            summary = f"{pattern} in {as_text(place)}"
        case dict() if key := telling_argument(value):
            summary = _brief(value[key])
        case dict():
            summary = ", ".join(f"{key}: {as_text(one)}" for key, one in value.items())
        case _:
            summary = as_text(value)
    line = " ".join(summary[:_SUMMARY_CHARS].split())
    return line + "…" * (len(summary) > _SUMMARY_CHARS)


def _brief(value: Any) -> str:
    if not isinstance(value, list):
        return as_text(value)
    return "; ".join(
        as_text(one.get("question") or one.get("path") or one if isinstance(one, dict) else one)
        for one in value
    )


def arguments_of(call: Call) -> Any:
    match interpret(call.started or call.events[0]):
        case p.ToolCall(arguments=arguments) | p.NestedCall(arguments=arguments):
            return parse_arguments(arguments)
        case p.Reply(message=message):
            return parse_arguments(message.content[call.part].arguments)
    return {}


def result_of(payload: p.Payload | None) -> Result:
    """From a `tool/result`, or from the end of a nested call."""
    content: list[p.Block] = []
    is_error, error = False, None
    if type(payload) is p.ToolResult:
        content, is_error, error = payload.message.content, payload.message.is_error, payload.error
    elif type(payload) is p.NestedCall:
        content, is_error = payload.content or [], payload.is_error
    if is_error:
        return Result(content, _ERROR_WORDS.get(error.code if error else "", "error"), error)
    return Result(content, _shell_failure(content[-1].text) if content else "", error)


def _shell_failure(output: str) -> str:
    """The harness does not flag a command that fails. Only the last line of its output tells."""
    end = output[-80:].rstrip()
    if not end.endswith("]") or not (found := _SHELL_ENDING.search(end)):
        return ""
    return f"exit {found[1]}" if found[1] else f"killed by {found[2]}" if found[2] else "timed out"


def listing_of(output: str) -> tuple[int, str] | None:
    """The number of the first line, and the lines, if this is the text of a file that was read."""
    if not output.startswith("<path>") or not (lines := _NUMBERED_LINE.findall(output)):
        return None
    return int(lines[0][0]), "\n".join(text for _, text in lines)
