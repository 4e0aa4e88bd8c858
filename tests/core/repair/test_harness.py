"""The verdict and the repair, judged by the real harness. Each test judges one large root."""

import json
import os
import shutil
from contextlib import closing

import zstandard

from dsh_tui.core import SqlitePersistence, open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.recovery.refusal import refusals_of
from dsh_tui.core.stores.jsonl.naming import unescape
from tests import harness
from tests.builders import frame
from tests.core.recovery.cases import crashed, surveyed
from tests.core.repair import damage
from tests.core.repair.stores import add_damaged, apply, copy_writable, plan, write

SEED = int(os.environ.get("DAMAGE_SEED", "2027"))
DAMAGED_LOGS = int(os.environ.get("DAMAGED_LOGS", "60"))


def recorded_verdicts(reference):
    lines = (reference / "refused/verdicts.jsonl").read_text(encoding="utf-8").splitlines()
    return [json.loads(line) for line in lines]


def test_the_verdict_agrees_with_what_the_harness_said(reference):
    verdicts = recorded_verdicts(reference)
    for name in {verdict["store"] for verdict in verdicts}:
        survey, attention = surveyed(reference / "refused" / name)
        refused = {info.id for info in attention if survey.flaws_of(info.key)}
        own = [verdict for verdict in verdicts if verdict["store"] == name]
        assert bool(survey.faults) == (not own[0]["listable"])
        faulty = {one["id"].removesuffix(".bak") for one in own if not harness.is_sound(one)}
        # The harness's list does not show the one that lies directly in a project folder.
        assert refused - {"v0-flat-layout_"} == faulty - {"neighbour1", "neighbour2"}


def test_one_call_says_why_a_session_would_not_resume(reference):
    def refusals(path):
        with closing(open_store(reference / path)) as store:
            return {
                one.name: refusals_of(one, SessionLog.read(store, one)) for one in store.entries()
            }

    moved = refusals("refused/v4-project-moved")
    assert [cause.kind for cause in moved["v4-project-moved_"].own] == ["wrong-folder"]
    assert (moved["neighbour1"].own, len(moved["neighbour1"].of_root)) == ([], 1)
    side = refusals("newer/side-session").values()
    assert {(len(one.own), one.needs_release) for one in side} == {(0, None), (0, "0.2.3")}


def gather(source, root):
    """Without the healthy neighbours, which several stores share."""
    for folder in source.glob("*/*"):
        target = root / folder.relative_to(source)
        if not (folder.name.startswith("neighbour") or target.exists()):
            shutil.copytree(folder, target)


def with_suffix(data, ids, suffix):
    """The same log with longer ids. Each whole frame stays one, and a torn tail stays torn."""
    frames = []
    while data:
        decompressor = zstandard.ZstdDecompressor().decompressobj()
        text = decompressor.decompress(data)
        if not decompressor.eof:
            break
        for id in ids:
            text = text.replace(f'"{id}"'.encode(), f'"{id}{suffix}"'.encode())
        frames.append(frame(text))
        data = decompressor.unused_data
    return b"".join(frames) + data


def test_the_verdict_agrees_with_the_harness_on_unmended_logs(reference, tmp_path):
    root = tmp_path / "sessions"
    for store in reference.glob("damaged/*/sessions"):
        if store.parent.name != "copied-folder":  # it would break the list for all the others
            copy_writable(store, root)
    # The corpus uses each id in several stores. Plain logs cannot share a root with the rest.
    for store in reference.glob("corpus/*/sessions"):
        ids, suffix = [unescape(one.name) for one in store.glob("*/*")], f"-{store.parent.name}"
        for log in store.glob("*/*/*.jsonl.zstd"):
            folder = root / log.parents[1].name / (log.parent.name + suffix)
            folder.mkdir(parents=True, exist_ok=True)
            (folder / log.name).write_bytes(with_suffix(log.read_bytes(), ids, suffix))
    survey, attention = surveyed(root)
    ours = {info.id for info in attention if survey.flaws_of(info.key)}
    verdicts = harness.judge(root)
    theirs = {id for id, one in verdicts.items() if not harness.is_sound(one)}
    assert {id: verdicts[id]["errors"] for id in ours ^ theirs} == {}
    assert len(verdicts) > 100
    assert len(theirs) >= 10


def test_the_harness_resumes_what_was_repaired(reference, tmp_path):
    root, repaired = tmp_path / "judged/sessions", set()
    stores = [*reference.glob("refused/*/sessions"), *reference.glob("damaged/*/sessions")]
    for number, store in enumerate([*stores, reference / "corpus/jsonl-v0/sessions"]):
        copy = copy_writable(store, tmp_path / f"{number}/sessions")
        repairs = apply(copy)
        assert {id for id, one in repairs.items() if one.status != "repaired"} == (
            set(repairs) if store.parent.name in ("zeroed-file", "newer-format") else set()
        )
        done = {id for id, one in repairs.items() if one.status == "repaired"}
        assert surveyed(copy)[0].faults == []
        for folder in copy.glob("*/*"):
            if folder.name not in done:
                shutil.rmtree(folder)
        gather(copy, root)
        repaired |= done
    for name in ("sqlite-15-crashed", "sqlite-17"):
        write(reference / "corpus" / name, tmp_path / name)
        gather(tmp_path / name, root)
    write(closed_by_our_own_writer(tmp_path / "ours.db"), tmp_path / "ours")
    gather(tmp_path / "ours", root)
    verdicts = harness.judge(root)
    assert len(repaired) > 100
    assert repaired < verdicts.keys()
    assert {id: one["errors"] for id, one in verdicts.items() if not harness.is_sound(one)} == {}


def closed_by_our_own_writer(path):
    crashed(0).save_sqlite(path)
    with closing(SqlitePersistence(path)) as store:
        store.load("session-crashed")
    return path


def test_the_harness_resumes_what_random_damage_left(reference, tmp_path):
    root = tmp_path / "sessions"
    speech = add_damaged(reference, root, SEED, DAMAGED_LOGS)
    repairs = apply(root)
    assert len(repairs) > DAMAGED_LOGS * 0.8
    for repair in repairs.values():
        if repair.status == "repaired":
            assert speech[repair.id] <= damage.speech_in(damage.events_of(root / repair.log))
    assert {one.status for one in plan(root).values()} <= {"hopeless"}
    verdicts = harness.judge(root)
    unsound = {id: one["errors"] for id, one in verdicts.items() if not harness.is_sound(one)}
    assert len(unsound) <= len(repairs) * 0.05, unsound
    # The judge resumes an older log through a fork, which a log with no finished turn cannot have.
    assert [id for id in unsound.keys() - repairs.keys() if "to fork" not in str(unsound[id])] == []
