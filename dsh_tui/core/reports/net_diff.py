"""Composes the edits to one file into one diff, where the log tells enough to do so.

Logged hunks have no line numbers. If the whole file is known at some point, the edits are replayed
on it. Otherwise hunks that overlap are joined by the lines that they share.
"""

from collections.abc import Iterable, Iterator, Sequence

from msgspec import Struct

from ..log.files import FileEdit
from ..log.hunks import HUNK_BREAK, Hunk, lines_of
from .text_diff import unified_lines

Lines = list[str]

_SURE_OVERLAP = 4
"""A changed line and the three lines of context that the harness logs beside it."""
_MAX_SEPARATE_HUNKS = 500
"""Without the whole text, each hunk is compared with all earlier ones."""


class _NoFitError(Exception):
    """A hunk fits in no place, or in several."""


class Diff(Struct, frozen=True, gc=False):
    text: str
    """Each hunk starts with a line `@@`, which has line numbers if they are known."""
    added: int
    removed: int

    @classmethod
    def of_lines(cls, lines: Lines) -> "Diff":
        signs = [line[0] for line in lines]
        return cls("\n".join(lines), signs.count("+"), signs.count("-"))

    @classmethod
    def of_hunks(cls, hunks: Iterable[Hunk]) -> "Diff":
        changed = (hunk for hunk in hunks if hunk.old != hunk.new)
        return cls.of_lines([line for hunk in changed for line in (HUNK_BREAK, *hunk.diff())])


def net_diff(steps: Sequence[FileEdit]) -> Diff | None:
    """None if the edits cannot be composed. A `read` among the steps has the whole `text`."""
    edits = [step for step in steps if step.change != "read"]
    try:
        if ends := _first_and_last(_without_outer_reads(steps)):
            return Diff.of_lines(unified_lines(*ends))
        return Diff.of_hunks(_joined(edits))
    except _NoFitError:
        if len(edits) == 1 and _are_fully_logged(edits):
            return Diff.of_hunks(edits[0].hunks or [])
        return None


def text_after(text: str, edit: FileEdit) -> str | None:
    """`text` with this edit made, in its own line endings. None if the edit does not fit it."""
    try:
        lines = _applied(lines_of(text), edit.hunks)
    except _NoFitError:
        return None
    return ended_like(text, lines)


def ended_like(text: str, lines: Lines) -> str:
    """`lines` with the line endings of `text`, and with a last one only if that has it."""
    newline = "\r\n" if "\r\n" in text else "\n"
    return newline.join(lines) + (newline if lines and text[-1:] in ("\n", "") else "")


def _are_fully_logged(edits: Iterable[FileEdit]) -> bool:
    """Whether the log has every line that they changed."""
    return all(edit.facts().added is not None for edit in edits)


def _without_outer_reads(steps: Sequence[FileEdit]) -> Sequence[FileEdit]:
    """The steps from the first edit to the last, with a read beside them that shows the text."""
    edits = [at for at, step in enumerate(steps) if step.change != "read"]
    start, stop = max(edits[0] - 1, 0), edits[-1] + 1
    has_text = any(step.text is not None for step in steps[start:stop])
    return steps[start : stop if has_text else stop + 1]


def _first_and_last(steps: Sequence[FileEdit]) -> tuple[Lines, Lines] | None:
    """The whole file before and after the steps. None if no step shows all of it."""
    whole = (at for at, one in enumerate(steps) if one.text is not None or one.change == "deleted")
    if (known := next(whole, None)) is None:
        return None
    first = _text_before(steps[known])
    for step in reversed(steps[:known]):
        first = _undone(first, step.hunks)
    last = first
    for step in steps:
        if step.text is None and step.change != "deleted":
            last = _applied(last, step.hunks)
            continue
        if step.hunks is not None and _text_before(step) != last:
            raise _NoFitError  # something that is not in the log changed the file
        last = lines_of(step.text or "")
    return first, last


def _text_before(step: FileEdit) -> Lines:
    """The file as it was before a step that read, wrote or deleted all of it."""
    if step.change == "created":
        return []
    if step.change == "deleted" and step.hunks:
        return step.hunks[0].old
    return _undone(lines_of(step.text or ""), step.hunks)


def _undone(lines: Lines, hunks: list[Hunk] | None) -> Lines:
    if hunks is None or any(hunk.everywhere for hunk in hunks):
        raise _NoFitError
    return _applied(lines, [Hunk(hunk.new, hunk.old, hunk.whole_lines) for hunk in hunks])


def _applied(lines: Lines, hunks: list[Hunk] | None) -> Lines:
    if hunks is None:
        raise _NoFitError
    done: Lines = []
    for number, hunk in enumerate(hunks):
        if not hunk.whole_lines:
            lines = _replaced(lines, hunk)
            continue
        places = [hunk.after_line] if hunk.after_line is not None else _places(hunk.old, lines)
        # Hunks are in the order of the file, which tells equal ones apart.
        if not places or len(places) > sum(later.old == hunk.old for later in hunks[number:]):
            raise _NoFitError
        done += lines[: places[0]] + hunk.new
        lines = lines[places[0] + len(hunk.old) :]
    return done + lines


def _places(part: Lines, lines: Lines) -> list[int]:
    if not part:
        return [] if lines else [0]
    first, size = part[0], len(part)
    return [at for at, line in enumerate(lines) if line == first and lines[at : at + size] == part]


def _replaced(lines: Lines, hunk: Hunk) -> Lines:
    text, old = "".join(f"{line}\n" for line in lines), "\n".join(hunk.old)
    count = text.count(old) if old else 0
    if not count or (count > 1 and not hunk.everywhere):
        raise _NoFitError
    return lines_of(text.replace(old, "\n".join(hunk.new)))


def _joined(edits: Sequence[FileEdit]) -> list[Hunk]:
    if not _are_fully_logged(edits):
        raise _NoFitError
    net: list[Hunk] = []
    for hunk in (hunk for edit in edits for hunk in edit.hunks or ()):
        if net and (hunk.after_line is not None or net[0].after_line is not None):
            raise _NoFitError  # a line number says nothing about the hunks that have none
        if len(net) > _MAX_SEPARATE_HUNKS:
            raise _NoFitError
        is_whole = hunk.whole_lines and all(earlier.whole_lines for earlier in net)
        net = _with_lines(net, hunk) if is_whole else _with_piece(net, hunk)
    return net


def _with_piece(net: list[Hunk], hunk: Hunk) -> list[Hunk]:
    """Adds a hunk that may begin and end inside a line. Its old text was in the file once."""
    old, new = "\n".join(hunk.old), "\n".join(hunk.new)
    for at, earlier in enumerate(net):
        if (text := "\n".join(earlier.new)).count(old) == 1:
            joined = Hunk(earlier.old, text.replace(old, new).split("\n"), earlier.whole_lines)
            return [*net[:at], joined, *net[at + 1 :]]
    for earlier in net:
        for lines, text in (hunk.old, "\n".join(earlier.new)), (earlier.new, old):
            if any(line in text and _has_words([line]) for line in lines):
                raise _NoFitError
    return [*net, hunk]


def _with_lines(net: list[Hunk], hunk: Hunk) -> list[Hunk]:
    """Joins `hunk` with each earlier one that changed its lines, or whose lines it changes."""
    apart, touched = [], []
    current = dict(enumerate(hunk.old))  # the file before `hunk`, numbered from where that starts
    wanted = _distinctive_lines(hunk.old)
    for earlier in net:
        starts = [] if wanted.isdisjoint(earlier.new) else list(_overlaps(earlier, hunk))
        if not starts:
            apart.append(earlier)
            continue
        numbered = enumerate(earlier.new, starts[0])
        if len(starts) > 1 or any(current.setdefault(at, line) != line for at, line in numbered):
            raise _NoFitError
        touched.append((starts[0], earlier))
    if not touched:
        return [*net, hunk]
    low = min(current)
    old = [current[at] for at in sorted(current)]
    new = [*old[:-low], *hunk.new, *old[len(hunk.old) - low :]]
    limit = len(old)
    for start, earlier in sorted(touched, key=lambda one: -one[0]):
        head, tail = earlier.margins()
        begin, end = start - low + head, start - low + len(earlier.new) - tail
        if end > limit:
            raise _NoFitError
        old[begin:end], limit = earlier.old[head : len(earlier.old) - tail], begin
    return [*apart, Hunk(old, new)]


def _distinctive_lines(lines: Lines) -> set[str]:
    """The lines that can show a real overlap, unlike a lone blank line or bracket."""
    runs = (lines[at : at + _SURE_OVERLAP] for at in range(len(lines) - _SURE_OVERLAP + 1))
    wordless = {line for run in runs if not _has_words(run) for line in run}
    return wordless | {line for line in lines if _has_words([line])}


def _overlaps(earlier: Hunk, hunk: Hunk) -> Iterator[int]:
    """Where `earlier` may start, counted from the start of `hunk`, if they share a change."""
    made, found = earlier.new, hunk.old
    starts = {at for at, line in enumerate(found) if line == made[0]}
    starts |= {-at for at, line in enumerate(made) if line == found[0]}
    for start in starts:
        begin, end = max(start, 0), min(start + len(made), len(found))
        if (shared := found[begin:end]) != made[begin - start : end - start]:
            continue
        (head, tail), (its_head, its_tail) = hunk.margins(), earlier.margins()
        changes = (head, len(found) - tail), (start + its_head, start + len(made) - its_tail)
        if not any(begin < stop and first < end for first, stop in changes):
            continue
        # A short run that `earlier` did not make may be from another copy of a passage.
        needed = _SURE_OVERLAP + 1 if _places(shared, earlier.old) else _SURE_OVERLAP
        if _has_words(shared) and len(shared) >= min(needed, len(made), len(found)):
            yield start
        elif _has_words(shared) or len(shared) >= _SURE_OVERLAP:
            raise _NoFitError  # it may be chance


def _has_words(lines: Lines) -> bool:
    return any(char.isalnum() for line in lines for char in line)
