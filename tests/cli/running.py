"""Runs the real command in a process of its own."""

import json
import subprocess
import sys

COMMAND = [sys.executable, "-m", "dsh_tui"]


def dsh_tui(*args, **options):
    options = {"encoding": "utf-8", "stdin": subprocess.DEVNULL, **options}
    done = subprocess.run([*COMMAND, *map(str, args)], capture_output=True, check=False, **options)
    assert "Traceback" not in done.stderr, done.stderr
    return done


def records(*args, status=0):
    """The JSON Lines that a command prints."""
    done = dsh_tui(*args, "--json")
    assert done.returncode == status, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]
