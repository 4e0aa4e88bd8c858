"""Whether the harness would refuse one session, for callers that have no index open."""

import os

from msgspec import Struct

from ..catalog.loaded import SessionLog
from ..slices import finish
from ..stores.jsonl.folder import FolderStore
from ..stores.jsonl.naming import is_project_folder
from ..stores.protocol import Entry
from .causes import Cause, cause_of, causes_of
from .check import check_log
from .stored import stored_log
from .survey import survey_by_header


class Refusals(Struct, frozen=True):
    own: list[Cause]
    """Why this session would not open, or would fail every turn."""
    needs_release: str | None
    """A release newer than 0.2.1 that it needs. That is no fault, and is not in `own`."""
    of_root: list[tuple[str, Cause]]
    """Other files, with their paths, that break the list of the whole sessions root."""


def refusals_of(entry: Entry, log: SessionLog) -> Refusals:
    stored = stored_log(entry, log.header, log.rows, log.findings)
    flaws, others = finish(check_log(stored)).flaws, []
    project = os.path.dirname(entry.folder or "")
    if entry.container == "jsonl" and is_project_folder(os.path.basename(project)):
        listed, survey = survey_by_header(FolderStore(os.path.dirname(project)))
        own = {info.key for _, info in listed if info.entry.folder == entry.folder}
        flaws = [flaw for key in own for flaw in survey.flaws_of(key)] + flaws
        others = [fault for fault in survey.faults if fault.key not in own]
    return Refusals(
        [cause for flaw, cause in causes_of(flaws) if flaw.rule != "newer-feature"],
        next(filter(None, (flaw.release for flaw in flaws)), None),
        [(fault.path, cause_of(fault.flaw)) for fault in others],
    )
