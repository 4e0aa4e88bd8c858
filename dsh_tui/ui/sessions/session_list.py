"""The rows of the session list."""

from collections import Counter
from collections.abc import Iterator
from typing import ClassVar

from rich.text import Text
from textual.binding import Binding, BindingType
from textual.message import Message

from ...core.catalog.condition import CONDITIONS, Condition, condition_of
from ...core.catalog.summary import SessionInfo
from ...core.language import tr, tr_count
from ...core.reports.listing import Descendants, ListRow
from ...render.safe import safe_line
from ...render.states import detail_of, mark_of
from ...render.units import age, amount
from ..widgets.row_list import RowList, left_and_right

_DEEPEST_INDENT = 4
_LABEL_CHARS = 200
_TOKENS_FROM_CELLS, _MODEL_FROM_CELLS = 44, 62
_QUIET: tuple[Condition, ...] = ("ok", "empty", "idle")

_Fact = tuple[str, str]
"""Safe text, and its ink."""


class SessionList(RowList[ListRow]):
    BINDINGS: ClassVar[list[BindingType]] = [
        Binding(
            "space", "fold", tr("Fold"), show=False, tooltip=tr("Show or hide subagents and forks")
        ),
        Binding("right,l", "inward", tr("Unfold"), show=False, tooltip=tr("Unfold, or else open")),
        Binding(
            "left,h",
            "outward",
            tr("Parent"),
            show=False,
            tooltip=tr("Fold, or else go to the parent"),
        ),
    ]
    COMPONENT_CLASSES: ClassVar[set[str]] = {"row--accent"}

    class Folded(Message):
        """The user folded or unfolded the current row."""

    def __init__(self) -> None:
        super().__init__()
        self.homes: dict[str | None, str] = {}

    def row_key(self, row: ListRow) -> str:
        return row.info.key

    def row_height(self, row: ListRow) -> int:
        summary = row.info.summary
        may_have_detail = summary and (summary.doing or summary.failure is not None)
        return 3 if may_have_detail and detail_of(row.info) else 2

    def draw(self, row: ListRow, width: int) -> list[Text]:
        info, muted = row.info, self.ink("muted")
        condition = condition_of(info)
        mark = mark_of(condition)
        indent = "  " * min(row.depth, _DEEPEST_INDENT)
        symbol = " " if condition == "ok" else mark.symbol
        title = Text.assemble(indent, (symbol, self.ink(mark.ink)), " ")
        if info.pinned:
            title.append("★ ", self.ink("warn"))
        is_faded = info.archived or info.is_empty or not info.summary
        title.append(safe_line(info.label[:_LABEL_CHARS]), muted if is_faded else "")
        fold = ("▾" if row.unfolded else "▸") if row.descendants else " "
        start = Text.assemble(indent, (fold, self.ink("bar")), " ")
        detail = Text.assemble(indent, "  ", (safe_line(detail_of(info)), muted))
        detail.truncate(width, overflow="ellipsis")
        return [
            left_and_right(title, Text.assemble((age(info.updated_at), muted)), width),
            start + self._facts_line(row, width - start.cell_len),
            detail,
        ]

    def _facts_line(self, row: ListRow, width: int) -> Text:
        """The place and the state always show. The size gives way where room is short."""
        info = row.info
        if info.summary is None:
            return Text(tr("reading…"))
        home = "" if row.depth else safe_line(self.homes.get(info.entry.home, ""))
        facts = [*_own_facts(row, home), *_family_facts(row.descendants)]
        line = self._joined(facts)
        for sizes in _sizes(info, width):
            right = self._joined([(size, "muted") for size in sizes])
            if line.cell_len + right.cell_len + 2 <= width:
                return left_and_right(line, right, width)
        return line

    def _joined(self, facts: list[_Fact]) -> Text:
        pieces = (Text.assemble((text, self.ink(ink))) for text, ink in facts if text)
        return Text(" · ", self.ink("muted")).join(pieces)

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


def _own_facts(row: ListRow, home: str) -> Iterator[_Fact]:
    info, condition = row.info, condition_of(row.info)
    if not row.depth:
        yield safe_line(info.project), "muted"
    if info.is_subagent:
        yield tr("subagent"), "muted"
    elif info.header and info.is_fork:
        yield tr("side conversation") if info.header.origin == "side" else tr("fork"), "muted"
    if condition != "ok":
        mark = mark_of(condition)
        yield mark.words, mark.ink
    if info.entry.superseded:
        yield tr("may be out of date"), "warn"
    if info.archived:
        yield tr("archived"), "muted"
    if home:
        yield tr("in {home}", home=home), "muted"


def _sizes(info: SessionInfo, width: int) -> list[tuple[str, ...]]:
    """The fullest form first."""
    summary = info.summary
    if summary is None or summary.header is None or summary.empty:
        return []
    turns = tr_count("{count:,} turn", "{count:,} turns", summary.turns)
    spent = summary.usage.total_tokens
    tokens = (
        tr("{amount} tok", amount=amount(spent)) if spent and width >= _TOKENS_FROM_CELLS else ""
    )
    model = safe_line(summary.model) if width >= _MODEL_FROM_CELLS else ""
    return [(model, turns, tokens), (turns, tokens), (turns,)]


def _family_facts(below: Descendants | None) -> Iterator[_Fact]:
    if below and (count := below.subagents.total()):
        yield _relatives(
            below.subagents, tr_count("{count:,} subagent", "{count:,} subagents", count)
        )
    if below and (count := below.forks.total()):
        yield _relatives(below.forks, tr_count("{count:,} fork", "{count:,} forks", count))


def _relatives(conditions: Counter[Condition], all_of_them: str) -> _Fact:
    """With the mark of one that must not be missed while they are folded."""
    total = conditions.total()
    if waiting := conditions["needs-approval"] + conditions["needs-answer"]:
        mark = mark_of("needs-approval")
        words = tr("{count:,} of {total:,} waiting", count=waiting, total=total)
    elif running := conditions["running"]:
        mark = mark_of("running")
        words = tr("{count:,} of {total:,} running", count=running, total=total)
    elif worst := next((one for one in CONDITIONS if conditions[one] and one not in _QUIET), None):
        mark, words = mark_of(worst), all_of_them
    else:
        return all_of_them, "muted"
    return f"{mark.symbol} {words}", mark.ink
