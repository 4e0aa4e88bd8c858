from pathlib import Path

import pytest

from dsh_tui.core.config import Config, ConfigError, config_path, read_config


def configure(content):
    path = Path(config_path())
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(content)


def test_no_file_gives_the_defaults():
    assert read_config() == Config()


def test_a_file_as_notepad_saves_it():
    configure("\ufeff# 备份\r\nstores = ['D:\\备份']\r\n".encode())
    assert read_config().stores == ("D:\\备份",)


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (b'stores = ["C:\\Users"]', "single quotes"),
        (b"stores = 'one'", r"Expected `array`.*stores"),
        (b"currency = 'cny'", "three capital letters"),
        ("[[prices]]\nmodel='m'\ninput=1\noutput=1\ncurrency='元'".encode(), "capital letters"),
        pytest.param(b"x = " + b"[" * 5000, "not valid TOML", id="nested"),
        pytest.param(b"per_dollar = " + b"9" * 5000, "not valid TOML", id="long-number"),
        (b"store = []", "unknown field `store`"),
        ("# 备份".encode("gbk"), "not UTF-8"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(content, cause):
    configure(content)
    with pytest.raises(ConfigError, match=rf"config\.toml.*{cause}"):
        read_config()
