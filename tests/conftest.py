import os
import time
from pathlib import Path

import platformdirs
import pytest
from hypothesis import settings

from tests.reference import REFERENCE

settings.register_profile("seeded", derandomize=True, deadline=None, database=None, max_examples=60)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def reference():
    """The folder of reference material. Its stores are read-only: copy one before changing it."""
    if not (REFERENCE / "corpus").is_dir():
        pytest.skip("needs the reference material")
    return REFERENCE


@pytest.fixture(autouse=True)
def private_environment(tmp_path_factory, monkeypatch):
    """No test sees the real home, cache or time zone, or writes into the checkout."""
    home = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("HOME", str(home))
    monkeypatch.setenv("USERPROFILE", str(home))
    for name in ("CACHE", "CONFIG", "STATE"):
        monkeypatch.setenv(f"XDG_{name}_HOME", str(home / name.lower()))
    # Windows has its own idea of these folders, and platformdirs this way to overrule it.
    for name in ("LOCAL_APPDATA", "APPDATA"):
        folder = str(home / "AppData" / ("Roaming" if name == "APPDATA" else "Local"))
        monkeypatch.setenv(f"WIN_PD_OVERRIDE_{name}", folder)
        monkeypatch.setenv(name.replace("_", ""), folder)
    for name in ("DSH_HOME", "DSH_SESSION_ROOT", "NO_COLOR", "FORCE_COLOR"):
        monkeypatch.delenv(name, raising=False)
    assert Path(platformdirs.user_cache_dir()).is_relative_to(home), "upgrade platformdirs"
    monkeypatch.chdir(tmp_path_factory.mktemp("cwd"))
    return home


def pytest_configure():
    os.environ |= {"TZ": "UTC", "LANGUAGE": "en"}
    if hasattr(time, "tzset"):
        time.tzset()


def pytest_make_parametrize_id(val):
    """A test's name goes into an environment variable, whose length Windows limits."""
    return f"{len(val)} long" if isinstance(val, str | bytes) and len(val) > 1000 else None
