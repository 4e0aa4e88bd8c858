"""After any history, the index answers as a fresh one does."""

import random
import shutil
from contextlib import closing

import pytest

from dsh_tui.core import SessionQuery, open_store
from tests.builders import Session, connect, text_block

WORDS = ["ant", "bee", "cat", "缓存", "问题"]
EVERYTHING = {"extended": True, "reasoning": True, "mode": "words"}


class Writer:
    def __init__(self, root, seed):
        self.root, self.random, self.sessions = root, random.Random(seed), {}
        self.database = root / "sessions.db"
        (root / "sessions").mkdir()

    def text(self):
        return " ".join(self.random.choices(WORDS, k=self.random.choice([1, 3, 3, 4000])))

    def change(self):
        id = self.random.choice(["file-a", "file-b", "rows-a", "rows-b"])
        session = self.sessions.setdefault(id, Session(id, version=0))
        step = self.random.choice(
            [self.grow] * 6 + [self.cut, self.delete, self.migrate, self.tear]
        )
        step(session)

    def save(self, session):
        if session.id.startswith("rows"):
            return session.save_sqlite(self.database)
        return session.save(self.root / "sessions")

    def grow(self, session):
        for _ in range(self.random.randint(1, 4)):
            call = (f"c{self.random.randrange(2)}", "bash", {"command": self.text()})
            queued = session.message("user", [text_block(self.text())], {"kind": "user"})
            splice = {"target": "q", "start": 0, "removedCount": 1, "inserted": [queued]}
            match self.random.randrange(8):
                case 0:
                    session.begin(self.text())
                case 1 | 2:
                    session.reply(self.text(), self.text(), [call])
                case 3:
                    session.call(*call).result(call[0], self.text())
                case 4 if session.surface:
                    session.compact(self.text())
                case 5:
                    session.add("agent/inbox/spliced", splice)
                case 6:
                    session.end("aborted")
                case _:
                    session.next_step()
        self.save(session)

    def cut(self, session):
        """As a repair does: drop a tail, and perhaps write another in its place."""
        keep = self.random.randint(0, len(session.events))
        del session.events[keep:]
        session.surface = [seq for seq in session.surface if seq < keep]
        if session.id.startswith("rows"):
            self.sql("DELETE FROM events WHERE session_id = ? AND seq >= ?", session.id, keep)
        else:
            log = self.save(session)
            log.write_bytes(b"")
            session.events.insert(0, {"type": "session", **session.header})
            session.saved = 0
            self.save(session)
            del session.events[0]
            session.saved = keep
        self.random.choice([self.grow, self.save])(session)

    def delete(self, session):
        path = self.save(session)
        del self.sessions[session.id]
        if path == self.database:
            self.sql("DELETE FROM events WHERE session_id = ?", session.id)
            self.sql("DELETE FROM sessions WHERE id = ?", session.id)
        else:
            shutil.rmtree(path.parent)

    def migrate(self, session):
        if session.id.startswith("file") and not session.version:
            self.sessions[session.id] = Session(session.id, version=4)
            self.grow(self.sessions[session.id])

    def tear(self, session):
        if (log := self.save(session)) != self.database:
            with log.open("ab") as file:
                file.write(b"\x28\xb5\x2f")

    def sql(self, statement, *values):
        with closing(connect(self.database)) as db, db:
            db.execute(statement, values)


def answers(query):
    found = []
    for text in (*WORDS, "ant cat", "interrupted", "TOOL_NOT_STARTED"):
        for options in ({}, EVERYTHING, {"mode": "substring"}):
            page = query.search_sessions(text, **options)
            found.append((page.items, query.count_matches(text, wait=False, **options)))
            found += (
                query.search_events(one.key, text, limit=100, wait=False, **options).items
                for one in page.items
            )
    return [{info.key: info.summary for info in query.sessions()}, *found]


@pytest.mark.parametrize("seed", range(8))
def test_the_incremental_index_answers_as_a_fresh_one(tmp_path, monkeypatch, seed):
    # Else only the service that saw a log grow would take it to be running.
    monkeypatch.setattr("dsh_tui.core.catalog.summary.QUIET_MS", -10_000)
    (home := tmp_path / "home").mkdir()
    writer, index = Writer(home, seed), tmp_path / "index.db"
    for _restart in range(3):
        with SessionQuery(open_store(home), index) as query:
            for _ in range(15):
                for _ in range(writer.random.randint(1, 3)):
                    writer.change()
                query.search_sessions("ant", extended=seed % 2 == 0)
            with SessionQuery(open_store(home), ":memory:") as fresh:
                for ours, expected in zip(answers(query), answers(fresh), strict=True):
                    assert ours == expected
        writer.change()


@pytest.mark.parametrize("seed", range(4))
def test_a_substring_that_stays_open_or_is_typed_further_answers_as_a_fresh_one(
    tmp_path, monkeypatch, seed
):
    monkeypatch.setattr("dsh_tui.core.catalog.summary.QUIET_MS", -10_000)
    (home := tmp_path / "home").mkdir()
    writer, index, length = Writer(home, seed), tmp_path / "index.db", 1
    with (
        SessionQuery(open_store(home), index) as query,
        SessionQuery(open_store(home), index) as other,
    ):
        for _ in range(40):
            writer.change()
            writer.random.choice([query, other]).search_sessions("ant")
            length = max((length + writer.random.choice([-1, 0, 0, 1, 3])) % 16, 1)
            text = "nt cat 缓存 bee ant"[:length]
            query.scan(text, 0)
            other.search_sessions("\N{SNOWMAN}", mode="substring")  # so that it reads afresh
            ours, fresh = (one.count_matches(text, mode="substring") for one in (query, other))
            assert ours == fresh
