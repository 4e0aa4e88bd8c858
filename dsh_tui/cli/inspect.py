"""`dsh-tui inspect`"""

import shutil
import sys
from argparse import Namespace

from rich.color import ColorSystem
from rich.text import Text

from ..core.catalog.lookup import find_session
from ..core.errors import DshError
from ..core.query.service import SessionQuery
from ..core.recovery.report import Report, build_report
from ..core.recovery.survey import Survey, survey_files
from ..core.slices import finish
from ..core.stores.protocol import Entry, Store
from ..core.transcript.session import OpenSession
from ..render.layout import Layout
from ..render.palette import painter
from ..render.recovery.records import report_record, stranded_lines
from ..render.recovery.sheet import Sheet
from .indexing import synced_query
from .output import print_json, warn
from .styles import has_colour

_PIPE_WIDTH = 100


def run(args: Namespace) -> int:
    if args.stranded and args.id is None:
        raise DshError("--stranded needs an ID; `dsh-tui inspect` lists the damaged sessions")
    with synced_query(args) as (store, query):
        survey = finish(survey_files(query.sessions()))
        if args.id is None:
            if query.sessions():
                _print_survey(query, survey, args.json)
            return 0
        report = _report(*find_session(store, args.id), query, survey)
    if args.stranded:
        sys.stdout.buffer.writelines(stranded_lines(report))
        if not report.stranded_events:
            warn("this session has no stranded events")
    elif args.json:
        print_json(report_record(report))
    else:
        from ..render.recovery.session import report_sheet

        _print_sheet(report_sheet(report, _width() or _PIPE_WIDTH))
    return 0


def _report(store: Store, entry: Entry, query: SessionQuery, survey: Survey) -> Report:
    return finish(build_report(OpenSession.read(store, entry).now, query.sessions(), survey))


def _print_survey(query: SessionQuery, survey: Survey, as_json: bool) -> None:
    if not as_json:
        from ..render.recovery.store import survey_sheet

        _print_sheet(survey_sheet(survey, len(query.sessions())))
        return
    for info in survey.attention:
        print_json(report_record(_report(query.store_of(info.key), info.entry, query, survey)))
    for fault in survey.faults:
        warn(f"{fault.path} breaks the harness's list. {fault.cause.detail}")


def _width() -> int | None:
    return shutil.get_terminal_size().columns if sys.stdout.isatty() else None


def _print_sheet(sheet: Sheet) -> None:
    width, paints = _width(), painter()
    colours = ColorSystem.STANDARD if has_colour() else None
    for index, entry in enumerate(sheet):
        if sheet.gap_before(index):
            print()
        for row in Layout(entry.card, entry.detail, width):
            text = Text.assemble(row.lead, row.text)
            text.rstrip()
            pieces = (
                style.render(piece, color_system=colours) if style else piece
                for piece, style, _ in text.render(paints)
            )
            print("".join(pieces))
