"""What the events of a call hold: its arguments and its output."""

from typing import Any

from ..log import payloads as p
from ..log.tools import parse_arguments
from ..log.versions import interpret
from .items import Call


def arguments_of(call: Call) -> Any:
    match interpret(call.started or call.events[0]):
        case p.ToolCall(arguments=arguments) | p.NestedCall(arguments=arguments):
            return parse_arguments(arguments)
        case p.Reply(message=message):
            return parse_arguments(message.content[call.part].arguments)
    return {}


def output_of(call: Call) -> p.ToolOutput | None:
    result = interpret(call.result) if call.result else None
    return result.output if isinstance(result, p.ToolResult | p.NestedCall) else None
