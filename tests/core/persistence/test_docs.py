import os
import re
import sys
from pathlib import Path

from tests.terminal import Terminal

PAGE = Path(__file__).parents[3] / "docs/python-persistence.md"
*EXAMPLES, HOSTING = re.findall(r"(?s)```python\n(.*?)```", PAGE.read_text(encoding="utf-8"))


def test_the_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in EXAMPLES:
        exec(example, {})
    assert sorted(os.listdir()) == ["adopted.db", "live.db", "sessions.db"]


def test_the_hosting_example_shows_its_live_session(tmp_path):
    with Terminal(sys.executable, "-c", HOSTING, cwd=tmp_path) as terminal:
        terminal.wait_for("Hello from Python")
        terminal.send("q")
        assert terminal.wait_for_exit() == 0
