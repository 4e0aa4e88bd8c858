import pytest
from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len

from dsh_tui.render.cards import FULL, HIDDEN, SHORT, Card, Part
from dsh_tui.render.code import output_lines
from dsh_tui.render.describe import describe
from dsh_tui.render.layout import Layout, mark_pattern
from dsh_tui.render.parts import pieces
from dsh_tui.render.plain import plain_rows
from tests.core.transcript.samples import hostile, moment, showcase, unsafe_in


def shown(card, detail=FULL, width=40, marks=None):
    rows = Layout(card, detail, width, marks)
    return [(row.lead.plain + row.text.plain).rstrip() for row in rows]


def reply(text):
    return Card("assistant", parts=[Part("markdown", text)])


def test_output_is_hidden_short_or_full():
    card = Card("tool", "bash", "seq 9", [Part("output", "\n".join("123456789"), -2)], [("✓", "")])
    assert shown(card, HIDDEN, 20) == ["▸ bash  seq 9      ✓"]
    assert shown(card, SHORT)[1:] == ["  │ … 7 earlier lines", "  │ 8", "  │ 9"]
    assert len(shown(card, FULL)) == 10


def test_markdown():
    source = "# Head\n\n3. *one* two three four\n   - in\n\n> said\n\n|a|b|\n|-|-:|\n|缓存|1|\n\n[x](http://a.b)"
    assert shown(reply(source), width=20) == [
        *("● Head", "", "  3. one two three", "     four", "     • in", "", "  ▎ said", ""),
        *("  a      b", "  ────  ──", "  缓存   1", "", "  x (http://a.b)"),
    ]


def test_output_keeps_its_colours_and_no_other_escape():
    first, second = output_lines("\x1b]0;title\x07\x1b[2K\x1b[5;8;31mred\rstill\x1b[0m")
    assert (first.plain, second.plain) == ("red", "still")
    style = second.spans[0].style
    assert (style.color.number, style.blink, style.conceal) == (1, None, None)


def test_a_mark_survives_a_wrap():
    rows = list(Layout(reply("aaaa bbbb cccc dddd"), FULL, 12, mark_pattern(["BBBB  cccc"])))
    assert [row.marked for row in rows] == [True, True]


@pytest.mark.parametrize("form", ["text", "output", "code", "markdown"])
@pytest.mark.parametrize("text", ["x" * 2**21, "line\n" * 400_000], ids=["line", "lines"])
def test_a_huge_part_is_laid_out_a_little_at_a_time(form, text):
    layout = Layout(Card("tool", "t", parts=[Part(form, text + "needle", 3)]), FULL, 80)
    assert len(layout.rows(len(layout) - 1)) <= 201
    assert layout.rows(len(layout) - 1)[-1].text.plain.endswith("dle")
    assert len(Layout(layout.card, SHORT, 80).rows(0)) == 5


def test_pieces_keep_their_line_numbers():
    text = "\n".join(str(number) for number in range(5, 2000))
    cut = list(pieces(Part("code", text, first_line=5)))
    assert "\n".join(piece.text for piece in cut) == text
    assert all(piece.text.startswith(f"{piece.first_line}\n") for piece in cut)


def test_long_markdown_is_not_cut_inside_a_fence():
    source = "intro\n\n```py\n" + "x = 1\n\n" * 1000 + "```\n\n**after**"
    assert [piece.text for piece in pieces(Part("markdown", source))][-1] == "**after**"
    assert not any("`" in row for row in shown(reply(source)))


@pytest.mark.parametrize(
    "source",
    ["*" * 1900 + "x" + "*" * 1900, "|x" * 400 + "\n" + "|-" * 400, "> " * 99 + "x"],
    ids=range(3),
)
def test_extreme_markdown_still_shows(source):
    assert "x" in "".join(shown(reply(source), width=300))


_BITS = ["\n", "\n\n", "- ", "> ", "1. ", "```", "|a|\n|-|\n", "|", "*", "[", "](x)", "    ", "\t"]
_BITS += ["缓存", "word ", "\x1b[31m", "\x1b", "&#27;", "&#10;", "\u202e", "\r", "#", "<b>", "!"]


@given(
    st.lists(st.sampled_from(_BITS), max_size=40).map("".join),
    st.sampled_from(["text", "markdown", "code", "output", "diff", "todos"]),
    st.sampled_from(["rule", "user", "assistant", "tool", "aside", "row"]),
    st.sampled_from([HIDDEN, SHORT, FULL]),
)
def test_any_text_gives_safe_rows_that_fit(text, form, role, detail):
    card = Card(role, text, text, [Part(form, text, 2, "py")], [(text, "")])
    rows = shown(card, detail, 60)
    assert rows
    assert not any(unsafe_in(row) or "\n" in row or "\t" in row for row in rows)
    assert max(map(cell_len, rows)) <= 60


@pytest.mark.parametrize("detail", [HIDDEN, SHORT, FULL])
@pytest.mark.parametrize("session", [showcase, hostile])
def test_plain_rows_are_the_text_of_the_styled_rows(tmp_path, session, detail):
    now = moment(session().tool("bash", {}, "a\tb\r\n\x1b[1mc\rd\n" * 9), tmp_path)
    for card in (describe(item, now) for item in now.timeline):
        styled = [(row.lead.plain + row.text.plain).rstrip() for row in Layout(card, detail, None)]
        assert plain_rows(card, detail) == styled


def test_a_mark_does_not_hide_a_longer_one():
    assert mark_pattern(["cache", "caches"]).findall("cache caches") == ["cache", "caches"]


def test_a_nested_row_keeps_its_indent_when_it_wraps():
    card = Card("row", "a", parts=[Part("text", "one two three")], nested=True)
    assert shown(card, width=10) == ["a", "  one two", "  three"]
