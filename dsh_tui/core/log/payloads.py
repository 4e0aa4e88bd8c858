"""What events mean, in one shape for every format version. `versions.interpret` builds these.

Every field has a default, so an odd payload loses only its odd fields. Strings here never hold a
lone surrogate. Event types without a class are read through `Event.data`.
"""

from typing import Annotated, Any

from msgspec import Meta, Struct, field

_MAX_COUNT = 2**40
Count = Annotated[int, Meta(ge=0, le=_MAX_COUNT)]
"""Small enough that SQLite can add up millions of them."""


def storable(number: int) -> int:
    """The nearest `Count`, for a number that is otherwise kept as logged."""
    return number if 0 <= number <= _MAX_COUNT else min(max(number, 0), _MAX_COUNT)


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


class _Response(Payload):
    response_model: str = ""


class _ReplayState(_Response):
    response: _Response | None = None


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
    stop_reason: str = ""
    replay_state: _ReplayState | None = None

    @property
    def served_model(self) -> str:
        """The model that answered. `model` may be a gateway's alias for it, such as `auto`."""
        state = self.replay_state
        return ((state.response or state).response_model if state else "") or self.model


class Message(Payload):
    """Also the payload of `user/message`."""

    id: str = ""
    role: str = ""
    content: list[Block] = field(default_factory=list)
    source: Source = field(default_factory=Source)
    is_error: bool = False

    @property
    def is_prompt(self) -> bool:
        """Whether a person wrote it, or a parent gave it as a task. `im` is a chat service."""
        return self.source.kind in ("user", "im")

    def text(self, block_type: str = "text") -> str:
        return "\n".join(block.text for block in self.content if block.type == block_type)


class Usage(Payload):
    input_tokens: Count = 0
    output_tokens: Count = 0
    cache_read_tokens: Count = 0
    cache_write_tokens: Count = 0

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

    def __sub__(self, other: "Usage") -> "Usage":
        return Usage(
            self.input_tokens - other.input_tokens,
            self.output_tokens - other.output_tokens,
            self.cache_read_tokens - other.cache_read_tokens,
            self.cache_write_tokens - other.cache_write_tokens,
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


class LoggedDiff(Payload):
    path: str = ""
    old_text: str | None = None
    new_text: str = ""


class ResultMeta(Payload):
    """The fields of a result's `meta` that tell of files and failures."""

    path: str = ""
    operation: str = ""
    diffs: list[LoggedDiff] = field(default_factory=list)
    stopped: bool = False
    status_code: Count = 0
    offset: Count = 0
    lines: list[Payload] | None = None
    """Only to be counted: their text is in the result too."""
    total_lines: Count | None = None


class ToolOutput(Struct, gc=False):
    """What a call returned, whether it was nested or not."""

    content: list[Block]
    is_error: bool = False
    error: Failure | None = None
    meta: ResultMeta | None = None

    def text(self) -> str:
        if len(self.content) == 1 and self.content[0].type == "text":
            return self.content[0].text
        return "\n".join([block.text for block in self.content if block.type == "text"])


class ToolResult(InStep):
    message: Message = field(default_factory=Message)
    error: Failure | None = None
    meta: ResultMeta | None = None

    @property
    def output(self) -> ToolOutput:
        return ToolOutput(self.message.content, self.message.is_error, self.error, self.meta)


class NestedCall(Payload):
    """A call made inside `run_code`. It has `content` once it has ended."""

    sub_call_id: str = ""
    name: str = ""
    arguments: Any = None
    content: list[Block] | None = None
    is_error: bool = False
    error: Failure | None = None
    meta: ResultMeta | None = None

    @property
    def output(self) -> ToolOutput:
        return ToolOutput(self.content or [], self.is_error, self.error, self.meta)


class _CallReference(Payload):
    call_id: str = ""


class JobSettled(Payload):
    job_id: str = ""
    tool_call: _CallReference | None = None
    status: str = ""
    detail: str = ""


class ChildListed(Payload):
    """A `subagent/catalog` entry."""

    child_id: str = ""
    name: str = ""
    label: str = ""


class WorkflowProgress(Payload):
    """Any `tool-workflow/` event."""

    run_id: str = ""
    seq: int = 0
    """The agent's number within the run."""
    label: str = ""
    outcome: str = ""
    stop_reason: str = ""


class DirectoryChange(Payload):
    cwd: str = ""


class ApprovalAsked(Payload):
    id: str = ""
    tool_name: str = ""
    call_id: str = ""


class ApprovalDecided(Payload):
    id: str = ""


class RetryPlanned(Payload):
    """An `llm/retry`: a request failed, and will be made again."""

    failure: Failure | None = None


class CompactionStart(Payload):
    pass


class CompactionEnd(Payload):
    pass


class Delivery(Payload):
    """The harness's note that it uploaded a stretch of the log."""

    session_id: str = ""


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


class Route(Payload):
    provider: str = ""
    model: str = ""


class RequestContext(Route):
    context_window: Count | None = None


class _RequestSettings(Payload):
    config: Route = field(default_factory=Route)


class RequestHeader(Payload):
    """Its tools and its system prompt, which are large, are left to `Event.data`."""

    header: _RequestSettings = field(default_factory=_RequestSettings)


class CompactionSummary(Route):
    usage: Usage | None = None


class Descriptor(Payload):
    """How a subagent describes itself."""

    label: str = ""
    version: int = 0
