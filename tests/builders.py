"""Writes made-up sessions the way the harness would, without any of the product's code."""

import json
import os
import re
import sqlite3
from contextlib import closing
from functools import partial
from pathlib import Path

import zstandard

START = 1_780_000_000_000
MODEL = {"kind": "model", "provider": "deepseek-official", "model": "deepseek-v4-flash"}
SCHEMA = """
    CREATE TABLE persistence_state (singleton INTEGER PRIMARY KEY, store_id TEXT NOT NULL) STRICT;
    CREATE TABLE sessions (id TEXT PRIMARY KEY, version INTEGER NOT NULL,
        created_at INTEGER NOT NULL, cwd TEXT, parent_session TEXT, seed_length INTEGER,
        origin TEXT, delegation_depth INTEGER, agent_preset TEXT,
        incarnation TEXT NOT NULL, revision INTEGER NOT NULL) STRICT;
    CREATE TABLE events (session_id TEXT NOT NULL REFERENCES sessions(id) ON DELETE CASCADE,
        seq INTEGER NOT NULL, type TEXT NOT NULL, time INTEGER NOT NULL, data {any} NOT NULL,
        source_event_seqs {any}, surface_op TEXT, ignorable INTEGER,
        PRIMARY KEY (session_id, seq)) STRICT;
    INSERT INTO persistence_state VALUES (1, 'a-store');
    PRAGMA application_id = 1146308688; PRAGMA user_version = {schema};
"""


def dumps(value):
    text = json.dumps(value, ensure_ascii=False, separators=(",", ":"))
    return text.encode(errors="backslashreplace")


def lines(rows):
    return b"".join(dumps(row) + b"\n" for row in rows)


def frame(text):
    return zstandard.ZstdCompressor(write_checksum=True, write_content_size=False).compress(text)


def text_block(text):
    return {"type": "text", "text": text}


class Session:
    """A header and events. Most methods return the session, so that calls chain."""

    def __init__(self, id="session-a", version=4, cwd="/home/dev/shop", time=START, **header):
        self.id, self.version, self.time = id, version, time
        self.header = {"version": version, "id": id, "createdAt": time, "delegationDepth": 0}
        self.header |= {"cwd": cwd} if cwd else {}
        self.header |= ({"isSeeded": False} if version >= 2 else {}) | header
        self.events, self.surface, self.call_seqs = [], [], {}
        self.turn_number = self.step_number = 0
        self.saved = 0

    @property
    def at(self):
        return {"turn": self.turn_number, "step": self.step_number}

    def add(self, type, data, **envelope):
        seq = len(self.events)
        self.time += 500
        self.events.append({"type": type, "seq": seq, "time": self.time, "data": data, **envelope})
        if envelope.get("surfaceOp") == "append":
            self.surface.append(seq)
        return self

    def message(self, role, content, source):
        return {"id": f"m{len(self.events)}", "role": role, "content": content, "source": source}

    def begin(self, prompt):
        """Open a turn and its first step."""
        self.turn_number, self.step_number = self.turn_number + 1, 1
        return (
            self.add("turn/start", {"turn": self.turn_number})
            .add("step/start", self.at)
            .say(prompt)
        )

    def say(self, text, source=None):
        message = self.message("user", [text_block(text)], source or {"kind": "user"})
        return self.add("user/message", message, surfaceOp="append")

    def next_step(self):
        self.add("step/end", self.at)
        self.step_number += 1
        return self.add("step/start", self.at)

    def reply(self, text="", reasoning="", calls=()):
        """`calls` holds (id, name, arguments) triples."""
        content = [{"type": "reasoning", "text": reasoning}] if reasoning else []
        content += [text_block(text)] if text else []
        content += [
            {"type": "tool-call", "id": id, "name": name, "arguments": dumps(arguments).decode()}
            for id, name, arguments in calls
        ]
        usage = {"inputTokens": 100, "outputTokens": 20, "cacheReadTokens": 900}
        data = {**self.at, "message": self.message("assistant", content, MODEL), "usage": usage}
        data |= {"stream": []} if self.version >= 2 else {}
        return self.add("assistant/message", data, surfaceOp="append")

    def call(self, id, name, arguments):
        self.call_seqs[id] = len(self.events)
        fields = {"callId": id, "name": name, "arguments": dumps(arguments).decode()}
        return self.add("tool/call", self.at | fields)

    def result(self, id, text, is_error=False, **data):
        source = {"kind": "tool", "callId": id}
        result = {"toolCallId": id, "content": [text_block(text)], "isError": is_error}
        if self.version >= 4:
            message = self.message("tool", [], source) | result
        else:
            message = self.message("user", [{"type": "tool-result", **result}], source)
        envelope = {"surfaceOp": "append", "sourceEventSeqs": [self.call_seqs[id]]}
        return self.add("tool/result", {**self.at, "message": message, **data}, **envelope)

    def tool(self, name, arguments, output, **result):
        """A whole step that calls one tool."""
        call = (f"call_{len(self.events)}", name, arguments)
        return self.reply(calls=[call]).call(*call).result(call[0], output, **result).next_step()

    def end(self, kind="completed", **reason):
        data = {"turn": self.turn_number, "reason": {"kind": kind, **reason}}
        return self.add("step/end", self.at).add("turn/end", data)

    def turn(self, prompt, reply="Done."):
        return self.begin(prompt).reply(reply).end()

    def title(self, title):
        data = {"title": title, "messageSeqs": [], "source": {"kind": "user"}}
        return self.add("session/title", data)

    def compact(self, summary):
        """Replace the whole surface."""
        hidden, self.surface = self.surface, [len(self.events)]
        start, end = ("startSeq", "endSeq") if self.version >= 3 else ("start", "end")
        old_source = {"kind": "plugin", "plugin": "compact"}
        source = {"kind": "compact-checkpoint"} if self.version >= 4 else old_source
        op = {"op": "replace", start: hidden[0], end: hidden[-1]}
        message = self.message("user", [text_block(summary)], source)
        return self.add("user/message", message, surfaceOp=op, sourceEventSeqs=hidden)

    def text(self):
        """The whole log as plain JSONL."""
        return lines([{"type": "session", **self.header}, *self.events])

    def path_in(self, root, compressed=True):
        project = "--" + re.sub(r":?[/\\]", "-", self.header.get("cwd", "/").strip("/")) + "--"
        version = f".v{self.version}" if self.version else ""
        folders = [project, self.id]
        if os.name == "nt":  # escaped as the harness does, where the system would refuse them
            escape = partial(re.sub, r'[\x00-\x1f<>:"\\|?*]', lambda char: f"~{ord(char[0]):04X}")
            folders = map(escape, folders)
        return Path(root, *folders, f"session{version}.jsonl{'.zstd' * compressed}")

    def save(self, root, compressed=True):
        """Write the log under a sessions root, or append what is new. One frame per event."""
        path = self.path_in(root, compressed)
        rows = self.events[self.saved :]
        if not path.exists():
            path.parent.mkdir(parents=True, exist_ok=True)
            rows = [{"type": "session", **self.header}, *self.events]
        with path.open("ab") as log:
            log.write(b"".join(frame(lines([row])) for row in rows) if compressed else lines(rows))
        self.saved = len(self.events)
        return path

    def save_sqlite(self, path):
        """Store the session in a schema-15 database, or append what is new."""
        with closing(connect(path)) as db, db:
            self.insert(db)
        return Path(path)

    def insert(self, db):
        names = "id version createdAt cwd parentSession seedLength origin delegationDepth"
        db.execute(
            "INSERT INTO sessions VALUES (?, ?, ?, ?, ?, ?, ?, ?, NULL, hex(randomblob(8)), 1) "
            "ON CONFLICT DO UPDATE SET revision = revision + 1",
            [self.header.get(name) for name in names.split()],
        )
        count = "SELECT count(*) FROM events WHERE session_id = ?"
        for event in self.events[db.execute(count, [self.id]).fetchone()[0] :]:
            keys = ("data", "sourceEventSeqs", "surfaceOp")
            columns = [dumps(event[key]).decode() if key in event else None for key in keys]
            envelope = [self.id, event["seq"], event["type"], event["time"]]
            row = [*envelope, *columns, event.get("ignorable")]
            db.execute("INSERT INTO events VALUES (?, ?, ?, ?, ?, ?, ?, ?)", row)


def connect(path, schema=15, journal_mode="wal"):
    """A writing connection to a store, which is created if it is missing."""
    new = not os.path.exists(path)
    db = sqlite3.connect(path)
    db.execute("PRAGMA secure_delete = ON")  # builds differ, and some tests count rows by bytes
    if new:
        db.executescript(SCHEMA.format(schema=schema, any="TEXT" if schema == 15 else "ANY"))
        db.execute(f"PRAGMA journal_mode = {journal_mode}")
    return db


def fingerprint(folder):
    """Every name, byte and modification time below `folder`."""
    return {
        str(path): (path.stat().st_mtime_ns, path.is_file() and path.read_bytes())
        for path in [Path(folder), *Path(folder).rglob("*")]
    }
