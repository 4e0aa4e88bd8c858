"""Secrets planted at random places of a log, of which no export may hold a piece."""

import html
import io
import json
import random
import re
import zipfile
from contextlib import closing
from itertools import pairwise

import pytest

from dsh_tui.core import Bundle, open_store
from dsh_tui.render.export import FORMATS, export
from tests.builders import Session, dumps, text_block
from tests.core.sharing.made_up import made_up, pieces_in
from tests.core.transcript.samples import chunk, nested, queue


def cut_up(text, chance):
    cuts = [0]
    while cuts[-1] < len(text):
        cuts.append(cuts[-1] + chance.randint(1, 9))
    return [text[start:end] for start, end in pairwise(cuts)]


def stream(session, text, chance, settles=None):
    """As its format streams: single chunks and packed rows in v0, else inside one event."""
    kind = chance.choice(["text", "reasoning", "tool-call"])
    text = dumps({"command": text}).decode() if kind == "tool-call" else text
    texts = cut_up(text, chance)
    run = {"index": 0, "dt": [0] * (len(texts) - 1)}
    run |= {"id": "c", "name": "bash", "args": texts} if kind == "tool-call" else {"texts": texts}
    if session.version:
        entry = {"type": f"{kind}-chunks", "time0": session.time, **run}
        session.add("assistant/attempt", {**session.at, "stream": [entry]})
    elif kind != "tool-call" and chance.random() < 0.5:
        for one in texts:
            chunk(session, one, f"{kind}-delta")
    else:
        row = {"type": f"{kind}-chunks", "seq0": len(session.events), "time0": session.time}
        session.events += [row | {"data": session.at | run}, *[None] * (len(texts) - 1)]
    return session.reply(settles).next_step() if settles else session.next_step()


def listing(session, text, _):
    lines = [{"number": at, "text": line} for at, line in enumerate(text.split("\n"), 1)]
    body = "\n".join(f"{line['number']}: {line['text']}" for line in lines)
    output = f"<path>a.py</path>\n<type>file</type>\n<content>\n{body}\n</content>"
    whole = session.say(text)  # line numbers would hide from any rule what spans two lines
    return whole.tool("read", {"file_path": "a.py"}, output, meta={"lines": lines})


def upload(session, text, _):
    file = {"attachmentId": "sha256:" + "ab" * 32, "name": text, "bytes": 1}
    blocks = [text_block("See"), {"type": "file", "attachment": file}]
    message = session.message("user", blocks, {"kind": "user"})
    return session.add("user/message", message, surfaceOp="append")


PLACES = [
    lambda s, text, _: s.say(text),
    lambda s, text, _: s.reply(text).next_step(),
    lambda s, text, _: s.reply(f"**So**:\n```python\n{text}\n```").next_step(),
    lambda s, text, _: s.reply("Hm", reasoning=text).next_step(),
    lambda s, text, _: s.title(text),
    lambda s, text, _: s.tool("bash", {"command": text}, "ok"),
    lambda s, text, _: s.tool("bash", {"command": "cat"}, f"\x1b[1mtop\x1b[0m\n{text}"),
    lambda s, text, _: s.tool("write", {"file_path": "a.env", "content": text}, "ok"),
    lambda s, text, _: s.tool("edit", {}, "ok", meta={"diffs": [{"path": "a", "newText": text}]}),
    lambda s, text, _: s.add("todo/write", {"todos": [{"content": text, "status": "pending"}]}),
    lambda s, text, _: s.add("plugin:x", {"deep": [{"in": text}]}, ignorable=True),
    lambda s, text, _: s.add("x/y", {}, ignorable=True, note=text),
    lambda s, text, _: s.add(f"plugin:{text}", {}, ignorable=True),
    lambda s, text, _: s.compact(text),
    lambda s, text, _: nested(s, "bash", {"command": text}, "ok"),
    lambda s, text, _: queue(s, text),
    lambda s, text, chance: stream(s, text, chance),
    lambda s, text, chance: stream(s, text, chance, settles=text),
    listing,
    upload,
]


def planted(version, seed):
    """Each secret is given away once, and then stands bare or cut short in other places."""
    chance = random.Random(seed)
    samples = chance.sample(list(made_up(seed).values()), 5)
    parent = Session("parent", version, cwd="/home/zhangwei/shop").begin("Go")
    child = Session("child", version, parentSession="parent", origin="subagent").begin("Help")
    texts = [text for text, _ in samples]
    for _, secret in samples:
        texts += [f"see {secret} now", secret, f"/tmp/{secret[: chance.randint(14, 30)]}"]
    chance.shuffle(texts)
    for text in texts:
        chance.choice(PLACES)(chance.choice([parent, child]), text, chance)
    parent.title("It is " + samples[0][1][: chance.randint(7, 20)])
    gap = len(child.next_step().events) - 1
    child.say(samples[1][1]).end()
    child.events[gap] = None  # what follows is stranded
    for session in (parent, child):
        session.events = list(filter(None, session.events))
    return parent, child, [secret for _, secret in samples]


def strings_in(value):
    if isinstance(value, dict):
        value = [*value, *value.values()]
    if isinstance(value, list):
        return [text for item in value for text in strings_in(item)]
    return [value] if isinstance(value, str) else []


def deltas_in(value):
    if isinstance(value, dict):
        keys = ("text", "argumentsDelta", "texts", "args")
        own = [text for key in keys for text in strings_in(value.get(key))]
        return own + deltas_in([item for key, item in value.items() if key not in keys])
    return [text for item in value for text in deltas_in(item)] if isinstance(value, list) else []


def all_readings(content, format):
    """The export as it is, and with everything undone that could hide a piece."""
    names = ""
    if format == "zip":
        with zipfile.ZipFile(io.BytesIO(content)) as archive:
            logs = [name for name in archive.namelist() if name.endswith(".jsonl")]
            names = " ".join(archive.namelist())
            names += "".join(
                archive.read(one).decode(errors="replace")
                for one in {*archive.namelist()} - {*logs}
            )
            content = b"".join(map(archive.read, logs))
    text = content.decode()
    if format in ("zip", "jsonl"):
        records = [json.loads(line) for line in text.split("\n")[:-1]]
        text += names + " ".join(strings_in(records)) + "".join(deltas_in(records))
    else:
        text += html.unescape(re.sub("<[^<>]*>", "", text))
    return text + re.sub(r"[\\\n]", "", text)


@pytest.mark.parametrize("version", [0, 4])
@pytest.mark.parametrize("seed", range(25))
def test_no_default_export_holds_a_piece(tmp_path, version, seed):
    *sessions, secrets = planted(version, seed)
    for session in sessions:
        session.save(tmp_path)
    with closing(open_store(tmp_path)) as store:
        for format in FORMATS:
            masked, exact = (
                all_readings(
                    b"".join(
                        export(Bundle.of(store, "parent", subagents=True, exact=exact), format)
                    ),
                    format,
                )
                for exact in (False, True)
            )
            assert [pieces_in(masked, secret) for secret in secrets] == [[]] * 5, format
            assert "zhangwei" not in masked
            assert "‹masked-" in masked
            assert pieces_in(exact, secrets[1]), "the search would not have noticed a leak"


def test_what_is_said_about_an_export_is_masked_too(tmp_path):
    key = made_up(0)["deepseek"][1]
    session = Session(f"with-{key}").turn(key).turn("Lost")
    del session.events[-3]
    session.save(tmp_path)
    with closing(open_store(tmp_path)) as store:
        bundle = Bundle.of(store, "with")
        b"".join(export(bundle))
        assert bundle.notes[0].startswith("In with-‹masked-key-1›, reading stops")
