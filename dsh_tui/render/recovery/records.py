"""Reports as JSON."""

import shlex
from collections.abc import Iterator

import msgspec

from ...core.log import jsontext
from ...core.log.model import Json, expand
from ...core.recovery.causes import Cause
from ...core.recovery.flaws import JUDGED_RELEASE, Flaw
from ...core.recovery.report import RecoveryReport
from ...core.recovery.verdict import verdict_of
from ...core.transcript.calls import arguments_of
from ...core.transcript.items import QueuedPrompt
from ...core.transcript.stream import streamed_blocks
from ..safe import safe_json


def stranded_lines(report: RecoveryReport) -> Iterator[bytes]:
    """JSON Lines, in stored order. Seqs may repeat or skip."""
    for event in expand(report.findings.stranded):
        yield safe_json(jsontext.dumps(event.to_dict()).decode()).encode() + b"\n"


def _refusal_record(flaw: Flaw, cause: Cause) -> Json:
    record = {"kind": cause.kind, "detail": cause.detail, "remedy": cause.remedy, "seq": flaw.seq}
    return record | {"needsRelease": flaw.release}


def report_record(report: RecoveryReport) -> Json:
    info, verdict, damage = report.info, verdict_of(report), report.findings.damage
    streams = (item for item in report.unsent if item.kind == "stream")
    return {
        "id": info.id,
        "path": info.entry.path,
        "state": info.state,
        "certain": info.certain,
        "events": report.now.events,
        "release": JUDGED_RELEASE,
        "verdict": f"{verdict.headline} {verdict.meaning}",
        "nextStep": " ".join([verdict.next_step, shlex.join(verdict.command)]).rstrip(),
        "damage": damage and {"file": info.entry.path, **msgspec.structs.asdict(damage)},
        "stranded": report.stranded_events,
        "dropped": report.dropped,
        "closers": [closer.to_dict() for closer in report.closers],
        "calls": [
            {
                "outcome": outcome,
                "seq": (call.started or call.events[0]).seq,
                "name": call.name,
                "arguments": arguments_of(call),
            }
            for outcome, calls in report.calls.items()
            for call in calls
        ],
        "partialReply": [block for item in streams for block in streamed_blocks(item.events)],
        "undelivered": [
            item.message.text() for item in report.unsent if isinstance(item, QueuedPrompt)
        ],
        "unfinished": [event.to_dict() for event in report.unfinished],
        "children": [{"id": child.id, "state": child.state} for child in report.children],
        "refusals": [_refusal_record(flaw, cause) for flaw, cause in report.refusals],
        "repair": report.repair,
        "notes": report.notes,
        "earlierCrashes": [{"turn": one.turn, "seq": one.end.seq} for one in report.crashes],
    }
