"""Follows each tool call from the reply that asks for it to the event that settles it."""

from collections.abc import Callable, Iterable
from typing import Any

from msgspec import Struct, field
from msgspec.structs import replace

from . import outcomes
from . import payloads as p
from .files import FileFacts, edits_of
from .model import Event, Header
from .open_calls import OpenCall, OpenCalls
from .outcomes import NEVER_STARTED, RUNNING, UNKNOWN, Ending, Outcome
from .state import FoldedEvent
from .tools import Wait, as_text, parse_arguments, summarise_call, tool_kind, user_wait


class CallFacts(Struct, frozen=True, array_like=True, omit_defaults=True, gc=False):
    """One call. Within a log, `(seq, part)` identifies it."""

    seq: int
    """Of the event that started it. If it never started, of the reply that asked for it."""
    part: int
    """0, but for a call that never started: then its position among that reply's blocks."""
    call_id: str
    time: int
    turn: int
    tool: str
    summary: str
    ending: Ending
    result_seq: int | None = None
    files: tuple[FileFacts, ...] = ()
    """What it did read or change: nothing if it failed, unless it got part of the way."""
    directory: str | None = None
    """What its relative paths start from."""
    nested: bool = False
    """It was made by the code of a `run_code` call."""
    background: bool = False
    """Its result only said that the work goes on."""
    waits_for: Wait = ""
    """Set only if the log ends before its result."""

    def as_running(self) -> "CallFacts":
        """An unsettled call, given that a harness still has its session open."""
        return replace(self, ending=Ending("running", detail=self.waits_for))

    @property
    def outcome(self) -> Outcome:
        return self.ending.outcome

    @property
    def exit_code(self) -> int | None:
        return self.ending.exit_code


class _Workflow(Struct, omit_defaults=True):
    call_seq: int
    labels: dict[int, str] = field(default_factory=dict)
    """Of its running agents, by number."""
    failure: Ending | None = None


class CallTracker(Struct, omit_defaults=True):
    """The calls that have not ended yet. It is plain data, so that the index can store it."""

    directory: str | None = None
    turn: int = 0
    open: OpenCalls = field(default_factory=OpenCalls)
    approvals: dict[str, str] = field(default_factory=dict)
    """By the id of each undecided approval, that of its call."""
    job_endings: dict[str, Ending] = field(default_factory=dict)
    """By the id of an open call. Its job can settle before its result is logged."""
    background: dict[str, CallFacts] = field(default_factory=dict)
    """By the id of the job or subagent that carries on."""
    children: dict[str, str] = field(default_factory=dict)
    """The ids of the subagents that this step started, by id and by name."""
    workflows: dict[str, _Workflow] = field(default_factory=dict)
    settled: list[CallFacts] = field(default_factory=list)
    """Those that `take_settled` has not yet returned."""

    @classmethod
    def start(cls, header: Header | None) -> "CallTracker":
        return cls(header.cwd if header else None)

    def feed(self, events: Iterable[FoldedEvent]) -> list[CallFacts]:
        """The calls that these events settle. Each is returned once, in its final state."""
        for folded in events:
            self.take_in(folded)
        return self.take_settled()

    def take_in(self, folded: FoldedEvent) -> None:
        # A replacement is a shortened copy for the model, not something that happened.
        if (handle := _HANDLERS.get(type(folded.payload))) and not folded.shadows:
            handle(self, folded.event, folded.payload)

    def take_settled(self) -> list[CallFacts]:
        settled, self.settled = self.settled, []
        return settled

    def unsettled(self, *, running: bool, hidden: bool = False) -> list[CallFacts]:
        """The other calls, if the log ends here. They replace those of an earlier answer.

        With `running`, each is `running`, even if it waits. Otherwise it is `unknown` or
        `never-started`, but never the latter if damage may have `hidden` its start.
        """
        calls = [
            replace(self._unanswered(call, hidden=hidden), waits_for=self._wait_of(call))
            for call in self.open
        ]
        calls += self.background.values()
        return [call.as_running() for call in calls] if running else calls

    def _wait_of(self, call: OpenCall) -> Wait:
        if call.id in self.approvals.values() and call is self.open.oldest(call.id):
            return "approval"
        return user_wait(call.tool) if call.started else "start"

    def _facts(
        self,
        call: OpenCall,
        arguments: Any,
        ending: Ending,
        result_seq: int | None = None,
        files: tuple[FileFacts, ...] = (),
    ) -> CallFacts:
        return CallFacts(
            call.seq,
            call.part,
            call.id,
            call.time,
            self.turn,
            call.tool,
            summarise_call(call.tool, arguments),
            ending,
            result_seq,
            files,
            self.directory,
            call.nested,
        )

    def _unanswered(self, call: OpenCall, *, hidden: bool = False) -> CallFacts:
        ending = UNKNOWN if call.started or hidden else NEVER_STARTED
        return self._facts(call, call.arguments, self.job_endings.get(call.id, ending))

    def _reply(self, event: Event, reply: p.Reply) -> None:
        self.open.announce(event, reply)

    def _call(self, event: Event, call: p.ToolCall) -> None:
        self.open.start(event, call)

    def _approval_asked(self, _: Event, asked: p.ApprovalAsked) -> None:
        self.approvals[asked.id] = asked.call_id

    def _approval_decided(self, _: Event, decided: p.ApprovalDecided) -> None:
        self.approvals.pop(decided.id, None)

    def _result(self, event: Event, result: p.ToolResult) -> None:
        self._answer(event, self.open.answer(event, result.message.source.call_id), result.output)

    def _nested(self, event: Event, nested: p.NestedCall) -> None:
        if call := self.open.start_or_answer(event, nested):
            self._answer(event, call, nested.output)

    def _answer(self, event: Event, call: OpenCall, output: p.ToolOutput) -> None:
        job_ending = self.job_endings.pop(call.id, None)
        kind, arguments = tool_kind(call.tool), parse_arguments(call.arguments)
        ending, worker = self._ending(call, output, job_ending)
        if not call.tool and ending.outcome == "ok":  # each tool words its failures its own way
            ending = UNKNOWN
        files: tuple[FileFacts, ...] = ()
        if kind != "shell":
            edits = edits_of(call.tool, arguments, output, self.directory)
            files = tuple(edit.facts() for edit in edits)
        facts = self._facts(call, arguments, ending, event.seq, files)
        if worker is None:
            self.settled.append(facts)
        elif job_ending:
            self.settled.append(replace(facts, ending=job_ending, background=True))
        else:
            self._settle(worker, UNKNOWN)  # before v4, job ids start over with each process
            self.background[worker] = replace(facts, ending=UNKNOWN, background=True)
        if kind == "job-output" and isinstance(arguments, dict):
            self._settle(as_text(arguments.get("job_id")), outcomes.reported_job_ending(output))

    def _ending(
        self, call: OpenCall, output: p.ToolOutput, job_ending: Ending | None
    ) -> tuple[Ending, str | None]:
        """How the call ended, and the id of any job or subagent that carries on with it."""
        ending = outcomes.ending_of(call.tool, output)
        if not (ending is RUNNING or job_ending or self.children or self.workflows):
            return ending, None
        agent = outcomes.started_agent(output)
        if agent and (ending is RUNNING or agent in self.children):
            return ending, self.children.get(agent.rpartition("/")[2], agent)
        if job_ending and job_ending.exit_code == 0 and ending.failure == "exit":
            return job_ending, None  # the marker was the command's own last line
        if ending is RUNNING:
            return ending, outcomes.started_job(output)
        if job_ending and ending.outcome == "ok":
            return job_ending, None
        return self._with_workflow(call.seq, ending), None

    def _with_workflow(self, call_seq: int, ending: Ending) -> Ending:
        """A workflow that ran to its end has still failed if one of its agents did."""
        for run_id, workflow in list(self.workflows.items()):
            if workflow.call_seq == call_seq:
                del self.workflows[run_id]
                if workflow.failure and ending.outcome == "ok":
                    return workflow.failure
        return ending

    def _settle(self, worker: str, ending: Ending | None) -> None:
        if ending and (call := self.background.pop(worker, None)):
            self.settled.append(replace(call, ending=self._with_workflow(call.seq, ending)))

    def _job_settled(self, _: Event, job: p.JobSettled) -> None:
        ending = outcomes.job_ending(job.status, job.detail)
        if job.job_id in self.background:
            self._settle(job.job_id, ending)
        elif ending and (call := job.tool_call) and len(self.open.by_id.get(call.call_id, ())) == 1:
            self.job_endings[call.call_id] = ending

    def _message(self, _: Event, message: p.Message) -> None:
        if message.source.kind == "subagent-settled":
            self._settle(message.source.sender_session_id, outcomes.agent_ending(message))
        elif message.source.kind == "tool-jobs" and (notice := outcomes.notice_of_job(message)):
            self._settle(*notice)

    def _queued(self, event: Event, splice: p.InboxSplice) -> None:
        """A queued notice tells how a job ended, even if the agent never gets to read it."""
        for message in splice.inserted:
            self._message(event, message)

    def _child(self, _: Event, child: p.ChildListed) -> None:
        self.children[child.child_id] = self.children[child.name or child.child_id] = child.child_id

    def _workflow(self, event: Event, progress: p.WorkflowProgress) -> None:
        if event.type.endswith("run-start"):
            self._start_workflow(progress.run_id)
        elif workflow := self.workflows.get(progress.run_id):
            if event.type.endswith("agent-start"):
                workflow.labels[progress.seq] = progress.label
            elif event.type.endswith("agent-end"):
                label = workflow.labels.pop(progress.seq, "")
                if progress.outcome == "failed" and not workflow.failure:
                    workflow.failure = Ending("failed", "agent", label)
            elif (ending := outcomes.stop_ending(progress.stop_reason)).outcome == "failed":
                workflow.failure = workflow.failure or ending

    def _start_workflow(self, run_id: str) -> None:
        """A run does not name its call, so it is paired with the oldest one that has none yet."""
        taken = {workflow.call_seq for workflow in self.workflows.values()}
        calls = [call for call in self.open if call.started and call.seq not in taken]
        seqs = [call.seq for call in calls if tool_kind(call.tool) == "workflow"]
        if seqs:
            self.workflows[run_id] = _Workflow(min(seqs))

    def _close_step(self, *_: object) -> None:
        if self.open.by_id or self.approvals or self.children:
            self.settled += map(self._unanswered, self.open)
            self.open, self.approvals, self.job_endings, self.children = OpenCalls(), {}, {}, {}

    def _turn_start(self, _: Event, start: p.TurnStart) -> None:
        self._close_step()
        self.turn = p.storable(start.turn)

    def _end_background_work(self, *_: object) -> None:
        """Another process has taken the log up, and the jobs of the earlier one are gone."""
        for worker in list(self.background):
            self._settle(worker, UNKNOWN)

    def _change_directory(self, _: Event, change: p.DirectoryChange) -> None:
        self.directory = change.cwd or self.directory


_HANDLERS: dict[type, Callable[[CallTracker, Event, Any], None]] = {
    p.Reply: CallTracker._reply,
    p.ToolCall: CallTracker._call,
    p.ToolResult: CallTracker._result,
    p.NestedCall: CallTracker._nested,
    p.ApprovalAsked: CallTracker._approval_asked,
    p.ApprovalDecided: CallTracker._approval_decided,
    p.JobSettled: CallTracker._job_settled,
    p.Message: CallTracker._message,
    p.InboxSplice: CallTracker._queued,
    p.ChildListed: CallTracker._child,
    p.WorkflowProgress: CallTracker._workflow,
    p.StepEnd: CallTracker._close_step,
    p.TurnEnd: CallTracker._close_step,
    p.TurnStart: CallTracker._turn_start,
    p.EndSeed: CallTracker._end_background_work,
    p.DirectoryChange: CallTracker._change_directory,
}
