"""Sample logs, and short ways to read them."""

from contextlib import closing

from dsh_tui.core import open_store
from dsh_tui.core.catalog.loaded import SessionLog
from dsh_tui.core.log.model import expand
from dsh_tui.core.stores.jsonl.reader import read_file
from tests.builders import Session, frame, lines


def chat(version=4, turns=2, **options):
    session = Session(version=version, **options)
    for turn in range(turns):
        session.begin(f"第 {turn} 轮\u2028prompt").tool("bash", {"command": "ls"}, "a.py")
        session.reply("Done.").end()
    return session


def header_line(session):
    return lines([{"type": "session", **session.header}])


def framed(session):
    """The header's frame, and one for each event."""
    return [frame(header_line(session)), *(frame(lines([event])) for event in session.events)]


def packed(seq, texts, type="text-chunks", **data):
    key = "args" if type == "tool-call-chunks" else "texts"
    data = {"turn": 1, "step": 1, "index": 0, "dt": [2] * (len(texts) - 1), key: texts, **data}
    return {"type": type, "seq0": seq, "time0": 100, "data": data}


def absorb(log, path):
    """Catch up, and say whether the read had to start over."""
    batches = list(read_file(str(path), log.position))
    for batch in batches:
        log.absorb(batch)
    return batches[0].fresh


def read_bytes(folder, content, name="log.jsonl"):
    (folder / name).write_bytes(content)
    absorb(log := SessionLog(), folder / name)
    return log


def logs_of(path):
    with closing(open_store(path)) as store:
        return {entry.name: SessionLog.read(store, entry) for entry in store.entries()}


def stored(log):
    return [event.to_dict() for event in expand(log.rows)]
