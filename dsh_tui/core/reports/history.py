"""Every change to one file, across sessions, and the last whole text that the logs hold.

The index says which calls touched the file. Only their sessions' logs are read, for the diffs.
"""

import re
from collections import Counter
from collections.abc import Generator, Iterable, Iterator, Sequence
from operator import attrgetter

from msgspec import Struct
from msgspec.structs import replace

from ..cancel import Cancel
from ..catalog.scope import EVERYTHING, Scope, path_spellings
from ..errors import DshError
from ..language import tr
from ..log import payloads as p
from ..log.files import FileEdit, FileFacts
from ..log.hunks import lines_of
from ..log.model import Event, Header, Json
from ..log.paths import is_absolute, path_key
from ..log.speakers import speaker_of
from ..log.tools import tool_kind
from ..log.versions import interpret
from ..query.service import SessionQuery
from ..search.call_filter import is_named
from ..slices import finish
from .calls import FoundCall, call_record, find_calls
from .edits import LoggedEdit, changes_and_whole_reads
from .net_diff import ended_like, text_after

_MESSAGES = ("user/message", "steering/message")
_SEARCHED_CHARS = 10_000
_WHOLE_NAME = r"(?<![\w.-])%s(?![\w-]|\.\w)"


class AmbiguousFileError(DshError):
    def __init__(self, name: str, candidates: dict[str, int]) -> None:
        super().__init__(tr("several files are called {name}; give more of the path", name=name))
        self.candidates = candidates
        """How many changes each path has. The most recently touched comes first."""


class FileHistory(Struct, frozen=True):
    path: str | None
    """None if no call touched such a file."""
    changes: list[LoggedEdit]
    """The oldest first, also under the names that the file had before."""


class RecoveredText(Struct, frozen=True):
    path: str
    text: str
    base: LoggedEdit
    """The call that read, wrote or deleted the whole file."""
    replayed: list[LoggedEdit]
    """The later edits that are in `text`."""
    missing: int
    """How many still later edits are not, since the first of them does not fit."""

    @property
    def last(self) -> LoggedEdit:
        """The call after which the file had this text."""
        return self.replayed[-1] if self.replayed else self.base


class _Touch(Struct, frozen=True, gc=False):
    """A call, and which of its files is meant."""

    found: FoundCall
    index: int

    @property
    def file(self) -> FileFacts:
        return self.found.call.files[self.index]

    @property
    def keys(self) -> list[str]:
        """Of its path and, after a move, of its old path."""
        return [path_key(path) for path in (self.file.path, self.file.moved_from) if path]

    @property
    def writes_whole_file(self) -> bool:
        return self.file.change == "created" or tool_kind(self.found.call.tool) == "write"

    @property
    def order(self) -> tuple[int, int, int]:
        return self.found.call.time, self.found.call.seq, self.index


def find_history(
    query: SessionQuery,
    file: str,
    scope: Scope = EVERYTHING,
    *,
    wait: bool = True,
    cancel: Cancel | None = None,
) -> FileHistory:
    """`file` is a whole path or its last parts. Raises AmbiguousFileError if several match."""
    return finish(history_in_slices(query, file, scope, wait=wait, cancel=cancel))


def history_in_slices(
    query: SessionQuery,
    file: str,
    scope: Scope = EVERYTHING,
    *,
    earlier: FileHistory | None = None,
    limit: int | None = None,
    wait: bool = True,
    cancel: Cancel | None = None,
) -> Generator[None, None, FileHistory]:
    """`find_history` in short slices.

    What is in the `earlier` answer is not read again. A `limit` keeps the oldest changes.
    """
    path, touches = _touches(query, file, scope, wait, cancel, prefer_changed=True)
    changed = [one for one in touches if one.file.change != "read"][:limit]
    changes = yield from _with_diffs(query, changed, earlier.changes if earlier else (), cancel)
    return FileHistory(path, changes)


def recover_text(
    query: SessionQuery,
    file: str,
    scope: Scope = EVERYTHING,
    *,
    wait: bool = True,
    cancel: Cancel | None = None,
) -> RecoveredText | None:
    """The file as it was last seen whole, with the edits since. It writes nothing."""
    return finish(recovery_in_slices(query, file, scope, wait=wait, cancel=cancel))


def recovery_in_slices(
    query: SessionQuery,
    file: str,
    scope: Scope = EVERYTHING,
    *,
    known: Sequence[LoggedEdit] = (),
    wait: bool = True,
    cancel: Cancel | None = None,
) -> Generator[None, None, RecoveredText | None]:
    """`recover_text` in short slices. The `known` changes are not read again."""
    path, touches = _touches(query, file, scope, wait, cancel, prefer_changed=False)
    if path is None:
        return None
    touches = [one for one in _lineage(path, touches) if one.file.partial is None]
    writes = [one for one in touches if one.writes_whole_file]
    steps: list[LoggedEdit] = []
    while touches:  # from the newest back, in ever longer strides
        stride = len(steps) + 8
        steps[:0] = yield from _with_diffs(query, touches[-stride:], known, cancel)
        del touches[-stride:]
        for at in reversed(range(len(steps))):
            if (text := _whole_text(steps[at].edit)) is None:
                continue
            if steps[at].edit.change in ("read", "deleted"):  # only a write logs line endings
                for write in (yield from _with_diffs(query, writes[-1:], known, cancel)):
                    text = ended_like(write.edit.text or "", lines_of(text))
            return _replay(path, text, steps[at], steps[at + 1 :])
    return None


def files_mentioned(query: SessionQuery, text: str, cancel: Cancel | None = None) -> list[str]:
    """The files that some call touched and that `text` names, each by as much as it gives."""
    keys = [info.key for info in query.sessions()]
    known = query.read_facts(lambda facts: set(facts.paths()), keys, wait=False, cancel=cancel)
    text = text[:_SEARCHED_CHARS].replace("\\", "/").lower()
    names: dict[str, int] = {}
    for path in known:
        name = path.rpartition("/")[2].lower()
        # Chinese has no spaces, so only an ASCII letter beside a name makes it another word.
        if name in text and (found := re.search(_WHOLE_NAME % re.escape(name), text, re.ASCII)):
            parts = path.split("/")
            tails = ("/".join(parts[at:]) for at in range(len(parts)))
            names[next(tail for tail in tails if tail.lower() in text)] = found.start()
    longest = [name for name in names if not any(one.endswith(f"/{name}") for one in names)]
    return sorted(longest, key=lambda name: (names[name], name))


def _whole_text(edit: FileEdit) -> str | None:
    if edit.change == "deleted" and edit.hunks:
        return "".join(f"{line}\n" for line in edit.hunks[0].old)
    return edit.text


def _replay(path: str, text: str, base: LoggedEdit, later: list[LoggedEdit]) -> RecoveredText:
    later, replayed = [one for one in later if one.edit.change != "deleted"], []
    for step in later:
        if (edited := text_after(text, step.edit)) is None:
            break
        text = edited
        replayed.append(step)
    return RecoveredText(path, text, base, replayed, len(later) - len(replayed))


def _touches(
    query: SessionQuery,
    name: str,
    scope: Scope,
    wait: bool,
    cancel: Cancel | None,
    *,
    prefer_changed: bool,
) -> tuple[str | None, list[_Touch]]:
    """The path that `name` means, and what touched that file, the oldest first."""
    calls = find_calls(query, scope, files=[name], wait=wait, cancel=cancel)
    if (path := _resolve(name, calls, prefer_changed)) is None:
        return None, []
    touches: dict[tuple[tuple[int, int, int], str], _Touch] = {}
    waiting = [(path_key(path), list(_newest_first(calls)))]
    while waiting:
        key, candidates = waiting.pop()
        for touch in candidates:
            identity = touch.order, touch.found.session.key
            if key not in touch.keys or identity in touches:
                continue
            touches[identity] = touch
            if (source := touch.file.moved_from) and path_key(source) != key:
                calls = find_calls(query, scope, files=[source], wait=False, cancel=cancel)
                before = [one for one in _newest_first(calls) if one.order < touch.order]
                waiting.append((path_key(source), before))
    return path, [touches[identity] for identity in sorted(touches)]


def _newest_first(calls: Iterable[FoundCall]) -> Iterator[_Touch]:
    return (_Touch(found, at) for found in calls for at in reversed(range(len(found.call.files))))


def _lineage(path: str, touches: list[_Touch]) -> list[_Touch]:
    """Without what touched another file that had the name before this one was moved there."""
    key, kept = path_key(path), []
    for touch in reversed(touches):
        if key in touch.keys:
            kept.append(touch)
            key = touch.keys[-1]
    return kept[::-1]


def _resolve(name: str, calls: list[FoundCall], prefer_changed: bool) -> str | None:
    """The path that `name` means. One from the current folder beats one that only ends alike."""
    paths: dict[str, str] = {}
    changes = Counter[str]()
    for touch in _newest_first(calls):
        for path in filter(None, (touch.file.path, touch.file.moved_from)):
            paths.setdefault(key := path_key(path), path)
            changes[key] += touch.file.change != "read"
    exact = {path_key(one) for one in path_spellings(name) if is_absolute(one)}
    keys = [key for key in paths if key in exact][:1] or [k for k in paths if is_named(k, name)]
    if prefer_changed:
        keys = [key for key in keys if changes[key]] or keys
    if len(keys) > 1:
        raise AmbiguousFileError(name, {paths[key]: changes[key] for key in keys})
    return paths[keys[0]] if keys else None


def _with_diffs(
    query: SessionQuery,
    touches: Sequence[_Touch],
    known: Iterable[LoggedEdit],
    cancel: Cancel | None,
) -> Generator[None, None, list[LoggedEdit]]:
    """These touches with their diffs and prompts, from `known` or else from the logs."""
    had: dict[tuple[str, str, tuple[int, int]], list[LoggedEdit]] = {}
    for one in known:
        had.setdefault((one.session.key, one.edit.path, one.order), []).append(one)
    edits: list[LoggedEdit] = []
    unread: dict[str, list[_Touch]] = {}
    for touch in touches:
        info, call = touch.found.session, touch.found.call
        if same := had.get((info.key, touch.file.path, (call.time, call.seq))):
            edits.append(replace(same.pop(0), session=info))
        else:
            unread.setdefault(info.key, []).append(touch)
    for of_session in unread.values():
        Cancel.of(cancel).check()
        edits += yield from _read_edits(query, of_session)
    return sorted(edits, key=attrgetter("order"))


def _read_edits(
    query: SessionQuery, touches: list[_Touch]
) -> Generator[None, None, list[LoggedEdit]]:
    """The edits behind one session's touches. Its log is read only as far as the last."""
    info, calls = touches[0].found.session, [touch.found.call for touch in touches]
    wanted = {seq for call in calls for seq in (call.seq, call.result_seq or 0)}
    events: dict[int, Event] = {}
    prompts: dict[int, str] = {}
    prompt = ""
    try:
        batches = query.store_of(info.key).read(info.entry, skim=True)
    except KeyError:  # it was deleted meanwhile
        return []
    for batch in batches:
        for row in batch.rows:
            if row.seq in wanted:
                events[row.seq], prompts[row.seq] = row, prompt
            elif row.type in _MESSAGES:
                prompt = _prompt_in(row, info.header) or prompt
        if len(events) == len(wanted):
            break
        yield
    yield
    edits: list[LoggedEdit] = []
    by_call: dict[int, list[FileEdit]] = {}
    for touch, call in zip(touches, calls, strict=True):
        if call.seq not in by_call:
            by_call[call.seq] = _edits_in(events, touch.found)
        file, left = touch.file, by_call[call.seq]
        if edit := next((one for one in left if one.path == file.path), None):
            left.remove(edit)
        elif file.change != "read":  # the log no longer reads as it did when it was indexed
            edit = FileEdit(file.path, file.change, None, moved_from=file.moved_from)
        if edit:
            edits.append(LoggedEdit(info, call, edit, prompts.get(call.seq, "")))
    return edits


def _prompt_in(event: Event, header: Header | None) -> str:
    message = interpret(event)
    if isinstance(message, p.Message) and speaker_of(message, header) in ("user", "parent"):
        return message.text()
    return ""


def _edits_in(events: dict[int, Event], found: FoundCall) -> list[FileEdit]:
    call = found.call
    start, end = events.get(call.seq), events.get(call.result_seq or 0)
    if not (start and end) or not isinstance(result := interpret(end), p.ToolResult | p.NestedCall):
        return []
    asked = interpret(start)
    arguments = asked.arguments if isinstance(asked, p.ToolCall | p.NestedCall) else ""
    return list(changes_and_whole_reads(call, arguments, result.output))


def history_record(change: LoggedEdit) -> Json:
    diff = change.diff
    return call_record(FoundCall(change.session, change.call)) | {
        "file": change.edit.path,
        "change": change.edit.change,
        "prompt": change.prompt or None,
        "diff": diff.text if diff else None,
    }


def recovery_record(recovered: RecoveredText) -> Json:
    last = recovered.last
    return {
        "file": recovered.path,
        "text": recovered.text,
        "time": last.call.time,
        "sessionId": last.session.id,
        "seq": last.call.seq,
        "replayedEdits": len(recovered.replayed),
        "missingEdits": recovered.missing,
    }
