"""The text of an event that the harness's search looks at."""

import re
from collections.abc import Iterable, Iterator

from . import payloads as p

WHITESPACE = (
    "\t\n\v\f\r \xa0\u1680\u2000\u2001\u2002\u2003\u2004\u2005\u2006\u2007\u2008\u2009\u200a"
    "\u2028\u2029\u202f\u205f\u3000\ufeff"
)
"""JavaScript's set, which is not Python's."""
_TERMINAL_ESCAPE = (
    r"\x1b(?:\[[0-?]*[ -/]*[@-~]|[\]P^_][^\x07\x1b\n]*(?:\x07|\x1b\\)|[ -/]+[0-~]|[78=>cM])"
)
_JSON_ESCAPES = r'(?:\\(?:u[0-9a-fA-F]{4}|["\\/bfnrt]))+'


def without_escapes(text: str) -> str:
    """A command's output without its terminal sequences."""
    return re.sub(_TERMINAL_ESCAPE, "", text) if "\x1b" in text else text


def unescaped(arguments: str) -> str:
    """JSON text with the characters that its escapes stand for."""
    if "\\" not in arguments:
        return arguments
    # Decoding it all as one string is many times as fast as decoding each escape.
    inside = arguments.replace("\\\\", "\\u005c").replace('\\"', '"').replace('"', '\\"')
    try:
        return _string_of(inside)
    except ValueError:  # a backslash that starts no escape
        return re.sub(_JSON_ESCAPES, lambda run: _string_of(run[0]), arguments)


def _string_of(inside: str) -> str:
    """The JSON string that has this between its quotes, with U+FFFD for a lone surrogate."""
    import json  # unlike msgspec, it can take control characters such as line breaks

    text: str = json.loads(f'"{inside}"', strict=False)
    return text if text.isascii() else re.sub("[\ud800-\udfff]", "\ufffd", text)


def join_parts(parts: Iterable[str]) -> str:
    return "\n".join([trimmed for part in parts if (trimmed := part.strip(WHITESPACE))])


def block_parts(blocks: Iterable[p.Block]) -> Iterator[str]:
    for block in blocks:
        if block.type == "text":
            yield block.text
        elif block.type == "tool-call":
            yield block.name
            yield block.arguments
        elif block.type == "tool-result":
            yield from block_parts(block.content or ())


def searchable_text(payload: p.Payload | None) -> str:
    if type(payload) is p.Reply:
        return join_parts(block_parts(payload.message.content))
    if type(payload) is p.ToolCall:
        return join_parts((payload.name, payload.arguments))
    if type(payload) is p.ToolResult:
        error = (payload.error.name, payload.error.code) if payload.error else ()
        return join_parts((*block_parts(payload.message.content), *error))
    if type(payload) is p.Message:
        return join_parts(block_parts(payload.content))
    if type(payload) is p.Todos:
        return join_parts(part for todo in payload.todos for part in (todo.status, todo.content))
    if type(payload) is p.TurnEnd:
        reason = payload.reason
        if reason.kind == "error":
            return join_parts(("error", reason.error.message if reason.error else ""))
        if reason.kind in ("aborted", "max-tokens", "interrupted"):
            return reason.kind
    return ""
