import pytest

from tests.builders import Session, fingerprint
from tests.cli.running import dsh_tui


@pytest.fixture
def home(tmp_path):
    Session().turn("你好").save(tmp_path / "home/sessions")
    return tmp_path / "home"


def export(home, *options, **how):
    return dsh_tui("export", "a", "--store", home, "--format", "md", *options, **how)


def test_a_file_equals_standard_output_and_is_not_overwritten_unasked(home, tmp_path):
    file = tmp_path / "out.md"
    file.write_text("mine")
    refused = export(home, "-o", file)
    assert (refused.returncode, file.read_text()) == (2, "mine")
    assert "--force" in refused.stderr
    assert export(home, "-o", file, "--force").returncode == 0
    assert file.read_text(encoding="utf-8") == export(home).stdout
    assert "> 你好" in export(home).stdout
    assert {path.name for path in tmp_path.iterdir()} == {"home", "out.md"}


@pytest.mark.parametrize(
    "target", ["sessions/out.md", "sessions.db", "sessions.db-wal", "../link/x"]
)
def test_nothing_is_written_into_a_store(home, target):
    (home.parent / "link").symlink_to(home / "sessions")
    before = fingerprint(home)
    refused = export(home, "-o", home / target, "--force")
    assert (refused.returncode, fingerprint(home)) == (2, before)
    assert "session store" in refused.stderr


def test_nor_over_a_log_that_is_not_open(home, tmp_path):
    log = Session("other").turn("Keep").save(tmp_path / "elsewhere")
    assert "session store" in export(home, "-o", log, "--force").stderr


def test_a_missing_folder_is_named(home, tmp_path):
    refused = export(home, "-o", tmp_path / "no/out.md")
    assert refused.returncode == 2
    assert "no/out.md" in refused.stderr


@pytest.mark.parametrize(("name", "start"), [("a.json", "{"), ("a.HTM", "<!doc"), ("a.txt", "# ")])
def test_the_suffix_picks_the_format(home, tmp_path, name, start):
    assert dsh_tui("export", "a", "--store", home, "-o", tmp_path / name).returncode == 0
    assert (tmp_path / name).read_text(encoding="utf-8").startswith(start)
