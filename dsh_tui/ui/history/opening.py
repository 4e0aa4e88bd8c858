"""From a path on screen to that file's history."""

import re
from collections.abc import Callable, Iterable
from functools import partial

from rich.text import Text
from textual.widget import Widget

from ...core.errors import DshError
from ...core.language import tr
from ...core.log.files import intended_edits
from ...core.log.paths import last_part
from ...core.reports.history import files_mentioned
from ...core.transcript.calls import arguments_of
from ...core.transcript.items import Call, Item
from ...core.transcript.session import Moment
from ...render.safe import safe_line
from ..host import host
from ..widgets.card_view import CardView
from ..widgets.picker import Picker
from ..widgets.question import Question
from .screen import HistoryScreen

_MAY_NAME_A_FILE = re.compile(r"\w[./\\]\w")


def open_history(view: CardView, now: Moment | None, seq: int | None, question: Question) -> None:
    """Of the selected text, or else a file at the cursor, or else one that the user names.

    `seq` is the event of `now` that the cursor's card stands for.
    """
    show, cursor = partial(_show, view), view.port.cursor
    if named := view.selected_text() or (view.source and view.source.path(cursor)):
        show(named)
        return
    text = view.source.text(cursor) if view.source else ""
    # A row of the overview names only one of the files of its call.
    of_call = _paths_of([view.item]) if view.item else paths_at(now, seq)
    paths = [path for path in of_call if last_part(path) in text]
    label, hint = tr("File history"), tr("a file's name or path")
    offer_history(view, paths, text, partial(question.ask, label, hint, show, live=False))


def offer_history(
    widget: Widget, paths: list[str], text: str, otherwise: Callable[[], object]
) -> None:
    """Of one of `paths` or, if there are none, of a known file that `text` mentions."""

    def choose(names: list[str]) -> None:
        if len(names) > 1:
            picker = Picker(tr("File history"), [Text(safe_line(name)) for name in names])
            widget.app.push_screen(picker, lambda at: None if at is None else show(names[at]))
        elif names:
            show(names[0])
        else:
            otherwise()

    async def choose_among_mentioned() -> None:
        try:
            choose(await app.report(lambda query, cancel: files_mentioned(query, text, cancel)))
        except DshError as error:
            app.say(str(error), "error")

    app, show = host(widget), partial(_show, widget)
    if paths or not _MAY_NAME_A_FILE.search(text):
        choose(paths)
    else:
        widget.run_worker(choose_among_mentioned(), group="file-history", exclusive=True)


def paths_at(now: Moment | None, seq: int | None) -> list[str]:
    """The files of the call that this event belongs to."""
    if now is None or seq is None:
        return []
    return _paths_of(now.timeline[at] for at in now.timeline.locate(seq))


def _paths_of(items: Iterable[Item]) -> list[str]:
    paths: list[str] = []
    for call in (item for item in items if isinstance(item, Call)):
        if (facts := call.facts) and facts.files:
            paths += (file.path for file in facts.files)
        else:
            directory = facts.directory if facts else None
            asked = intended_edits(call.name, arguments_of(call), directory)
            paths += (edit.path for edit in asked)
    return list(dict.fromkeys(paths))


def _show(widget: Widget, name: str) -> None:
    if name := name.strip().strip("`'\""):
        widget.app.push_screen(HistoryScreen(name))
