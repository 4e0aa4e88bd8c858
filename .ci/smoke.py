"""Uses an installed dsh-tui as a user would. It needs none of the development packages."""

import asyncio
import os
import pkgutil
import subprocess
import sys
from contextlib import closing
from importlib import import_module
from pathlib import Path
from tempfile import TemporaryDirectory

import dsh_tui
from dsh_tui.core import open_store
from dsh_tui.ui.launch import browser

sys.path.append(str(Path(__file__).parents[1]))  # last, so that the installed package wins
from tests.builders import Session


def expect(text, *args):
    command = [Path(sys.executable).with_name("dsh-logs"), *args]
    done = subprocess.run(command, stdout=subprocess.PIPE, encoding="utf-8", check=False)
    assert done.returncode in (0, 1) and text in done.stdout, done


async def browse(path):
    with closing(open_store(path)) as store, browser(store, ":memory:") as app:
        async with app.run_test() as pilot, asyncio.timeout(60):
            while not app.sessions:
                await pilot.pause(0.05)


for module in pkgutil.walk_packages(dsh_tui.__path__, "dsh_tui."):
    if module.name != "dsh_tui.__main__":
        import_module(module.name)

with TemporaryDirectory() as folder:
    os.environ.update(DSH_HOME=folder, XDG_CACHE_HOME=folder + "/cache", XDG_CONFIG_HOME=folder)
    Session("log").turn("The caches expired", "缓存过期").save(Path(folder, "sessions"))
    Session("database", version=0).turn("A timeout").save_sqlite(Path(folder, "sessions.db"))
    expect("database", "list")
    expect("缓存", "search", "缓存")
    expect("", "search", "caching expierd")  # found or not, it must not fail
    expect("timeout", "search", "timeout")
    expect("缓存过期", "show", "log")
    expect("A timeout", "show", "database")
    expect("缓存过期", "export", "log", "--format", "html")
    expect("最近活动", "list", "--lang", "zh")
    expect("", "calls")
    expect('"log"', "inspect", "log", "--json")
    for shell in ("bash", "fish", "powershell"):
        expect("dsh-logs", "completion", shell)
    asyncio.run(browse(folder))
