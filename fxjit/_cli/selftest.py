"""Check that this machine gives the same bits as every other."""

import argparse
import platform

from tqdm import tqdm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    from fxjit import _selftest
    from fxjit._backends.llvm.engine import engine
    from fxjit._numba.tools import NUMBA_VERSION

    _, cpu, _ = engine().machine
    machine = f"{platform.machine()} ({'JIT off' if engine().is_disabled else cpu})"
    print(f"{machine}, Python {platform.python_version()}, Numba {NUMBA_VERSION}")
    checks, failures = _selftest.checks(), 0
    for name, check in tqdm(checks.items(), unit="check", disable=None, delay=1, leave=False):
        if ways := _selftest.failing_ways(name, check):
            tqdm.write(f"DIFFERENT BITS: {name} ({', '.join(ways)})")
            failures += 1
    print(f"{len(checks) - failures} of {len(checks)} checks match the pinned digests")
    return 1 if failures else 0
