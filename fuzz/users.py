"""See how often `check_kernel` and `fxjit fuzz` find the faults of users' kernels."""

import argparse
import subprocess
import sys
import tempfile
from pathlib import Path
from time import perf_counter
from typing import Any

from hypothesis import strategies as st

from fuzz import user_kernels
from fxjit._cli.arguments import UsageError, add_worker_arguments, whole_number
from fxjit._cli.kernels import argument_from
from fxjit._shards import Lost, run_shards

_CHECKERS = "check_kernel", "fxjit fuzz"


def add_arguments(parser: argparse.ArgumentParser) -> None:
    parser.add_argument(
        "words", nargs="?", default="", help="only the kernels with these in their name"
    )
    parser.add_argument("--seeds", type=whole_number(1, 1000), default=10, help="for each fault")
    add_worker_arguments(parser)


def run(options: argparse.Namespace) -> int:
    names = [name for name in user_kernels.PAIRS if options.words in name]
    if not names:
        raise UsageError(f"no kernel has {options.words!r} in its name")
    jobs = [(name, checker, options.seeds) for name in names for checker in _CHECKERS]
    passed = True
    for (name, checker, seeds), outcome in run_shards(
        _try_pair, jobs, options.jobs, options.scheduler
    ):
        found, seconds, is_accused = (0, 0, False) if isinstance(outcome, Lost) else outcome
        twin = "its twin is ACCUSED" if is_accused else "its twin passes"
        print(
            f"{name:25}{checker:14}{found} of {seeds}, in {seconds:4.1f} s at most; {twin}",
            flush=True,
        )
        passed &= found >= 0.9 * seeds and not is_accused
    return 0 if passed else 1


def _try_pair(job: tuple[str, str, int]) -> tuple[int, float, bool]:
    name, checker, seeds = job
    finds, times = by_check_kernel if checker == "check_kernel" else _by_fuzz, []
    for seed in range(seeds):
        began = perf_counter()
        if finds(name, "faulty", seed):
            times.append(perf_counter() - began)
    return len(times), max(times, default=0), finds(name, "sound")


def _timeout(name: str) -> int:
    """Short only where the fault is a hang, since a busy machine can stall any call for seconds."""
    return 5 if name == "newton_root" else 60


def by_check_kernel(name: str, which: str, seed: int = 0) -> bool:
    from fxjit._analysis.check.strategies import strategy_for
    from fxjit.testing import check_kernel

    pair = user_kernels.PAIRS[name]
    arguments = [argument_from(text, user_kernels) for text in pair.args]
    strategies: Any = [
        st.integers(x.lowest, x.highest) if x.is_int else strategy_for(x) for x in arguments
    ]
    try:
        check_kernel(getattr(pair, which), *strategies, timeout=_timeout(name), seed=seed)
    except AssertionError:
        return True
    return False


def _by_fuzz(name: str, which: str, seed: int = 0) -> bool:
    command = [
        sys.executable,
        "-m",
        "fxjit",
        "fuzz",
        f"user_kernels:{name}.{which}",
        "--seconds=20",
    ]
    command += [
        f"--timeout={_timeout(name)}",
        *(f"--arg={x}" for x in user_kernels.PAIRS[name].args),
    ]
    with tempfile.TemporaryDirectory() as folder:  # for the inputs that it keeps
        Path(folder, "user_kernels.py").write_bytes(Path(user_kernels.__file__).read_bytes())
        done = subprocess.run(command, cwd=folder, capture_output=True, text=True)
    assert done.returncode < 2, done.stderr
    return done.returncode == 1 and "user_kernels.py" in done.stdout
