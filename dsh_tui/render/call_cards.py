"""A tool call and its result, as one card."""

import re
from collections.abc import Iterable, Iterator
from typing import Any

from msgspec.structs import replace

from ..core.log import payloads as p
from ..core.log.versions import interpret
from ..core.transcript.calls import (
    Result,
    arguments_of,
    as_text,
    listing_of,
    parse_arguments,
    result_of,
    summarise_call,
)
from ..core.transcript.changes import EDIT_ARGUMENTS, change_of
from ..core.transcript.items import Call
from .cards import TODO_MARKS, Card, Part, Span, json_part
from .notes import approval, fields_of
from .units import amount, counted, duration

_OUTPUT_ROWS, _DIFF_ROWS, _LIST_ROWS = 4, 12, 12
_WORTH_TIMING_MS = 100
_SUMMARY_ALWAYS_FITS = 30
_SHELLS = {"bash": "bash", "pwsh": "powershell"}
_PROSE_ARGUMENTS = ("plan", "prompt", "message", "objective")
_PROSE_RESULTS = ("subagent", "report", "skill", "web_")

Answers = dict[str, list[str]]
"""By question id: the options that the user chose, and what they wrote themselves."""


def call_card(call: Call, running: bool) -> Card:
    arguments = arguments_of(call)
    result = result_of(interpret(call.result)) if call.result else None
    card = Card("tool", call.name or "tool", summarise_call(call.name, arguments))
    card.style, card.nested = "failed" if call.failed else "tool", call.nested
    change = change_of(call.name, arguments, call.result)
    path = as_text(fields_of(arguments).get("file_path"))
    if isinstance(arguments, dict):
        arguments = {
            key: value
            for key, value in arguments.items()
            if not (change and key in EDIT_ARGUMENTS)
            and not (key != "command" and value == card.summary[:_SUMMARY_ALWAYS_FITS])
        }
    answers = _answers(result) if call.name == "ask_user_question" else {}
    card.parts += argument_parts(call.name, arguments, answers)
    if asked := call.of_type("approval/asked"):
        reason, outcome = approval(asked, call.of_type("approval/decided"))
        card.parts.append(Part("text", f"Approval: {reason}", 2, style="warn"))
        card.facts.append(outcome)
    if change:
        card.parts.append(Part("diff", "\n".join(change.lines), 0 if call.failed else _DIFF_ROWS))
        counts = (("+", "+", "good"), ("-", "−", "bad")) if not call.failed else ()
        card.facts += [(f"{s}{n}", style) for sign, s, style in counts if (n := change.count(sign))]
    if result:
        said_already = bool(change or answers) or call.name == "todo_write"
        parts = _result_parts(call, result, path, said_already and not call.failed)
        card.parts += (replace(part, is_result=True) for part in parts)
        sizes = (part.text.count("\n") + 1 for part in card.parts if part.first_line)
        card.facts += [(counted(size, "line"), "muted") for size in sizes]
    card.facts += _outcome(call, result, running)
    return card


def _outcome(call: Call, result: Result | None, running: bool) -> Iterator[Span]:
    if result is None:
        if running:
            yield ("● running", "good") if call.started else ("waiting", "muted")
        else:
            yield "? no result" if call.started else "never started", "warn"
        return
    if result.failure:
        yield f"✗ {result.failure}", "bad"
    if (elapsed := call.elapsed_ms) is not None:
        yield duration(elapsed), "muted" if elapsed >= _WORTH_TIMING_MS else "faint"
    if not result.failure:
        yield "✓", "good"


def argument_parts(name: str, arguments: Any, answers: Answers | None = None) -> Iterator[Part]:
    if not isinstance(arguments, dict):
        yield Part("code", as_text(arguments))
        return
    rest = dict(arguments)
    for key, value in arguments.items():
        if key == "todos" and isinstance(value, list):
            yield todos_part(value)
        elif key == "questions" and isinstance(value, list):
            yield Part("code", "\n".join(_questions(value, answers or {})), _LIST_ROWS)
        elif not isinstance(value, str):
            continue
        elif key == "command" and name in _SHELLS:
            yield Part("code", value, language=_SHELLS[name], style="command")
        elif key in ("code", "script"):
            yield Part("code", value, language="typescript")
        elif key in _PROSE_ARGUMENTS:
            yield Part("markdown", value, _LIST_ROWS * (key == "plan"))
        else:
            continue
        del rest[key]
    if any(isinstance(value, dict) for value in rest.values()):
        yield json_part(rest)
    elif rest:
        yield Part("text", "\n".join(f"{k}: {as_text(v)}" for k, v in rest.items()), style="faint")


def _answers(result: Result | None) -> Answers:
    given = fields_of(parse_arguments(result.text)).get("answers") if result else None
    return {
        as_text(one.get("id")): [
            *map(as_text, _items(one.get("selected"))),
            as_text(one.get("custom")),
        ]
        for one in map(fields_of, _items(given))
    }


def _questions(questions: list[Any], answers: Answers) -> Iterator[str]:
    for question in map(fields_of, questions):
        yield as_text(question.get("question"))
        chosen, labels = answers.get(as_text(question.get("id")), []), {""}
        for option in map(fields_of, _items(question.get("options"))):
            label, description = (as_text(option.get(key)) for key in ("label", "description"))
            labels.add(label)
            mark = "●" if label and label in chosen else "○"
            yield f"  {mark} " + ": ".join(filter(None, (label, description)))
        yield from (f"  ● {own}" for own in chosen if own not in labels)


def _items(value: Any) -> list[Any]:
    return value if isinstance(value, list) else []


def todos_part(todos: list[Any]) -> Part:
    lines = (
        f"{TODO_MARKS.get(as_text(todo.get('status')), '☐')} {as_text(todo.get('content'))}"
        for todo in map(fields_of, todos)
    )
    return Part("todos", "\n".join(lines), _LIST_ROWS)


def _result_parts(call: Call, result: Result, path: str, quiet: bool) -> Iterator[Part]:
    rows, text = 0 if quiet else _OUTPUT_ROWS, result.text
    if listing := listing_of(text):
        # The top of a file says little, so only the full form shows any of it.
        yield Part("code", listing[1], 0, re.split(r"[./\\]", path)[-1], listing[0])
    elif call.name.startswith(_PROSE_RESULTS) and not call.failed:
        yield Part("markdown", text, rows)
    else:
        # A command says how it went at the end of its output.
        yield Part("output", text, -rows if call.name in _SHELLS else rows, style="muted")
    yield from attachment_parts(result.content)
    if error := result.error:
        yield Part("text", f"{error.name} {error.code}".strip(), style="bad")


def attachment_parts(blocks: Iterable[p.Block]) -> Iterator[Part]:
    """A line for each block that is not text, reasoning or a call."""
    for block in blocks:
        if block.type in ("text", "reasoning", "tool-call"):
            continue
        file = block.attachment or {}
        words = [block.tool_name, as_text(file.get("name") or file.get("mediaType"))]
        if "width" in file:
            words.append(f"{as_text(file['width'])}×{as_text(file.get('height'))}")
        if isinstance(size := file.get("bytes"), int):
            words.append(f"{amount(size)}B")
        yield Part("text", f"▣ {block.type}  {'  '.join(filter(None, words))}", 1, style="accent")
