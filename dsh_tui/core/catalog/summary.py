"""What a list says about a session, and the state that it is in."""

from typing import Literal

from msgspec import Struct, field

from ..clock import unix_ms
from ..log.model import Header
from ..log.payloads import Usage
from ..log.state import LogState
from ..log.versions import writer_holds_a_lock
from ..stores.findings import Damage, Findings, LogVerdict
from ..stores.protocol import Entry, Store

SessionState = Literal["ok", "running", "interrupted", "torn", "corrupt", "unsupported"]
NEEDS_ATTENTION: tuple[SessionState, ...] = ("corrupt", "unsupported", "torn", "interrupted")
"""Worst first."""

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
    updated_at: int = 0
    last_time: int = 0
    turn_open: bool = False
    verdict: LogVerdict = "ok"
    damage: Damage | None = None
    garbled: bool = False
    """Some of its bytes are not UTF-8."""

    @classmethod
    def of(cls, header: Header | None, state: LogState, findings: Findings) -> "Summary":
        queued = state.inbox.undelivered_prompts()
        prompt = state.first_prompt or (queued[0].message.text()[:120] if queued else "")
        return cls(
            header=header,
            title=state.title,
            label=state.label or state.title or prompt,
            model=state.model,
            events=state.next_seq,
            inherited=state.inherited,
            turns=state.turns,
            usage=state.usage.total,
            updated_at=state.active_at,
            last_time=state.last_time,
            turn_open=state.open_turn.turn is not None,
            verdict=findings.verdict,
            damage=findings.damage,
            garbled=findings.garbling is not None,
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

    @property
    def key(self) -> str:
        return self.entry.key

    @property
    def needs_attention(self) -> bool:
        return self.state in NEEDS_ATTENTION or (self.summary is not None and self.summary.garbled)

    @property
    def header(self) -> Header | None:
        return self.summary.header if self.summary else None

    @property
    def id(self) -> str:
        return self.header.id if self.header else self.entry.name

    @property
    def label(self) -> str:
        return (self.summary.label if self.summary else "") or self.id

    @property
    def cwd(self) -> str | None:
        return self.header.cwd if self.header else None

    @property
    def project(self) -> str:
        """The last part of `cwd`, which may be a path of another system."""
        path = (self.cwd or "").replace("\\", "/").rstrip("/")
        return path.rpartition("/")[2] or self.cwd or ""

    @property
    def updated_at(self) -> int:
        return (self.summary.updated_at if self.summary else 0) or self.entry.modified


def has_stopped_for_good(info: SessionInfo) -> bool:
    """Whether only a write to its log could make it run: no lock would tell, and time will not."""
    summary = info.summary
    if summary is None or not summary.may_be_running or summary.header is None:
        return True
    has_lock = writer_holds_a_lock(summary.header.version)
    is_past = summary.last_time < unix_ms()
    return is_past and not has_lock and info.state != "running"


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
