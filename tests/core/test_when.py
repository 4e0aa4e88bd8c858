import pytest

from dsh_tui.core.when import parse_when


@pytest.mark.parametrize(
    ("text", "seconds"),
    [
        ("0001-01-01", -62_135_596_800),
        ("1969-12-31T23:00", -3600),
        ("1970-01-01", 0),
        ("9999-12-31", 253_402_214_400),
    ],
)
def test_far_dates_are_times_on_every_system(text, seconds):
    assert parse_when(text) == seconds * 1000
