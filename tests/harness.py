"""The real harness, playing scripted conversations offline. It needs the reference material."""

import os
import subprocess
import sys

import pytest

from tests.reference import CACHE, REFERENCE

CURRENT, WITH_SQLITE = "0.2.1rc2", "0.1.0rc7"


def _environment(version):
    return CACHE / "dsh-tui-harness" / version


def install_all():
    for version in (CURRENT, WITH_SQLITE):
        folder = _environment(version)
        if not (folder / "installed").exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            package = f"deepseek-harness-sdk=={version}"
            subprocess.run([folder / "bin/pip", "install", "--quiet", package], check=True)
            (folder / "installed").touch()


def record(version, home, *arguments):
    """Start the harness. It writes its store under `home/.dsh`."""
    if not (_environment(version) / "installed").exists():
        pytest.skip("needs the harness: python -c 'import tests.harness as h; h.install_all()'")
    script = REFERENCE / "harness/record.py"
    command = [_environment(version) / "bin/python", script, "--home", home, *map(str, arguments)]
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)
