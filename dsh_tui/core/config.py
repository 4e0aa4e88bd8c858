"""The user's configuration file. dsh-tui only reads it."""

import os
from datetime import UTC, date, datetime, time
from typing import Annotated, Any

import msgspec
from msgspec import Meta, Struct

from .config_file import config_path as config_path
from .errors import DshError
from .language import LANGUAGES, listed, tr


class ConfigError(DshError):
    """The configuration file cannot be used."""


_Amount = Annotated[float, Meta(ge=0, le=1e12)]


def _check_currency(code: str) -> None:
    if not (len(code) == 3 and code.isascii() and code.isalpha() and code.isupper()):
        raise ValueError(tr('`currency` must be three capital letters, such as "USD" or "CNY"'))


class PriceRow(Struct, frozen=True, forbid_unknown_fields=True):
    """What a million tokens cost."""

    model: str | tuple[str, ...]
    input: _Amount
    output: _Amount
    cached: _Amount | None = None
    cache_write: _Amount | None = None
    """Both default to the price of `input`."""
    provider: str | tuple[str, ...] = ()
    """With none, the row holds for any."""
    since: Any = None
    """A TOML date or date-time, which is UTC unless it says otherwise."""
    currency: str | None = None
    """Defaults to the one that costs are shown in."""
    peak: bool = False
    """Whether it follows DeepSeek's peak hours."""

    def __post_init__(self) -> None:
        if self.currency is not None:
            _check_currency(self.currency)
        if self.since is not None and not isinstance(self.since, date):
            raise ValueError(tr("`since` must be a date without quotes, such as 2026-09-10"))

    @property
    def since_ms(self) -> int | None:
        if self.since is None:
            return None
        has_time = isinstance(self.since, datetime)
        moment = self.since if has_time else datetime.combine(self.since, time.min)
        return round(moment.replace(tzinfo=moment.tzinfo or UTC).timestamp() * 1000)

    def covers(self, provider: str, model: str) -> bool:
        return _is_among(model, self.model) and (
            not self.provider or _is_among(provider, self.provider)
        )


def _is_among(name: str, names: str | tuple[str, ...]) -> bool:
    return name == names if isinstance(names, str) else name in names


class Config(Struct, frozen=True, forbid_unknown_fields=True):
    stores: tuple[str, ...] = ()
    """Read beside the usual places when no store is named."""
    resume: str | tuple[str, ...] = ()
    """The command of a client that resumes a session interactively, with `{id}` in it."""
    currency: str = "USD"
    """The one that costs are shown in."""
    per_dollar: Annotated[float, Meta(gt=0, le=1e12)] | None = None
    """How much of that currency one US dollar is."""
    prices: tuple[PriceRow, ...] = ()
    """They come before the built-in ones."""
    language: str | None = None
    """By default, the system's."""

    def __post_init__(self) -> None:
        _check_currency(self.currency)
        if self.language not in (None, *LANGUAGES):
            raise ValueError(tr('`language` must be "en" or "zh"'))


def read_config() -> Config:
    """The user's settings, or the defaults if there is no file. Raises ConfigError."""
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
    except msgspec.ValidationError as error:
        message = _wrong_setting(path, str(error))
    except (ValueError, RecursionError) as error:  # tomllib does not wrap all of its failures
        message = tr(
            "The settings in {path} are not valid TOML: {cause}. "
            "Correct that line; a Windows path goes in 'single quotes'.",
            path=path,
            cause=error,
        )
    raise ConfigError(message)


def _wrong_setting(path: str, cause: str) -> str:
    if "$.prices" in cause:
        return tr(
            "A price in {path} is wrong: {cause}. Each [[prices]] takes these: {names}. "
            "All other settings go above the first of them.",
            path=path,
            cause=cause,
            names=listed(PriceRow.__struct_encode_fields__),
        )
    return tr(
        "A setting in {path} is wrong: {cause}. The settings are: {names}.",
        path=path,
        cause=cause,
        names=listed(Config.__struct_encode_fields__),
    )
