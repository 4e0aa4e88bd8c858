"""Outcomes, files, tokens and families in the reference material, against its right results."""

import json
import re
import shutil
from contextlib import closing

import pytest
import zstandard

from dsh_tui.core import SessionQuery, open_store
from tests.cli.running import records


@pytest.fixture
def ask(reference, tmp_path):
    """The records of a command, run on a copy of a store."""

    def run(command, store, *options):
        if not (copy := tmp_path / store).exists():
            shutil.copytree(reference / store, copy)
        return records(command, "--store", copy, *options)

    return run


def files(calls):
    found = (file for call in reversed(calls) for file in call["files"])
    return [
        (
            one["path"].removeprefix("/home/dev/projects/shop/"),
            one["change"],
            one["added"],
            one["removed"],
        )
        for one in found
    ]


def failures(calls):
    failed = (call for call in reversed(calls) if call["outcome"] == "failed")
    return [(one["summary"], one["exitCode"] or one["detail"] or one["failure"]) for one in failed]


def test_outcomes(ask):
    calls = ask("calls", "cases/outcomes")
    assert {call["outcome"] for call in calls} == {"ok", "failed"}
    assert failures(calls) == [
        *[("control", 1), ("persistent-exit1", 1), ("persistent-timeout", "timeout")],
        *[("persistent-shell-exit", 3), ("spilled-exit1", 1), ("promoted-then-exit2", 2)],
        *[("bash-1", 2), ("timeout", "timeout"), ("https://example.invalid/x", "404")],
        *[("d", "agent"), ("audit", "scan"), ("x", "ABORTED")],
    ]
    assert failures(ask("calls", "cases/failure-shown-as-success")) == [
        *[("make test", 2), ("make build", 1), ("bash-2", 1), ("set -e; false", 1)],
        ("make lint", 3),
    ]


def test_files(ask):
    calls = ask("calls", "cases/changed-files")
    assert files(calls) == [
        *[("/p/src/a.py", "modified", 1, 1)] * 2,
        ("/p/web/src/a.py", "modified", 1, 1),
        ("/p/web/same.txt", "modified", None, None),
        ("/p/web/pkg/__init__.py", "created", 0, 0),
        ("/p/web/blank.py", "modified", 1, 0),
        ("/p/big.py", "read", 0, 0),
    ]
    assert calls[0]["files"][0]["partial"] == {"first": 1, "last": 2, "total": 9000}
    assert files(ask("calls", "cases/apply-patch")) == [("tax.py", "modified", 1, 1)]
    assert files(ask("calls", "newer/apply-patch", "--tool", "apply_patch")) == [
        *[
            ("docs/new.md", "created", 2, 0),
            ("a.txt", "modified", 2, 2),
            ("old.txt", "deleted", 0, 1),
        ],
        *[("to.txt", "moved", 1, 1), ("b.txt", "modified", 1, 1), ("e.txt", "modified", 1, 1)],
    ]
    [written] = files(ask("calls", "newer/new-events", "--file", "rate.txt"))
    assert written[0] == ".agents/worktrees/tax/rate.txt"


@pytest.mark.parametrize(
    ("case", "key", "expected"),
    [
        ("compaction-tokens", "tokens", {"compacted": 6000}),
        ("fork-tokens", "tokens", {"parent": 2000, "fork": 50}),
        ("subagent-tokens", "tokens", {"lead": 220, "helper": 50_000}),
        ("served-model", "model", {"models": "big-model-2"}),
    ],
)
def test_usage(ask, case, key, expected):
    assert {one["id"]: one[key] for one in ask("list", f"cases/{case}")} == expected


def test_blank_sessions_come_last(ask):
    assert [one["empty"] for one in ask("list", "cases/blank-sessions")] == [False, *[True] * 3]


@pytest.mark.parametrize(
    ("case", "cwd", "expected"),
    [
        ("drive-letter-case", r"D:\Code\shop", {"upper", "lower", "slash"}),
        ("wsl-paths", "/home/dev/shop", {"unc"}),
        ("wsl-paths", "/mnt/c/Users/dev/shop", {"win"}),
    ],
)
def test_spellings_of_one_project(ask, case, cwd, expected):
    assert {one["id"] for one in ask("list", f"cases/{case}", "--cwd", cwd)} == expected


@pytest.mark.parametrize(
    "store",
    [
        *("upstream", "parentless-forks", "side-session", "new-events", "apply-patch"),
        *("segments-1", "segments-2", "segments-3"),
    ],
)
def test_own_tokens_and_sources_after_newer_releases(ask, reference, store):
    sessions = json.loads((reference / "newer/expected.json").read_bytes())[store]
    listed = {one["id"]: one for one in ask("list", f"newer/{store}")}
    for expected in sessions.values():
        record = listed[expected["id"]]
        usage = {
            key.replace("_r", "R").replace("_w", "W"): n
            for key, n in expected["own_tokens"].items()
        }
        source = sessions[expected["source"]]["id"] if "source" in expected else None
        assert (record["usage"], record["source"] or record["parentSession"]) == (usage, source)


def test_a_forked_subagent_is_listed_by_its_task_and_keeps_its_logged_title(
    ask, reference, tmp_path
):
    expected = json.loads((reference / "newer/expected.json").read_bytes())["upstream"]
    child = expected["subagent-human-message/child"]
    titles = {one["id"]: one["title"] for one in ask("list", "newer/upstream")}
    assert titles[child["id"]] == "Identify direct human messages"
    store = open_store(tmp_path / "newer/upstream")
    with closing(store), SessionQuery(store, index=":memory:") as query:
        for session in expected.values():
            assert query.read_title(session["id"]).title == session["title"]


def test_the_failed_commands_of_real_runs(ask, reference):
    expected = []
    for log in (reference / "relevance/runs").glob("sessions/*/*/session.*zstd"):
        with zstandard.open(log) as unpacked:
            text = iter(unpacked.read().decode().split("\n"))
            id = json.loads(next(text))["id"]
            for event in (json.loads(line) for line in text if "[exit code: " in line):
                output = event["data"]["message"]["content"][-1].get("text", "")
                if code := re.search(r"\[exit code: (-?\d+)\]\Z", output):
                    expected.append((id, event["seq"], int(code[1])))
    found = ask("calls", "relevance/runs", "--failed")
    assert len(expected) == 1438
    assert sorted((one["sessionId"], one["resultSeq"], one["exitCode"]) for one in found) == sorted(
        expected
    )
