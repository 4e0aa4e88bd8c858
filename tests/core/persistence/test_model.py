"""Random calls on the store and on a simple model of it give the same results."""

import shutil
import tempfile

import pytest
from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import RuleBasedStateMachine, invariant, rule

from dsh_tui.core.persistence import errors
from dsh_tui.core.persistence.store import SqlitePersistence
from tests.core.persistence.support import NEVER, header, seqs, tear

IDS = st.sampled_from("ab")
TYPES = st.lists(st.sampled_from(["turn/start", "turn/end", "plan/mode"]), min_size=1, max_size=3)


def numbered(types, start):
    return [
        {"type": type, "seq": seq, "time": 1, "data": {"turn": 1}}
        for seq, type in enumerate(types, start)
    ]


def types_of(view):
    return [event.type for event in view.events]


def closed(types):
    turns = [type for type in types if type.startswith("turn/")]
    return types + ["turn/end"] * (turns[-1:] == ["turn/start"])


class Machine(RuleBasedStateMachine):
    def __init__(self):
        super().__init__()
        self.folder = tempfile.mkdtemp()
        self.path = f"{self.folder}/s.db"
        self.stored, self.torn, self.seen = {}, set(), {}
        self.open()

    def open(self):
        self.store = SqlitePersistence(
            self.path, prepared_session_cache_size=1, write_batch_max_delay_ms=NEVER
        )
        self.touched, self.live = set(), {}

    def teardown(self):
        self.store.close()
        shutil.rmtree(self.folder)

    def refusal(self, id):
        if id in self.live:
            return errors.SessionLiveError
        return None if id in self.stored else errors.SessionNotFoundError

    def repair(self, id):
        self.stored[id] = closed(self.stored[id])
        self.torn.discard(id)
        self.touched.add(id)

    def drain(self, id):
        if self.live[id]:
            self.stored[id] = self.live[id][:]

    @rule(id=IDS, live=st.booleans())
    def create(self, id, live):
        if id in self.live or id in self.stored or id in self.touched:
            with pytest.raises((errors.SessionExistsError, errors.SessionLiveError)):
                self.store.create(header(id))
        elif live:
            self.store.sessions.create(header(id))
            self.live[id] = []
        else:
            self.store.create(header(id))
            self.touched.add(id)

    @rule(id=IDS, types=TYPES, skew=st.sampled_from([0, 0, 0, 1, -1]))
    def append(self, id, types, skew):
        if id in self.live:
            log, add = self.live[id], self.store.sessions.get(id).extend
        elif id in self.touched or id in self.stored:
            if id not in self.touched:
                self.repair(id)
            log, add = self.stored.get(id, []), lambda events: self.store.append(id, events)
        else:
            with pytest.raises(errors.SessionNotFoundError):
                self.store.append(id, numbered(types, 0))
            return
        if skew:
            with pytest.raises(errors.SeqMismatchError):
                add(numbered(types, len(log) + skew))
        else:
            add(numbered(types, len(log)))
            (self.live if id in self.live else self.stored)[id] = log + types

    @rule(id=IDS)
    def load(self, id):
        if id in self.live:
            self.drain(id)
        elif id in self.stored:
            self.repair(id)
        log = self.stored.get(id)
        if log and log == closed(log):
            assert types_of(self.store.load(id)) == log
        else:
            with pytest.raises(errors.SessionLiveError if log else errors.SessionNotFoundError):
                self.store.load(id)

    @rule(id=IDS)
    def inspect(self, id):
        if id in self.live:
            assert types_of(self.store.inspect(id)) == self.live[id]
        elif id in self.stored:
            assert types_of(self.store.inspect(id)) == closed(self.stored[id])

    @rule(id=IDS, resume=st.booleans())
    def prepare(self, id, resume):
        if error := self.refusal(id):
            with pytest.raises(error):
                self.store.prepare(id)
            return
        self.repair(id)
        with self.store.prepare(id) as reserved:
            log = self.stored[id]
            assert types_of(reserved) == log
            if resume:
                reserved.resume()
                self.live[id] = log + ["session/end-seed"] * (log[-1] != "session/end-seed")

    @rule(id=IDS, close=st.booleans())
    def flush(self, id, close):
        if id in self.live:
            self.drain(id)
            session = self.store.sessions.get(id)
            session.close() if close else session.flush()
            if close:
                del self.live[id]
                self.touched.discard(id)

    @rule(id=IDS, crash=st.booleans())
    def reopen(self, id, crash):
        self.store.close()
        for one in self.live:
            self.drain(one)
        if crash and id in self.stored and id not in self.torn:
            tear(self.path, len(self.stored[id]), id)
            self.torn.add(id)
            self.seen.pop(id, None)
        self.open()

    @invariant()
    def the_rows_and_revisions_agree(self):
        revisions = {one.header.id: one.revision for one in self.store.list_snapshots()}
        assert revisions.keys() == self.stored.keys()
        for id, log in self.stored.items():
            assert types_of(self.store.read_from(id, 0)) == log
            assert len(seqs(self.path, id)) == len(log) + (id in self.torn)
            state = (log, id in self.torn)
            last_state, last_revision = self.seen.get(id, (state, revisions[id]))
            assert (state == last_state) == (revisions[id] == last_revision)
            self.seen[id] = (state, revisions[id])


TestAgainstTheModel = Machine.TestCase
TestAgainstTheModel.settings = settings(max_examples=50, stateful_step_count=40)
