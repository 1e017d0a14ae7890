"""Runs the benchmarks and prints one table; also writes it as JSON, and draws a chart."""

import argparse
import json
import platform
from dataclasses import asdict
from importlib import import_module
from importlib.util import find_spec
from pathlib import Path

import numba
from llvmlite import binding

from bench.harness import Row

GROUPS = (
    "loops",
    "structs",
    "compiling",
    "integration",
    "arithmetic",
    "arrays",
    "models",
    "functions",
    "signals",
    "simulation",
    "online",
    "exporting",
    "firmware",
    "profiling",
    "proofs",
    "fuzzing",
)


def line(row: Row) -> str:
    if row.ratio is None:
        return f"{row.title:48}{row.peer:22}missing"
    measure = "as fast" if row.is_speedup else f"the {row.measure}"
    spread = f"{row.spread[0]:.2f}-{row.spread[1]:.2f}" if row.spread else ""
    target = f"{row.target[0]} {row.target[1]:g}" if row.target else ""
    return (
        f"{row.title:48}{row.peer:22}{row.ratio:8.2f}x {measure:13}{spread:18}"
        f"{target:14}{'MISSED' if row.missed else '':7}{row.note}"
    ).rstrip()


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench", description=__doc__)
    parser.add_argument("groups", nargs="*", metavar="GROUP", help=f"of {', '.join(GROUPS)}")
    parser.add_argument("--out", type=Path, default=Path("build/bench"), metavar="FOLDER")
    options = parser.parse_args()
    if unknown := set(options.groups) - set(GROUPS):
        parser.error(f"no group {unknown.pop()}: choose from {', '.join(GROUPS)}")
    versions = f"Python {platform.python_version()}, Numba {numba.__version__}"
    machine = f"{binding.get_host_cpu_name()}, {versions}"
    print(f"{machine}\n\n{'fxjit':48}{'against':22}{'median':>9}{'':14}{'quartiles':18}target")
    rows = []
    for group in options.groups or GROUPS:
        for row in import_module(f"bench.{group}").rows():
            print(line(row), flush=True)
            rows.append(row)
    options.out.mkdir(parents=True, exist_ok=True)
    results = {"machine": machine, "rows": list(map(asdict, rows))}
    (options.out / "results.json").write_text(json.dumps(results, indent=1))
    if "loops" in (options.groups or GROUPS) and find_spec("matplotlib"):
        import_module("bench.chart").draw(rows, machine, options.out / "speed.png")
    print(f"\n{sum(row.missed for row in rows)} targets missed; results are in {options.out}")


if __name__ == "__main__":
    main()
