"""Real writers, killed or side by side. SIGKILL_MOMENTS=200 runs the long version."""

import os
import random
import signal
import subprocess
import sys
import time

import pytest

from tests.core.persistence.support import counter, seqs, sql
from tests.writers import needs_prompt_deletion

MOMENTS = int(os.environ.get("SIGKILL_MOMENTS", "12"))
MODES = ["wal", "delete", "truncate", "persist"]

WRITER = """
import random, sys
from dsh_tui.core.persistence.store import SqlitePersistence

path, mode, id, batches = sys.argv[1:]
sizes = random.Random(id)
print("ready", flush=True)
sys.stdin.readline()
store = SqlitePersistence(path, journal_mode=mode, busy_timeout_ms=120_000)  # for a busy machine
store.create({"version": 0, "id": id, "createdAt": 1})
seq = 0
for _ in range(int(batches)):
    end = seq + sizes.choice([1, 3, 50, 400])
    data = {"end": end, "text": "x" * sizes.choice([10, 700])}
    events = [{"type": "plan/mode", "seq": n, "time": 1, "data": data} for n in range(seq, end)]
    store.append(id, events)
    sys.stdout.write(f"{end}\\n")
    sys.stdout.flush()
    seq = end
"""


def writer(path, mode, id, batches):
    command = [sys.executable, "-c", WRITER, path, mode, id, str(batches)]
    process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, bufsize=0)
    assert process.stdout.readline().strip() == b"ready"
    return process


@pytest.mark.parametrize("mode", MODES)
def test_a_killed_writer_loses_no_acknowledged_batch_and_leaves_no_half(open_store, tmp_path, mode):
    moments = random.Random(mode)
    for number in range(MOMENTS // len(MODES)):
        path, id = tmp_path / f"{number // 3}.db", str(number)
        process = writer(path, mode, id, 10**9)
        process.stdin.write(b"go\n")
        early = number % 6 == 0  # while it makes the database
        output = b"" if early else process.stdout.readline()
        time.sleep(moments.uniform(0, 0.006 if early else 0.06))
        process.kill()
        acknowledged = [0, *map(int, (output + process.communicate()[0]).split())]
        assert process.returncode == (1 if os.name == "nt" else -signal.SIGKILL)
        with open_store(path, journal_mode=mode) as store:
            events = store.load(id).events if store.read_stored_revision(id) else ()
        assert len(events) >= acknowledged[-1]
        assert not events or events[-1].data["end"] == len(events)
        assert counter(path, id) == len({event.data["end"] for event in events})
        assert sql(path, "PRAGMA integrity_check") == [("ok",)]


@pytest.mark.parametrize(
    ("mode", "is_new"),
    [
        ("wal", False),
        pytest.param("wal", True, marks=needs_prompt_deletion),  # it is created with a journal
        pytest.param("delete", True, marks=needs_prompt_deletion),
    ],
)
def test_four_processes_share_a_store_without_a_lock_error(open_store, path, mode, is_new):
    if not is_new:
        open_store(journal_mode=mode).close()
    writers = {id: writer(path, mode, id, 60) for id in "abcd"}
    for process in writers.values():
        process.stdin.write(b"go\n")
    ends = {id: process.communicate()[0].split() for id, process in writers.items()}
    assert [process.returncode for process in writers.values()] == [0] * 4
    for id in writers:
        assert (len(seqs(path, id)), counter(path, id)) == (int(ends[id][-1]), 60)


def run(path, body):
    start = f"""
from dsh_tui.core.persistence.store import SqlitePersistence
store = SqlitePersistence({str(path)!r}, write_batch_max_delay_ms=2**31 - 1)
live = store.sessions.create({{"version": 0, "id": "a", "createdAt": 1}})
"""
    done = subprocess.run([sys.executable, "-c", start + body], capture_output=True, timeout=60)
    assert done.stderr == b""
    return done.stdout.decode()


def test_a_program_that_never_closes_its_store_loses_nothing(path):
    run(path, "live.append('plan/mode', {})")
    assert seqs(path) == [0]


@pytest.mark.skipif(not hasattr(signal, "SIGXFSZ"), reason="needs a file size limit")
def test_a_write_that_the_system_refuses_stays_queued(path):
    body = """
import resource
limits = resource.getrlimit(resource.RLIMIT_FSIZE)
resource.setrlimit(resource.RLIMIT_FSIZE, (200_000, limits[1]))
live.append("plan/mode", "x" * 900_000)
try:
    live.flush()
except Exception as error:
    print(type(error).__name__, store.list())
resource.setrlimit(resource.RLIMIT_FSIZE, limits)
live.flush()
"""
    assert run(path, body) == "StorageError []\n"
    assert (seqs(path), counter(path)) == ([0], 1)
