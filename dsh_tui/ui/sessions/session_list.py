"""The rows of the session list."""

from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from ...core.catalog.summary import NEEDS_ATTENTION, SessionInfo
from ...core.reports.listing import Row, is_subagent
from ...render.safe import safe_line
from ...render.units import age, counted
from ..widgets.row_list import RowList, spread

_MARKS = {
    "ok": (" ", "muted"),
    "running": ("●", "good"),
    "interrupted": ("▲", "warn"),
    "torn": ("▲", "warn"),
    "corrupt": ("✗", "bad"),
    "refused": ("✗", "bad"),
    "unsupported": ("?", "bad"),
}
_DEEPEST_INDENT = 4


class SessionList(RowList[Row]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding("space", "fold", "Fold", show=False, tooltip="Show or hide subagents and forks"),
        Binding("right,l", "inward", "Unfold", show=False, tooltip="Unfold, or else open"),
        Binding(
            "left,h", "outward", "Parent", show=False, tooltip="Fold, or else go to the parent"
        ),
    ]

    class Folded(Message):
        """The user folded or unfolded the current row."""

    refused: frozenset[str] = frozenset()

    def row_key(self, row: Row) -> str:
        return row.info.key

    def row_height(self, row: Row) -> int:
        return 2

    def draw(self, row: Row, width: int) -> list[Text]:
        info, muted = row.info, self.ink("muted")
        mark, ink = _MARKS[self._state(info)]
        indent = "  " * min(row.depth, _DEEPEST_INDENT)
        title = Text.assemble(indent, (mark, self.ink(ink)), " ")
        title.append("★ " * info.pinned, self.ink("warn"))
        title.append(
            safe_line(info.label[:200]), muted if info.archived or not info.summary else ""
        )
        fold = ("▾" if row.unfolded else "▸") if row.descendants else " "
        facts = Text(" · ", muted).join(self._facts(row))
        return [
            spread(title, Text.assemble((age(info.updated_at), muted)), width),
            Text.assemble(indent, (fold, self.ink("bar")), " ", facts),
        ]

    def _state(self, info: SessionInfo) -> str:
        return "refused" if info.state == "ok" and info.key in self.refused else info.state

    def _facts(self, row: Row) -> list[Text]:
        info = row.info
        if info.summary is None:
            return [Text("reading…")]
        facts = [(safe_line(info.project) if not row.depth else "", "muted")]
        if info.header and info.header.parent_session:
            facts.append(("subagent" if is_subagent(info) else "fork", "muted"))
        if (state := self._state(info)) != "ok":
            facts.append((state, _MARKS[state][1]))
        facts.append(("archived" * info.archived, "muted"))
        facts.append((counted(info.summary.turns, "turn") if info.header else "", "muted"))
        facts += _family_facts(row.descendants)
        return [Text.assemble((text, self.ink(ink))) for text, ink in facts if text]

    def clicked(self, x: int, times: int) -> None:
        row = self.current
        if row and row.descendants and x <= 2 * min(row.depth, _DEEPEST_INDENT) + 2:
            self.action_fold()
        else:
            super().clicked(x, times)

    def action_fold(self) -> None:
        if self.current and self.current.descendants:
            self.post_message(self.Folded())

    def action_inward(self) -> None:
        if self.current and self.current.descendants and not self.current.unfolded:
            self.action_fold()
        else:
            self.action_choose()

    def action_outward(self) -> None:
        if self.current and self.current.unfolded:
            self.action_fold()
        elif self.current and (parent := self.index_of(self.current.parent)) is not None:
            self.move_to(parent)


def _family_facts(family: tuple[SessionInfo, ...]) -> list[tuple[str, str]]:
    """Each kind of child, with the mark of one that must not be missed while it is folded."""
    facts = []
    for noun, subagent in (("subagent", True), ("fork", False)):
        if states := [info.state for info in family if is_subagent(info) == subagent]:
            state = next((one for one in (*NEEDS_ATTENTION, "running") if one in states), "ok")
            mark, ink = _MARKS[state]
            facts.append((f"{mark} {counted(len(states), noun)}".lstrip(), ink))
    return facts
