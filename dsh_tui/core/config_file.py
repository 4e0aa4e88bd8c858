"""Where the configuration file is. Even `--help` looks for it, so this imports next to nothing."""

import os
import sys


def config_path() -> str:
    """Where platformdirs would put it. Importing that would take longer than `--help` runs."""
    if sys.platform == "win32":
        folder = os.environ.get("LOCALAPPDATA") or os.path.expanduser(r"~\AppData\Local")
    else:
        usual = "~/Library/Application Support" if sys.platform == "darwin" else "~/.config"
        folder = os.environ.get("XDG_CONFIG_HOME", "").strip() or os.path.expanduser(usual)
    return os.path.join(folder, "dsh-tui", "config.toml")
