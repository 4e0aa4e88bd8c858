"""Prints requirements for pip. The argument is `lowest` or `windows`."""

import sys
import tomllib
from pathlib import Path

from packaging.requirements import Requirement

PROJECT = tomllib.loads((Path(__file__).parents[1] / "pyproject.toml").read_text("utf-8"))[
    "project"
]


def lowest():
    """Each dependency at the oldest version that the project accepts."""
    for needed in map(Requirement, PROJECT["dependencies"]):
        floors = [one.version for one in needed.specifier if one.operator in (">=", "==", "~=")]
        if not floors:
            sys.exit(f"pyproject.toml gives no minimum for {needed.name}")
        if needed.marker is None or needed.marker.evaluate():
            yield f"{needed.name}=={floors[0]}"


def windows():
    """With the development packages. pip would judge the markers for the system it runs on."""
    system = {"sys_platform": "win32", "os_name": "nt", "platform_system": "Windows"}
    everything = PROJECT["dependencies"] + PROJECT["optional-dependencies"]["dev"]
    for needed in map(Requirement, everything):
        if needed.marker is None or needed.marker.evaluate(system):
            yield f"{needed.name}{needed.specifier}"


if __name__ == "__main__":
    print(*{"lowest": lowest, "windows": windows}[sys.argv[1]](), sep="\n")
