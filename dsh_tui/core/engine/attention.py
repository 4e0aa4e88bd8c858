"""Finds out, in the background, which sessions the harness would refuse."""

import time
from collections.abc import Generator, Mapping

from ..catalog.listing import Listing
from ..catalog.summary import SessionInfo
from ..query.service import SessionQuery
from ..recovery.flaws import Flaw
from ..stores.protocol import Entry
from ..transcript.session import Moment, OpenSession

_SLICE_SECONDS = 0.005


class BackgroundCheck:
    """Its verdicts go into the index, and come back as `SessionInfo.refused`."""

    def __init__(self, query: SessionQuery, open_sessions: Mapping[str, OpenSession]) -> None:
        self._query, self._open_sessions = query, open_sessions
        self._listing: Listing | None = None
        self._surveyed_places: object = None
        self._misplaced: dict[str, list[Flaw]] = {}
        self._round: Generator[None, None, None] | None = None

    @property
    def is_due(self) -> bool:
        return self._round is not None or self._query.listing() is not self._listing

    def work(self) -> None:
        """One short slice."""
        if self._round is None:
            self._listing = self._query.listing()
            self._round = self._check(self._listing)
        deadline = time.monotonic() + _SLICE_SECONDS
        for _ in self._round:
            if time.monotonic() > deadline:
                return
        self._round = None
        self._query.work(0)  # stores the last verdicts

    def _check(self, listing: Listing) -> Generator[None, None, None]:
        # Loaded here, since the first screen does not need the rules.
        from ..recovery.survey import Survey, check_contents, survey_of

        sessions = list(listing.everything.values())
        places = [(info.entry.path, info.header) for info in sessions]
        if places == self._surveyed_places:
            # A survey looks into every folder, so it is repeated only when logs come or go.
            survey = Survey(misplaced=self._misplaced)
            sessions = [info for info in sessions if info.refused is None]
        else:
            survey = yield from survey_of(self._query)
            self._surveyed_places, self._misplaced = places, survey.misplaced
        due = sorted(filter(_is_at_rest, sessions), key=lambda info: -info.updated_at)
        yield from check_contents(self._query, survey, due, self._in_memory)

    def _in_memory(self, entry: Entry) -> Moment | None:
        session = self._open_sessions.get(entry.key)
        is_current = session and not session.loading and session.info.entry == entry
        return session.now if session and is_current else None


def _is_at_rest(info: SessionInfo) -> bool:
    """Whether its log has been read and no harness has it open, so that a verdict will last."""
    return info.summary is not None and info.state != "running" and not info.idle
