"""`dsh-tui inspect`"""

import sys
from argparse import Namespace

from rich.text import Text

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.language import tr
from ..core.query.service import SessionQuery
from ..core.recovery.causes import cause_of
from ..core.recovery.report import RecoveryReport, build_report
from ..core.recovery.survey import Survey, check_contents, survey_of
from ..core.slices import finish
from ..core.stores.protocol import Entry, Store
from ..core.transcript.session import OpenSession
from ..render.layout import Layout
from ..render.palette import painted, painter
from ..render.recovery.records import report_record, stranded_lines
from ..render.recovery.sheet import Sheet
from .indexing import synced_query, with_progress
from .output import print_json, warn
from .styles import has_colour, terminal_width

_PIPE_WIDTH = 100


def run(args: Namespace) -> int:
    if args.stranded and args.id is None:
        raise DshError(
            tr("--stranded needs an ID. `{program} inspect` lists the damaged sessions.")
        )
    with synced_query(args) as (store, query):
        survey = finish(survey_of(query))
        if args.id is None:
            if query.sessions():
                _check_store(query, survey, args.json)
            return 0
        report = _report(*find_session(store, args.id), query, survey)
    if args.stranded:
        sys.stdout.buffer.writelines(stranded_lines(report))
        if not report.stranded_events:
            warn(tr("This session has no events beyond damage."))
    elif args.json:
        print_json(report_record(report))
    else:
        from ..render.recovery.session import report_sheet

        _print_sheet(report_sheet(report, terminal_width() or _PIPE_WIDTH))
    return 0


def _report(store: Store, entry: Entry, query: SessionQuery, survey: Survey) -> RecoveryReport:
    return finish(build_report(OpenSession.read(store, entry).now, query.listing(), survey))


def _check_store(query: SessionQuery, survey: Survey, as_json: bool) -> None:
    sessions = query.listing().everything.values()
    finish(check_contents(query, survey, with_progress(sessions)))
    query.work(0)  # stores the verdicts
    if not as_json:
        from ..render.recovery.store import survey_sheet

        _print_sheet(survey_sheet(survey, sessions))
        return
    for info in survey.attention(sessions):
        print_json(report_record(_report(query.store_of(info.key), info.entry, query, survey)))
    for fault in survey.faults:
        why = cause_of(fault.flaw).detail
        warn(tr("{path} breaks the harness's list. {why}", path=fault.path, why=why))


def _print_sheet(sheet: Sheet) -> None:
    width, paints = terminal_width(), painter() if has_colour() else None
    for index, entry in enumerate(sheet):
        if sheet.gap_before(index):
            print()
        # The terminal wraps these by itself. Broken by us, they would be pasted in pieces.
        has_command_or_path = any(part.style == "literal" for part in entry.card.parts)
        for row in Layout(entry.card, entry.detail, None if has_command_or_path else width):
            print(painted(Text.assemble(row.lead, row.text), paints))
