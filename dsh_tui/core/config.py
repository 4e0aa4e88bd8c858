"""The user's configuration file. dsh-tui only reads it."""

import os

import msgspec
from msgspec import Struct

from .errors import DshError
from .language import tr


class ConfigError(DshError):
    """The configuration file cannot be used."""


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    stores: tuple[str, ...] = ()
    """Read beside the usual places when no store is named."""
    resume: str | tuple[str, ...] = ()
    """The command of a client that resumes a session interactively, with `{id}` in it."""


def config_path() -> str:
    from platformdirs import user_config_dir

    return os.path.join(user_config_dir("dsh-tui", appauthor=False), "config.toml")


def read_config() -> Config:
    """The defaults, if there is no file."""
    path = config_path()
    if not os.path.exists(path):
        return Config()
    import tomllib

    try:
        with open(path, encoding="utf-8-sig") as file:
            return msgspec.convert(tomllib.loads(file.read()), Config)
    except OSError as error:
        message = tr(
            "Cannot read the settings in {path}: {cause}. Check its permissions.",
            path=path,
            cause=error.strerror,
        )
    except UnicodeDecodeError:
        message = tr("The settings in {path} are not UTF-8. Save the file as UTF-8.", path=path)
    except tomllib.TOMLDecodeError as error:
        message = tr(
            "The settings in {path} are not valid TOML: {cause}. "
            "Correct that line; a Windows path goes in 'single quotes'.",
            path=path,
            cause=error,
        )
    except msgspec.ValidationError as error:
        message = tr(
            "A setting in {path} is wrong: {cause}. The settings are: {names}.",
            path=path,
            cause=error,
            names=", ".join(Config.__struct_encode_fields__),
        )
    raise ConfigError(message)
