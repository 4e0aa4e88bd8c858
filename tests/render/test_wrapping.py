from hypothesis import given
from hypothesis import strategies as st
from rich.cells import cell_len
from rich.text import Text

from dsh_tui.render.wrapping import Line, wrap


def rows(text, width):
    return [row.text.plain for row in wrap(Line(Text(text)), width)]


def test_words_stay_whole():
    assert rows("one two three", 8) == ["one two ", "three"]


def test_chinese_fills_the_row_after_a_latin_word():
    assert rows("use 缓存来保存税率", 10) == ["use 缓存来", "保存税率"]


def test_punctuation_does_not_start_or_end_the_wrong_row():
    assert rows("先读文件，再改", 8) == ["先读文", "件，再改"]
    assert rows("先读文（件）", 8) == ["先读文", "（件）"]


@given(st.text("ab  ，（缓存🍜é\u0301.", max_size=200), st.integers(2, 30))
def test_nothing_is_lost_and_every_row_fits(text, width):
    wrapped = rows(text, width)
    assert "".join(wrapped) == text
    assert all(cell_len(row.rstrip(" ")) <= width for row in wrapped)
