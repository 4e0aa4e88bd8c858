"""Logs that are sound as JSON and odd in their values, which changed bytes seldom make."""

import copy
import json
import os
import random
import sys

import pytest

from dsh_tui.core import open_store
from tests.builders import Session
from tests.cli.running import records
from tests.core.stores.samples import chat, packed
from tests.fuzz.exercise import exercise_file

ODD_VALUES = [
    *(None, True, "", "\ud83d", "\0", "\x1b[2J", "缓存" * 300, [], {}, [[]], [None], {"a": None}),
    *(-1, 0, 0.5, 1e308, 2**53 - 1, 1 - 2**53, 2**63, -(2**63) - 1, 10**40),
]


def rows_of(version):
    session = chat(version, turns=1).title("t").compact("s").begin("go")
    edit = {"file_path": "a.py", "old_string": "a", "new_string": "b"}
    diffs = {"diffs": [{"path": "a.py", "oldText": "a", "newText": "b"}]}
    session.tool("edit", edit, "ok", meta=diffs).reply(calls=[("c", "bash", {"command": "make"})])
    session.call("c", "bash", {"command": "make"}).add("approval/asked", {"id": "a"})
    for event in session.events:
        if event["type"] == "assistant/message":
            event["data"]["usage"] = {"inputTokens": 5, "outputTokens": 7}
    return [
        {"type": "session", **session.header},
        *session.events,
        packed(len(session.events), "ab"),
    ]


def places(value):
    """Each container in `value`, with each of its keys."""
    if isinstance(value, dict | list):
        for key in value if isinstance(value, dict) else range(len(value)):
            yield value, key
            yield from places(value[key])


@pytest.mark.parametrize("version", [0, 4])
def test_odd_values_are_read_indexed_and_printed(tmp_path, version):
    sound, path = rows_of(version), tmp_path / "log.jsonl"
    for seed in range(int(os.environ.get("FUZZ_ROUNDS", "60"))):
        chance, rows = random.Random(seed), copy.deepcopy(sound)
        inside = [place for row in rows for place in places(row.get("data"))]
        envelope = [place for row in rows for place in places(row)]
        for container, key in (*chance.sample(inside, 12), chance.choice(envelope)):
            container[key] = copy.deepcopy(chance.choice(ODD_VALUES))
        path.write_text("".join(f"{json.dumps(row)}\n" for row in rows))
        assert exercise_file(path, indexed=True), seed


@pytest.mark.skipif(sys.platform != "linux", reason="other systems take only Unicode file names")
def test_names_that_are_not_utf8_cost_nothing(tmp_path):
    gbk = os.fsdecode("备份".encode("gbk"))
    root = tmp_path / gbk
    Session("a").turn("needle").save(root / "sessions")
    Session("b", version=0).turn("needle").save_sqlite(root / "sessions.db")
    (root / f"sessions/{gbk}.jsonl").write_bytes(Session("c").turn("needle").text())
    assert exercise_file(root, open_store(root))
    for _ in ("first index", "from the index"):
        assert sorted(one["id"] for one in records("list", "--store", root)) == ["a", "b", "c"]
        assert len(records("search", "needle", "--store", root)) == 3
    assert records("inspect", "c", "--store", root)
