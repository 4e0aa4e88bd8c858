"""The docs stay true to the product."""

import os
import re
from pathlib import Path

import pytest

from dsh_tui.cli.arguments import COMMANDS, browser_parser, command_parser
from tests.builders import Session

ROOT = Path(__file__).parents[1]
PAGES = [*ROOT.glob("*.md"), *ROOT.glob("docs/*.md")]


def read(path):
    return path.read_text(encoding="utf-8")


def test_every_command_and_option_is_documented():
    page = read(ROOT / "docs/command-line.md")
    helps = [parser.format_help() for parser in (browser_parser(), *map(command_parser, COMMANDS))]
    words = {*COMMANDS, *re.findall(r"--[a-z]+", " ".join(helps))} - {"--help"}
    assert [word for word in words if f"`{word}" not in page] == []


def test_every_link_leads_somewhere_and_the_readme_lists_every_page():
    broken = []
    for page in PAGES:
        for file, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", read(page)):
            target = page.parent / file if file else page
            if not target.exists() or (
                anchor and f"# {anchor.replace('-', ' ')}\n" not in read(target).lower()
            ):
                broken.append((page.name, file, anchor))
    assert broken == []
    assert all(f"(docs/{page.name})" in read(ROOT / "README.md") for page in ROOT.glob("docs/*.md"))


def test_the_first_python_example_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    names = {}
    exec(examples("python.md")[0], names)
    assert names["hit"].snippet == "interrupted"


def examples(page):
    return re.findall(r"(?s)```python\n(.*?)```", read(ROOT / "docs" / page))


def test_the_persistence_examples_run(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for example in examples("python-persistence.md"):
        exec(example, {})
    assert sorted(os.listdir()) == ["adopted.db", "live.db", "stored.db"]


def test_the_query_example_runs(private_environment, capsys):
    Session("a").turn("A timeout").compact("Summary").save(private_environment / ".dsh/sessions")
    exec(examples("python-query.md")[0], {})
    assert capsys.readouterr().out == "a 2 A timeout\n"


@pytest.mark.parametrize("page", [page.name for page in PAGES if "```python" in read(page)])
def test_every_example_can_be_run_twice(page, private_environment):
    Session("a").turn("A timeout").save(private_environment / ".dsh/sessions")
    for example in examples(page):
        # The browser needs a terminal, and has tests of its own.
        code = example.replace("dsh_tui.browse(", "(")
        exec(code, {})
        exec(code, {})
