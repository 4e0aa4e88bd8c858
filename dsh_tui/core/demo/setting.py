"""What the harness puts around every conversation: settings, tools and injected context."""

from ..log.model import Json

SYSTEM_PROMPT = (
    "You are a careful coding agent. Read before you edit, and run the tests afterwards."
)
SETTINGS: dict[str, Json] = {
    "permission/preset": {"preset": "workspace-write"},
    "sandbox/mode": {"mode": "workspace-write"},
    "approval/policy": {"policy": "ask"},
}
_TOOLS = {
    "ask_user_question": "Ask the user to choose, and wait for the answer.",
    "bash": "Run a shell command.",
    "edit": "Replace a piece of text in a file.",
    "grep": "Search the contents of files.",
    "read": "Read a text file, with line numbers.",
    "subagent": "Hand a task to another agent.",
    "todo_write": "Replace the to-do list.",
    "web_fetch": "Fetch a page.",
    "write": "Create or replace a file.",
}
TOOLS = [
    {"name": name, "description": description, "parameters": {"type": "object"}}
    for name, description in _TOOLS.items()
]
_INSTRUCTIONS = """\
Instructions from AGENTS.md:

- Keep changes small, and leave unrelated code alone.
- Every fix comes with a test that failed before it.
- Never push to main, and never touch production without asking."""
_SKILLS = """\
Skills that can be loaded:

- code-review: check a diff for mistakes
- release-notes: turn merged changes into notes for users"""


def injected_context(cwd: str) -> list[tuple[str, Json]]:
    """The text and the source of each message that follows the first prompt."""
    runtime = f"Working directory: {cwd}\nFiles outside it are read-only. The network is off."
    plugin = {"kind": "plugin", "plugin": "@deepseek-ai/dsh-system-prompt"}
    sections = [{"name": "sandbox:policy", "text": runtime}]
    return [
        (runtime, {**plugin, "form": "snapshot", "sections": sections}),
        (_INSTRUCTIONS, {"kind": "agent-instructions", "form": "instructions"}),
        (_SKILLS, {"kind": "skill-catalog", "form": "catalog"}),
    ]
