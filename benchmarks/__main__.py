"""Runs benchmark suites and prints each as a Markdown table."""

import argparse
import compileall
import pkgutil
import time
from importlib import import_module
from pathlib import Path

from .support import Bench

SUITES = [module.name for module in pkgutil.iter_modules([str(Path(__file__).parent / "suites")])]


def main():
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    parser.add_argument("suites", nargs="*", metavar="SUITE", help=f"any of: {', '.join(SUITES)}")
    parser.add_argument("--seed", type=int, default=1, help="for the generated stores and queries")
    parser.add_argument("--sessions", type=int, default=1000)
    parser.add_argument("--stores", type=Path, help="where generated stores are kept between runs")
    help = "an environment that has the last release (default: one is installed beside the stores)"
    parser.add_argument("--release", type=Path, metavar="VENV", help=help)
    args = parser.parse_args()
    if unknown := set(args.suites) - set(SUITES):
        parser.error(f"no such suite: {', '.join(unknown)}")
    # As an installer would: an editable install may have no bytecode.
    compileall.compile_dir(Path(__file__).parents[1] / "dsh_tui", quiet=1)
    for name in args.suites or SUITES:
        print(f"\n### {name}\n", flush=True)
        started = time.monotonic()
        with Bench(args.seed, args.sessions, args.stores, args.release) as bench:
            import_module(f"benchmarks.suites.{name}").run(bench)
        print(f"\nThat took {time.monotonic() - started:.0f} s.")


main()
