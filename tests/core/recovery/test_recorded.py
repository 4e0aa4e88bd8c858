"""Against the real harness, and stores that it wrote."""

import json
import shutil

import pytest

from tests.core.recovery.cases import report_on, reports
from tests.core.recovery.test_opening import TAILS, handled, kept
from tests.reference import Peer, PeerError

STORES = (
    "jsonl-v0",
    "jsonl-v0-torn",
    "jsonl-v3",
    "jsonl-v4",
    "jsonl-v4-torn",
    "sqlite-15",
    "sqlite-17",
)
REFUSALS = {
    "two-writers": "numbering",
    "plugin-events": "unknown-type",
    "migration-refused": "conversion",
    "nul-tail": "framing",
    "zeroed-file": "header",
    "single-frame": "framing",
    "empty-call-id": "conversion invalid-event request",
    "awkward-text": "request",
    "newer-format": "newer-format",
    "copied-folder": "duplicate-id",
}


def without_notice(event):
    if event["type"] == "tool/result":
        block = event["data"]["message"]["content"][0]
        assert block.get("content", [block])[0].pop("text")
    return event


@pytest.mark.parametrize("store", STORES)
def test_closers_equal_those_that_the_harness_wrote(reference, store):
    twins, compared = reports(reference / f"corpus/{store}-repaired"), 0
    for id, report in reports(reference / f"corpus/{store}-crashed").items():
        added = [event.to_dict() for event in twins[id].now.events_from(report.kept)]
        written = added[: [event["type"] for event in added].index("session/end-seed")]
        ours = [without_notice(closer.to_dict()) for closer in report.closers]
        assert ours == [*map(without_notice, written)]
        assert (len(twins[id].crashes), twins[id].closers) == (bool(ours), [])
        compared += len(ours)
    assert compared >= 2


def test_the_harness_own_stores_are_not_called_refused(reference):
    for home in (reference / "corpus").glob("*/"):
        for report in reports(home).values():
            old_subagent = report.info.header.version == 0 and report.info.header.origin
            expected = ["conversion"] if old_subagent and report.container != "sqlite" else []
            assert ([cause.kind for _, cause in report.refusals], report.faults) == (expected, [])


def test_each_reported_kind_of_damage_is_explained(reference):
    for case, expected in json.loads((reference / "damaged/expected.json").read_bytes()).items():
        found = reports(reference / "damaged" / case)
        causes = {cause.kind for _, cause in found.pop(expected["session_id"]).refusals}
        assert causes - {"wrong-folder"} == set(REFUSALS.get(case, "").split())
        assert [neighbour.refusals for neighbour in found.values()] == [[]]


def test_handled_plain_logs_fare_as_in_the_harness(reference, tmp_path):
    root = tmp_path / "sessions"
    for case in TAILS:
        shutil.rmtree(root, ignore_errors=True)
        handled(root, case, version=0)
        report = report_on(root)
        with Peer("--jsonl", root, "--store-config", '{"compression":"none"}') as peer:
            if kept(report) is None:
                with pytest.raises(PeerError):
                    peer.call("load", sessionId="session-a")
            else:
                events = peer.call("load", sessionId="session-a")["events"]
                assert events[report.kept :] == [closer.to_dict() for closer in report.closers]
