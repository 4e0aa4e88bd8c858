"""Takes the pictures in this folder from the real app, on the demo's sessions."""

import asyncio
import os
import re
import time
from pathlib import Path
from unittest.mock import patch

from rich.cells import cell_len

from dsh_tui.core.demo.store import demo_store
from tests.ui.driving import press, running

NOW = 1_781_535_600
SIZE = (140, 40)
PICTURES = {
    "browser": ("dsh-dark", ["j", "enter"]),
    "search": ("dsh-dark", ["slash", *"pool", "tab", "down"]),
    "inspector": ("dsh-dark", ["j", "j", "i"]),
    "overview": ("dsh-light", ["j", "enter", "4"]),
    "chinese": ("dsh-light", ["slash", "订", "单", "tab"]),
}
_CELL_WIDTH = 12.2


def portable(svg):
    """Without remote fonts, and with wide characters stretched over both of their cells."""

    def widen(text):
        cells = cell_len(re.sub(r"&#?\w+;", "x", text[2]))
        return f'textLength="{cells * _CELL_WIDTH:.1f}"{text[1]}>{text[2]}<'

    svg = re.sub(r"(?s)\s*@font-face \{.*?\}", "", svg)
    return re.sub(r'textLength="[\d.]+"([^>]*)>([^<]*)<', widen, svg)


async def take(name, theme, keys):
    with demo_store(NOW * 1000, keep_writing=False) as store:
        async with running(store, SIZE, demo=True) as pilot:
            pilot.app.theme = theme
            for key in keys:
                await press(pilot, key)
            picture = portable(pilot.app.export_screenshot())
    Path(__file__).with_name(f"{name}.svg").write_text(picture, encoding="utf-8")


os.environ.pop("NO_COLOR", None)
with patch.object(time, "time", lambda: NOW):
    for name, (theme, keys) in PICTURES.items():
        asyncio.run(take(name, theme, keys))
