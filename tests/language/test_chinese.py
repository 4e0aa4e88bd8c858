"""No English is left on the screens or in what the commands print."""

import json
import re
import subprocess
import sys
from pathlib import Path

from tests.builders import Session

COMMANDS = [
    *("list", "calls", "usage", "usage --by session", "inspect", "repair", "index"),
    *("search 缓存", "search 缓存 --session 1", "search 没有", "show 9", "history 甲"),
    *(f"{command} {id}" for command in ("show", "inspect", "diff") for id in "1234"),
    *("export 1", "export 3", "resume 4"),
]
ROUTES = ["question_mark escape f 一 enter enter 2 4 5 1 e escape ctrl+p", "slash 缓", "u 6", "I"]
ROUTES += ["f 中 断 enter i", "f 三 enter enter i"]
NOT_ENGLISH = """
    dsh tui bash edit write grep todo_write deepseek v4 flash model UTC md
    enter esc tab shift ctrl space home end pgup pgdn f1 F2 F3 F4
"""


def make_sessions(root):
    def session(id, title):
        return Session(id, cwd="/商店").title(title)

    edit = {"file_path": "/商店/甲", "old_string": "旧", "new_string": "新"}
    first = session("1", "一").begin("缓存").reply("好", reasoning="想").next_step()
    first.tool("bash", {"command": "跑"}, "坏", is_error=True)
    first.tool("write", {"file_path": "/商店/甲", "content": "旧"}, "好").tool("edit", edit, "好")
    first.tool("grep", {"pattern": "旧", "path": "乙"}, "甲")
    first.tool("todo_write", {"todos": [{"content": "查", "status": "completed"}]}, "好")
    first.end().compact("摘要").turn("再来", "好").save(root)
    call = ("7", "bash", {"command": "跑"})
    session("2", "二").begin("缓存").reply(calls=[call]).call(*call).save(root)
    gap = session("3", "三").turn("缓存", "好").turn("再来", "好")
    del gap.events[-4]
    gap.save(root)
    session("4", "四").save(root).write_bytes(bytes(100))


def test_no_english_is_left(tmp_path):
    make_sessions(store := tmp_path / "sessions")
    commands = [f"{command} --store '{store}'" for command in COMMANDS]
    tour = subprocess.run(
        [sys.executable, "-m", "tests.language.tour"],
        input=json.dumps([str(store), commands, ROUTES]),
        cwd=Path(__file__).parents[2],
        capture_output=True,
        text=True,
        check=False,
    )
    assert tour.returncode == 0, tour.stderr
    texts, left = json.loads(tour.stdout), {}
    for place, text in texts.items():
        for line in text.splitlines():
            # Not commands to type, paths, event types, search fields or code.
            prose = re.sub(
                r'dsh-tui [ -~]*|\S*[/\\]\S*|\w+:\S*|```\w+|"\w+"', "", line, flags=re.ASCII
            )
            prose = re.sub(r"‹user› +\w+", "", prose)  # on Windows, the store lies in a home
            for word in {*re.findall(r"[A-Za-z]\w+", prose, re.ASCII)} - {*NOT_ENGLISH.split()}:
                left.setdefault(word, (place[:30], " ".join(line.split())))
    assert not left, "\n".join(f"{word}: {place}" for word, place in left.items())
    assert "序号应为" in texts[f"show 3 --store '{store}'"]
    assert "诊断 · 二" in texts["f 中 断 enter i"], "a state is typed as it is shown"
