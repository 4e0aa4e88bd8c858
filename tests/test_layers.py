"""Imports point downwards, and each door loads only what it needs."""

import ast
import re
import subprocess
import sys
from collections import Counter
from importlib.util import resolve_name
from pathlib import Path

import pytest

import dsh_tui
from tests.builders import Session

PACKAGE = Path(dsh_tui.__file__).parent
LAYERS = [
    "cli",
    "ui",
    "render",
    "core.engine",
    "core.demo",
    "core.reports",
    "core.sharing",
    "core.repair",
    "core.recovery",
    "core.transcript",
    "core.query",
    "core.search",
    "core.index",
    "core.catalog",
    "core.persistence",
    "core.stores",
    "core.log",
]
BARRED = {"core": ("textual", "rich"), "render": ("textual",), "cli": ("textual",)}


def layer_of(module):
    inside = (at for at, name in enumerate(LAYERS) if f"{module}.".startswith(f"dsh_tui.{name}."))
    return next(inside, len(LAYERS))


def imports():
    for path in PACKAGE.rglob("*.py"):
        parts = path.relative_to(PACKAGE.parent).with_suffix("").parts
        for node in ast.walk(ast.parse(path.read_bytes())):
            if isinstance(node, ast.Import):
                yield from ((".".join(parts), alias.name) for alias in node.names)
            elif isinstance(node, ast.ImportFrom):
                base = resolve_name("." * node.level + (node.module or ""), ".".join(parts[:-1]))
                yield from ((".".join(parts), f"{base}.{alias.name}") for alias in node.names)


def modules_after(code, folder):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules))"
    script = f"{report}; from dsh_tui.cli.main import main; {code}"
    output = subprocess.check_output([sys.executable, "-c", script], cwd=folder, encoding="utf-8")
    return set(output.splitlines()[-1].split())


def test_imports_point_downwards():
    front_doors = ("dsh_tui.__init__", "dsh_tui.__main__", "dsh_tui.core.__init__")
    pairs = [(module, used) for module, used in imports() if module not in front_doors]
    assert len(pairs) > 500
    assert [pair for pair in pairs if layer_of(pair[1]) < layer_of(pair[0])] == []
    barred = [(m, it) for m, it in pairs if it.split(".")[0] in BARRED.get(m.split(".")[1], ())]
    assert barred == []


@pytest.mark.parametrize(
    ("code", "absent"),
    [
        ("from dsh_tui.core import *", {"textual", "rich"}),
        ("main(['--help'])", {"msgspec", "apsw", "rich", "platformdirs", "tomllib"}),
        ("main(['--help', '--lang', 'zh'])", {"msgspec", "apsw", "rich.text"}),
        ("main(['search', 'hi', '--store', '.'])", {"textual", "rich", "watchdog", "asyncio"}),
        ("main(['show', 'a', '--store', '.'])", {"textual"}),
    ],
)
def test_heavy_libraries_load_only_where_needed(tmp_path, code, absent):
    Session().turn("hi").save(tmp_path)
    assert absent & modules_after(code, tmp_path) == set()


LOG_READING = (
    "catalog.loaded",
    "index.extractor",
    "index.updater",
    "log.calls",
    "log.files",
    "log.outcomes",
    "log.state",
    "stores.jsonl.frames",
    "stores.jsonl.reader",
    "stores.segments.store",
    "stores.sqlite.rows",
)


@pytest.mark.parametrize("command", [["list"], ["search", "hi"]])
def test_a_command_with_a_current_index_loads_nothing_that_reads_logs(tmp_path, command):
    Session().turn("hi").save(tmp_path / "store")
    code = f"main({[*command, '--store', 'store', '--index', 'index.db']})"
    readers = {f"dsh_tui.core.{name}" for name in LOG_READING}
    assert "dsh_tui.core.index.updater" in modules_after(code, tmp_path)
    assert readers & modules_after(code, tmp_path) == set()


def type_names(path):
    """Of the classes and the aliases that a module defines."""
    for statement in ast.parse(path.read_bytes()).body:
        match statement:
            case ast.ClassDef(name=name):
                yield name
            case ast.Assign(targets=[ast.Name(id=name)]) if re.match("_?[A-Z][a-z]", name):
                yield name


def test_no_type_name_has_two_meanings():
    names = Counter(name for path in PACKAGE.rglob("*.py") for name in type_names(path))
    assert [name for name, count in names.items() if count > 1] == []
