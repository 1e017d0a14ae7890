"""Runs the benchmarks and prints one table."""

import argparse
import platform
from importlib import import_module

import numba
from llvmlite import binding

from bench.harness import Row

GROUPS = ("integration", "arithmetic", "functions")


def line(row: Row) -> str:
    if row.ratio is None:
        return f"{row.title:40}{row.peer:22}missing"
    measure = "as fast" if row.is_speedup else f"the {row.measure}"
    spread = f"{row.spread[0]:.2f}-{row.spread[1]:.2f}" if row.spread else ""
    target = f"{row.target[0]} {row.target[1]:g}" if row.target else ""
    return (
        f"{row.title:40}{row.peer:22}{row.ratio:7.2f}x {measure:13}{spread:15}"
        f"{target:14}{'MISSED' if row.missed else '':7}{row.note}"
    ).rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    groups = parser.parse_args().groups or GROUPS
    if unknown := set(groups) - set(GROUPS):
        parser.error(f"no group {unknown.pop()}: choose from {', '.join(GROUPS)}")
    print(
        f"{binding.get_host_cpu_name()}, {platform.machine()}, "
        f"Python {platform.python_version()}, Numba {numba.__version__}\n"
    )
    print(f"{'fxjit':40}{'against':22}{'median':>8}{'':14}{'quartiles':15}target")
    for group in groups:
        for row in import_module(f"bench.{group}").rows():
            print(line(row), flush=True)


if __name__ == "__main__":
    main()
