"""Keeps track of the readable sessions that the harness trips over."""

from collections.abc import Collection, Generator

from ..catalog.summary import SessionInfo
from ..recovery.survey import Survey, survey_files


class Refusals:
    """A survey looks into every folder, so it is repeated only when its result could differ."""

    def __init__(self) -> None:
        self.keys: frozenset[str] = frozenset()
        self._surveyed: object = None
        self._survey: Generator[None, None, Survey] | None = None

    def notice(self, sessions: Collection[SessionInfo]) -> None:
        places = [
            (info.entry.path, info.header, info.entry.key in self.keys and info.entry.revision)
            for info in sessions
        ]
        if places != self._surveyed:
            self._surveyed, self._survey = places, survey_files(sessions)

    @property
    def is_due(self) -> bool:
        return self._survey is not None

    def work(self) -> None:
        """One slice of the survey."""
        try:
            if self._survey:
                next(self._survey)
        except StopIteration as stop:
            self.keys, self._survey = frozenset(stop.value.causes), None
