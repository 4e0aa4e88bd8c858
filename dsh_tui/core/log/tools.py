"""What the harness's tools are, and what a call asks of one. The list of tools is open."""

from typing import Any, Literal

from ..limits import MAX_NESTING
from . import jsontext
from .model import Json
from .patches import parse_patch

ToolKind = Literal[
    "shell",
    "job-output",
    "read",
    "write",
    "edit",
    "editor",
    "patch",
    "fetch",
    "lookup",
    "subagent",
    "workflow",
    "loop",
    "terminal",
    "question",
    "plan",
    "todos",
    "schedule",
    "other",
]
"""`editor` reads or changes a file, as its `command` says. `lookup` is whatever else only reads."""

_NAMES: dict[ToolKind, str] = {
    "shell": "bash pwsh",
    "job-output": "job_output",
    "read": "read read_image",
    "write": "write",
    "edit": "edit",
    "editor": "str_replace_editor",
    "patch": "apply_patch",
    "fetch": "web_fetch",
    "lookup": """glob grep web_search lsp skill job_list list_agents list_subagent_models get_goal
        wait_agent team_task_list team_task_get terminal_read terminal_list list_mcp_resources
        list_mcp_resource_templates read_mcp_resource session_search session_trace
        session_event_search session_event_trace session_event_read cordis_inspect_list
        cordis_inspect_query""",
    "subagent": "subagent subagent_fork subagent_oar",
    "workflow": "workflow",
    "loop": "ralph",
    "terminal": "terminal_send",
    "question": "ask_user_question",
    "plan": "exit_plan_mode",
    "todos": "todo_write",
    "schedule": """schedule_create schedule_update schedule_delete schedule_list schedule_view
        schedule_edit""",
}
_KINDS = {name: kind for kind, names in _NAMES.items() for name in names.split()}
_READ_ONLY: frozenset[ToolKind] = frozenset(("read", "fetch", "lookup", "job-output", "question"))
SHELL_LANGUAGES = {"bash": "bash", "pwsh": "powershell"}

Wait = Literal["", "approval", "answer", "start"]
"""What a call without a result waits for: the user's approval or answer, or earlier calls."""

ArgumentForm = Literal["command", "program", "prose", "plan", "questions", "todos"]
# By a tool's name or kind. Other tools use the same argument names for other things.
_MAIN_ARGUMENTS: dict[str, tuple[str, ArgumentForm]] = {
    "shell": ("command", "command"),
    "run_code": ("code", "program"),
    "workflow": ("script", "program"),
    "plan": ("plan", "plan"),
    "question": ("questions", "questions"),
    "todos": ("todos", "todos"),
    "send_message": ("message", "prose"),
    **dict.fromkeys(("subagent", "spawn_teammate", "schedule"), ("prompt", "prose")),
    **dict.fromkeys(("loop", "create_goal", "update_goal"), ("objective", "prose")),
}

_SUMMARY_CHARS = 300
# The argument that says most about a call, for the harness's tools and for tools like them.
_TELLING = (
    *("command", "pattern", "file_path", "path", "url", "queries", "query", "subject"),
    *("description", "questions", "name", "objective", "message", "plan", "files", "job_id"),
    *("cd", "code", "title", "text", "prompt"),
)


def tool_kind(name: str) -> ToolKind:
    return _KINDS.get(name) or ("subagent" if name.startswith("subagent") else "other")


def parse_arguments(arguments: Any) -> Any:
    """The value of a call's arguments. Text that is not JSON is returned itself."""
    if not isinstance(arguments, str):
        return arguments
    text = arguments.encode(errors="replace")
    try:
        if len(text) > MAX_NESTING:
            jsontext.check_nesting(text)
        return jsontext.loads(jsontext.mend(text) if b"\\u" in text else text)
    except (ValueError, RecursionError):
        return arguments


def as_text(value: Any) -> str:
    """A string itself, nothing for null, and any other value as JSON."""
    if isinstance(value, str):
        return value
    return "" if value is None else jsontext.dumps(value).decode()


def is_read_only(name: str, arguments: Any) -> bool:
    """Whether the call is known to change nothing. `arguments` is JSON text or its value."""
    if (kind := tool_kind(name)) == "editor":
        value = parse_arguments(arguments)
        return isinstance(value, dict) and value.get("command") == "view"
    return kind in _READ_ONLY


def user_wait(name: str) -> Wait:
    """What the user must give before a call of this tool can end, if anything."""
    kind = tool_kind(name)
    return "approval" if kind == "plan" else "answer" if kind == "question" else ""


def returns_markdown(name: str) -> bool:
    """Whether its result is prose, rather than the output of a program."""
    return tool_kind(name) in ("subagent", "fetch") or name in ("report", "skill", "web_search")


def argument_form(name: str, key: str) -> ArgumentForm | None:
    """What this argument of this tool holds, if it is more than a plain value."""
    kind = tool_kind(name)
    main = _MAIN_ARGUMENTS.get(name if kind == "other" else kind)
    return main[1] if main and main[0] == key else None


def telling_argument(arguments: Json) -> str | None:
    for key in _TELLING:
        if arguments.get(key):
            return key
    return None


def summarise_call(name: str, arguments: Any) -> str:
    """One line on what the call does, without its name. `arguments` is JSON text or its value."""
    summary = _summary(tool_kind(name), parse_arguments(arguments))
    line = " ".join(summary[:_SUMMARY_CHARS].split())
    return f"{line}…" if len(summary) > _SUMMARY_CHARS else line


def _summary(kind: ToolKind, arguments: Any) -> str:
    """It adds no words of its own, since the index keeps it for readers of any language."""
    if not isinstance(arguments, dict):
        return as_text(arguments)
    if kind == "shell" and type(command := arguments.get("command")) is str:
        return command
    match arguments:
        case {"todos": list(todos)} if kind == "todos":
            done = sum(isinstance(one, dict) and one.get("status") == "completed" for one in todos)
            return f"{done}/{len(todos)}"
        case {"command": str(command), "path": str(path)} if kind == "editor":
            return f"{command} {path}"
        case {"input": str(patch)} if kind == "patch" and (operations := parse_patch(patch)):
            return ", ".join(dict.fromkeys(one.path for one in operations))
        case {"meta": {"name": str(name)}} if kind == "workflow":
            return name
        case {"pattern": str(pattern)} if place := arguments.get("path") or arguments.get(
            "include"
        ):
            return f"{pattern} · {as_text(place)}"
    if key := telling_argument(arguments):
        return _brief(arguments[key])
    return ", ".join(f"{key}: {as_text(one)}" for key, one in arguments.items())


def _brief(value: Any) -> str:
    if not isinstance(value, list):
        return as_text(value)
    return "; ".join(
        as_text(one.get("question") or one.get("path") or one if isinstance(one, dict) else one)
        for one in value
    )
