"""Finds what needs repair, and gathers the files that belong to each session."""

import os
from collections.abc import Iterable

from msgspec import Struct, field

from ..catalog.family import Families
from ..catalog.lookup import LAST, find_session, whole_id
from ..catalog.summary import SessionInfo
from ..errors import DshError
from ..language import tr
from ..log.model import Header
from ..query.service import SessionQuery
from ..recovery import placement
from ..recovery.check import check_log, is_refused
from ..recovery.flaws import Flaw
from ..recovery.stored import read_stored
from ..recovery.survey import Survey, check_contents, survey_by_header, survey_of
from ..slices import finish
from ..stores.jsonl.folder import FileStore
from ..stores.jsonl.naming import named_version
from ..stores.protocol import Entry, Store


class Case(Struct):
    """One session of one root, with all its copies there. Or a stray file, which has none."""

    id: str
    path: str
    root: str | None
    """None if the harness would not find it: in a database, a ZIP or a loose file."""
    compressed: bool = True
    copies: list[tuple[Store, Entry]] = field(default_factory=list)
    misplaced: list[Flaw] = field(default_factory=list)
    offenders: list[str] = field(default_factory=list)
    """Files that cannot stay as they are, whatever they hold."""
    subagents: list[Header] = field(default_factory=list)
    is_damaged: bool = False
    """Going by the index, if there is one."""
    is_named: bool = False

    @property
    def nearby_logs(self) -> set[str]:
        """Every generation in the folders of its copies."""
        folders = {entry.folder for _, entry in self.copies if entry.folder}
        return {path for folder in folders for path in placement.named_logs(folder)}


def find_cases(
    store: Store, ids: Iterable[str], query: SessionQuery | None, *, with_subagents: bool = False
) -> list[Case]:
    """The sessions with these ids, which may be short. With none, all that need a repair."""
    typed = [ids] if isinstance(ids, str) else list(ids)
    if query and not typed:
        everything = query.listing().everything.values()
        listed = [(query.store_of(info.key), info) for info in everything]
        survey = finish(survey_of(query))
        finish(check_contents(query, survey, everything))
        query.work(0)
    else:
        listed, survey = survey_by_header(store)
    cases = _gather(listed, survey)
    if not typed:
        return [case for case in cases if _needs_something(case, survey)]
    ids_by_key = {info.key: info.id for _, info in listed}
    wanted = {
        ids_by_key[find_session(store, one)[1].key]
        if one == LAST
        else whole_id(ids_by_key.values(), one)
        for one in typed
    }
    for id in wanted - {case.id for case in cases}:
        raise DshError(
            tr(
                "The harness no longer uses this copy of {id}, so it is not repaired. "
                "`{program} export {id}` saves its text.",
                id=id,
            )
        )
    if with_subagents:
        wanted |= _subagents_of(wanted, [info for _, info in listed])
    for case in cases:
        case.is_named = case.id in wanted
    return [case for case in cases if case.is_named]


def _gather(listed: list[tuple[Store, SessionInfo]], survey: Survey) -> list[Case]:
    cases: dict[tuple[str, str], Case] = {}
    by_key: dict[str | None, Case] = {}
    for store, info in listed:
        entry, root = info.entry, survey.root_of(info)
        is_spare = root is None and placement.root_above_renamed(info) is not None
        if is_spare or entry.superseded:
            continue
        compressed = survey.compressed_roots.get(root or "", True)
        new = Case(info.id, entry.path, root, compressed)
        case = by_key[info.key] = cases.setdefault((root or info.key, info.id), new)
        case.copies.append((store, entry))
        case.is_damaged |= info.is_damaged and info.state != "interrupted"
        case.misplaced += survey.flaws_around(info)
        if root and entry.folder is None:
            case.offenders.append(entry.path)
    families = Families.of(info for _, info in listed)
    for _, info in listed:
        parent = by_key.get(families.parent(info.key)) if info.is_subagent else None
        if parent and info.header:
            parent.subagents.append(info.header)
    strays = []
    for fault in survey.faults:
        if fault.key is None:
            name = os.path.basename(fault.path)
            strays.append(Case(name, fault.path, fault.root, True, [], [fault.flaw], [fault.path]))
        elif fault.flaw.rule != "duplicate-id" and (owner := by_key.get(fault.key)):
            _add_offender(owner, fault.path)
    return [*strays, *cases.values()]


def _add_offender(case: Case, path: str) -> None:
    """Mark a file that must go. If it is an unpacked copy of the log, it may be the fuller."""
    if path not in case.offenders:
        case.offenders.append(path)
    beside = [one for _, one in case.copies if one.folder == os.path.dirname(path)]
    versions = {named_version(os.path.basename(one.path)) for one in beside}
    if named_version(os.path.basename(path)) in versions and all(
        one.path != path for one in beside
    ):
        store = FileStore(path, beside[0].home)
        case.copies += ((store, entry) for entry in store.entries())


def _needs_something(case: Case, survey: Survey) -> bool:
    if case.misplaced:
        return True
    store, entry = case.copies[0]
    if case.root is None and entry.container != "segments":
        return True
    flaws = survey.contents.get(entry.key)
    if flaws is not None and (is_refused(flaws) or not case.is_damaged):
        return is_refused(flaws)
    try:
        log = finish(read_stored(entry, store.read(entry)))
        return log.has_stranded_speech or is_refused(finish(check_log(log)).flaws)
    except Exception:  # its repair will say what went wrong, and the others go on
        return True


def _subagents_of(ids: set[str], sessions: list[SessionInfo]) -> set[str]:
    families, id_of = Families.of(sessions), {info.key: info.id for info in sessions}
    parents = [key for key, id in id_of.items() if id in ids]
    return {id_of[key] for one in parents for key in families.descendants(one, subagents_only=True)}
