"""Made-up sessions for the tests of the transcript and of all that presents it."""

from contextlib import closing

from dsh_tui.core import open_store
from dsh_tui.core.transcript.session import OpenSession
from tests.builders import Session, text_block

ANSWER = """## Fixed

Ties were rounded to the **even** cent by `quantize`. 金额现在一律四舍五入，与发票保持一致。

```python
return gross.quantize(CENT, rounding=ROUND_HALF_UP)  # like invoices
```

| Net | 含税 | Now |
|---|--:|---|
| 4.10 | 5.125 | 5.13 |

- Both tests pass
- Old orders are *not* changed
"""
FAILING = "collected 2\n\x1b[31mFAILED\x1b[0m test_tie\n1 failed\n[exit code: 1]"
HOSTILE = (
    "[/tmp] [bold]x \x1b]52;c;QQ==\x07 \x1b[2J \x9b31m \u202e &#x202e; &#27;[5m \ud83d "
    "<script>alert(1)</script> ![x](http://example.invalid/x.png) [y](javascript:alert(1))\n```"
)


def moment(session, root):
    with closing(open_store(session.save(root))) as store:
        return OpenSession.read(store, store.entries()[0]).now


def kinds(now):
    return [item.kind for item in now.timeline]


def queue(session, text):
    message = session.message("user", [text_block(text)], {"kind": "user"})
    splice = {"target": "next-turn", "start": 0, "inserted": [message]}
    session.add("agent/inbox/spliced", splice)
    return message


def chunk(session, text, kind="text-delta", index=0):
    piece = {"type": kind, "index": index, "text": text}
    return session.add("assistant/chunk", {**session.at, "chunk": piece})


def nested(session, name, arguments, output):
    ids = {"rootCallId": "outer", "parentCallId": "outer", "subCallId": "outer:1"}
    start = {**ids, "name": name, "arguments": arguments}
    session.add("tool/ptc-dispatch-start", start)
    return session.add("tool/ptc-dispatch", {**start, "content": [text_block(output)]})


def showcase(id="session-shop", version=4):
    """English and Chinese, with a failure, an edit, a compaction and a crash."""
    session = Session(id, version).title("Fix cart rounding 修复舍入")
    session.begin("Totals are off by a cent with three items.")
    session.say("Money is always Decimal.", {"kind": "agent-instructions"})
    session.reply("I will run the tests first.", "A tie may round to even.").next_step()
    session.tool("bash", {"command": "pytest tests/test_cart.py"}, FAILING)
    hunk = {
        "path": "cart.py",
        "oldText": "def total():\n    return 1",
        "newText": "def total():\n    return 2",
    }
    edit = {"file_path": "cart.py", "old_string": "1", "new_string": "2"}
    session.tool("edit", edit, "Updated.", meta={"diffs": [hunk]})
    session.reply(ANSWER).end().compact("The rounding of ties is fixed.")
    session.begin("请把这次修改写进变更日志，并且检查一下订单服务里的缓存是否也有同样的舍入问题。")
    todos = [
        {"content": "写变更日志", "status": "completed"},
        {"content": "检查缓存", "status": "pending"},
    ]
    session.tool("todo_write", {"todos": todos}, "Updated todo list.")
    listing = '<path>缓存.py</path>\n<content>\n7: def 缓存(key):\n8:     return "分"\n</content>'
    session.tool("read", {"file_path": "缓存.py"}, listing)
    migrate, check = ("c1", "bash", {"command": "./migrate"}), ("c2", "grep", {"pattern": "round"})
    return session.reply("缓存里也有，我先迁移数据。", calls=[migrate, check]).call(*migrate)


def hostile():
    """The same dangerous text in every place that shows any."""
    session = Session("session-hostile", cwd="/x/[/b]\x1b[2J").title(HOSTILE).begin(HOSTILE)
    session.say(HOSTILE, {"kind": HOSTILE}).reply(HOSTILE, HOSTILE).next_step()
    session.reply(f"| a |\n|---|\n| {HOSTILE[:60]} |\n\n```{HOSTILE[:40]}\n{HOSTILE}").next_step()
    session.tool(HOSTILE, {HOSTILE: HOSTILE, "prompt": HOSTILE}, HOSTILE)
    session.tool("bash", {"command": HOSTILE}, f"\x1b[8;31m{HOSTILE}")
    session.tool("write", {"file_path": HOSTILE, "content": HOSTILE}, HOSTILE)
    session.tool("todo_write", {"todos": [{"content": HOSTILE, "status": HOSTILE}]}, HOSTILE)
    session.add(HOSTILE[:40], {HOSTILE: HOSTILE}).add("sandbox/mode", {"mode": HOSTILE})
    return session.end("error", error={"message": HOSTILE, "code": HOSTILE}).compact(HOSTILE)


def unsafe_in(text):
    return {one for one in text if one in "\x1b\x07\x9b\u202e\ud83d"}
