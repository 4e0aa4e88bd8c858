from contextlib import contextmanager

import pytest

from dsh_tui.core import QueryError, SessionQuery, open_store
from tests.builders import Session, text_block


@contextmanager
def fails(code):
    with pytest.raises(QueryError) as caught:
        yield caught
    assert caught.value.code == f"SESSION_QUERY_{code}"


def saying(id, *texts, **header):
    session = Session(id, **header)
    for text in texts:
        session.say(text)
    return session


def query_on(root, *sessions, index=":memory:", **config):
    root.mkdir(exist_ok=True)
    for session in sessions:
        session.save(root)
    return SessionQuery(open_store(root), index, **config)


def ids(query, text, **options):
    return [item.header.id for item in query.search_sessions(text, **options).items]


def seqs(query, id, text, **options):
    return [hit.seq for hit in query.search_events(id, text, **options).items]


def clause(kind, *values):
    return {"kind": kind, "values": list(values)}


def header(id, **fields):
    return {"version": 0, "id": id, "createdAt": 1, **fields}


def say(live, text):
    message = {"id": f"m{live.next_seq}", "role": "user", "content": [text_block(text)]}
    live.append("user/message", message | {"source": {"kind": "user"}}, surface_op="append")


def record_reads(monkeypatch, store):
    """A list that gains (name, first seq) at each read of a log."""
    reads, read = [], store.read

    def recording(entry, after=None, **options):
        reads.append((entry.name, after.seq if after else 0))
        return read(entry, after, **options)

    monkeypatch.setattr(store, "read", recording)
    return reads


def bytes_at(index):
    return b"".join(path.read_bytes() for path in index.parent.glob(f"{index.name}*"))
