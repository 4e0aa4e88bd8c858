"""Finds the messages in the source.

Babel's own extractor neither sees a call inside an f-string nor reports a message that is not a
literal, so this walks the syntax tree.
"""

import ast
from pathlib import Path

from babel.messages import Catalog

import dsh_tui
from dsh_tui.core.language import LATER

from . import borrowed

PACKAGE = Path(dsh_tui.__file__).parent
_LITERALS = {"tr": 1, "tr_later": 1, "tr_count": 2, "tr_as": 2}
"""How many of each function's first arguments are text for the catalogue."""


def extract(package: Path = PACKAGE) -> tuple[Catalog, list[str]]:
    """The messages, and what is wrong with the calls."""
    template, faults = Catalog(), []
    for path in sorted(package.rglob("*.py")):
        place = path.relative_to(package).as_posix()
        nodes = ast.walk(ast.parse(path.read_bytes()))
        calls = [node for node in nodes if _function(node) in _LITERALS]
        for call in sorted(calls, key=lambda call: (call.lineno, call.col_offset)):
            if fault := _add(template, call, place):
                faults.append(f"{place}:{call.lineno}: {fault}")
    for text in borrowed.ARGPARSE:
        template.add(text, context="argparse")
    for text in borrowed.ERRORS:
        template.add(text, context=LATER)
    return template, faults


def _function(node: ast.AST) -> str | None:
    if not isinstance(node, ast.Call):
        return None
    return getattr(node.func, "id", None) or getattr(node.func, "attr", None)


def _add(template: Catalog, call: ast.Call, place: str) -> str | None:
    function = _function(call)
    arguments = call.args[: _LITERALS[function]]
    texts = [node.value for node in arguments if isinstance(node, ast.Constant)]
    if len(texts) < _LITERALS[function]:
        return "the message is not a literal"
    context = texts.pop(0) if function == "tr_as" else LATER if function == "tr_later" else None
    message_id = tuple(texts) if function == "tr_count" else texts[0]
    if (known := template.get(message_id, context)) and known.id != message_id:
        return f"{texts[0]!r} has another plural, or none, in {known.locations[0][0]}"
    template.add(message_id, context=context, locations=[(place, None)])
    return None
