"""A tool call and its result, as one card."""

from collections.abc import Iterator
from typing import Any

from msgspec.structs import replace

from ..core.language import listed, tr, tr_count
from ..core.log import payloads as p
from ..core.log.files import FileEdit, edits_of, intended_edits, listing_of
from ..core.log.hunks import diff_lines
from ..core.log.model import Event
from ..core.log.outcomes import Ending
from ..core.log.paths import last_part, relative_path
from ..core.log.tools import (
    SHELL_LANGUAGES,
    argument_form,
    as_text,
    parse_arguments,
    returns_markdown,
    summarise_call,
    tool_kind,
)
from ..core.transcript.calls import arguments_of, output_of
from ..core.transcript.items import Call
from .attachment_parts import attachment_parts
from .cards import TODO_MARKS, Card, Form, Part, StyledText, gist
from .prose import plain_prose
from .units import duration, part_read
from .values import fields_of, members_of, outline, readable_json, words_of

_OUTPUT_ROWS, _DIFF_ROWS, _LIST_ROWS = 4, 12, 12
_FEW_FILES = 3
_WORTH_TIMING_MS = 100
_SUMMARY_ALWAYS_FITS = 30


def call_card(call: Call, *, project: str | None = None) -> Card:
    """Paths are shown from the folder `project`, wherever the agent was at the time."""
    arguments, output = arguments_of(call), output_of(call)
    summary = call.facts.summary if call.facts else summarise_call(call.name, arguments)
    card = Card("tool", call.name or tr("tool"), summary, nested=call.nested)
    if not call.name and output:
        card.label, card.summary = tr("result"), tr("of a call that is not in this part of the log")
    card.style = "failed" if call.failed else "tool"
    if tool_kind(call.name) == "shell":
        _describe_command(card, call, arguments, output)
    else:
        _describe_tool(card, call, arguments, output, project)
    if output:
        card.parts += (replace(part, is_result=True) for part in attachment_parts(output.content))
        if error := output.error:
            words = f"{error.name} {error.code}".strip()
            card.parts.append(Part("text", words, style="bad", is_result=True))
    card.facts += _outcome_facts(call)
    return card


def _describe_command(card: Card, call: Call, arguments: Any, output: p.ToolOutput | None) -> None:
    card.parts += argument_parts(call.name, arguments)
    if "\n" in (command := words_of(arguments, "command")):
        card.summary = gist(command.replace("\n", " ↵ "))
    _add_approval(card, call)
    if output is None:
        return
    text = output.text()
    # What a command printed stays as it is, unless escapes hide its words.
    if "\\u" in text:
        text = readable_json(text) or text
    form: Form = "diff" if text.startswith("diff --git ") and "\x1b" not in text else "output"
    # It says how it went at the end of its output.
    card.parts.append(Part(form, text, -_OUTPUT_ROWS, style="muted", is_result=True))


def _describe_tool(
    card: Card, call: Call, arguments: Any, output: p.ToolOutput | None, project: str | None
) -> None:
    kind, directory = tool_kind(call.name), call.facts.directory if call.facts else None
    asked = intended_edits(call.name, arguments, directory)
    done = edits_of(call.name, arguments, output, directory) if output else []
    changes = [edit for edit in done if edit.change != "read"]
    if isinstance(arguments, dict):
        said = card.summary[:_SUMMARY_ALWAYS_FITS]
        if asked:
            edits = done if len(done) == len(asked) else asked
            paths = listed(dict.fromkeys(relative_path(edit.path, project) for edit in edits))
            card.summary = f"{words_of(arguments, 'command')} {paths}".lstrip()
        arguments = {
            key: value
            for key, value in arguments.items()
            # The summary and the diff say the others.
            if value not in (None, said) and not (asked and isinstance(value, str))
        }
    if kind == "plan" and (plan := words_of(arguments, "plan")):
        card.summary = gist(plain_prose(plan.partition("\n")[0])[0])  # its title
    answered = fields_of(parse_arguments(output.text())) if output and kind == "question" else {}
    card.parts += argument_parts(call.name, arguments, answered.get("answers"))
    _add_approval(card, call)
    card.parts += _diff_parts(changes or asked, project, bool(changes), len(asked) > 1)
    if len(asked) == len(changes) == 1 and changes[0].change == "created":
        card.facts.append((tr("new"), "muted"))
    card.facts += _change_facts(changes)
    if output is None:
        return
    said_already = bool(changes) or "answers" in answered or kind == "todos"
    only_started = kind == "subagent" and call.facts and call.facts.background
    rows = 0 if only_started or (said_already and not call.failed) else _OUTPUT_ROWS
    result = _result_part(call.name, output, asked[0].path if asked else "", rows)
    card.parts.append(replace(result, is_result=True))
    if done and done[0].partial:
        card.facts.append((part_read(done[0].partial), "muted"))
    elif result.first_line:
        count = result.text.count("\n") + 1
        card.facts.append((tr_count("{count:,} line", "{count:,} lines", count), "muted"))


def _add_approval(card: Card, call: Call) -> None:
    if request := call.of_type("approval/asked"):
        reason, fact = approval(request, call.of_type("approval/decided"))
        card.parts.append(Part("text", tr("Approval: {reason}", reason=reason), 2, style="warn"))
        if call.of_type("approval/decided") or call.ending.outcome != "running":
            card.facts.append(fact)


def approval(request: Event, decision: Event | None) -> tuple[str, StyledText]:
    """What was asked, and the answer."""
    reason = words_of(request.data, "reason") or words_of(request.data, "toolName")
    return reason, _approval_fact(words_of(decision.data, "outcome") if decision else "")


def _approval_fact(outcome: str) -> StyledText:
    if outcome == "allowed-once":
        return tr("approved"), "good"
    words = {
        "": tr("approval unanswered"),
        "rejected": tr("approval rejected"),
        "cancelled": tr("approval cancelled"),
        "unavailable": tr("nobody to approve"),
    }
    return words.get(outcome) or tr("approval {outcome}", outcome=outcome), "warn"


def ending_fact(ending: Ending) -> StyledText:
    if ending.outcome == "ok":
        return "✓", "good"
    if ending.outcome == "running" and ending.detail:  # it is waiting
        return ending.describe(), "muted" if ending.detail == "start" else "warn"
    marks = {"failed": ("✗ ", "bad"), "running": ("● ", "good"), "unknown": ("? ", "warn")}
    mark, style = marks.get(ending.outcome, ("", "warn"))
    return mark + ending.describe(), style


def _outcome_facts(call: Call) -> Iterator[StyledText]:
    ending, elapsed = call.ending, call.elapsed_ms
    if call.failed:
        yield ending_fact(ending)
    if call.facts and call.facts.background:  # its result came long before the end of the work
        yield tr("background"), "muted"
    elif elapsed is not None and ending.outcome != "unknown":
        yield duration(elapsed), "muted" if elapsed >= _WORTH_TIMING_MS else "faint"
    if not call.failed:
        yield ending_fact(ending)


def _change_facts(changes: list[FileEdit]) -> Iterator[StyledText]:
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
            yield Part("code", edit.text, 0, language_of(edit.path))


def file_change(path: str, change: str, moved_from: str | None) -> str:
    if change == "deleted":
        return tr("{path} (deleted)", path=path)
    if moved_from:
        return f"{moved_from} → {path}"
    return tr("{path} (new)", path=path) if change == "created" else path


def language_of(path: str) -> str:
    """A file's extension, by which the highlighter knows most languages."""
    return last_part(path).rpartition(".")[2]


def argument_parts(name: str, arguments: Any, answers: Any = None) -> Iterator[Part]:
    if not isinstance(arguments, dict):
        yield Part("code", as_text(arguments))
        return
    rest = dict(arguments)
    for key, value in arguments.items():
        match argument_form(name, key), value:
            case "todos", list():
                yield todos_part(value)
            case "questions", list():
                yield questions_part(value, answers)
            case "command", str():
                yield Part("code", value, language=SHELL_LANGUAGES[name], style="command")
            case "program", str():
                yield Part("code", value, language="typescript")
            case "plan", str():
                yield Part("markdown", value, _LIST_ROWS)
            case "prose", str():
                yield Part("markdown", value, 0)
            case _:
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


def _result_part(tool: str, output: p.ToolOutput, path: str, rows: int) -> Part:
    text = output.text()
    if listing := listing_of(text):
        # The top of a file says little, so only the full form shows any of it.
        return Part("code", listing[1], 0, language_of(path), listing[0])
    readable = readable_json(text)
    if not readable and returns_markdown(tool) and not output.is_error:
        return Part("markdown", text, rows)
    return Part("output", readable or text, rows, style="muted")
