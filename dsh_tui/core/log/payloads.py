"""What events mean, in one shape for every format version. `versions.interpret` builds these.

Every field has a default, so an odd payload loses only its odd fields. Strings here never hold a
lone surrogate. Event types without a class are read through `Event.data`.
"""

from typing import Any

from msgspec import Struct, field


class Payload(Struct, rename="camel", omit_defaults=True, gc=False):
    pass


class Block(Payload):
    type: str = ""
    text: str = ""
    id: str = ""
    name: str = ""
    arguments: str = ""
    tool_name: str = ""
    attachment: dict[str, Any] | None = None
    # Only the wrapper around a tool result before v4 has these two.
    content: "list[Block] | None" = None
    is_error: bool = False


class Source(Payload):
    kind: str = ""
    """As v4 names it. A prompt has `user`."""
    plugin: str = ""
    call_id: str = ""
    provider: str = ""
    model: str = ""
    form: str = ""
    summary: str = ""
    sender_session_id: str = ""


class Message(Payload):
    """Also the payload of `user/message`."""

    id: str = ""
    role: str = ""
    content: list[Block] = field(default_factory=list)
    source: Source = field(default_factory=Source)
    is_error: bool = False

    @property
    def is_prompt(self) -> bool:
        return self.source.kind == "user"

    def text(self, block_type: str = "text") -> str:
        return "\n".join(block.text for block in self.content if block.type == block_type)


class Usage(Payload):
    input_tokens: int = 0
    output_tokens: int = 0
    cache_read_tokens: int = 0
    cache_write_tokens: int = 0

    @property
    def prompt_tokens(self) -> int:
        """The size of the context: `input_tokens` leaves cached input out."""
        return self.input_tokens + self.cache_read_tokens + self.cache_write_tokens

    @property
    def total_tokens(self) -> int:
        return self.prompt_tokens + self.output_tokens

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens + other.input_tokens,
            self.output_tokens + other.output_tokens,
            self.cache_read_tokens + other.cache_read_tokens,
            self.cache_write_tokens + other.cache_write_tokens,
        )


class Failure(Payload):
    name: str = ""
    code: str = ""
    message: str = ""


class InStep(Payload):
    turn: int = 0
    step: int = 0


class StepStart(InStep):
    pass


class StepEnd(InStep):
    pass


class RetryStarted(InStep):
    pass


class Attempt(InStep):
    """Token use without a reply: an `assistant/attempt`, or a usage chunk."""

    usage: Usage | None = None


class Reply(InStep):
    message: Message = field(default_factory=Message)
    usage: Usage | None = None
    interrupted: bool = False


class Instruction(InStep):
    """A system or developer message."""

    message: Message = field(default_factory=Message)


class ToolCall(InStep):
    call_id: str = ""
    name: str = ""
    arguments: str = ""


class ToolResult(InStep):
    """Its `meta`, which can be large, is left to `Event.data`."""

    message: Message = field(default_factory=Message)
    error: Failure | None = None


class NestedCall(Payload):
    """A call made inside `run_code`. It has `content` once it has ended."""

    sub_call_id: str = ""
    name: str = ""
    arguments: Any = None
    content: list[Block] | None = None
    is_error: bool = False


class TurnStart(Payload):
    turn: int = 0


class EndReason(Payload):
    kind: str = ""
    error: Failure | None = None
    reason: Any = None


class TurnEnd(Payload):
    turn: int = 0
    reason: EndReason = field(default_factory=EndReason)


class Title(Payload):
    title: str = ""


class Todo(Payload):
    content: str = ""
    status: str = ""


class Todos(Payload):
    todos: list[Todo] = field(default_factory=list)


class InboxSplice(Payload):
    target: str = ""
    start: int = 0
    removed_count: int = 0
    inserted: list[Message] = field(default_factory=list)
    outcome: str = ""


class EndSeed(Payload):
    inherited: bool = False


class RequestContext(Payload):
    model: str = ""


class Descriptor(Payload):
    """How a subagent describes itself."""

    label: str = ""
    version: int = 0
