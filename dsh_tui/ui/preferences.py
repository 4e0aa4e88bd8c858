"""The theme and view choices, remembered between runs."""

import os
from contextlib import suppress
from typing import Any

import msgspec
from platformdirs import user_config_dir


def preferences_path() -> str:
    return os.path.join(user_config_dir("dsh-tui", appauthor=False), "preferences.json")


class Preferences(dict[str, Any]):
    """Losing these is harmless, so a file that cannot be read or written is passed over."""

    def __init__(self, path: str | None) -> None:
        self._path = path
        with suppress(OSError, ValueError):
            if path:
                with open(path, encoding="utf-8-sig") as file:
                    self.update(msgspec.json.decode(file.read(), type=dict[str, Any]))

    def __setitem__(self, name: str, value: Any) -> None:
        if self.get(name) == value:
            return
        super().__setitem__(name, value)
        with suppress(OSError):
            if self._path:
                os.makedirs(os.path.dirname(self._path), exist_ok=True)
                draft = f"{self._path}.{os.getpid()}"
                with open(draft, "wb") as file:
                    file.write(msgspec.json.encode(dict(self)))
                os.replace(draft, self._path)
