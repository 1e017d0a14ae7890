"""Points fxjit's strategies and oracle at another implementation, and shows where it is off.

Needs Hypothesis, a C compiler and Debian's libfixmath-dev: python -m examples.check_libfixmath
"""

import ctypes
import subprocess
import tempfile
from pathlib import Path

from hypothesis import given, settings, target
from hypothesis import strategies as st

import fxjit as fx
import fxref
from fxjit.testing import values

Q = fx.Q16_16
ORACLE = fxref.Format(16, 16, rounding="half_away")  # what libfixmath's * and / aim for

CASES = {
    "mul": [values(Q, -100, 100), values(Q, -100, 100)],
    "div": [values(Q, -100, 100), values(Q, 1, 100)],
    "sqrt": [values(Q, 0)],
    "sin": [values(Q, -10, 10)],
    "asin": [values(Q, -1, 1)],
    "atan2": [values(Q, -100, 100), values(Q, -100, 100)],
    "exp": [values(Q, -12, 10)],
    "log": [values(Q, Q.ulp)],
}


def open_libfixmath() -> ctypes.CDLL:
    """Debian ships only a static library, which ctypes cannot load as it is."""
    with tempfile.TemporaryDirectory() as folder:
        shared = Path(folder, "libfixmath.so")
        whole = ["-Wl,-Bsymbolic,--whole-archive", "-llibfixmath", "-Wl,--no-whole-archive"]
        subprocess.run(["cc", "-shared", *whole, "-o", shared], check=True)
        return ctypes.CDLL(str(shared))


def worst_case(library: ctypes.CDLL, name: str) -> tuple[int, list[int]]:
    """The largest error in ulps that Hypothesis can find, and the raw arguments for it."""
    errors = []

    @settings(max_examples=400, derandomize=True, deadline=None, database=None)
    @given(st.tuples(*CASES[name]))
    def measure(args: tuple[fx.Fixed, ...]) -> None:
        raws = [x.raw for x in args]
        right, _ = fxref.evaluate(name, ORACLE, *map(ORACLE.value, raws))
        errors.append((abs(getattr(library, f"fix16_{name}")(*raws) - right), raws))
        target(errors[-1][0])

    measure()
    return max(errors)


if __name__ == "__main__":
    libfixmath = open_libfixmath()
    for name in CASES:
        error, raws = worst_case(libfixmath, name)
        call = f"{name}({', '.join(str(Q.from_raw(raw)) for raw in raws)})"
        print(f"{call} is off by {error:,} ulp" if error else f"{name}: no error found")
