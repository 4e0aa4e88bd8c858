"""The reader, and its keys."""

import re
from collections.abc import Iterator, Sequence
from typing import ClassVar, Self

from msgspec.structs import replace
from textual import work
from textual.binding import BindingType
from textual.message import Message

from ...core.errors import DshError
from ...core.language import tr
from ...core.log.surface import SURFACES
from ...core.transcript import lineage
from ...core.transcript.context import request_at
from ...core.transcript.items import AnsweredRequest, Turn
from ...core.transcript.session import Moment, OpenSession
from ...render.cards import DETAILS
from ...render.layout import mark_pattern
from ...render.safe import safe_text
from ..host import host
from ..keys import key
from ..widgets.card_source import LinkTarget
from ..widgets.card_view import CardView
from .card_screen import CardScreen
from .display import SessionDisplay
from .json_screen import JsonScreen
from .navigation import ScrollTarget, ViewOptions
from .sources import Outline
from .views import VIEWS

_ONLY_IN: dict[str, str] = {
    "types": "events",
    "surface": "events",
    "tools": "conversation",
    "reasoning": "conversation",
}
"""The actions that work in one view alone, with that view."""


class ReaderPane(SessionDisplay):
    HELP_TITLE = tr("Reader")
    DEFAULT_CSS = """
    ReaderPane {
        border: round $border-blurred;
        border-title-color: $text;
        border-subtitle-color: $foreground-muted;
        border-subtitle-align: left;
        background: $background;
        link-style: none;
        link-color: $foreground-muted;

        &:focus-within { border: round $primary; }
        & > #views { height: 1fr; }
        #detail { display: none; height: 1fr; border-top: solid $border-blurred; }
        #detail:focus { border-top: solid $primary; }
        &.-events #detail { display: block; }
    }
    """
    BINDINGS: ClassVar[list[BindingType]] = [
        key("escape", "back", tr("Back"), tr("End the find, or go back from a link"), show=True),
        key("f", "find", tr("Find"), tr("Find in this session"), show=True),
        key("v", "next_view", tr("View"), tr("The next view of this session"), show=True),
        *(
            key(str(number), f"view({view.name!r})", view.label.capitalize(), view.purpose)
            for number, view in enumerate(VIEWS.values(), 1)
        ),
        key("t", "tools", tr("Tools"), tr("Tool output: hidden, short or full"), show=True),
        key("r", "reasoning", tr("Reasoning"), tr("Fold or unfold all reasoning")),
        key(
            "right_square_bracket",
            "turn(1)",
            tr("Next turn"),
            tr("Next turn; in context, next step"),
        ),
        key("left_square_bracket", "turn(-1)", tr("Previous turn"), tr("Previous turn or step")),
        key("x", "failure(1)", tr("Next failure"), tr("Next failed call or turn")),
        key("X", "failure(-1)", tr("Previous failure"), tr("Previous failed call or turn")),
        key("o", "outline", tr("Outline"), tr("Choose a turn from a list")),
        key("colon", "ask_seq", tr("Go to seq"), tr("Go to an event by its number")),
        key(
            "l,right", "follow", tr("Follow link"), tr("To a subagent, a summary or what that hid")
        ),
        key("p", "parent", tr("Parent"), tr("To the session that this one came from")),
        key("m", "context_here", tr("Context here"), tr("What the model saw at this step")),
        key("H", "history", tr("File history"), tr("Every change to this file, across sessions")),
        key("F", "compare_fork", tr("Compare fork"), tr("A fork beside its source")),
        key("J", "json", tr("JSON"), tr("The stored JSON of this item")),
        key("T", "types", tr("Types"), tr("Events view: filter by type"), show=True),
        key("s", "surface", tr("Surface"), tr("Events view: filter by surface")),
        key("c", "copy('id')", tr("Copy id"), tr("Copy the session's id")),
        key("C", "copy('path')", tr("Copy path"), tr("Copy the path of its log")),
        key("R", "resume", tr("Resume"), tr("Continue it in your client, or copy the command")),
        key("e", "export", tr("Export"), tr("Save as Markdown, HTML, JSONL or ZIP"), show=True),
    ]

    class Moved(Message):
        """The reader went to another session by itself."""

        def __init__(self, key: str) -> None:
            super().__init__()
            self.key = key

    def __init__(self, preview: bool = False) -> None:
        super().__init__(preview)
        self._find_text = ""
        self._keys_depend_on: object = None
        self._wants_focus = False

    def show(
        self, session: OpenSession | None, seq: int | None = None, marks: Sequence[str] = ()
    ) -> None:
        """With `seq`, land on that event as soon as it is loaded, and on the first of `marks`."""
        self.workers.cancel_group(self, "visit")
        self._find_text = ""
        self.main.set_marks(mark_pattern(marks))
        saved = host(self).preferences.get("view")
        use_saved = saved in list(VIEWS) and seq is None and not self.preview
        options = ViewOptions(str(saved)) if use_saved else ViewOptions()
        target = None if seq is None else ScrollTarget(seq, unfold=True)
        self.navigation.start(session, options, target)
        self.navigated()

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
            return bool(self._find_text or self.navigation.can_go_back or self.detail.has_focus)
        return bool(self.session) and _ONLY_IN.get(action, self.options.view) == self.options.view

    def on_scroller_changed(self, event: CardView.Changed) -> None:
        keys = (self.check_action("back", ()), self.session is None, self.options.view)
        if keys != self._keys_depend_on:
            self._keys_depend_on = keys
            self.refresh_bindings()

    def _say(self, message: str) -> None:
        host(self).say(message)

    def _look_at(self, options: ViewOptions, seq: int) -> None:
        """Within the session, and without an entry in the history."""
        self.navigation.move(self.session, options, ScrollTarget(seq))
        self.navigated()

    def _change_view(self, options: ViewOptions) -> None:
        self.navigation.change_view(
            options,
            self.main.seq,
            following=self.main.following,
            from_top=VIEWS[options.view].read_from_top,
        )
        self.navigated()

    def action_view(self, view: str) -> None:
        host(self).preferences["view"] = view
        if view != self.options.view:
            self._change_view(ViewOptions(view))

    def action_next_view(self) -> None:
        names = list(VIEWS)
        self.action_view(names[(names.index(self.options.view) + 1) % len(names)])

    def action_tools(self) -> None:
        detail = (self.tools + 1) % len(DETAILS)
        host(self).preferences["tools"] = DETAILS[detail]
        notices = tr("tool output: hidden"), tr("tool output: short"), tr("tool output: full")
        self.main.refold(self.present, notices[detail])

    def action_reasoning(self) -> None:
        preferences = host(self).preferences
        preferences["reasoning"] = shown = preferences.get("reasoning") is not True
        self.main.refold(self.present, tr("reasoning: shown") if shown else tr("reasoning: folded"))

    def action_find(self) -> None:
        start = self.main.position

        def find(text: str) -> None:
            self._find_text = text
            self.main.set_marks(mark_pattern([text]))
            self.main.restore(start)
            self.main.action_find(1)

        self.question.ask(tr("Find"), tr("Enter keeps the marks; then n and N"), find)

    def action_types(self) -> None:
        def narrow(types: str) -> None:
            self._change_view(replace(self.options, types=types))

        self.question.ask(tr("Types"), tr("such as: tool turn/end"), narrow, self.options.types)

    def action_surface(self) -> None:
        choices = (None, *SURFACES, None)
        surface = choices[choices.index(self.options.surface) + 1]
        self._change_view(replace(self.options, surface=surface))

    def action_ask_seq(self) -> None:
        last = self.now.events + len(self.now.closers) - 1

        def go(text: str) -> None:
            number = re.fullmatch(r"\s*#?(\d{1,15})\s*", text.replace(",", ""))
            if number and int(number[1]) <= last:
                self._go_to_seq(int(number[1]))
            elif text.strip():
                self._say(tr("Type a number from 0 to {last}.", last=last))

        self.question.ask(tr("Go to seq"), tr("0 to {last}", last=last), go, live=False)

    def _go_to_seq(self, seq: int | None) -> None:
        if seq is not None and self.session:
            self._go(LinkTarget(self._listing_view, seq))

    @property
    def _listing_view(self) -> str:
        """The view in which any event can be reached."""
        return "events" if self.options.view == "events" else "conversation"

    def action_turn(self, direction: int) -> None:
        now, main = self.now, self.main
        if self.options.view == "context":
            here = now.events if self.options.before is None else self.options.before
            step = next(_beyond(now.requests, here, direction), None)
            if step is not None or direction > 0:
                self._look_at(ViewOptions("context", step), step or now.events)
            return
        # A filter can leave a turn without any row of its own.
        places = map(main.source.locate, _beyond(now.turns, main.seq or 0, direction))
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
            self._say(tr("No failure below.") if direction > 0 else tr("No failure above."))
        elif item:
            self.main.jump([index] if index < len(self.main.source) else [])
        else:
            events = timeline[index].events
            self._look_at(
                ViewOptions(self._listing_view), events[-1].seq if events else timeline[index].seq
            )

    def action_outline(self) -> None:
        outline = CardScreen(tr("Turns"), Outline(self.now), tr("Enter goes there"), self.main.seq)
        self.app.push_screen(outline, self._go_to_seq)

    def action_context_here(self) -> None:
        request = request_at(self.now, self.main.seq or 0)
        before = request.seq if request else None
        self._go(LinkTarget("context", before or self.now.events, before))

    def action_json(self) -> None:
        item, seq = self.main.item, self.main.seq
        event = None if seq is None else self.now.event(seq)
        events = item.events if item else [event] if event else []
        if events:
            title = ", ".join(dict.fromkeys(one.type for one in events))
            self.app.push_screen(JsonScreen(title, events, self.now.record))

    def action_history(self) -> None:
        from ..history.opening import open_history

        view = self.detail if self.detail.has_focus else self.main
        open_history(view, self.now, view.seq, self.question)

    def action_compare_fork(self) -> None:
        from ..forks.opening import open_comparison

        open_comparison(host(self), self.now.info)

    def on_card_view_chosen(self, event: CardView.Chosen) -> None:
        event.stop()
        if event.view is self.main and self.options.view == "events":
            self.detail.focus()
        elif not self.preview:
            self._follow(event.view, quietly=True)

    def action_follow(self) -> None:
        self._follow(self.detail if self.detail.has_focus else self.main, quietly=False)

    def _follow(self, view: CardView, quietly: bool) -> None:
        """`quietly` is for Enter, which takes only a link that shows, and never complains."""
        card, item = view.card, view.item
        leads_to = card.leads_to if card else None
        if leads_to == "parent":
            self.action_parent()
        elif leads_to == "agent" and item:
            sessions = host(self).sessions.values()
            if agent := lineage.session_of(item, self.now.info, sessions):
                self._visit(agent.key)
            else:
                self._say(tr("That agent's session is not in the open stores."))
        elif view.source and (target := view.source.target(view.port.cursor)):
            if (card and card.link) or not (quietly and item):
                self._go(target)
        elif not quietly:
            self._say(tr("This item leads nowhere."))

    def action_parent(self) -> None:
        header = self.now.header
        if parent := host(self).snapshot.families.parent(self.now.info.key):
            self._visit(parent, at_branch=True)
        elif header and header.parent_session:
            self._say(tr("Its parent is not in the open stores."))
        else:
            self._say(tr("This session has no parent."))

    def _go(self, link: LinkTarget) -> None:
        options = ViewOptions(link.view, link.before)
        if link.session in (None, self.now.info.key):
            self._leave_for(self.session, options, link.seq)
        else:
            self._visit(link.session, options, link.seq)

    def _leave_for(
        self, session: OpenSession | None, options: ViewOptions, seq: int | None
    ) -> None:
        """As a step that Esc takes back."""
        main = self.main
        self.navigation.remember(main.seq, main.position, main.details)
        self.navigation.move(session, options, None if seq is None else ScrollTarget(seq))
        self.navigated()

    @work(exclusive=True, group="visit")
    async def _visit(
        self,
        key: str,
        options: ViewOptions | None = None,
        seq: int | None = None,
        *,
        at_branch: bool = False,
    ) -> None:
        """Go to another session; with `at_branch`, to where this one branched from it."""
        try:
            session = await host(self).open(key)
        except DshError as error:
            self._say(str(error))
            return
        if at_branch:
            seq = lineage.branch_point(self.now, session.now)
        self._leave_for(session, options or ViewOptions(), seq)
        self.post_message(self.Moved(key))

    def action_back(self) -> None:
        left = self.session
        if self.detail.has_focus:
            self.main.focus()
        elif self._find_text:
            self._find_text = ""
            self.main.set_marks(None)
        elif bookmark := self.navigation.back():
            self.navigated(bookmark.details)
            if bookmark.session is not left:
                self.post_message(self.Moved(bookmark.session.info.key))

    def action_copy(self, what: str) -> None:
        info = self.now.info
        host(self).copy(safe_text(info.id if what == "id" else info.entry.path))

    @work(exclusive=True, group="resume")
    async def action_resume(self) -> None:
        from ...core.sharing.resume import plan_resume
        from ..programs import run_program

        assert self.session
        app, store, entry = host(self), self.session.store, self.now.info.entry
        try:
            plan = await app.request(lambda _: plan_resume(store, entry))
            if client := plan.client:
                app.hand_over_terminal(lambda: run_program(client, plan.folder, plan.environment))
            else:
                app.copy(plan.command_line(), tr("Add a task to its end."))
        except (DshError, OSError) as error:
            app.say(str(error), "warning", seconds=12)

    def action_export(self) -> None:
        from .export_screen import ExportScreen

        assert self.session
        self.app.push_screen(ExportScreen(self.session))


def _beyond(starts: Sequence[Turn | AnsweredRequest], here: int, direction: int) -> Iterator[int]:
    """The seqs of those that lie in this direction from `here`, the nearest first."""
    return (one.seq for one in list(starts)[::direction] if (one.seq - here) * direction > 0)
