"""Plant faults in a copy of fxjit, one at a time, and see how soon each check catches them."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from fuzz.faults import FAULTS, Fault
from fxjit._cli.arguments import UsageError, add_worker_arguments
from fxjit._shards import Lost, run_shards

ROOT = Path(__file__).parents[1]

_FUZZ_SECONDS = 25
_PROPERTY_TESTS = "arithmetic", "arrays", "functions", "integrate", "q16", "text"
_SWEEP = (
    "from fuzz.exhaustive import *; print('WRONG' * bool(check(Shard({!r}, {}, {}, True)).wrong))"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="?", default="", help="only the faults with these in their name"
    )
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    chosen, caught = [fault for fault in FAULTS if options.words in fault.name], 0
    if not chosen:
        raise UsageError(f"no fault has {options.words!r} in its name")
    print(f"{'seconds until caught':48}{'Hypothesis':>12}{'atheris':>12}{'sweep':>12}")
    for fault, times in run_shards(try_fault, chosen, options.jobs, options.scheduler):
        if isinstance(times, Lost):
            print(f"{fault.name:48}its worker died")
            continue
        cells = [
            ""
            if check not in times
            else "missed"
            if times[check] is None
            else f"{times[check]:.1f}"
            for check in ("Hypothesis", "atheris", "sweep")
        ]
        print(f"{fault.name:48}{''.join(f'{cell:>12}' for cell in cells)}".rstrip(), flush=True)
        caught += any(times.values())
    print(f"{caught} of {len(chosen)} faults were caught")
    return 0 if caught == len(chosen) else 1


def planted_source(fault: Fault) -> str:
    source = (ROOT / "fxjit" / fault.file).read_text("utf-8")
    if source.count(fault.right) != 1:
        raise LookupError(f"{fault.file} no longer has one place for: {fault.name}")
    return source.replace(fault.right, fault.wrong)


def try_fault(fault: Fault) -> dict[str, float | None]:
    """A check counts only if it reports a wrong result, and not if it merely fails to run."""
    checks = {}
    if fault.tests:
        pytest = ["-m", "pytest", "-x", "-n0", "--tb=line", "-m", "hypothesis", "-k", fault.tests]
        checks["Hypothesis"] = (
            [*pytest, *(f"tests/test_{x}.py" for x in _PROPERTY_TESTS)],
            "1 failed",
        )
    if fault.target:
        campaign = ["-m", "fuzz", "run", fault.target, f"--seconds={_FUZZ_SECONDS}"]
        checks["atheris"] = [*campaign, "--seed=1", "--jobs=1"], "FOUND"
    if fault.sweep:
        name, start = fault.sweep
        checks["sweep"] = ["-c", _SWEEP.format(name, start, start + 2**26)], "WRONG"
    times: dict[str, float | None] = {}
    with tempfile.TemporaryDirectory() as copy:
        for part in "fxjit", "fuzz", "tests":
            shutil.copytree(ROOT / part, Path(copy, part), ignore=shutil.ignore_patterns("*.nb?"))
        shutil.copy(ROOT / "pyproject.toml", copy)
        Path(copy, "fxjit", fault.file).write_text(planted_source(fault), "utf-8")
        for check, (arguments, sign) in checks.items():
            began = perf_counter()
            done = subprocess.run(
                [sys.executable, *arguments], cwd=copy, capture_output=True, text=True
            )
            times[check] = perf_counter() - began if sign in done.stdout else None
    return times
