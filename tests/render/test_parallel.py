import os
import subprocess
import sys

import pytest

pytestmark = pytest.mark.skipif(not hasattr(os, "fork"), reason="needs fork")

# In a process of its own, since the test run has threads.
SETUP = """
import os
from dsh_tui.render import parallel
def rendered(render, count):
    return parallel.rendered(lambda indexes: "".join(map(render, indexes)), count)
os.sched_getaffinity = lambda _: {0, 1, 2}
parent = os.getpid()
"""


def run(code):
    return subprocess.run([sys.executable, "-c", SETUP + code], capture_output=True, text=True)


def test_workers_keep_the_order_and_print_nothing_twice():
    done = run("""
print("buffered", end=" ")
words = "".join(rendered(lambda at: f"{at} {os.getpid()} ", 5_001)).split()
print(words[::2] == [str(at) for at in range(5_001)], len(set(words[1::2])))
""")
    assert done.stdout == "buffered True 4\n"


def test_the_work_of_a_worker_that_dies_is_not_lost():
    done = run("""
def render(at):
    if at == 1_000 and os.getpid() != parent:
        os._exit(9)
    return f"{at} "
print("".join(rendered(render, 5_000)).split() == [str(at) for at in range(5_000)])
""")
    assert done.stdout == "True\n"


def test_an_error_in_a_worker_is_raised_once():
    done = run("list(rendered(lambda at: str(1 / (at - 4_000)), 5_000))")
    assert (done.returncode, done.stderr.count("ZeroDivisionError")) == (1, 1)


def test_a_reader_that_stops_ends_the_workers():
    done = run("""
texts = rendered(lambda at: os.write(2, b".") * "x" * 1_000, 100_000)
for _ in range(2):
    next(texts)
texts.close()
try:
    os.wait()
except ChildProcessError:
    print("none left")
""")
    assert done.stdout == "none left\n"
    assert len(done.stderr) < 5_000


def test_a_thread_that_starts_after_the_first_stretch_prevents_a_fork():
    done = run("""
import threading
texts = rendered(lambda at: f"{os.getpid()} ", 5_000)
next(texts)
threading.Thread(target=threading.Event().wait, daemon=True).start()
print(set("".join(texts).split()) == {str(parent)})
""")
    assert done.stdout == "True\n"


def test_ctrl_c_just_as_a_worker_starts_is_handled_once():
    done = run("""
import signal
signal.signal(signal.SIGINT, signal.default_int_handler)  # a background job ignores it
os.setpgid(0, 0)
os.register_at_fork(after_in_child=lambda: os.killpg(0, signal.SIGINT))
try:
    list(rendered(str, 5_000))
except KeyboardInterrupt:
    print("stopped")
""")
    assert (done.stdout, done.stderr) == ("stopped\n", "")


def test_it_works_where_the_ends_of_children_are_ignored():
    done = run("""
import signal
signal.signal(signal.SIGCHLD, signal.SIG_IGN)
print(len("".join(rendered(lambda at: "x", 5_000))))
""")
    assert done.stdout == "5000\n"
