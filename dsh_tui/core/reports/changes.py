"""What one session and its subagents changed, ran and planned, and its JSON."""

from collections.abc import Generator, Iterable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct, field

from ..catalog.listing import fullest_copies
from ..catalog.lookup import SessionLookupError
from ..catalog.summary import SessionInfo
from ..language import listed, tr
from ..log.files import ChangeKind, FileEdit, intended_edits
from ..log.model import Json
from ..log.paths import path_key
from ..log.tools import as_text, tool_kind
from ..query.service import SessionQuery
from ..slices import finish
from ..transcript.calls import arguments_of, output_of
from ..transcript.items import Call, Item
from ..transcript.session import Moment, OpenSession
from .calls import FoundCall, call_record, sessions_named
from .edits import LoggedEdit, changes_and_whole_reads
from .net_diff import Diff, net_diff

_ITEMS_PER_SLICE = 200


class NetChange(Struct, frozen=True):
    """All that happened to one file."""

    path: str
    change: ChangeKind
    moved_from: str | None
    diff: Diff | None
    """None if the edits cannot be composed."""
    edits: list[LoggedEdit]
    """The oldest first."""


class Changes(Struct):
    """What a session and its subagents did, without what a fork inherited.

    What shell commands change is in no log, so only the commands themselves are here.
    """

    session: SessionInfo
    subagents: list[SessionInfo]
    files: list[NetChange] = field(default_factory=list)
    commands: list[FoundCall] = field(default_factory=list)
    unconfirmed: list[FoundCall] = field(default_factory=list)
    """Edits that began, and whose result is not in the log."""
    plan: str = ""
    plan_call: FoundCall | None = None
    todos: list[Json] = field(default_factory=list)
    todos_seq: int | None = None


def find_changes(query: SessionQuery, session: str, *, wait: bool = True) -> Changes:
    """`session` is an id, a key or "last". Without `wait`, only indexed subagents count."""
    now = read_named(query, session, wait=wait)
    keys = query.families().descendants(now.info.key, subagents_only=True)
    by_key = query.listing().everything
    subagents = (read_session(query, one) for one in fullest_copies(by_key[key] for key in keys))
    return finish(changes_of(now, subagents))


def read_named(query: SessionQuery, session: str, *, wait: bool) -> Moment:
    if wait:  # relatives are known by their headers
        query.wait_for_index()
    first, *others = fullest_copies(sessions_named(query, session))
    if others:
        keys = listed(info.key for info in (first, *others))
        message = tr(
            "Different sessions have the id {id}. Give one of their keys: {keys}",
            id=first.id,
            keys=keys,
        )
        raise SessionLookupError(message)
    return read_session(query, first)


def read_session(query: SessionQuery, info: SessionInfo) -> Moment:
    return OpenSession.read(query.store_of(info.key), info.entry).now


def changes_of(
    now: Moment, subagents: Iterable[Moment] = (), start: int | None = None
) -> Generator[None, None, Changes]:
    """From the seq `start` on, or else from the session's own first event. Works in slices."""
    changes = Changes(now.info, [])
    steps = yield from _collect(changes, now, now.inherited if start is None else start)
    for agent in subagents:
        changes.subagents.append(agent.info)
        steps += yield from _collect(changes, agent, agent.inherited)
    if changes.subagents:  # within one log, its order is surer than the clock
        steps.sort(key=attrgetter("order"))
        changes.commands.sort(key=attrgetter("call.time"))
    for of_file in _by_file(steps):
        if change := _net_change(of_file):
            changes.files.append(change)
            yield
    changes.files.sort(key=lambda file: path_key(file.path))
    return changes


def _collect(changes: Changes, now: Moment, start: int) -> Generator[None, None, list[LoggedEdit]]:
    steps: list[LoggedEdit] = []
    for count, item in enumerate(now.timeline.stored, 1):
        if not count % _ITEMS_PER_SLICE:
            yield
        if item.seq < start:
            continue
        if now.info is changes.session:
            _note_plans(changes, item)
        if not isinstance(item, Call) or not (call := item.facts):
            continue
        if tool_kind(call.tool) == "shell":
            changes.commands.append(FoundCall(now.info, call))
        elif call.files and (output := output_of(item)):
            edits = changes_and_whole_reads(call, arguments_of(item), output)
            steps += (LoggedEdit(now.info, call, edit) for edit in edits)
        elif call.outcome == "unknown":
            asked = intended_edits(call.tool, arguments_of(item), call.directory)
            if any(edit.change != "read" for edit in asked):
                changes.unconfirmed.append(FoundCall(now.info, call))
    return steps


def _note_plans(changes: Changes, item: Item) -> None:
    fields = written.data if (written := item.of_type("todo/write")) else None
    if isinstance(item, Call) and item.facts:
        kind = tool_kind(item.name)
        if kind == "plan" and isinstance(asked := arguments_of(item), dict) and asked.get("plan"):
            changes.plan = as_text(asked["plan"])
            changes.plan_call = FoundCall(changes.session, item.facts)
        elif kind == "todos" and item.facts.outcome == "ok":
            fields = fields or arguments_of(item)
    if isinstance(fields, dict) and isinstance(todos := fields.get("todos"), list):
        changes.todos = [todo for todo in todos if isinstance(todo, dict)]
        changes.todos_seq = item.events[-1].seq


def _by_file(steps: Sequence[LoggedEdit]) -> Iterator[list[LoggedEdit]]:
    """The steps of each file. One that moves takes them along, and deletes any in its way."""
    files: dict[str, list[LoggedEdit]] = {}
    for step in steps:
        key = path_key(step.edit.path)
        if step.edit.moved_from:
            moved = files.pop(path_key(step.edit.moved_from), [])
            if (replaced := files.get(key)) and replaced[-1].edit.change != "deleted":
                gone = FileEdit(step.edit.path, "deleted", None)
                replaced.append(LoggedEdit(step.session, step.call, gone))
            yield replaced or []
            files[key] = moved
        files.setdefault(key, []).append(step)
    yield from files.values()


def _net_change(steps: list[LoggedEdit]) -> NetChange | None:
    if not (edits := [step for step in steps if step.edit.change != "read"]):
        return None
    first, last = edits[0].edit, edits[-1].edit
    source = first.moved_from or first.path
    has_moved = first.change != "created" and path_key(source) != path_key(last.path)
    diff = net_diff([step.edit for step in steps])
    if last.change == "deleted":  # what is missing now is the name that it had at first
        return NetChange(source if has_moved else last.path, "deleted", None, diff, edits)
    if has_moved:
        return NetChange(last.path, "moved", source, diff, edits)
    change: ChangeKind = "created" if first.change == "created" else "modified"
    return NetChange(last.path, change, None, diff, edits)


def change_records(changes: Changes) -> Iterator[Json]:
    yield from map(net_change_record, changes.files)
    yield from ({"kind": "unconfirmed", **call_record(one)} for one in changes.unconfirmed)
    yield from ({"kind": "command", **call_record(one)} for one in changes.commands)
    if changes.plan_call:
        yield {"kind": "plan", **call_record(changes.plan_call), "plan": changes.plan}
    if changes.todos:
        place = {"sessionId": changes.session.id, "seq": changes.todos_seq}
        yield {"kind": "todos", **place, "todos": changes.todos}


def net_change_record(file: NetChange) -> Json:
    diff = file.diff
    return {
        "kind": "file",
        "path": file.path,
        "change": file.change,
        "movedFrom": file.moved_from,
        "composed": diff is not None,
        "added": diff.added if diff else None,
        "removed": diff.removed if diff else None,
        "diff": diff.text if diff else None,
        "edits": [_edit_record(one) for one in file.edits],
    }


def _edit_record(logged: LoggedEdit) -> Json:
    call, diff = logged.call, logged.diff
    return {
        "sessionId": logged.session.id,
        "seq": call.seq,
        "time": call.time,
        "tool": call.tool,
        "change": logged.edit.change,
        "diff": diff.text if diff else None,
    }
