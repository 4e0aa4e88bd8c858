"""`dsh-tui history`."""

import sys
from argparse import Namespace
from collections.abc import Iterator

from ..core.catalog.lookup import short_ids
from ..core.catalog.scope import Scope
from ..core.language import tr, tr_count, with_remark
from ..core.query.service import SessionQuery
from ..core.reports.edits import LoggedEdit
from ..core.reports.history import (
    AmbiguousFileError,
    find_history,
    history_record,
    recover_text,
    recovery_record,
)
from ..render.change_words import diff_body, edit_note, recovery_note
from ..render.safe import safe_line, safe_text
from ..render.units import clock
from .filters import scope_of, warn_of_unknown_project
from .indexing import synced_query
from .output import NOTHING_FOUND, print_json, warn
from .styles import BOLD, DIM, NAME, has_colour, styled

_AMBIGUOUS = 2
_PROMPT_CHARS = 300
_DIFF_STYLES = {"+": "32", "-": "31", "@": DIM}


def run(args: Namespace) -> int:
    scope = scope_of(args)
    with synced_query(args) as (_, query):
        warn_of_unknown_project(scope, query.sessions())
        try:
            return (_print_text if args.recover else _print_history)(query, scope, args)
        except AmbiguousFileError as error:
            warn(str(error))
            for path, count in error.candidates.items():
                changes = tr_count("{count:,} change", "{count:,} changes", count)
                print(f"  {with_remark(safe_line(path), changes)}", file=sys.stderr)
            return _AMBIGUOUS


def _print_history(query: SessionQuery, scope: Scope, args: Namespace) -> int:
    history = find_history(query, args.file, scope, wait=False)
    if not history.changes:
        warn(tr("no editing tool changed {file} in these sessions", file=history.path or args.file))
        return NOTHING_FOUND
    if args.json:
        for change in history.changes:
            print_json(history_record(change))
        return 0
    ids, is_coloured = short_ids(info.id for info in query.sessions()), has_colour()
    lines, last_prompt = [(safe_line(history.path or ""), BOLD)], None
    for change in history.changes:
        prompt = change.session.key, change.prompt  # two sessions may begin with the same words
        lines += _change_lines(change, ids, history.path, says_prompt=prompt != last_prompt)
        last_prompt = prompt
    print("\n".join(styled(text, ink) if is_coloured and ink else text for text, ink in lines))
    return 0


def _change_lines(
    change: LoggedEdit, ids: dict[str, str], path: str | None, *, says_prompt: bool
) -> Iterator[tuple[str, str]]:
    info, call, edit, diff = change.session, change.call, change.edit, change.diff
    words = {"created": tr("new"), "deleted": tr("deleted")}.get(edit.change, "")
    name = f"{edit.moved_from} → {edit.path}" if edit.moved_from else edit.path
    place = f"{ids.get(info.id, info.id)} #{call.seq}"
    facts = clock(call.time), place, call.tool, "" if name == path else name, words, info.label
    yield "", ""
    yield "  ".join(map(safe_line, filter(None, facts))), NAME
    if says_prompt and change.prompt:
        more = "…" if len(change.prompt) > _PROMPT_CHARS else ""
        yield f"❯ {safe_line(change.prompt[:_PROMPT_CHARS])}{more}", BOLD
    if caveat := edit_note(edit):
        yield caveat, DIM
    if diff and diff.text:
        for line in safe_text(diff_body(diff)).split("\n"):
            yield f"    {line}", _DIFF_STYLES.get(line[:1], "")


def _print_text(query: SessionQuery, scope: Scope, args: Namespace) -> int:
    if (recovered := recover_text(query, args.file, scope, wait=False)) is None:
        warn(tr("no log holds the whole of {file}", file=args.file))
        return NOTHING_FOUND
    if args.json:
        print_json(recovery_record(recovered))
        return 0
    warn(tr("{path}: {note}", path=recovered.path, note=recovery_note(recovered)))
    if sys.stdout.isatty():
        sys.stdout.write(safe_text(recovered.text))
    else:  # as bytes, so that its line endings stay as they are
        sys.stdout.buffer.write(recovered.text.encode(errors="replace"))
    return 0
