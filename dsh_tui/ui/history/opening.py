"""From a path on screen to that file's history."""

from rich.text import Text

from ...core.language import tr
from ...core.log.files import intended_edits
from ...core.log.paths import last_part
from ...core.transcript.calls import arguments_of
from ...core.transcript.items import Call
from ...core.transcript.session import Moment
from ...render.safe import safe_line
from ..search.picker import Picker
from ..widgets.card_view import CardView
from ..widgets.question import Question
from .screen import HistoryScreen


def open_history(view: CardView, now: Moment, question: Question) -> None:
    """Of the selected text, or else the file at the cursor, or else one that the user names."""

    def show(name: str) -> None:
        if name := name.strip().strip("`'\""):
            view.app.push_screen(HistoryScreen(name))

    selected = view.selected_text()
    paths = [selected] if selected else _paths_at_cursor(view, now)
    if len(paths) == 1:
        show(paths[0])
    elif paths:
        picker = Picker(tr("File history"), [Text(safe_line(path)) for path in paths])
        view.app.push_screen(picker, lambda at: None if at is None else show(paths[at]))
    else:
        question.ask(tr("File history"), tr("a file's name or path"), show, live=False)


def _paths_at_cursor(view: CardView, now: Moment) -> list[str]:
    if not view.source:
        return []
    if path := view.source.path(view.port.cursor):
        return [path]
    near = [] if view.seq is None else now.timeline.locate(view.seq)
    items = [view.item] if view.item else [now.timeline[at] for at in near]
    paths = [path for item in items if isinstance(item, Call) for path in _paths_of(item)]
    # A row of the overview names one of the files of its call.
    text = view.source.text(view.port.cursor)
    return list(dict.fromkeys(path for path in paths if last_part(path) in text))


def _paths_of(call: Call) -> list[str]:
    facts = call.facts
    if facts and facts.files:
        return [file.path for file in facts.files]
    asked = intended_edits(call.name, arguments_of(call), facts.directory if facts else None)
    return [edit.path for edit in asked]
