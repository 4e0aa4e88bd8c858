"""Stores of faulty sessions, put together from the reference material."""

import json
import random
import shutil
from contextlib import closing
from pathlib import Path

from dsh_tui.core import apply_repairs, open_store, plan_repairs, undo_repairs, write_repairs
from tests.core.repair import damage

RECORDED = ("jsonl-v4", "jsonl-v4", "jsonl-v4-repaired", "jsonl-v3", "jsonl-v0", "jsonl-v0-crashed")


def copy_writable(source, target):
    shutil.copytree(source, target, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for path in (Path(target), *Path(target).rglob("*")):
        path.chmod(0o700)
    return Path(target)


def add_damaged(reference, root, seed, count, *, compressed=True):
    """Damaged copies of recorded sessions. Returns, by id, what can still be read of each."""
    rng, speech = random.Random(seed), {}
    logs = [
        log
        for store in RECORDED
        for log in sorted((reference / "corpus" / store).glob("sessions/*/*/*.zstd"))
        if log.stat().st_size < 60_000
    ]
    for number in range(count):
        log, id = rng.choice(logs), f"damaged-{seed}-{number}"
        lines = damage.with_id(damage.text_of(log.read_bytes()), id)
        if json.loads(lines[0]).get("origin"):  # the harness reaches a subagent through its parent
            lines[0] = lines[0].replace(b',"origin":"subagent"', b"")
        data = damage.damaged(lines, rng, compressed=compressed)
        path = root / log.parents[1].name / id / (log.name if compressed else log.stem)
        path.parent.mkdir(parents=True)
        path.write_bytes(data)
        speech[id] = damage.readable_speech(data)
    return speech


def _on_store(action):
    def run(path, *arguments, **options):
        with closing(open_store(path)) as store:
            return {one.id: one for one in action(store, *arguments, **options)}

    return run


plan, apply, write, undo = map(
    _on_store, (plan_repairs, apply_repairs, write_repairs, undo_repairs)
)


def contents(folder):
    """Every name and byte below `folder`."""
    return {
        str(path.relative_to(folder)): path.is_file() and path.read_bytes()
        for path in Path(folder).rglob("*")
    }
