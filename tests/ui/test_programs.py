"""The pager, the editor and the clipboard's helpers, as real programs."""

import os
import sys

import pytest

from dsh_tui.core.errors import DshError
from dsh_tui.core.sharing.shells import split_command
from dsh_tui.ui.clipboard import copy_outside
from dsh_tui.ui.programs import run_program, show_text

needs_x11_tools = pytest.mark.skipif(sys.platform != "linux", reason="stands in for Linux tools")


def install(folder, name, code):
    """A command that runs this Python code. On Windows it is a .cmd file, as `code` is."""
    folder.mkdir(exist_ok=True)
    (script := folder / f"{name}.py").write_text(f"import shutil, sys\n{code}", encoding="utf-8")
    if os.name == "nt":
        (program := folder / f"{name}.cmd").write_text(f'@"{sys.executable}" "{script}" %*\n')
    else:
        (program := folder / name).write_text(f'#!/bin/sh\nexec "{sys.executable}" "{script}" "$@"')
        program.chmod(0o700)
    return program


@pytest.mark.parametrize("editor", ["code --wait", '"{program}" --wait', "{program}"])
def test_an_editor_gets_the_text(tmp_path, monkeypatch, editor):
    program = install(tmp_path / "my tools", "code", "shutil.copy(sys.argv[-1], 'seen')")
    monkeypatch.setenv("PATH", str(program.parent), prepend=os.pathsep)
    monkeypatch.setenv("EDITOR", editor.format(program=program))
    show_text("EDITOR", "缓存 $(x)")
    with open("seen", encoding="utf-8") as seen:
        assert seen.read() == "缓存 $(x)\n"


@pytest.mark.parametrize("pager", ["no-such-pager", '"unclosed'])
def test_a_pager_that_cannot_run_is_named(monkeypatch, pager):
    monkeypatch.setenv("PAGER", pager)
    with pytest.raises(DshError, match=rf"{pager}.*\$PAGER"):
        show_text("PAGER", "")


def test_windows_paths_keep_their_backslashes_and_lose_their_quotes():
    command = r'"C:\Program Files\Vim\vim.exe" -u C:\O' + "'Neil\\#rc"
    words = [r"C:\Program Files\Vim\vim.exe", "-u", "C:\\O'Neil\\#rc"]
    assert split_command(command, windows=True) == words


def test_a_program_runs_in_its_folder_with_its_words_as_they_are(tmp_path):
    code = "import os, sys; open('seen', 'w').write(os.environ['WHO'] + sys.argv[1]); sys.exit(3)"
    with pytest.raises(DshError, match="status 3"):
        run_program([sys.executable, "-c", code, "; $(x) *"], str(tmp_path), {"WHO": "me"})
    assert (tmp_path / "seen").read_text() == "me; $(x) *"


@needs_x11_tools
@pytest.mark.parametrize(
    ("working", "reached"), [("xclip", "system"), ("xsel", "system"), ("tmux", "tmux"), ("", None)]
)
def test_a_copy_counts_only_if_a_tool_took_it(tmp_path, monkeypatch, capfd, working, reached):
    keep, fail = "open('seen', 'wb').write(sys.stdin.buffer.read())", "sys.exit('no display')"
    for name in ("xclip", "xsel", "tmux"):
        install(tmp_path, name, keep if name == working else fail)
    for name, value in {"PATH": str(tmp_path), "DISPLAY": "made up", "TMUX": "made up"}.items():
        monkeypatch.setenv(name, value)
    monkeypatch.setattr("dsh_tui.ui.clipboard._PATIENCE_SECONDS", 60)  # for a busy machine
    assert copy_outside("缓存") == reached
    assert capfd.readouterr() == ("", "")
    if working:
        with open("seen", encoding="utf-8") as seen:
            assert seen.read() == "缓存"
