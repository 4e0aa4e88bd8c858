"""Visits the commands and screens in a made-up language, and prints the Latin words that show.

That language is the Chinese with every Latin letter struck out, so each word that is left came
from a log or went round the catalogue. It runs as a program, since screens are worded on import.
"""

import asyncio
import io
import json
import re
import shlex
import sys
from contextlib import redirect_stderr, redirect_stdout, suppress

from dsh_tui.cli.main import main
from dsh_tui.core.language import catalogue, speaking


def strike_out_latin():
    messages = catalogue("zh")._catalog
    for key, text in messages.items():
        messages[key] = re.sub(r"(\{.*?\}|%\(\w+\)\w|%\w)|[A-Za-z]", lambda m: m[1] or "ж", text)


def printed(command):
    with (
        io.TextIOWrapper(io.BytesIO(), "utf-8") as output,
        redirect_stdout(output),
        redirect_stderr(output),
    ):
        with suppress(SystemExit):
            main([*shlex.split(command), "--lang", "zh"])
        output.seek(0)
        return output.read()


async def shown(store, routes):
    from tests.ui.driving import press, running, screen_text

    screens = {}
    for route in routes:
        async with running(store, (200, 70)) as pilot:
            for number, key in enumerate(route.split()):
                await press(pilot, key)
                screens[" ".join(route.split()[: number + 1])] = screen_text(pilot.app)
    return screens


if __name__ == "__main__":
    store, commands, routes = json.load(sys.stdin)
    strike_out_latin()
    texts = {command: printed(command) for command in commands}
    with speaking("zh"):
        texts |= asyncio.run(shown(store, routes))
    print(json.dumps(texts))
