"""The functions on 65,536 elements, uniform over a useful domain. Times are an element."""

import os
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, Target, require_same_bits
from bench.native import c_function

Q = fx.Q16_16
COUNT = 65_536
BASELINE = "float64, @njit"

_LIBM = "the C library"
_FASTER: Target = ("at least", 1.5)
_ANGLES, _LENGTHS, _PLANE = [(-100, 100)], [(0.001, 30_000)], [(-1000, 1000)] * 2

CASES: dict[str, tuple[Any, list[Any], Target]] = {
    "sin": (np.sin, _ANGLES, ("at least", 5)),
    "cos": (np.cos, _ANGLES, ("at least", 5)),
    "tan": (np.tan, _ANGLES, _FASTER),
    "asin": (np.arcsin, [(-1, 1)], _FASTER),
    "acos": (np.arccos, [(-1, 1)], _FASTER),
    "atan": (np.arctan, [(-10, 10)], _FASTER),
    "atan2": (np.arctan2, _PLANE, _FASTER),
    "hypot": (np.hypot, _PLANE, _FASTER),
    "exp": (np.exp, [(-11, 10.3)], _FASTER),
    "exp2": (np.exp2, [(-16, 14.9)], _FASTER),
    "log": (np.log, _LENGTHS, _FASTER),
    "log2": (np.log2, _LENGTHS, _FASTER),
    "sqrt": (np.sqrt, _LENGTHS, ("at most", 2)),
    "pow": (np.power, [(0.1, 10), (-4, 4)], ("at least", 1)),
}


def rows() -> Iterator[Row]:
    for name in CASES:
        yield from _q16_16(name)
    for name in "sin", "cos":
        yield _in_a_users_loop(name)
    for name in "sin", "cos", "sqrt", "atan2", "exp", "log":
        yield _q32_32(name)
    yield from _first_calls()


def _inputs(name: str, format: fx.Format) -> tuple[list[fx.FixedArray], list[Any]]:
    rng = np.random.default_rng(3)
    arrays = [format.from_float(rng.uniform(low, high, COUNT)) for low, high in CASES[name][1]]
    return arrays, [x.to_float() for x in arrays]


def _loop(function: Any, inputs: list[Any], out: Any) -> Contender:
    @njit
    def unary(out: Any, x: Any) -> Any:
        for i in range(len(x)):
            out[i] = function(x[i])
        return out

    @njit
    def binary(out: Any, x: Any, y: Any) -> Any:
        for i in range(len(x)):
            out[i] = function(x[i], y[i])
        return out

    loop = unary if len(inputs) == 1 else binary
    return lambda: loop(out, *inputs)


def _baseline(name: str, floats: list[Any]) -> Contender:
    return _loop(CASES[name][0], floats, np.empty(COUNT))


def _q16_16(name: str) -> Iterator[Row]:
    ufunc, _, target = CASES[name]
    arrays, floats = _inputs(name, Q)
    ours, exact = getattr(fx, name), np.clip(ufunc(*floats) * 65536, Q.min.raw, Q.max.raw)
    fixed = {"fxjit": lambda: ours(*arrays).raw}
    peers = {"crfix": _crfix(name, arrays[0]), "libfixmath": _libfixmath(name, arrays)}
    floating = {BASELINE: _baseline(name, floats), "NumPy float64": lambda: ufunc(*floats)}
    race = Race(fixed | floating | peers, COUNT, same_bits=False)

    def error(run: Contender | None) -> str:
        return f"{abs(run() - exact).max():,.1f}" if run else ""

    title = f"Q16.16 {name}"
    yield race.row(
        title, "fxjit", BASELINE, target, f"; fxjit is off by {error(fixed['fxjit'])} ulp"
    )
    yield race.row(title, "fxjit", "NumPy float64", ("at least", 1) if len(arrays) == 1 else None)
    if name in _IN_CRFIX:
        yield race.row(
            title, "fxjit", "crfix", ("at least", 5), f"; off by {error(peers['crfix'])} ulp"
        )
    if name not in ("exp2", "hypot", "pow"):
        yield race.row(
            title, "fxjit", "libfixmath", None, f"; off by {error(peers['libfixmath'])} ulp"
        )


_IN_CRFIX = ("exp", "exp2", "log", "log2", "sqrt")


def _crfix(name: str, x: fx.FixedArray) -> Contender | None:
    if name not in _IN_CRFIX or find_spec("crfix") is None:
        return None
    function = getattr(import_module("crfix"), name)
    require_same_bits({"fxjit": getattr(fx, name)(x), "crfix": function(x.raw, 16, 16)})
    return lambda: function(x.raw, 16, 16)


def _libfixmath(name: str, arrays: list[fx.FixedArray]) -> Contender | None:
    function = c_function("libfixmath.c", f"map_{name}", needs="libfixmath")

    def run() -> Any:
        out = np.empty(COUNT, np.int32)
        function(out, *(x.raw for x in arrays), COUNT)  # type: ignore[misc]
        return out

    return function and run


def _in_a_users_loop(name: str) -> Row:
    arrays, floats = _inputs(name, Q)
    ours = _loop(getattr(fx, name), arrays, Q.zeros(COUNT))
    require_same_bits({"loop": ours(), "array": getattr(fx, name)(*arrays)})
    race = Race({"fxjit": ours, BASELINE: _baseline(name, floats)}, COUNT, same_bits=False)
    return race.row(f"Q16.16 {name}, in your @njit loop", "fxjit", BASELINE, ("at least", 3))


def _q32_32(name: str) -> Row:
    arrays, floats = _inputs(name, fx.Q32_32)
    function, out = c_function("libm.c", f"map_{name}"), np.empty(COUNT)
    contenders = {
        "fxjit": lambda: getattr(fx, name)(*arrays),
        _LIBM: function and partial(function, out, *floats, COUNT),
    }
    race = Race(contenders, COUNT, same_bits=False)
    return race.row(f"Q32.32 {name}", "fxjit", _LIBM, ("at least", 1))


_FIRST_CALLS = """
import time, fxjit as fx
from numba.core import event
from bench.functions import CASES
with event.install_recorder("numba:compile") as compiles:
    for name, (_, ranges, _) in CASES.items():
        x, began = fx.Q16_16.from_raw(fx.Q16_16.zeros(1).raw + 1), time.perf_counter()
        getattr(fx, name)(*[x] * len(ranges))
        print(time.perf_counter() - began)
print(len(compiles.buffer) // 2)
"""


def _first_calls() -> Iterator[Row]:
    with tempfile.TemporaryDirectory() as cache:
        command, environment = (
            [sys.executable, "-c", _FIRST_CALLS],
            os.environ | {"NUMBA_CACHE_DIR": cache},
        )
        cold, warm = (subprocess.check_output(command, env=environment).split() for _ in range(2))
    yield Row(
        "the slowest first call of a function", "1 s", ("at most", 5), max(map(float, cold[:-1]))
    )
    yield Row(
        "all 14, in the next process",
        "one function",
        ("at most", 0),
        int(warm[-1]),
        measure="compiles",
    )
