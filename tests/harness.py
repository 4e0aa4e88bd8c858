"""The real harness, playing scripted conversations offline. It needs the reference material."""

import json
import os
import subprocess
import sys

import pytest

from tests.reference import CACHE, REFERENCE

CURRENT, WITH_SQLITE = "0.2.1rc2", "0.1.0rc7"
_INSTALLED = "installed-with-zstandard"


def _environment(version):
    return CACHE / "dsh-tui-harness" / version


def install_all():
    for version in (CURRENT, WITH_SQLITE):
        folder = _environment(version)
        if not (folder / _INSTALLED).exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", folder], check=True)
            packages = f"deepseek-harness-sdk=={version}", "zstandard"
            subprocess.run([folder / "bin/pip", "install", "--quiet", *packages], check=True)
            (folder / _INSTALLED).touch()


def _start(version, script, *arguments):
    if not (_environment(version) / _INSTALLED).exists():
        pytest.skip("needs the harness: python -c 'import tests.harness as h; h.install_all()'")
    python = _environment(version) / "bin/python"
    command = [python, REFERENCE / "harness" / script, *map(str, arguments)]
    env = os.environ | {"PYTHONDONTWRITEBYTECODE": "1"}
    return subprocess.Popen(command, stdout=subprocess.PIPE, text=True, env=env)


def record(version, home, *arguments):
    """Start the harness. It writes its store under `home/.dsh`."""
    return _start(version, "record.py", "--home", home, *arguments)


def judge(root):
    """By id, what the harness makes of each session of a root. Most of the time is per root."""
    with _start(CURRENT, "judge.py", root) as process:
        verdicts = [json.loads(line) for line in process.stdout]
    assert process.returncode == 0
    return {verdict["id"]: verdict for verdict in verdicts}


def is_sound(verdict):
    stages = ("listed", "opens", "resumes", "reopens")
    return all(verdict[stage] for stage in stages) and not verdict["rejections"]
