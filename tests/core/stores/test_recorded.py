"""Against stores that the real harness wrote."""

import gzip
import json
import re
from urllib.parse import unquote

import pytest

from dsh_tui.core import open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.catalog.summary import Summary
from dsh_tui.core.log.model import expand
from tests.builders import fingerprint


def logs_in(path):
    store = open_store(path)
    logs = [(entry, SessionLog.read(store, entry)) for entry in store.entries()]
    store.close()
    return {log.header.id if log.header else entry.name: log for entry, log in logs}


def corpus(reference):
    return sorted(path for path in (reference / "corpus").iterdir() if path.is_dir())


def test_every_announced_event_is_read_and_nothing_is_touched(reference):
    compared = 0
    for home in corpus(reference):
        before = fingerprint(home)
        logs = logs_in(home)
        assert fingerprint(home) == before
        torn = "torn-crashed" in home.name
        assert {log.findings.verdict for log in logs.values()} == {"torn" if torn else "ok"}
        for expected in home.glob("expected/*/events.jsonl.gz"):
            stored = [event.to_dict() for event in expand(logs[unquote(expected.parent.name)].rows)]
            for line in gzip.decompress(expected.read_bytes()).splitlines():
                event = json.loads(line)
                if event["seq"] < len(stored) or not torn:
                    assert stored[event["seq"]] == event
                    compared += 1
    assert compared > 10_000


def test_skimming_gives_the_same_summary(reference):
    store = open_store(reference / "corpus/sqlite-15")
    for entry in store.entries():
        skimmed = SessionLog()
        for batch in store.read(entry, skim=True):
            skimmed.absorb(batch)
        whole = SessionLog.read(store, entry)
        assert (skimmed.summary(), skimmed.position) == (whole.summary(), whole.position)
        assert len(skimmed.rows) < len(whole.rows)


def test_public_logs_have_their_published_counts(reference):
    logs = logs_in(reference / "public-logs/sessions")
    table = (reference / "public-logs/README.md").read_text(encoding="utf-8")
    rows = re.findall(r"\| v(\d) \| (\d+) \| (\d+) \| `(.+?)`", table)
    assert len(rows) == len(logs) == 13
    for version, events, turns, id in rows:
        summary = logs[id].summary()
        assert (summary.verdict, summary.turn_open) == ("ok", False)
        found = (summary.header.version, summary.events, summary.turns)
        assert found == (int(version), int(events), int(turns))


@pytest.mark.parametrize(
    ("case", "byte"),
    [("two-writers", 4848), ("torn-frame", 3475), ("nul-tail", 4299), ("zeroed-file", 0)],
)
def test_damage_is_located(reference, case, byte):
    expected = json.loads((reference / "damaged/expected.json").read_bytes())[case]
    summary: Summary = logs_in(reference / "damaged" / case)[expected["session_id"]].summary()
    assert (summary.verdict, summary.events) == (expected["state"], expected["readable_events"])
    assert summary.damage.byte == byte
