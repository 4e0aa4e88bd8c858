import json

import pytest
from msgspec import Raw, Struct

from dsh_tui.core.log import jsontext


class Cause(Struct, rename="camel", omit_defaults=True):
    open_call: str
    parts: tuple = ()
    unused: int = 0


def test_structs_that_hold_lone_surrogates_encode_like_any_other():
    def report(text):
        return {"causes": [Cause(text, (Cause("订单"), Raw(b'{"a":1}')))], text: Raw(b"[2]")}

    encoded = jsontext.dumps(report("cut \ud83d"))
    assert encoded == jsontext.dumps(report("cut ?")).replace(b"?", rb"\ud83d")
    assert json.loads(encoded)["causes"][0]["openCall"] == "cut \ud83d"


def test_what_is_not_json_is_refused_beside_a_lone_surrogate_too():
    with pytest.raises(TypeError):
        jsontext.dumps(["\ud83d", object()])
