"""What needs attention in a whole store."""

from collections.abc import Callable, Collection, Generator, Iterable
from contextlib import suppress

import msgspec
from msgspec import Struct, field

from ..catalog.loaded import LoadedLog
from ..catalog.summary import NEEDS_ATTENTION, SessionInfo, Summary
from ..log import jsontext
from ..query.service import SessionQuery
from ..slices import finish
from ..stores.discovery import list_each
from ..stores.findings import Quirk
from ..stores.jsonl.reader import opening
from ..stores.protocol import Entry, Store, StoreProblem
from . import placement
from .check import check_log, check_session, is_refused
from .flaws import Flaw
from .placement import Fault
from .rules.header import retired_fields
from .stored import stored_log

_SESSIONS_PER_SLICE = 100

KnownFlaws = Callable[[str], list[Flaw] | None]
"""By a session's key: what an earlier check found in its log, if the log is still the same."""
HeaderQuirks = Callable[[str], list[Quirk]]
"""By a log's path: what is odd about its first line."""


class Survey(Struct):
    """The flaws of a store's logs and folders, as far as they have been looked at."""

    faults: list[Fault] = field(default_factory=list)
    misplaced: dict[str, list[Flaw]] = field(default_factory=dict)
    """By key: what is wrong with a log's name or place."""
    contents: dict[str, list[Flaw]] = field(default_factory=dict)
    """By key: what is wrong inside the logs that have been checked."""
    compressed_roots: dict[str, bool] = field(default_factory=dict)
    """Each sessions root, and whether its logs are compressed."""
    damaged_databases: list[str] = field(default_factory=list)

    def flaws_around(self, info: SessionInfo) -> list[Flaw]:
        """The flaws of the log's name, place or database, as opposed to its contents."""
        if info.entry.path in self.damaged_databases:
            return [Flaw("damaged-database")]
        return self.misplaced.get(info.key, [])

    def flaws_of(self, key: str) -> list[Flaw]:
        return [*self.misplaced.get(key, ()), *self.contents.get(key, ())]

    def root_of(self, info: SessionInfo) -> str | None:
        """The sessions root that it lies in. None for a database, a ZIP or a loose file."""
        if place := placement.place_of(info):
            return place.root if place.root in self.compressed_roots else None
        return placement.root_above_renamed(info) if info.key in self.misplaced else None

    def attention(self, sessions: Iterable[SessionInfo]) -> list[SessionInfo]:
        """Worst first: what the harness refuses, and each group by its state."""

        def rank(info: SessionInfo) -> tuple[bool, int, int, str]:
            by_state = (*NEEDS_ATTENTION, info.state).index(info.state)
            return not is_refused(self.flaws_of(info.key)), by_state, -info.updated_at, info.key

        return sorted(
            (one for one in sessions if one.is_damaged or self.flaws_of(one.key)), key=rank
        )


def survey_files(
    sessions: Collection[SessionInfo],
    problems: Iterable[StoreProblem] = (),
    known: KnownFlaws = lambda key: None,
    header_quirks: HeaderQuirks = lambda path: opening(path).quirks,
) -> Generator[None, None, Survey]:
    """Find misplaced logs, and files that break the harness's list. Works in short slices."""
    survey = Survey()
    survey.damaged_databases = [one.path for one in problems if one.kind == "damaged-database"]
    roots: dict[str, list[tuple[SessionInfo, placement.Place]]] = {}
    for count, info in enumerate(sessions, 1):
        if (flaws := known(info.key)) is not None:
            survey.contents[info.key] = flaws
        if place := placement.place_of(info):
            roots.setdefault(place.root, []).append((info, place))
        elif placement.is_hidden_by_name(info):
            survey.misplaced[info.key] = [Flaw("renamed")]
        if not count % _SESSIONS_PER_SLICE:
            yield
    for root, logs in roots.items():
        if any(at.in_project for _, at in logs):  # loose logs and exports are in no sessions root
            yield from _survey_root(survey, root, logs, header_quirks)
    for fault in survey.faults:
        if fault.key and fault.flaw.rule != "retired-field":
            survey.misplaced.setdefault(fault.key, []).append(fault.flaw)
    return survey


def _survey_root(
    survey: Survey,
    root: str,
    logs: list[tuple[SessionInfo, placement.Place]],
    header_quirks: HeaderQuirks,
) -> Generator[None, None, None]:
    compressed = survey.compressed_roots[root] = placement.is_compressed(logs)
    survey.faults += placement.listed_faults(logs)
    listed = {fault.path for fault in survey.faults}
    survey.faults += (fault for fault in placement.flat_files(root) if fault.path not in listed)
    for count, (info, _) in enumerate(logs, 1):
        survey.faults += placement.faults_beside(info, root, compressed)
        if (flaws := survey.contents.get(info.key)) is None:
            retired = retired_fields(header_quirks(info.entry.path))
            flaws = [Flaw("retired-field", subject=name) for name in retired[:1]]
        for flaw in flaws:
            if flaw.rule == "retired-field":
                survey.faults.append(Fault(flaw, info.entry.path, root, info.key))
        if not count % _SESSIONS_PER_SLICE:
            yield


def survey_of(query: SessionQuery) -> Generator[None, None, Survey]:
    """`survey_files` for all listed sessions, with the verdicts that the index has kept."""

    def known(key: str) -> list[Flaw] | None:
        verdict = query.verdict(key)
        return None if verdict is None else msgspec.convert(jsontext.loads(verdict), list[Flaw])

    return survey_files(query.listing().everything.values(), query.store_problems, known)


def check_contents(
    query: SessionQuery,
    survey: Survey,
    sessions: Iterable[SessionInfo],
    in_memory: Callable[[Entry], LoadedLog | None] = lambda entry: None,
) -> Generator[None, None, None]:
    """Check those that `survey` has no verdict on, and keep the verdicts in the index.

    `in_memory` gives a log that has been read already, so that a giant one is not held twice.
    """
    for count, info in enumerate(sessions, 1):
        known = survey.contents.get(info.key)
        # A preset can be installed while the log stays the same.
        if known is None or any(flaw.rule == "preset" for flaw in known):
            # A log may be busy, gone, or wrong in a way that nobody foresaw: it stays unchecked.
            with suppress(Exception):
                if log := in_memory(info.entry):
                    stored = stored_log(info.entry, log.header, list(log.rows), log.findings)
                    survey.contents[info.key] = (yield from check_log(stored)).flaws
                else:
                    store = query.store_of(info.key)
                    survey.contents[info.key] = yield from check_session(store, info.entry)
        if (flaws := survey.contents.get(info.key)) is not None:
            refused = is_refused(survey.flaws_of(info.key))
            if flaws != known or refused != info.refused:
                verdict = jsontext.dumps(flaws)
                query.keep_verdict(info.key, info.entry.revision, verdict, refused=refused)
        if not count % _SESSIONS_PER_SLICE:
            yield


def survey_by_header(store: Store) -> tuple[list[tuple[Store, SessionInfo]], Survey]:
    """`survey_files` without an index, and the sessions that it saw, each with its own store."""
    places, failures = list_each(store)
    if failures and not places:
        raise failures[0]
    listed = []
    quirks: dict[str, list[Quirk]] = {}
    for holder, entry in places.values():
        header = None
        if entry.container == "jsonl":  # one read serves both
            header, quirks[entry.path] = opening(entry.path)
        listed.append((holder, SessionInfo(entry, Summary(header or holder.header(entry)))))
    sessions = [info for _, info in listed]
    survey = survey_files(sessions, store.problems(), header_quirks=quirks.__getitem__)
    return listed, finish(survey)
