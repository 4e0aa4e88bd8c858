"""The reader, and its keys."""

import re
from collections.abc import Hashable, Iterator, Sequence
from typing import ClassVar, Self

from msgspec import Struct
from msgspec.structs import replace
from textual import work
from textual.binding import BindingType
from textual.message import Message

from ...core.catalog.summary import SessionInfo
from ...core.errors import DshError
from ...core.language import tr
from ...core.log.model import expand
from ...core.log.surface import SURFACES
from ...core.transcript import lineage
from ...core.transcript.builder import Request
from ...core.transcript.context import request_at
from ...core.transcript.items import Turn
from ...core.transcript.session import Moment, OpenSession
from ...render.cards import DETAILS
from ...render.layout import mark_pattern
from ...render.safe import safe_text
from ..host import host
from ..keys import key
from ..widgets.card_view import CardView
from .card_screen import CardScreen
from .frame import VIEWS
from .json_screen import JsonScreen
from .sources import Outline, Target, View
from .stage import Landing, Lens, Stage

_ONLY_IN: dict[str, View] = {
    "types": "events",
    "surface": "events",
    "tools": "conversation",
    "reasoning": "conversation",
}


class Place(Struct):
    session: OpenSession
    lens: Lens
    landing: Landing
    details: dict[Hashable, int]


class ReaderPane(Stage):
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", "Back", "End the find, or go back from a link", show=True),
        key("f", "find", "Find", "Find in this session", show=True),
        key("v", "next_view", "View", "Conversation, model context, events, overview", show=True),
        *(
            key(str(number), f"view({name!r})", name.capitalize(), f"The {name} view")
            for number, name in enumerate(VIEWS, 1)
        ),
        key("t", "tools", "Tools", "Tool output: hidden, short or full", show=True),
        key("r", "reasoning", "Reasoning", "Fold or unfold all reasoning"),
        key("right_square_bracket", "turn(1)", "Next turn", "Next turn; in context, next step"),
        key("left_square_bracket", "turn(-1)", "Previous turn", "Previous turn or step"),
        key("x", "failure(1)", "Next failure", "Next failed call or turn"),
        key("X", "failure(-1)", "Previous failure", "Previous failed call or turn"),
        key("o", "outline", "Outline", "Choose a turn from a list"),
        key("colon", "ask_seq", "Go to seq", "Go to an event by its number"),
        key("l,right", "follow", "Follow link", "To a subagent, a summary or what that hid"),
        key("p", "parent", "Parent", "To the session that this one came from"),
        key("m", "context_here", "Context here", "What the model saw at this step"),
        key("J", "json", "JSON", "The stored JSON of this item"),
        key("T", "types", "Types", "Events view: filter by type", show=True),
        key("s", "surface", "Surface", "Events view: filter by surface"),
        key("c", "copy('id')", "Copy id", "Copy the session's id"),
        key("C", "copy('path')", "Copy path", "Copy the path of its log"),
        key("R", "copy('resume')", "Copy resume command", "Copy the command that resumes it"),
        key("e", "export", "Export", "Save as Markdown, HTML or JSONL", show=True),
    ]

    class Moved(Message):
        """The reader went to another session by itself."""

        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self, preview: bool = False) -> None:
        super().__init__(preview)
        self._history: list[Place] = []
        self._typed = ""
        self._keys: object = None
        self._wants_focus = False

    def show(
        self, session: OpenSession | None, seq: int | None = None, marks: Sequence[str] = ()
    ) -> None:
        """With `seq`, land on that event as soon as it is loaded, and on the first of `marks`."""
        self.workers.cancel_group(self, "visit")
        self._history, self._typed = [], ""
        self.main.set_marks(mark_pattern(marks))
        saved = host(self).preferences.get("view")
        lens = Lens(saved) if saved in VIEWS and seq is None and not self.preview else Lens()
        self.open(session, lens, None if seq is None else Landing(seq, unfold=True))

    def focus(self, scroll_visible: bool = True) -> Self:
        self._wants_focus = not self.is_mounted  # the app can start at a session
        self.main.focus(scroll_visible)
        return self

    def on_mount(self) -> None:
        if self._wants_focus:
            self.main.focus()

    @property
    def now(self) -> Moment:
        assert self.session
        return self.session.now

    def check_action(self, action: str, parameters: tuple[object, ...]) -> bool:
        if action == "back":
            return bool(self._typed or self._history or self.detail.has_focus)
        return bool(self.session) and _ONLY_IN.get(action, self.lens.view) == self.lens.view

    def on_scroller_changed(self, event: CardView.Changed) -> None:
        keys = (self.check_action("back", ()), self.session is None, self.lens.view)
        if keys != self._keys:
            self._keys = keys
            self.refresh_bindings()

    def _say(self, message: str) -> None:
        host(self).say(message)

    def _look(self, lens: Lens, seq: int | None = None) -> None:
        self.open(self.session, lens, None if seq is None else Landing(seq))

    def action_view(self, view: View) -> None:
        host(self).preferences["view"] = view
        if view != self.lens.view:
            self.change_lens(Lens(view))

    def action_next_view(self) -> None:
        self.action_view(VIEWS[(VIEWS.index(self.lens.view) + 1) % len(VIEWS)])

    def action_tools(self) -> None:
        host(self).preferences["tools"] = name = DETAILS[(self.tools + 1) % len(DETAILS)]
        self.main.refold(self.present, f"tool output: {name}")

    def action_reasoning(self) -> None:
        preferences = host(self).preferences
        preferences["reasoning"] = shown = preferences.get("reasoning") is not True
        self.main.refold(self.present, f"reasoning: {'shown' if shown else 'folded'}")

    def action_find(self) -> None:
        start = self.main.port.top, self.main.port.cursor

        def find(text: str) -> None:
            self._typed = text
            self.main.set_marks(mark_pattern([text]))
            self.main.port.top, self.main.port.cursor = start
            self.main.port.visible()
            self.main.action_find(1)

        self.question.ask("Find", "Enter keeps the marks; then n and N", find)

    def action_types(self) -> None:
        def narrow(types: str) -> None:
            self.change_lens(replace(self.lens, types=types))

        self.question.ask("Types", "such as: tool turn/end", narrow, self.lens.types)

    def action_surface(self) -> None:
        choices = (None, *SURFACES, None)
        surface = choices[choices.index(self.lens.surface) + 1]
        self.change_lens(replace(self.lens, surface=surface))

    def action_ask_seq(self) -> None:
        last = self.now.events + len(self.now.closers) - 1

        def go(text: str) -> None:
            number = re.fullmatch(r"\s*#?(\d{1,15})\s*", text.replace(",", ""))
            if number and int(number[1]) <= last:
                self._go_to_seq(int(number[1]))
            elif text.strip():
                self._say(f"Type a number from 0 to {last}.")

        self.question.ask("Go to seq", f"0 to {last}", go, live=False)

    def _go_to_seq(self, seq: int | None) -> None:
        if seq is not None and self.session:
            self._go(Target(self._listing_view, seq))

    @property
    def _listing_view(self) -> View:
        """The view in which any event can be reached."""
        return "events" if self.lens.view == "events" else "conversation"

    def action_turn(self, direction: int) -> None:
        now, main = self.now, self.main
        if self.lens.view == "context":
            here = now.events if self.lens.before is None else self.lens.before
            step = next(_beyond(now.transcript.requests, here, direction), None)
            if step is not None or direction > 0:
                self._look(Lens("context", step), step or now.events)
            return
        # A filter can leave a turn without any row of its own.
        places = map(main.source.locate, _beyond(now.transcript.turns, main.seq or 0, direction))
        if place := next((one for one in places if one != [main.port.cursor]), None):
            main.jump(place, row=0)
        elif direction > 0:
            main.action_end()

    def action_failure(self, direction: int) -> None:
        timeline, item = self.now.timeline, self.main.item
        here = timeline.locate(self.main.seq or 0) or [0]
        start = self.main.port.cursor if item else here[-1]
        ahead = range(start + 1, len(timeline)) if direction > 0 else range(start - 1, -1, -1)
        failed = (index for index in ahead if index < len(timeline) and timeline[index].failed)
        if (index := next(failed, None)) is None:
            self._say(f"No failure {'below' if direction > 0 else 'above'}.")
        elif item:
            self.main.jump([index] if index < len(self.main.source) else [])
        else:
            events = timeline[index].events
            self._look(Lens(self._listing_view), events[-1].seq if events else timeline[index].seq)

    def action_outline(self) -> None:
        outline = CardScreen("Turns", Outline(self.now), "Enter goes there", self.main.seq)
        self.app.push_screen(outline, self._go_to_seq)

    def action_context_here(self) -> None:
        request = request_at(self.now, self.main.seq or 0)
        before = request.seq if request else None
        self._go(Target("context", before or self.now.events, before))

    def action_json(self) -> None:
        item, seq = self.main.item, self.main.seq
        event = None if seq is None else self.now.event(seq)
        events = item.events if item else [event] if event else []
        if records := [self.now.record(one) for one in expand(events)]:
            title = ", ".join(dict.fromkeys(one.type for one in events))
            self.app.push_screen(JsonScreen(title, records if len(records) > 1 else records[0]))

    def on_card_view_chosen(self, event: CardView.Chosen) -> None:
        event.stop()
        if event.view is self.main and self.lens.view == "events":
            self.detail.focus()
        elif not self.preview:
            self._follow(event.view, quietly=True)

    def action_follow(self) -> None:
        self._follow(self.detail if self.detail.has_focus else self.main, quietly=False)

    def _follow(self, view: CardView, quietly: bool) -> None:
        link, item = view.card.link if view.card else "", view.item
        if link == "parent":
            self.action_parent()
        elif link == "subagent" and item:
            sessions = host(self).sessions.values()
            self._visit(lineage.session_of(item, self.now.info, sessions), "That agent's session")
        elif view.source and (target := view.source.target(view.port.cursor)):
            if link or not (quietly and item):
                self._go(target)
        elif not quietly:
            self._say("This item leads nowhere.")

    def action_parent(self) -> None:
        header, info = self.now.log.header, self.now.info
        if header and header.parent_session:
            self._visit(lineage.parent_of(info, host(self).sessions.values()), "Its parent", True)
        else:
            self._say("This session has no parent.")

    def _remember(self) -> None:
        assert self.session
        port = self.main.port
        landing = Landing(self.main.seq or 0, exactly=(port.top, port.cursor))
        self._history.append(Place(self.session, self.lens, landing, dict(self.main.details)))

    def _go(self, target: Target) -> None:
        self._remember()
        self._look(Lens(target.view, target.before), target.seq)

    @work(exclusive=True, group="visit")
    async def _visit(self, info: SessionInfo | None, what: str, is_parent: bool = False) -> None:
        try:
            if info is None:
                raise DshError(f"{what} is not in the open stores.")
            session = await host(self).open(info.key)
        except DshError as error:
            self._say(str(error))
            return
        seq = lineage.branch_point(self.now, session.now) if is_parent else None
        self._remember()
        self.open(session, Lens(), None if seq is None else Landing(seq))
        self.post_message(self.Moved(info.key))

    def action_back(self) -> None:
        if self.detail.has_focus:
            self.main.focus()
        elif self._typed:
            self._typed = ""
            self.main.set_marks(None)
        elif self._history:
            place, left = self._history.pop(), self.session
            self.open(place.session, place.lens, place.landing, place.details)
            if place.session is not left:
                self.post_message(self.Moved(place.session.info.key))

    def action_copy(self, what: str) -> None:
        info = self.now.info
        try:
            if what == "resume":
                host(self).copy(lineage.resume_command(self.now), tr("Add a task to its end."))
            else:
                text = info.id if what == "id" else info.entry.path
                host(self).copy(safe_text(text))
        except DshError as error:
            self._say(str(error))

    def action_export(self) -> None:
        from .export_screen import ExportScreen

        assert self.session
        self.app.push_screen(ExportScreen(self.session))


def _beyond(marks: Sequence[Turn | Request], here: int, direction: int) -> Iterator[int]:
    return (one.seq for one in marks[::direction] if (one.seq - here) * direction > 0)
