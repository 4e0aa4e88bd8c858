"""The docs stay true to the product."""

import re
from pathlib import Path

from dsh_tui.cli.arguments import COMMANDS, browser_parser, command_parser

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
    example = re.search(r"```python\n(.*?)```", read(ROOT / "docs/python.md"), re.DOTALL)[1]
    names = {}
    exec(example, names)
    assert names["hit"].snippet == "interrupted"
