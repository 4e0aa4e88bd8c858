"""What a list says about a session, and the state that it is in."""

from typing import TYPE_CHECKING, Literal

from msgspec import Struct, field

from ..clock import unix_ms
from ..language import tr
from ..log.model import Header
from ..log.paths import last_part
from ..log.payloads import Usage
from ..log.progress import Doing
from ..log.versions import writer_holds_a_lock
from ..stores.findings import Damage, Findings, LogVerdict
from ..stores.protocol import Entry, Store

if TYPE_CHECKING:
    from ..log.state import LogState

SessionState = Literal["ok", "running", "interrupted", "torn", "corrupt", "unsupported"]
NEEDS_ATTENTION: tuple[SessionState, ...] = ("corrupt", "unsupported", "torn", "interrupted")
"""Worst first."""
Activity = Literal["working", "needs-approval", "needs-answer", "idle"]
_WAITING: dict[str, Activity] = {"approval": "needs-approval", "question": "needs-answer"}

WEEK_MS = 7 * 86_400_000
QUIET_MS = 120_000
"""Where no lock tells, a session that has been silent this long has stopped."""
_CLOCK_SKEW_MS = 2_000


class Summary(Struct, frozen=True, omit_defaults=True, gc=False):
    """The facts that follow from the log alone."""

    header: Header | None = None
    title: str | None = None
    label: str = ""
    """What to call the session: its title, or the best stand-in."""
    model: str = ""
    events: int = 0
    inherited: int = 0
    turns: int = 0
    usage: Usage = field(default_factory=Usage)
    """What the session itself spent: without inherited events, and without its subagents."""
    context_tokens: int = 0
    context_window: int | None = None
    updated_at: int = 0
    last_time: int = 0
    turn_open: bool = False
    verdict: LogVerdict = "ok"
    damage: Damage | None = None
    garbled: bool = False
    """Some of its bytes are not UTF-8."""
    doing: Doing | None = None
    last_turn: str | None = None
    """The kind of its last `turn/end`."""
    failure: str | None = None
    """Set if its latest turn failed: the error's message, which may be empty."""
    empty: bool = False
    own_start: str = ""
    source_start: str = ""
    own_cut: str = ""
    source_cut: str = ""
    source_id: str = ""
    """These five are clues to a fork's source; see `log.ancestry`."""

    @classmethod
    def of(cls, header: Header | None, state: "LogState", findings: Findings) -> "Summary":
        queued = state.inbox.undelivered_prompts()
        prompt = state.first_prompt or (queued[0].message.text()[:120] if queued else "")
        turn_open = state.open_turn.turn is not None
        has_content = state.turns or queued or state.surface
        return cls(
            header=header,
            title=state.title,
            label=" ".join((state.label or state.title or prompt).split()),
            model=state.model,
            events=state.next_seq,
            inherited=state.inherited,
            turns=state.turns,
            usage=state.usage.total,
            context_tokens=state.usage.context_tokens,
            context_window=state.usage.context_window,
            updated_at=state.active_at,
            last_time=state.last_time,
            turn_open=turn_open,
            verdict=findings.verdict,
            damage=findings.damage,
            garbled=findings.garbling is not None,
            doing=state.progress.doing(turn_open=turn_open),
            last_turn=state.progress.last_turn,
            failure=state.progress.failure,
            empty=header is not None and findings.verdict == "ok" and not has_content,
            own_start=state.ancestry.own_start,
            source_start=state.ancestry.source_start,
            own_cut=state.ancestry.own_cut,
            source_cut=state.ancestry.source_cut,
            source_id=state.ancestry.source_id,
        )

    @property
    def may_be_running(self) -> bool:
        return self.verdict == "torn" or (self.verdict == "ok" and self.turn_open)


class SessionInfo(Struct, frozen=True, gc=False):
    """A listed session, at one moment."""

    entry: Entry
    summary: Summary | None = None
    """None until its log has been read."""
    state: SessionState = "ok"
    certain: bool = True
    """False if `running` or `interrupted` was inferred from times, for want of a lock."""
    archived: bool = False
    pinned: bool = False
    refused: bool | None = None
    """Whether the harness would refuse to open it. None until that has been checked."""
    idle: bool = False
    """A harness has it open, between two turns."""

    @property
    def key(self) -> str:
        return self.entry.key

    @property
    def activity(self) -> Activity | None:
        """None if no harness is known to have the session open."""
        if self.state != "running" and not self.idle:
            return None
        doing = self.summary.doing if self.summary else None
        if doing and doing.kind in _WAITING:
            return _WAITING[doing.kind]
        return "idle" if self.idle else "working"

    @property
    def waits_for_user(self) -> bool:
        return self.activity in _WAITING.values()

    @property
    def has_failed(self) -> bool:
        """Whether its latest turn ended in an error."""
        return self.summary is not None and self.summary.failure is not None

    @property
    def needs_user(self) -> bool:
        """Whether its work has stopped until the user answers, or deals with a recent failure."""
        if self.has_failed and self.state == "ok" and not self.is_subagent and self._is_current:
            return True  # a subagent's failure is for its parent to deal with
        return self.waits_for_user

    @property
    def is_damaged(self) -> bool:
        """Whether the inspector has something to say about it, however old it is."""
        garbled = self.summary is not None and self.summary.garbled
        return self.state in NEEDS_ATTENTION or garbled or bool(self.refused)

    @property
    def needs_attention(self) -> bool:
        """Whether the user has something to do. Work that was left for a week has been given up."""
        if self.summary is None:
            return False
        if self.needs_user or self.refused or self.summary.garbled:
            return True
        return self._is_current if self.state == "interrupted" else self.state in NEEDS_ATTENTION

    @property
    def _is_current(self) -> bool:
        return not self.archived and unix_ms() - self.updated_at < WEEK_MS

    @property
    def is_empty(self) -> bool:
        """It was opened, and nothing was ever asked in it."""
        return self.summary is not None and self.summary.empty

    @property
    def is_subagent(self) -> bool:
        return self.header is not None and self.header.origin == "subagent"

    @property
    def is_fork(self) -> bool:
        """A side conversation is a fork too."""
        header = self.header
        return bool(header and (header.parent_session or header.is_seeded)) and not self.is_subagent

    @property
    def header(self) -> Header | None:
        return self.summary.header if self.summary else None

    @property
    def id(self) -> str:
        return self.header.id if self.header else self.entry.name

    @property
    def label(self) -> str:
        stand_in = tr("Empty session") if self.is_empty else self.id
        return (self.summary.label if self.summary else "") or stand_in

    @property
    def cwd(self) -> str | None:
        return self.header.cwd if self.header else None

    @property
    def project(self) -> str:
        """The last part of `cwd`, which may be a path of another system."""
        return last_part(self.cwd or "")

    @property
    def updated_at(self) -> int:
        return (self.summary.updated_at if self.summary else 0) or self.entry.modified


def has_stopped_for_good(info: SessionInfo) -> bool:
    """Whether neither its state nor its activity can change until its log does."""
    summary = info.summary
    if info.idle:
        return False
    if summary is None or not summary.may_be_running or summary.header is None:
        return True
    has_lock = writer_holds_a_lock(summary.header.version)
    is_past = summary.last_time < unix_ms()
    return is_past and not has_lock and info.state != "running"


def is_idle(store: Store, entry: Entry, summary: Summary) -> bool:
    """Whether a harness has the session open, between two turns.

    A log untouched for a week counts as closed, so that a large store costs few looks at locks.
    """
    if summary.turn_open or summary.verdict != "ok" or summary.header is None:
        return False
    now = unix_ms()
    is_recent = now - summary.last_time < WEEK_MS or now - entry.modified < QUIET_MS
    return is_recent and bool(store.is_held(entry, summary.header.version))


def judge(
    store: Store, entry: Entry, summary: Summary, grew_at: int = 0
) -> tuple[SessionState, bool]:
    """The session's state now, and whether that is certain.

    `grew_at` is when this process last saw the log grow, in Unix ms.
    """
    if not summary.may_be_running or summary.header is None:
        return summary.verdict, True
    held = store.is_held(entry, summary.header.version)
    running = held
    if held is None:
        now = unix_ms()
        running = -_CLOCK_SKEW_MS <= now - summary.last_time < QUIET_MS
        running |= -_CLOCK_SKEW_MS <= now - grew_at < QUIET_MS
    stopped: SessionState = "torn" if summary.verdict == "torn" else "interrupted"
    return "running" if running else stopped, held is not None
