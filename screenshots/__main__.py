"""Takes the pictures in this folder from the real app, on the demo's sessions.

`python -m screenshots` takes them all, and `python -m screenshots zh` those of one language.
"""

import asyncio
import os
import re
import subprocess
import sys
import time
from pathlib import Path
from unittest.mock import patch

from rich.cells import cell_len

from dsh_tui.core.demo.store import demo_store
from dsh_tui.core.language import LANGUAGES, speaking

NOW = 1_781_535_600
SIZE = (140, 40)
PICTURES = {
    "en": {
        "browser": ("dsh-dark", "j enter"),
        "search": ("dsh-dark", "slash p o o l tab down"),
        "changes": ("dsh-dark", "j enter 5"),
        "usage": ("dsh-dark", "u"),
        "inspector": ("dsh-dark", "slash 分 区 enter i"),
        "overview": ("dsh-light", "j enter 4"),
    },
    "zh": {
        "browser-zh": ("dsh-dark", "slash 击 穿 enter g"),
        "search-zh": ("dsh-dark", "slash 缓 存 space 过 期 tab"),
        "changes-zh": ("dsh-dark", "slash 击 穿 enter 5"),
        "usage-zh": ("dsh-dark", "u"),
        "inspector-zh": ("dsh-dark", "slash 分 区 enter i"),
    },
}
"""A theme, and the keys that lead to the picture."""
_CELL_WIDTH = 12.2
_MADE_UP_STORE = ["--store", "/home/dev/.dsh/sessions.db"]
"""In place of the demo's temporary folder, in the commands that the inspector suggests."""


def portable(svg):
    """Without remote fonts, and with wide characters stretched over both of their cells."""

    def widen(text):
        cells = cell_len(re.sub(r"&#?\w+;", "x", text[2]))
        return f'textLength="{cells * _CELL_WIDTH:.1f}"{text[1]}>{text[2]}<'

    svg = re.sub(r"(?s)\s*@font-face \{.*?\}", "", svg)
    return re.sub(r'textLength="[\d.]+"([^>]*)>([^<]*)<', widen, svg)


async def take(name, theme, keys):
    from tests.ui.driving import press, running  # once the language is set

    with demo_store(NOW * 1000, keep_writing=False) as store:
        async with running(store, SIZE, demo=True) as pilot:
            pilot.app.theme = theme
            for key in keys.split():
                await press(pilot, key)
            picture = portable(pilot.app.export_screenshot())
    Path(__file__).with_name(f"{name}.svg").write_text(picture, encoding="utf-8")


os.environ.pop("NO_COLOR", None)
if len(sys.argv) == 1:
    for language in LANGUAGES:  # the screens keep the language that they were imported in
        subprocess.run([sys.executable, "-m", "screenshots", language], check=True)
else:
    with (
        speaking(sys.argv[1]),
        patch.object(time, "time", lambda: NOW),
        patch("dsh_tui.core.recovery.verdict.store_option", return_value=_MADE_UP_STORE),
    ):
        for name, (theme, keys) in PICTURES[sys.argv[1]].items():
            asyncio.run(take(name, theme, keys))
