"""What this process knows of the index file's sessions, which other processes write too."""

from contextlib import suppress

from ..catalog.catalog import Corpus, Session
from ..errors import StoreError
from .database import Index, Row


class Mirror:
    def __init__(self, file: Index, corpus: Corpus) -> None:
        self.file, self._corpus = file, corpus
        self._rows: dict[str, dict[str, Row]] = {}
        """By store and key."""
        self._swept: dict[str, object] = {}
        """By store: the roster that its rows were last held against."""
        self._outside_writes: int | None = None

    def place(self, session: Session) -> None:
        """Give the session the row that an earlier run or another process has written."""
        row = self._rows_of(session.store.location).get(session.entry.key)
        session.index, session.row, session.checked = self.file, row, row.revision if row else None
        self._corpus.note_change(session)

    def record(self, session: Session, row: Row) -> None:
        self._rows_of(session.store.location)[session.entry.key] = row
        if not self._corpus.holds(session):
            self._swept.pop(session.store.location, None)

    def distrust(self) -> None:
        self._outside_writes = None

    def catch_up(self) -> bool:
        """Take in what other processes have written, and say whether they have."""
        if self._outside_writes == (writes := self.file.outside_writes()):
            return False
        self._outside_writes, self._swept = writes, {}
        self._rows = {store: self.file.rows(store, rows) for store, rows in self._rows.items()}
        rewritten = [
            one
            for one in self._corpus.sessions.values()
            if one.index is self.file
            and one.row is not self._rows[one.store.location].get(one.entry.key)
        ]
        for session in rewritten:
            self.place(session)
        self._corpus.touched.update(rewritten)
        if any(session.is_stale for session in rewritten):
            self._corpus.observe()  # it may be our listing that is out of date
        return True

    def deleted_keys(self) -> list[str]:
        """Each once. Rows go only when their own store was listed without them."""
        deleted: list[str] = []
        for store in self._corpus.stores:
            roster = self._corpus.rosters.get(store.location)
            if store.transient or roster is None or roster is self._swept.get(store.location):
                continue
            self._swept[store.location], rows = roster, self._rows_of(store.location)
            if gone := rows.keys() - {one.key for one in self._corpus.listings[store.location]}:
                # Another process may have indexed a session that is newer than that listing.
                with suppress(StoreError):
                    for key in gone - {entry.key for entry in store.entries()}:
                        del rows[key]
                        deleted.append(key)
        return deleted

    def _rows_of(self, store: str) -> dict[str, Row]:
        if store not in self._rows:
            self._rows[store] = self.file.rows(store, {})
        return self._rows[store]
