"""The quick test on stored JSON takes in every place of an account's name, and no prose."""

import json

import pytest

from dsh_tui.core.sharing.masker import Masker
from dsh_tui.core.sharing.secret import Secret

MASKER = Masker([Secret("user", "to", "~")])


@pytest.mark.parametrize(
    "text",
    [
        "-rw-r--r-- 1 to staff 12 a.txt",
        "---------- root to a.txt",
        "-rwsr-xr-x root/to a.txt",
        "uid=1000(to)",
        "Uid: ( 1000/   to)",
        'USER="to"',
        "USERNAME=to",
        "LOGNAME='to'",
        "chown -R root:to .",
        "to@laptop:~$",
        "to\n",
        "USER PID\nto 4242  0.0",
        "USER PID\nto    42  0.0",
        "to:x:1000:1000::",
    ],
)
def test_an_account_is_masked_and_suspected(text):
    assert "‹user›" in MASKER.mask(text)
    assert MASKER.may_be_in(json.dumps(text).encode())
    assert MASKER.may_be_in(json.dumps(json.dumps(text)).encode())


def test_the_same_word_in_prose_needs_no_closer_look():
    assert not MASKER.may_be_in(json.dumps({"tool": "go to the top, to see"}).encode())
