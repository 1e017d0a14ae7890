"""Plant faults in a copy of fxjit, one at a time, and see how soon each check catches them."""

import argparse
import shutil
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter

from fuzz.faults import FAULTS
from fxjit._cli.arguments import UsageError, add_worker_arguments
from fxjit._shards import Lost, run_shards

ROOT = Path(__file__).parents[1]

_FUZZ_SECONDS = dict.fromkeys(
    ["programs", "portable", "language", "structs", "untidy", "exported", "proofs"], 600
)  # each input is compiled
_USUAL_SECONDS = 25
_PLANT = "\nimport fuzz.faults\nfuzz.faults.FAULTS[{!r}].plant()\n"
_SWEEP = (
    "from fuzz.exhaustive import *; print('WRONG' * bool(check(Shard({!r}, {}, {}, True)).wrong))"
)


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="?", default="", help="only the faults with these in their name"
    )
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    chosen, caught = [name for name in FAULTS if options.words in name], 0
    if not chosen:
        raise UsageError(f"no fault has {options.words!r} in its name")
    print(f"{'seconds until caught':48}{'Hypothesis':>12}{'atheris':>12}{'sweep':>12}")
    for name, times in run_shards(try_fault, chosen, options.jobs, options.scheduler):
        if isinstance(times, Lost):
            print(f"{name:48}its worker died")
            continue
        cells = [
            ""
            if check not in times
            else "missed"
            if times[check] is None
            else f"{times[check]:.1f}"
            for check in ("Hypothesis", "atheris", "sweep")
        ]
        print(f"{name:48}{''.join(f'{cell:>12}' for cell in cells)}".rstrip(), flush=True)
        caught += any(times.values())
    print(f"{caught} of {len(chosen)} faults were caught")
    return 0 if caught == len(chosen) else 1


def try_fault(name: str) -> dict[str, float | None]:
    """A check counts only if it reports a wrong result, and not if it merely fails to run."""
    checks, fault = {}, FAULTS[name]
    if fault.tests:
        pytest = ["-m", "pytest", "-x", "-n0", "--tb=line", "-m", "hypothesis", "-k", fault.tests]
        checks["Hypothesis"] = pytest, "1 failed"
    if fault.target:
        seconds = _FUZZ_SECONDS.get(fault.target, _USUAL_SECONDS)
        campaign = ["-m", "fuzz", "run", fault.target, f"--seconds={seconds}"]
        checks["atheris"] = [*campaign, "--seed=1", "--jobs=1"], "FOUND"
    if fault.sweep:
        function, start = fault.sweep
        checks["sweep"] = ["-c", _SWEEP.format(function, start, start + 2**26)], "WRONG"
    times: dict[str, float | None] = {}
    with tempfile.TemporaryDirectory() as copy:
        for part in "docs", "examples", "fuzz", "fxjit", "tests":
            shutil.copytree(
                ROOT / part, Path(copy, part), ignore=shutil.ignore_patterns("__pycache__")
            )
        for part in "pyproject.toml", "README.md":
            shutil.copy(ROOT / part, copy)
        with Path(copy, "fxjit", "_api.py").open("a") as last_module:
            last_module.write(_PLANT.format(name))
        for check, (arguments, sign) in checks.items():
            began = perf_counter()
            done = subprocess.run(
                [sys.executable, *arguments], cwd=copy, capture_output=True, text=True
            )
            times[check] = perf_counter() - began if sign in done.stdout else None
    return times
