"""The two installations that are compared: this checkout's, and the last release's."""

import json
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

RELEASE_COMMIT = "17edffe"
"""0.1.0"""


class Install:
    def __init__(self, python):
        self.python = Path(python)
        self.command = str(self.python.with_name("dsh-tui"))

    def headless(self, measure, store, index, *arguments):
        """What `headless.py` measures."""
        script = Path(__file__).with_name("headless.py")
        command = [self.python, "-P", script, measure, store, index, *arguments]
        return json.loads(subprocess.check_output(command))


CURRENT = Install(sys.executable)


def released(environment):
    """It is installed from git history, unless that folder has it already."""
    install = Install(environment / "bin/python")
    if not Path(install.command).exists():
        venv.create(environment, with_pip=True, symlinks=True)
        with tempfile.TemporaryDirectory() as folder:
            source = Path(folder, "source.tar.gz")
            archive = ["git", "archive", "--prefix=dsh-tui/", "-o", source, RELEASE_COMMIT]
            subprocess.run(archive, cwd=Path(__file__).parents[1], check=True)
            subprocess.run([install.python, "-m", "pip", "install", "-qq", source], check=True)
    return install
