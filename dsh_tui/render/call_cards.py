"""A tool call and its result, as one card."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ..core.language import tr, tr_count
from ..core.log import payloads as p
from ..core.log.files import FileEdit, LineRange, edits_of, intended_edits, listing_of
from ..core.log.hunks import diff_lines
from ..core.log.outcomes import Ending
from ..core.log.paths import last_part, relative_path
from ..core.log.tools import (
    SHELL_LANGUAGES,
    as_text,
    parse_arguments,
    returns_markdown,
    summarise_call,
    tool_kind,
)
from ..core.transcript.calls import arguments_of, output_of
from ..core.transcript.items import Call
from .attachment_parts import attachment_parts
from .cards import TODO_MARKS, Card, Part, Span, gist
from .units import duration
from .values import fields_of, members_of, outline, words_of

_OUTPUT_ROWS, _DIFF_ROWS, _LIST_ROWS = 4, 12, 12
_FEW_FILES = 3
_WORTH_TIMING_MS = 100
_SUMMARY_ALWAYS_FITS = 30
_PROSE_ARGUMENTS = ("plan", "prompt", "message", "objective")


def call_card(call: Call, _running: bool = False, *, project: str | None = None) -> Card:
    """Paths are shown from the folder `project`, wherever the agent was at the time."""
    arguments, output, facts = arguments_of(call), output_of(call), call.facts
    summary = facts.summary if facts else summarise_call(call.name, arguments)
    card = Card("tool", call.name or tr("tool"), summary, nested=call.nested)
    card.style = "failed" if call.failed else "tool"
    kind, directory = tool_kind(call.name), facts.directory if facts else None
    asked = intended_edits(call.name, arguments, directory)
    done = edits_of(call.name, arguments, output, directory) if output else []
    if asked:
        edits = done if len(done) == len(asked) else asked
        paths = ", ".join(dict.fromkeys(relative_path(edit.path, project) for edit in edits))
        card.summary = f"{words_of(arguments, 'command')} {paths}".lstrip()
    elif kind == "shell" and "\n" in (command := words_of(arguments, "command")):
        card.summary = gist(command.replace("\n", " ↵ "))
    if isinstance(arguments, dict):
        arguments = {
            key: value
            for key, value in arguments.items()
            if value is not None
            and not (asked and isinstance(value, str))  # the summary and the diff say these
            and not (key != "command" and value == summary[:_SUMMARY_ALWAYS_FITS])
        }
    answered = fields_of(parse_arguments(output.text())) if output and kind == "question" else {}
    card.parts += argument_parts(call.name, arguments, answered.get("answers"))
    if request := call.of_type("approval/asked"):
        decision = call.of_type("approval/decided")
        reason = words_of(request.data, "reason") or words_of(request.data, "toolName")
        card.parts.append(Part("text", tr("Approval: {reason}", reason=reason), 2, style="warn"))
        card.facts.append(approval_fact(words_of(decision.data, "outcome") if decision else ""))
    changes = [edit for edit in done if edit.change != "read"]
    card.parts += _diff_parts(changes or asked, project, bool(changes), len(asked) > 1)
    if len(asked) == len(changes) == 1 and changes[0].change == "created":
        card.facts.append((tr("new"), "muted"))
    card.facts += _change_facts(changes)
    if output:
        said_already = bool(changes) or "answers" in answered or kind == "todos"
        said_already |= kind == "subagent" and bool(facts and facts.background)
        rows = 0 if said_already and not call.failed else _OUTPUT_ROWS
        parts = list(_result_parts(call, output, asked[0].path if asked else "", rows))
        card.parts += (replace(part, is_result=True) for part in parts)
        if done and done[0].partial:
            card.facts.append((part_read(done[0].partial), "muted"))
        elif parts[0].first_line:
            count = parts[0].text.count("\n") + 1
            card.facts.append((tr_count("{count:,} line", "{count:,} lines", count), "muted"))
    card.facts += _outcome_facts(call)
    return card


def approval_fact(outcome: str) -> Span:
    if outcome == "allowed-once":
        return tr("approved"), "good"
    words = {
        "": tr("approval unanswered"),
        "rejected": tr("approval rejected"),
        "cancelled": tr("approval cancelled"),
        "unavailable": tr("nobody to approve"),
    }
    return words.get(outcome) or tr("approval {outcome}", outcome=outcome), "warn"


def ending_fact(ending: Ending) -> Span:
    if ending.outcome == "ok":
        return "✓", "good"
    marks = {"failed": ("✗ ", "bad"), "running": ("● ", "good"), "unknown": ("? ", "warn")}
    mark, style = marks.get(ending.outcome, ("", "warn"))
    return mark + ending.describe(), style


def _outcome_facts(call: Call) -> Iterator[Span]:
    ending, elapsed = call.ending, call.elapsed_ms
    if ending.outcome == "running" and not call.started:
        yield tr("waiting"), "muted"
        return
    if call.failed:
        yield ending_fact(ending)
    if call.facts and call.facts.background:  # its result came long before the end of the work
        yield tr("background"), "muted"
    elif elapsed is not None and ending.outcome != "unknown":
        yield duration(elapsed), "muted" if elapsed >= _WORTH_TIMING_MS else "faint"
    if not call.failed:
        yield ending_fact(ending)


def part_read(lines: LineRange) -> str:
    first, last, total = lines.first, lines.last, lines.total
    if last is None:
        return tr("from line {first:,}", first=first)
    if total is None:
        return tr("lines {first:,}–{last:,}", first=first, last=last)
    return tr("lines {first:,}–{last:,} of {total:,}", first=first, last=last, total=total)


def _change_facts(changes: list[FileEdit]) -> Iterator[Span]:
    files = [edit.facts() for edit in changes]
    if added := sum(file.added or 0 for file in files):
        yield f"+{added}", "good"
    if removed := sum(file.removed or 0 for file in files):
        yield f"−{removed}", "bad"
    if any(file.added is None for file in files):
        yield "±?", "muted"


def _diff_parts(
    edits: list[FileEdit], project: str | None, happened: bool, several: bool
) -> Iterator[Part]:
    """What was only asked for stays folded."""
    rows = 0 if not happened else _DIFF_ROWS if len(edits) <= _FEW_FILES else _OUTPUT_ROWS
    for edit in edits:
        if several or len(edits) > 1 or edit.change in ("deleted", "moved"):
            source = edit.moved_from and relative_path(edit.moved_from, project)
            title = file_change(relative_path(edit.path, project), edit.change, source)
            yield Part("text", title, rows, style="bold")
        if edit.hunks:
            yield Part("diff", "\n".join(diff_lines(edit.hunks)), rows)
        elif edit.hunks is None and edit.text:  # written over a file whose text is not logged
            yield Part("code", edit.text, 0, _extension(edit.path))


def file_change(path: str, change: str, moved_from: str | None) -> str:
    if change == "deleted":
        return tr("{path} (deleted)", path=path)
    if moved_from:
        return f"{moved_from} → {path}"
    return tr("{path} (new)", path=path) if change == "created" else path


def _extension(path: str) -> str:
    return last_part(path).rpartition(".")[2]


def argument_parts(name: str, arguments: Any, answers: Any = None) -> Iterator[Part]:
    if not isinstance(arguments, dict):
        yield Part("code", as_text(arguments))
        return
    rest = dict(arguments)
    for key, value in arguments.items():
        if key == "todos" and isinstance(value, list):
            yield todos_part(value)
        elif key == "questions" and isinstance(value, list):
            yield questions_part(value, answers)
        elif not isinstance(value, str):
            continue
        elif key == "command" and name in SHELL_LANGUAGES:
            yield Part("code", value, language=SHELL_LANGUAGES[name], style="command")
        elif key in ("code", "script"):
            yield Part("code", value, language="typescript")
        elif key in _PROSE_ARGUMENTS:
            yield Part("markdown", value, _LIST_ROWS if key == "plan" else 0)
        else:
            continue
        del rest[key]
    if rest:
        yield Part("text", outline(rest), style="faint")


def questions_part(questions: Any, answers: Any) -> Part:
    """Each question with its options, and a mark on what the user chose or wrote."""
    given = {words_of(one, "id"): fields_of(one) for one in members_of(answers)}
    lines = []
    for question in map(fields_of, members_of(questions)):
        lines.append(words_of(question, "question"))
        answer = given.get(words_of(question, "id"), {})
        chosen = [*map(as_text, members_of(answer.get("selected"))), words_of(answer, "custom")]
        labels = {""}
        for option in members_of(question.get("options")):
            labels.add(label := words_of(option, "label"))
            text = ": ".join(filter(None, (label, words_of(option, "description"))))
            lines.append(f"  ● {text}" if label and label in chosen else f"  ○ {text}")
        lines += (f"  ● {own}" for own in chosen if own not in labels)
    return Part("code", "\n".join(lines), _LIST_ROWS)


def todos_part(todos: list[Any]) -> Part:
    lines = (
        f"{TODO_MARKS.get(words_of(todo, 'status'), '☐')} {words_of(todo, 'content')}"
        for todo in todos
    )
    return Part("todos", "\n".join(lines), _LIST_ROWS)


def _result_parts(call: Call, output: p.ToolOutput, path: str, rows: int) -> Iterator[Part]:
    text, is_shell = output.text(), tool_kind(call.name) == "shell"
    if not is_shell and (listing := listing_of(text)):
        # The top of a file says little, so only the full form shows any of it.
        yield Part("code", listing[1], 0, _extension(path), listing[0])
    elif (value := _json_in(text, is_shell)) is not None:
        yield Part("output", outline(value), rows, style="muted")
    elif is_shell and text.startswith("diff --git ") and "\x1b" not in text:
        yield Part("diff", text, -rows)
    elif returns_markdown(call.name) and not output.is_error:
        yield Part("markdown", text, rows)
    else:
        # A command says how it went at the end of its output.
        yield Part("output", text, -rows if is_shell else rows, style="muted")
    yield from attachment_parts(output.content)
    if error := output.error:
        yield Part("text", f"{error.name} {error.code}".strip(), style="bad")


def _json_in(text: str, is_shell: bool) -> Any:
    """What a command printed stays as it is, unless escapes hide its words."""
    if not text.startswith(("{", "[")) or (is_shell and "\\u" not in text):
        return None
    value = parse_arguments(text)
    return value if isinstance(value, dict | list) else None
