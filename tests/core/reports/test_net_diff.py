"""A net diff, applied to the first text, gives the last."""

import random
import re
from difflib import SequenceMatcher
from itertools import pairwise

import pytest

from dsh_tui.core.log.files import FileEdit
from dsh_tui.core.log.hunks import Hunk
from dsh_tui.core.reports.net_diff import net_diff, text_after


def logged_hunks(old, new):
    """As the harness logs them: three lines of context, and no line numbers."""
    groups = SequenceMatcher(None, old, new, autojunk=False).get_grouped_opcodes(3)
    return [Hunk(old[g[0][1] : g[-1][2]], new[g[0][3] : g[-1][4]]) for g in groups]


def text_of(lines):
    return "".join(f"{line}\n" for line in lines)


def patched(lines, diff):
    """Each hunk must fit exactly, at its line number or else in one place."""
    lines = list(lines)
    for head, body in re.findall(r"^(@@.*)\n((?:[-+ ].*\n)*)", diff + "\n", re.M):
        old, new = ([row[1:] for row in body.split("\n")[:-1] if row[0] != not_] for not_ in "+-")
        if numbered := re.search(r"\+(\d+)", head):
            at = int(numbered[1]) - bool(new)
        else:
            (at,) = (at for at in range(len(lines)) if lines[at : at + len(old)] == old)
        assert lines[at : at + len(old)] == old
        lines[at : at + len(old)] = new
    return lines


def versions(chance):
    """Like code: most lines differ, and some are blank or a bracket."""

    def some(count):
        rows = (f"line {chance.getrandbits(32)};" for _ in range(count))
        return [one for row in rows for one in (row, *chance.choice([(), (), ("",), ("}",)]))]

    texts = [some(chance.randint(8, 40))]
    for _ in range(chance.randint(1, 8)):
        lines = list(texts[-1])
        for _ in range(chance.choice([1, 1, 3])):
            at = chance.randint(0, len(lines))
            lines[at : at + chance.randint(0, 3)] = some(chance.randint(len(lines) < 8, 3))
        texts.append(chance.choice(texts) if chance.random() < 0.1 else lines)
    return texts


@pytest.mark.parametrize("whole", ["never", "read", "written", "created"])
def test_a_net_diff_applied_to_the_first_text_gives_the_last(whole):
    composed, rounds = 0, 400
    for seed in range(rounds):
        chance = random.Random(seed)
        texts = versions(chance)
        pairs = pairwise(texts)
        steps = [FileEdit("/a", "modified", logged_hunks(old, new)) for old, new in pairs]
        first, at = texts[0], chance.randrange(len(steps))
        if whole == "read":
            at += chance.randint(0, 1)
            steps.insert(at, FileEdit("/a", "read", text=text_of(texts[at])))
        elif whole == "written":
            steps[at].text = text_of(texts[at + 1])
        elif whole == "created":
            steps.insert(0, FileEdit("/a", "created", [Hunk([], first)], text_of(first)))
            first = []
        if diff := net_diff(steps):
            composed += 1
            assert patched(first, diff.text) == texts[-1], seed
            assert diff.added - diff.removed == len(texts[-1]) - len(first), seed
    assert composed >= rounds * (0.9 if whole == "never" else 1)


def piece(old, new, **options):
    return FileEdit("/a", "modified", [Hunk([old], [new], whole_lines=False, **options)])


def test_an_edit_that_is_taken_back_leaves_nothing():
    assert net_diff([piece("a = 1", "a = 2"), piece("a = 2", "a = 1")]).text == ""


def test_edits_are_not_composed_across_a_change_that_the_log_lacks():
    reads = [FileEdit("/a", "read", text=text) for text in ("a\nb\n", "A\nb\nformatted\n")]
    assert net_diff([reads[0], piece("a", "A"), reads[1], piece("b", "B")]) is None


def test_replacing_everywhere_is_composed_only_on_a_known_text():
    edit = piece("a", "b", everywhere=True)
    assert net_diff([edit]) is None
    assert net_diff([FileEdit("/a", "read", text="a\nx\na\n"), edit]).added == 2


def test_an_edit_keeps_the_line_endings_of_the_text():
    assert text_after("a\r\nb", piece("a", "c")) == "c\r\nb"
    assert text_after("a\na\n", piece("a", "c")) is None


def test_any_two_whole_texts_compare_rightly():
    chance = random.Random(1)
    for _ in range(500):
        old, new = (chance.choices("abcdefghijklmnop", k=chance.randint(0, 25)) for _ in "12")
        read = FileEdit("/a", "read", text=text_of(old))
        diff = net_diff([read, FileEdit("/a", "modified", None, text_of(new))])
        assert patched(old, diff.text) == new


def test_a_long_file_with_many_changes_gets_a_small_diff():
    old = [line for at in range(9_000) for line in (f"line {at}", "}")]
    new = [line if at % 10 else f"{line}!" for at, line in enumerate(old)]
    read = FileEdit("/a", "read", text=text_of(old))
    diff = net_diff([read, FileEdit("/a", "modified", None, text_of(new))])
    assert (diff.added, diff.removed) == (1_800, 1_800)


def test_edits_to_two_copies_of_a_passage_are_not_joined():
    passage = ["use(x)", "except E:", "log()", "raise", "return x", ""]
    first = Hunk([*passage[2:], "", "def g():"], [*passage[2:], "def g():"])
    second = Hunk(passage, [*passage[:3], "undo()", *passage[3:]])
    assert net_diff([FileEdit("/a", "modified", [hunk]) for hunk in (first, second)]) is None
