import pytest

from dsh_tui.render.units import amount


@pytest.mark.parametrize(
    ("number", "text"),
    [(999, "999"), (4_120, "4.1k"), (9_999, "10k"), (999_400, "999k"), (999_999, "1.0M")],
)
def test_an_amount_that_rounds_up_takes_the_next_form(number, text):
    assert amount(number) == text
