"""Escapes in a call's arguments are resolved, however broken the JSON around them is."""

import pytest

from dsh_tui.core.log.text import unescaped


@pytest.mark.parametrize(
    ("logged", "read"),
    [
        ('bash\n{"command": "a\\nb \\"c\\""}', 'bash\n{"command": "a\nb "c""}'),
        ('{"path": "C:\\\\new\\\\"}', '{"path": "C:\\new\\"}'),
        ("\\u4e2d \\ud83d\\ude00 \\ud83d", "中 😀 \ufffd"),
        ("\\d+ \\n \\u12", "\\d+ \n \\u12"),
        ("a\\\nb\\t", "a\\\nb\t"),
        ('{"cut\\tshort\\', '{"cut\tshort\\'),
    ],
)
def test_escapes(logged, read):
    assert unescaped(logged) == read
