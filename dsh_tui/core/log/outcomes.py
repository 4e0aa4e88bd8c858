"""How a call ended. The harness flags only some failures; each tool words the rest its own way."""

import re
from typing import Literal

from msgspec import Struct

from ..language import tr
from . import payloads as p
from .closers import NOT_STARTED, OUTCOME_UNKNOWN
from .tools import parse_arguments, tool_kind

Outcome = Literal["ok", "failed", "running", "unknown", "never-started"]
FailureKind = Literal[
    "", "exit", "signal", "timeout", "sandbox", "cancelled", "http", "patch", "agent", "error"
]


class Ending(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    outcome: Outcome
    failure: FailureKind = ""
    detail: str = ""
    """The signal, HTTP status, error code or agent that goes with `failure`.

    For a call that is `running`, its `tools.Wait`.
    """
    exit_code: int | None = None

    def describe(self) -> str:
        """A few words for people, such as `exit 1`. Empty if the call succeeded."""
        match self.failure or self.outcome:
            case "exit":
                return tr("exit {code}", code=self.exit_code)
            case "signal":
                return tr("killed by {signal}", signal=self.detail) if self.detail else tr("killed")
            case "timeout":
                return tr("timed out")
            case "sandbox":
                return tr("blocked by the sandbox")
            case "cancelled":
                return tr("cancelled")
            case "http":
                return tr("HTTP {status}", status=self.detail)
            case "patch":
                return tr("stopped part-way")
            case "agent" if self.detail:
                return tr("agent {name} failed", name=self.detail)
            case "agent":
                return tr("the agent failed")
            case "error" | "failed":
                return tr("error")
            case "running" if self.detail == "approval":
                return tr("waiting for approval")
            case "running" if self.detail == "answer":
                return tr("waiting for an answer")
            case "running" if self.detail == "start":
                return tr("waiting")
            case "running":
                return tr("running")
            case "unknown":
                return tr("outcome unknown")
            case "never-started":
                return tr("never started")
        return ""


OK, RUNNING, UNKNOWN = Ending("ok"), Ending("running"), Ending("unknown")
NEVER_STARTED = Ending("never-started")
_EXIT_0 = Ending("ok", exit_code=0)
_TIMED_OUT = Ending("failed", "timeout")
_ERROR_CODES = {
    OUTCOME_UNKNOWN: UNKNOWN,
    NOT_STARTED: NEVER_STARTED,
    "ABORTED": Ending("failed", "cancelled", "ABORTED"),
    "ABORTED_BEFORE_DISPATCH": Ending("failed", "cancelled", "ABORTED_BEFORE_DISPATCH"),
    "ASK_ABORTED": Ending("failed", "cancelled", "ASK_ABORTED"),
    "TOOL_TIMEOUT": Ending("failed", "timeout", "TOOL_TIMEOUT"),
}

_TAIL_CHARS = 2_000
"""Markers stand at the end of an output, and only a notice or two can follow them."""
_SPILL_NOTICE = re.compile(r"\s*\(Omitted \d+ bytes\.[^\n]*\)\Z")
_CODE = r"(?P<code>-?\d{1,10}|null)"
_PERSISTENT_EXIT = re.compile(rf"\[Command finished with exit code {_CODE}\]")
_EXIT = re.compile(rf"\[(?:exit code: {_CODE}|killed by signal: (?P<signal>\w+))\]")
_SHELL_EXIT = re.compile(
    rf"^\[shell (?:exited(?:: code {_CODE})?|killed by signal: (?P<signal>\w+))\]"
    r"\n+[^\n]*\breset\b[^\n]*\Z",
    re.M,
)
_REMARK = re.compile(r"\[(sandbox:|timed out after|stopped:) .*\]")
_STARTED_JOB = re.compile(
    r'(?:started background (?:\w+ )?|workflow ".*" started in the background as )job ([\w-]+)'
)
_MOVED_TO_JOB = re.compile(
    r"^\[still running after \d+ms; moved to background job (\S+)\](?:\n+[^\n\[]*)?\Z", re.M
)
_FETCH_STATUS = re.compile(r"Fetched \S+ \(HTTP (\d{3})\)")
_STARTED_AGENT = re.compile(r"started subagent (\S+)")
_JOB_STATUS = re.compile(r"\[status: (\w+)(?:, (.*))?\]")
_JOB_NOTICE = re.compile(r"background job (\S+) ")
_JOB_DETAIL = re.compile(rf"exit code: {_CODE}|signal: (?P<signal>\w+)")
_LOOP_GAVE_UP = ("Ralph worker reported a blocker", "Ralph reached its")
_AGENT_NOTICE = re.compile(r"Background subagent \S+ (finished|was stopped)?")


def ending_of(name: str, output: p.ToolOutput) -> Ending:
    """What the result alone says. It is `running` if the work goes on in the background."""
    if output.is_error:
        code = output.error.code if output.error else ""
        return _ERROR_CODES.get(code) or Ending("failed", "error", code)
    kind, meta = tool_kind(name), output.meta
    if kind == "shell":
        return _shell_ending(output.text())
    if kind == "job-output":
        return reported_job_ending(output) or OK
    if kind in ("subagent", "workflow", "terminal") and (
        started_job(output) or started_agent(output)
    ):
        return RUNNING
    if kind == "other" and _STARTED_AGENT.fullmatch(output.text()):
        return RUNNING  # a profile can give the subagent tool any name
    if kind == "terminal" and "[wait: " in _tail(output.text()):
        return UNKNOWN  # it stopped waiting for more output; a terminal reports no exit code
    if kind == "loop" and output.text().startswith(_LOOP_GAVE_UP):
        return Ending("failed", "agent")
    if kind == "fetch" and (status := _http_status(output)) >= 400:
        return Ending("failed", "http", str(status))
    if kind == "patch" and ((meta and meta.stopped) or output.text().startswith("Patch stopped")):
        return Ending("failed", "patch")
    if kind == "schedule":
        match parse_arguments(output.text()):
            case {"code": str(code), "message": str()}:
                return Ending("failed", "error", code)
    return OK


def started_job(output: p.ToolOutput) -> str | None:
    """The id of the background job that carries on with the call."""
    text = output.text()
    found = _STARTED_JOB.match(text) or _MOVED_TO_JOB.search(_tail(text))
    return found[1] if found else None


def started_agent(output: p.ToolOutput) -> str | None:
    """The id of the subagent that the call left running; from 0.2.2 on, its name."""
    found = _STARTED_AGENT.match(output.text())
    return found[1] if found else None


def job_ending(status: str, detail: str) -> Ending | None:
    """How a job ended, or None while it runs. It is `completed` even if its command failed."""
    if status not in ("completed", "killed", "failed"):
        return None
    if found := _JOB_DETAIL.match(detail):
        ending = _process_ending(found)
        if status == "completed" or ending.outcome == "failed":
            return ending
    if status == "completed":
        return OK
    return Ending("failed", "cancelled" if status == "killed" else "error")


def reported_job_ending(output: p.ToolOutput) -> Ending | None:
    """How the job ended, if the last line of this `job_output` result tells."""
    found = _JOB_STATUS.fullmatch(_tail(output.text()).rpartition("\n")[2])
    return job_ending(found[1], found[2] or "") if found else None


def notice_of_job(message: p.Message) -> tuple[str, Ending] | None:
    """The job's id and ending, from a message with the source `tool-jobs`."""
    text = message.text()
    # The job's label comes first, and it is any text.
    job, status = _JOB_NOTICE.match(text), _JOB_STATUS.match(text, max(text.rfind("[status: "), 0))
    ending = job_ending(status[1], status[2] or "") if status else None
    return (job[1], ending) if job and ending else None


def agent_ending(notice: p.Message) -> Ending:
    """How a subagent ended, by its `subagent-settled` notice. Up to 0.2.1 only the text tells."""
    reason = notice.source.stop_reason
    if not reason and (found := _AGENT_NOTICE.match(notice.source.summary or notice.text())):
        reason = {"finished": "completed", "was stopped": "aborted"}.get(found[1], "error")
    return stop_ending(reason)


def stop_ending(stop_reason: str) -> Ending:
    """The ending that a subagent's or a workflow's stop reason stands for."""
    if stop_reason in ("aborted", "cancelled"):
        return Ending("failed", "cancelled")
    return {"": UNKNOWN, "completed": OK}.get(stop_reason, Ending("failed", "agent"))


def _http_status(output: p.ToolOutput) -> int:
    """0 if unknown. Before harness 0.2, a fetch inside `run_code` has it only in its text."""
    if output.meta and output.meta.status_code:
        return output.meta.status_code
    found = _FETCH_STATUS.match(output.text())
    return int(found[1]) if found else 0


def _tail(text: str) -> str:
    tail = text[-_TAIL_CHARS:].rstrip()
    return _SPILL_NOTICE.sub("", tail) if "(Omitted " in tail else tail


def _shell_ending(text: str) -> Ending:
    if text.startswith(("Your command timed out after", "started ")):
        # A command that ran to its end, as its last line says, only printed these words.
        last_line = _tail(text).rpartition("\n")[2]
        if not _PERSISTENT_EXIT.fullmatch(last_line):
            if text.startswith("Your"):
                return _TIMED_OUT
            if _STARTED_JOB.match(text) and not _EXIT.fullmatch(last_line):
                return RUNNING
    if text.find("[", -_TAIL_CHARS) < 0:  # every marker is in brackets
        return _EXIT_0
    tail = _tail(text)
    if "[still running" in tail and _MOVED_TO_JOB.search(tail):
        return RUNNING
    if "[shell " in tail and (found := _SHELL_EXIT.search(tail)):
        return _process_ending(found) if found["code"] or found["signal"] else UNKNOWN
    return _marked_ending(tail.split("\n")) if tail.endswith("]") else _EXIT_0


def _marked_ending(lines: list[str]) -> Ending:
    if found := _PERSISTENT_EXIT.fullmatch(lines[-1]):
        return _process_ending(found)
    ending = _EXIT_0
    if found := _EXIT.fullmatch(lines[-1]):
        ending = _process_ending(found)
        lines.pop()
    remarks = set()
    while lines and (found := _REMARK.fullmatch(lines.pop())):
        remarks.add(found[1])
    if "timed out after" in remarks:
        return Ending("failed", "timeout", exit_code=ending.exit_code or None)
    if "stopped:" in remarks:
        return Ending("failed", "cancelled", exit_code=ending.exit_code or None)
    return Ending("failed", "sandbox") if remarks and ending.outcome == "ok" else ending


def _process_ending(marker: re.Match[str]) -> Ending:
    code, signal = marker["code"], marker.groupdict().get("signal")
    if code is None or code == "null":
        return Ending("failed", "signal", signal or "")
    return Ending("failed", "exit", exit_code=int(code)) if int(code) else _EXIT_0
