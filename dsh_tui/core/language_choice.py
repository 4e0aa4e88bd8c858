"""Which language the user reads: the one in their settings, or else their system's."""

import os
import sys

from .config_file import config_path
from .language import LANGUAGES

_WINDOWS_CHINESE, _WINDOWS_LANGUAGE_BITS = 0x04, 0x3FF


def preferred_language() -> str:
    """One of `LANGUAGES`. Every kind of Chinese gets Simplified Chinese."""
    for name in _setting() or _locale_variables() or _desktop_languages():
        if (language := name[:2].lower()) in LANGUAGES:
            return language
    return "en"


def _setting() -> list[str]:
    """The `language` setting. A bad file counts as none here; `read_config` reports it."""
    try:
        with open(config_path(), encoding="utf-8-sig") as file:
            text = file.read()
        if "language" not in text:  # spares the import
            return []
        import tomllib

        language = tomllib.loads(text).get("language")
    except (OSError, ValueError, RecursionError):
        return []
    return [str(language)] if language in LANGUAGES else []


def _locale_variables() -> list[str]:
    """As gettext reads them: `LANGUAGE` lists choices, but not for a script that asks for C."""
    values = (os.environ.get(name) for name in ("LC_ALL", "LC_MESSAGES", "LANG"))
    locale = next(filter(None, values), "")
    if locale in ("C", "POSIX"):
        return ["en"]
    return [name for name in (*os.environ.get("LANGUAGE", "").split(":"), locale) if name]


def _desktop_languages() -> list[str]:
    if sys.platform == "win32":
        import ctypes

        number = ctypes.windll.kernel32.GetUserDefaultUILanguage()
        return ["zh"] if number & _WINDOWS_LANGUAGE_BITS == _WINDOWS_CHINESE else []
    if sys.platform == "darwin":
        import plistlib

        path = os.path.expanduser("~/Library/Preferences/.GlobalPreferences.plist")
        try:
            with open(path, "rb") as file:
                return list(plistlib.load(file).get("AppleLanguages", []))
        except (OSError, ValueError):
            return []
    return []
