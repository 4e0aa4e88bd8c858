"""Where the harness, and the apps that embed it, keep their sessions."""

import os
import sys
from contextlib import suppress

SESSIONS_FOLDER = "sessions"
SESSIONS_DATABASE = "sessions.db"

_APP_HOMES = {
    "DSH Desktop": ("dsh-desktop", "harness"),
    "Cherry Studio": ("CherryStudio", "Data", "Agents", ".dsh"),
}
_LAUNCHER_HOMES = ("bin.dsh-plug.dsh-launcher", "homes")
_LEVELS_BELOW_HOME = 4  # sessions, project, session, log


def harness_home() -> str:
    return os.environ.get("DSH_HOME", "").strip() or os.path.join("~", ".dsh")


def harness_roots() -> list[str]:
    """The sessions roots that the harness may use outside its home."""
    return resolved([os.environ.get("DSH_SESSION_ROOT", "").strip(), ".sessions"])


def app_homes() -> list[str]:
    """The homes of the desktop apps that are on this machine."""
    data = _app_data()
    homes = [os.path.join(data, *parts) for parts in _APP_HOMES.values()]
    homes += homes_in(os.path.join(data, *_LAUNCHER_HOMES))
    return resolved([home for home in homes if os.path.isdir(home)])


def configured_stores() -> list[str]:
    """From the `stores` setting. A relative path starts at the configuration file's folder."""
    from ..config import config_path, read_config

    paths = map(os.path.expanduser, filter(None, read_config().stores))
    return [os.path.join(os.path.dirname(config_path()), path) for path in paths]


def resolved(paths: list[str]) -> list[str]:
    """As real paths, without blank ones and those relative to a working folder that is deleted."""
    real = []
    for path in filter(None, paths):
        with suppress(OSError):
            real.append(os.path.realpath(os.path.expanduser(path)))
    return real


def is_home(path: str) -> bool:
    folder, database = os.path.join(path, SESSIONS_FOLDER), os.path.join(path, SESSIONS_DATABASE)
    return os.path.isdir(folder) or os.path.lexists(database)


def homes_in(folder: str) -> list[str]:
    try:
        names = sorted(os.listdir(folder))
    except OSError:
        return []
    return [path for name in names if is_home(path := os.path.join(folder, name))]


def home_above(path: str) -> str | None:
    """The home that holds this store, judged by the path alone."""
    for _ in range(_LEVELS_BELOW_HOME):
        path, name = os.path.split(path)
        if name in (SESSIONS_FOLDER, SESSIONS_DATABASE):
            return path
    return None


def workspace_path(home: str) -> str:
    """The file in which the harness keeps its pins and archive marks."""
    return os.path.join(home, "storages", "workspace.json")


def home_names(homes: set[str]) -> dict[str, str]:
    """A short name for each: its app's, or as much of its path's end as tells it from the rest."""
    parts = {home: tuple(home.split(os.sep)) for home in homes}
    names = {}
    for home, own in parts.items():
        length = 1
        while any(other != own and other[-length:] == own[-length:] for other in parts.values()):
            length += 1
        apps = [app for app, end in _APP_HOMES.items() if own[-len(end) :] == end]
        is_only_one = apps and length <= len(_APP_HOMES[apps[0]])
        names[home] = apps[0] if is_only_one else os.sep.join(own[-length:])
    return names


def _app_data() -> str:
    """Electron's `appData` folder."""
    if sys.platform == "win32":
        return os.environ.get("APPDATA") or os.path.expanduser(r"~\AppData\Roaming")
    if sys.platform == "darwin":
        return os.path.expanduser("~/Library/Application Support")
    return os.environ.get("XDG_CONFIG_HOME") or os.path.expanduser("~/.config")
