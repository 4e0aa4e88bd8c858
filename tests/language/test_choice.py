"""Which language is spoken, and what stays English."""

import ast
import os
import plistlib
import re
import sys
import threading
from contextlib import closing
from pathlib import Path

import platformdirs
import pytest
from rich.cells import cell_len

import dsh_tui
from dsh_tui.cli.arguments import COMMANDS
from dsh_tui.cli.main import main
from dsh_tui.core import DshError, open_store
from dsh_tui.core.config import ConfigError, config_path, read_config
from dsh_tui.core.language import speaking, tr, tr_later, translated
from dsh_tui.core.language_choice import preferred_language
from tests.builders import Session
from tests.cli.running import dsh_tui as run

CHINESE = re.compile("[\u4e00-\u9fff]")


@pytest.fixture
def system(monkeypatch):
    def set_variables(**variables):
        for name in ("LANGUAGE", "LC_ALL", "LC_MESSAGES", "LANG"):
            monkeypatch.setenv(name, variables.get(name, ""))

    return set_variables


def configure(text):
    (path := Path(config_path())).parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text, encoding="utf-8-sig")


def failure():
    with pytest.raises(DshError) as raised:
        open_store("missing")
    return str(raised.value)


@pytest.mark.parametrize(
    ("variables", "language"),
    [
        ({"LANG": "zh_CN.UTF-8"}, "zh"),
        ({"LANG": "zh_TW.Big5"}, "zh"),
        ({"LANG": "de_DE.UTF-8"}, "en"),
        ({"LANG": "zh_CN.UTF-8", "LC_MESSAGES": "en_US.UTF-8"}, "en"),
        ({"LC_MESSAGES": "en_US.UTF-8", "LC_ALL": "zh_CN.GBK"}, "zh"),
        ({"LANG": "en_US.UTF-8", "LANGUAGE": "fr:zh_CN:en"}, "zh"),
        ({"LC_ALL": "C", "LANGUAGE": "zh_CN"}, "en"),
    ],
)
def test_the_locale_variables_decide(system, variables, language):
    system(**variables)
    assert preferred_language() == language


def test_without_them_macos_decides(system, private_environment, monkeypatch):
    system()
    monkeypatch.setattr(sys, "platform", "darwin")
    assert preferred_language() == "en"
    (folder := private_environment / "Library/Preferences").mkdir(parents=True)
    choices = {"AppleLanguages": ["ja-JP", "zh-Hant-HK", "en"]}
    (folder / ".GlobalPreferences.plist").write_bytes(plistlib.dumps(choices))
    assert preferred_language() == "zh"


@pytest.mark.skipif(sys.platform != "win32", reason="asks Windows")
def test_without_them_windows_decides(system):
    import ctypes
    import locale

    system()
    name = locale.windows_locale[ctypes.windll.kernel32.GetUserDefaultUILanguage()]
    assert preferred_language() == ("zh" if name.startswith("zh") else "en")


def test_the_setting_overrides_the_system_and_the_option_overrides_both(capsys):
    assert os.path.dirname(config_path()) == platformdirs.user_config_dir("dsh-tui", False)
    configure('language = "zh"')
    for words, is_chinese in (
        ("list", True),
        ("--lang en list", False),
        ("list --lang=en", False),
        ("--lang en list --lang zh", True),
        ("list --json", False),
    ):
        assert main([*words.split(), "--store", "missing"]) == 2
        assert bool(CHINESE.search(capsys.readouterr().err)) == is_chinese, words
    assert not CHINESE.search(failure())


@pytest.mark.parametrize("text", ['language = "fr"', "language = zh", "language = [1]"])
def test_a_wrong_setting_is_reported_in_the_system_s_language(text):
    configure(text)
    assert preferred_language() == "en"
    with pytest.raises(ConfigError, match=r"language|line 1"):
        read_config()


@pytest.mark.parametrize("command", [[], *([command] for command in COMMANDS)])
def test_help_is_chinese_and_fits_the_terminal(command, capsys, monkeypatch):
    monkeypatch.setenv("COLUMNS", "80")
    with pytest.raises(SystemExit):
        main(["--lang", "zh", *command, "--help"])
    text = capsys.readouterr().out
    assert text.startswith(" ".join(["用法： dsh-tui", *command]))
    assert "显示此帮助并退出" in text
    assert max(map(cell_len, text.splitlines())) <= 80


def test_the_parser_s_errors_are_chinese():
    errors = run("show", "--lang", "zh").stderr
    assert errors.startswith("用法： dsh-tui show")
    assert "缺少必需的参数：ID" in errors
    assert "invalid choice: 'fr'" in run("list", "--lang", "fr").stderr


def test_the_browser_is_chinese_and_the_library_stays_english(system, tmp_path, monkeypatch):
    import dsh_tui.ui.launch  # before the language is set, so that other tests find it in English
    from dsh_tui.ui.app import Browser

    def look(app):
        seen["screen"] = tr("Help")
        app.engine.start(lambda change: None)
        seen["engine"] = app.engine.ask(lambda _: tr("Help")).result()
        host = threading.Thread(target=lambda: seen.update(host=failure()))
        host.start()
        host.join()

    seen = {}
    system(LANG="zh_CN.UTF-8")
    Session().turn("hi").save(tmp_path)
    monkeypatch.setattr(Browser, "run", look)
    before = failure()
    with closing(open_store(tmp_path)) as store:
        dsh_tui.browse(store, index=":memory:")
    assert "does not exist" in before
    assert seen == {"screen": "帮助", "engine": "帮助", "host": before}
    assert failure() == before


def test_only_screens_are_worded_on_import():
    """A module that is would keep the language of whoever imported it first."""

    def calls_on_import(node):
        for child in ast.iter_child_nodes(node):
            if isinstance(child, ast.Call):
                yield ast.unparse(child.func)
            if not isinstance(child, ast.FunctionDef | ast.Lambda):
                yield from calls_on_import(child)

    for path in Path(dsh_tui.__file__).parent.rglob("*.py"):
        calls = {*calls_on_import(ast.parse(path.read_bytes()))}
        is_screen = "ui" in path.relative_to(Path(dsh_tui.__file__).parent).parts
        assert is_screen or calls.isdisjoint(("tr", "tr_count", "tr_as")), path


def test_stored_text_is_translated_when_it_is_shown():
    with speaking("zh"):
        stored = tr_later("cannot read the log: {cause}", cause="Permission denied")
        assert stored == "cannot read the log: Permission denied"
        assert translated(stored) == "无法读取日志：权限不足"
        assert translated("cannot read the log: {odd} \\1") == "无法读取日志：{odd} \\1"
        assert translated("Expected `a`, got `b` - at `c`") == "应为 `a`，实为 `b`，位于 `c`"
        assert translated("anything {else}") == "anything {else}"
    assert translated(stored) == stored


def test_nothing_translated_is_stored(tmp_path):
    store = tmp_path / "sessions"
    Session("empty").save(store)
    Session("open").begin("go").tool("bash", {"command": "x"}, "[exit code: 1]").save(store)
    gap = Session("gap").turn("one").begin("two").tool("bash", {"command": "ls"}, "a").end()
    del gap.events[-6]
    gap.save(store)
    zh, en = (("--store", store, "--index", f"{name}.db") for name in ("zh", "en"))

    assert CHINESE.search(run("list", *zh, "--lang", "zh").stdout)
    for command in ("list", "calls", "inspect"):
        assert run(command, *zh).stdout == run(command, *en).stdout
        records = run(command, *zh, "--json", "--lang", "zh").stdout
        assert records
        assert records == run(command, *en, "--json").stdout
    export = ("export", "gap", "--format", "jsonl", *zh)
    assert run(*export, "--lang", "zh").stdout == run(*export).stdout

    assert "已修复" in run("repair", "--apply", "--harness-closed", *zh, "--lang", "zh").stdout
    written = run("show", "gap", "--json", *zh).stdout
    assert "two" in written
    records = [path.read_text("utf-8") for path in tmp_path.rglob("repair.json")]
    assert records
    assert not CHINESE.search(written + "".join(records))
