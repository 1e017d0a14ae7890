"""Check that this machine gives the same bits as every other."""

import argparse
import platform

from tqdm import tqdm


def add_arguments(parser: argparse.ArgumentParser) -> None:
    pass


def run(options: argparse.Namespace) -> int:
    import numba
    from numba.core.registry import cpu_target

    from fxjit import _selftest

    _, cpu, _ = cpu_target.target_context.codegen().magic_tuple()
    machine = f"{platform.machine()} ({'JIT off' if numba.config.DISABLE_JIT else cpu})"
    print(f"{machine}, Python {platform.python_version()}, Numba {numba.__version__}")
    checks, failures = _selftest.checks(), 0
    for name, check in tqdm(checks.items(), unit="check", disable=None, delay=1, leave=False):
        if ways := _selftest.failing_ways(name, check):
            tqdm.write(f"DIFFERENT BITS: {name} ({', '.join(ways)})")
            failures += 1
    print(f"{len(checks) - failures} of {len(checks)} checks match the pinned digests")
    return 1 if failures else 0
