"""A session's changes, a file's history and the sides of a fork, as cards."""

from collections.abc import Iterator, Sequence

from msgspec import Struct

from ..core.catalog.summary import SessionInfo
from ..core.language import paragraph, tr, tr_count
from ..core.log.paths import last_part, relative_path
from ..core.reports.calls import FoundCall
from ..core.reports.changes import Changes, NetChange
from ..core.reports.edits import LoggedEdit
from ..core.reports.forks import ForkComparison, ForkSide
from ..core.reports.history import RecoveredText
from ..core.reports.net_diff import Diff
from ..core.reports.prices import Prices
from .call_cards import ending_fact, file_change, language_of, todos_part
from .cards import Card, Part, StyledText, cell, gist
from .change_words import diff_body, edit_note, recovery_note
from .units import amount, clock
from .usage import cost_text, estimate_note

_DIFF_ROWS = 24
_PLAN_ROWS = 12
_PROMPT_ROWS = 6


class PlacedCard(Struct, frozen=True):
    """A card, with the event that it leads to and the file that it is about."""

    card: Card
    session: str | None = None
    """The key."""
    seq: int | None = None
    path: str | None = None


def _heading(label: str, *facts: StyledText) -> PlacedCard:
    return PlacedCard(Card("rule", label, style="bold", facts=list(facts)))


def note(text: str, style: str = "muted") -> PlacedCard:
    """Unlike a row, it wraps."""
    return PlacedCard(Card("row", parts=[Part("text", text, 10, style=style)]))


def change_cards(changes: Changes) -> Iterator[PlacedCard]:
    folder, key = changes.session.cwd, changes.session.key
    yield from _file_list(changes.files, folder)
    yield note(tr("Changes made by shell commands are not in the log."))
    for info in (changes.session, *changes.subagents):
        if info.is_damaged:
            words = tr(
                "The log of “{name}” is damaged, so changes may be missing.", name=info.label
            )
            yield note(words, "warn")
    if changes.unconfirmed:
        yield _heading(tr("Edits that may or may not have been made"))
        yield from (_call_row(one, key) for one in changes.unconfirmed)
    if changes.files:
        yield _heading(tr("Diffs"))
    for file in changes.files:
        yield from _file_diffs(file, folder, key)
    if commands := changes.commands:
        failed = sum(one.call.outcome == "failed" for one in commands)
        facts = [(tr_count("{count:,} command", "{count:,} commands", len(commands)), "muted")]
        if failed:
            facts.append((tr("✗ {count:,} failed", count=failed), "bad"))
        yield _heading(tr("Commands"), *facts)
        yield from (_call_row(one, key) for one in commands)
    if plan := changes.plan_call:
        yield _heading(tr("Final plan"))
        parts, facts = [Part("markdown", changes.plan, _PLAN_ROWS)], [ending_fact(plan.call.ending)]
        yield PlacedCard(Card("tool", tr("plan"), "", parts, facts, "tool"), key, plan.call.seq)
    if todos := changes.todos:
        done = sum(todo.get("status") == "completed" for todo in todos)
        progress = tr("{done} of {count} done", done=done, count=len(todos))
        yield _heading(tr("Final to-dos"))
        card = Card("tool", progress, parts=[todos_part(todos)], style="tool")
        yield PlacedCard(card, key, changes.todos_seq)


def _file_list(files: Sequence[NetChange], folder: str | None) -> Iterator[PlacedCard]:
    count = tr_count("{count:,} file", "{count:,} files", len(files))
    yield _heading(tr("Files changed"), (count, "muted"))
    for file in files:
        added, removed = (file.diff.added, file.diff.removed) if file.diff else ("?", "?")
        cells = [cell(f"+{added}", -5, "good"), cell(f"−{removed}", -5, "bad")]
        edits = tr_count("{count:,} edit", "{count:,} edits", len(file.edits))
        facts = [(edits, "muted")] if len(file.edits) > 1 else []
        card = Card("row", cells=[*cells, (_file_title(file, folder), "")], facts=facts)
        yield _at_edit(card, file.edits[-1], file.path)


def _file_title(file: NetChange, folder: str | None) -> str:
    path = relative_path(file.path, folder)
    if file.change == "deleted" and file.edits[0].edit.change == "created":
        return tr("{path} (created, then deleted)", path=path)
    source = file.moved_from and relative_path(file.moved_from, folder)
    return file_change(path, file.change, source)


def _at_edit(card: Card, logged: LoggedEdit, path: str) -> PlacedCard:
    return PlacedCard(card, logged.session.key, logged.call.seq, path)


def _file_diffs(file: NetChange, folder: str | None, key: str) -> Iterator[PlacedCard]:
    title = _file_title(file, folder)
    if file.diff:
        facts = [*_by_subagents(file.edits, key), *_counts(file.diff)]
        card = Card("tool", title, "", _diff_parts(file.diff), facts, "bold")
        yield _at_edit(card, file.edits[-1], file.path)
        return
    if len(file.edits) > 1:
        words = tr(
            "The edits to {path} cannot be composed, so they are shown in order.", path=title
        )
        yield note(words, "warn")
    for number, logged in enumerate(file.edits, 1):
        place = tr("edit {number} of {count}", number=number, count=len(file.edits))
        parts, counts = _edit_parts(logged)
        facts = [*_by_subagents([logged], key), *counts]
        card = Card("tool", title, place if len(file.edits) > 1 else "", parts, facts, "bold")
        yield _at_edit(card, logged, file.path)


def _by_subagents(edits: Sequence[LoggedEdit], key: str) -> list[StyledText]:
    own = [one.session.key == key for one in edits]
    if all(own):
        return []
    return [(tr("partly by a subagent") if any(own) else tr("subagent"), "muted")]


def _counts(diff: Diff) -> list[StyledText]:
    if not diff.text:
        return [(tr("no lines changed"), "muted")]
    return [(f"+{diff.added}", "good"), (f"−{diff.removed}", "bad")]


def _diff_parts(diff: Diff) -> list[Part]:
    return [Part("diff", diff_body(diff), _DIFF_ROWS)] if diff.text else []


def _edit_parts(logged: LoggedEdit) -> tuple[list[Part], list[StyledText]]:
    diff, caveat = logged.diff, edit_note(logged.edit)
    parts = [Part("text", caveat, 2, style="warn")] if caveat else []
    if diff:
        parts += _diff_parts(diff)
    return parts, _counts(diff) if diff and not caveat else [("±?", "muted")]


def _call_row(found: FoundCall, key: str) -> PlacedCard:
    call = found.call
    facts = [] if found.session.key == key else [(tr("subagent"), "muted")]
    cells = [cell(clock(call.time, "%H:%M"), 5, "muted"), (gist(call.summary), "")]
    card = Card("row", cells=cells, facts=[*facts, ending_fact(call.ending)])
    return PlacedCard(card, found.session.key, call.seq)


def _prompt_card(text: str, info: SessionInfo) -> Card:
    speaker = tr("Task") if info.is_subagent else tr("You")
    return Card("user", speaker, parts=[Part("text", text, _PROMPT_ROWS)])


def history_cards(changes: Sequence[LoggedEdit], at: int, path: str) -> list[PlacedCard]:
    """One change, after its session and its prompt where those differ from the change before."""
    change, before = changes[at], changes[at - 1] if at else None
    info, edit, cards = change.session, change.edit, []
    is_new_session = before is None or before.session.key != info.key
    if is_new_session:
        who = [(tr("subagent"), "muted")] if info.is_subagent else []
        cards.append(Card("rule", info.label, style="bold", facts=who))
    if change.prompt and (is_new_session or (before and before.prompt != change.prompt)):
        cards.append(_prompt_card(change.prompt, info))
    parts, counts = _edit_parts(change)
    is_plain = edit.change == "modified" and edit.path == path
    source = edit.moved_from and relative_path(edit.moved_from, info.cwd)
    what = "" if is_plain else file_change(relative_path(edit.path, info.cwd), edit.change, source)
    summary = f"{change.call.tool}  {what}".rstrip()
    cards.append(Card("tool", clock(change.call.time), summary, parts, counts, "tool"))
    return [_at_edit(card, change, edit.path) for card in cards]


def recovery_cards(recovered: RecoveredText | None) -> Iterator[PlacedCard]:
    yield _heading(tr("Last whole text"))
    if recovered is None:
        yield note(tr("No log holds the whole of this file."))
        return
    yield note(recovery_note(recovered), "warn" if recovered.missing else "muted")
    lines = tr_count("{count:,} line", "{count:,} lines", len(recovered.text.splitlines()))
    part = Part("code", recovered.text, 0, language_of(recovered.path))
    card = Card("tool", last_part(recovered.path), "", [part], [(lines, "muted")], "bold")
    yield _at_edit(card, recovered.last, recovered.path)


def side_cards(side: ForkSide, prices: Prices) -> Iterator[PlacedCard]:
    spend, key = side.spend, side.session.key
    if not (side.messages or side.files or spend.requests):
        yield note(tr("Nothing has happened here since they parted."))
        return
    facts = (
        cost_text(spend, prices.currency),
        tr("{amount} tok", amount=amount(spend.usage.total_tokens)),
        tr_count("{count:,} request", "{count:,} requests", spend.requests),
    )
    yield PlacedCard(Card("row", cells=[(" · ".join(filter(None, facts)), "")]))
    yield from _file_list(side.files, side.session.cwd)
    yield _heading(tr("Conversation"))
    for said in side.messages:
        if said.kind == "prompt":
            card = _prompt_card(said.text, side.session)
        else:
            card = Card("assistant", parts=[Part("markdown", said.text)])
        yield PlacedCard(card, key, said.seq)
    if side.files:
        yield _heading(tr("Diffs"))
    for file in side.files:
        yield from _file_diffs(file, side.session.cwd, key)


def parting_note(comparison: ForkComparison) -> str:
    parting = tr_count(
        "They part after {count:,} turn; subagents are left out.",
        "They part after {count:,} turns; subagents are left out.",
        comparison.shared_turns,
    )
    return paragraph((parting, estimate_note(comparison.prices)))


def has_gap_between(before: Card, card: Card) -> bool:
    """Whether a blank row goes between these two."""
    return card.role == "rule" or before.role in ("tool", "user", "assistant")


def candidate_cards(name: str, candidates: dict[str, int]) -> Iterator[PlacedCard]:
    yield note(tr("Several files are called {name}. Enter chooses one.", name=name))
    for path, count in candidates.items():
        changes = tr_count("{count:,} change", "{count:,} changes", count)
        yield PlacedCard(Card("row", cells=[(path, "")], facts=[(changes, "muted")]), path=path)
