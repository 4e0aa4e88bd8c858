"""Carries the catalog's changes to the indexer, and what indexing has read back to the catalog."""

import time
from collections.abc import Sequence, Set

import msgspec

from ..catalog.catalog import Catalog, LogFacts
from ..catalog.summary import Summary
from ..index.indexer import Indexer

_LIVENESS_SECONDS = 0.5

_decode_summary = msgspec.json.Decoder(Summary).decode


class Sync:
    """The only place where the two meet. It lasts as long as its indexer."""

    def __init__(self, catalog: Catalog, indexer: Indexer) -> None:
        self.catalog, self.indexer = catalog, indexer
        self._liveness_checked_at = time.monotonic()
        for session in catalog.sessions.values():
            indexer.track(session.store, session.entry)

    def refresh(self, paths: Set[str] | None = None, about: Sequence[str] = ()) -> None:
        """List the stores, and queue what has to be read."""
        self.catalog.refresh(paths, about)
        if paths is None:  # reading the lock table can sleep, and would delay a new event
            self._check_liveness()
        self.exchange()
        self.indexer.schedule(everything=paths is None)

    def work(self, seconds: float) -> bool:
        """Index for about this long. Say whether more remains."""
        started = time.monotonic()
        if started - self._liveness_checked_at > _LIVENESS_SECONDS:
            self._check_liveness()
        self.exchange()
        while self.indexer.has_work:
            self.indexer.step(started + seconds - time.monotonic())
            self.exchange()
            if time.monotonic() >= started + seconds:
                break
        return self.indexer.has_work

    def exchange(self) -> None:
        catalog, indexer = self.catalog, self.indexer
        if is_at_odds := indexer.reload():
            catalog.refresh()  # it may be our listing that is out of date, and not their rows
        changed = catalog.take_changes()
        for key in changed:
            if session := catalog.sessions.get(key):
                indexer.track(session.store, session.entry)
            else:
                indexer.untrack(key)
        if changed or is_at_odds:
            indexer.schedule()
        for key in indexer.take_changes() & indexer.logs.keys():
            facts = None
            if row := indexer.logs[key].row:
                refused = None if row.refused is None else bool(row.refused)
                facts = LogFacts(row.revision, _decode_summary(row.summary), row.digest, refused)
            catalog.annotate(key, facts)

    def behind(self) -> set[str]:
        """The keys of the sessions that may have text which the index lacks."""
        return {log.entry.key for log in self.indexer.lagging} | self.catalog.unverified()

    def _check_liveness(self) -> None:
        self.catalog.check_liveness()
        self._liveness_checked_at = time.monotonic()
