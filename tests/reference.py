"""Reference material: recorded stores, and the harness's own engine behind a pipe.

It is not part of the project. REFERENCE_MATERIAL names its folder.
"""

import json
import os
import subprocess
from pathlib import Path

REFERENCE = Path(os.environ.get("REFERENCE_MATERIAL") or Path(__file__).parents[2] / "shared")
# Fixed at import, before tests move the home folder.
CACHE = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")


class PeerError(Exception):
    def __init__(self, error):
        super().__init__(error["message"])
        self.code = error["code"]


class Peer:
    """The harness's store and search. It opens stores for writing, so give it a copy."""

    def __init__(self, *options):
        self.process = subprocess.Popen(
            ["sh", REFERENCE / "peer/run", *map(str, options)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={"DSH_PEER_CACHE": str(CACHE / "dsh-tui-peer"), **os.environ},
        )
        self.last_ms = 0.0
        """How long the last call took inside the peer."""
        greeting = json.loads(self.process.stdout.readline())
        if not greeting["ready"]:
            self.close()
            raise PeerError(greeting["error"])

    def call(self, op, **fields):
        self.process.stdin.write(json.dumps({"op": op, **fields}).encode() + b"\n")
        self.process.stdin.flush()
        reply = json.loads(self.process.stdout.readline())
        self.last_ms = reply["ms"]
        if "error" in reply:
            raise PeerError(reply["error"])
        return reply["result"]

    def close(self):
        self.process.communicate()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()
