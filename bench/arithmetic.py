"""Operators on 65,536 elements, and on scalars in plain Python. Times are an element."""

import operator
import warnings
from collections.abc import Iterator
from fractions import Fraction
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np

import fxjit as fx
from bench.harness import Contender, Race, Row, peak_bytes, require_same_bits
from bench.loops import modular
from bench.native import c_function

Q = fx.Q16_16
COUNT = 65_536


def rows() -> Iterator[Row]:
    a, b = _operands(Q)
    yield from _multiply(a, b)
    race = Race({"fxjit": lambda: a / b, "C, 64-bit /": _c("divide_q16", a, b)}, COUNT)
    yield race.row("Q16.16 array /", "fxjit", "C, 64-bit /", ("at least", 3))
    x, y = _operands(fx.Q32_32)
    race = Race({"fxjit": lambda: x * y, "C, __int128": _c("multiply_q32", x, y)}, COUNT)
    yield race.row("Q32.32 array *", "fxjit", "C, __int128", ("at most", 1.25))
    yield _scalar()
    yield _memory(a, b)


def _operands(format: fx.Format) -> tuple[fx.FixedArray, fx.FixedArray]:
    limit = 180 << format.frac_bits  # the largest products only just fit Q16.16
    a, b = np.random.default_rng(2).integers(-limit, limit, (2, COUNT), format.dtype)
    return format.from_raw(a), format.from_raw(np.where(abs(b) < limit >> 14, limit, b))


def _c(name: str, a: fx.FixedArray, b: fx.FixedArray) -> Contender | None:
    function = c_function("arithmetic.c", name)

    def run() -> Any:
        out = np.empty_like(a.raw)
        function(out, a.raw, b.raw, COUNT)  # type: ignore[misc]
        return out

    return function and run


def _multiply(a: fx.FixedArray, b: fx.FixedArray) -> Iterator[Row]:
    saturating = fx.Format(16, 16, overflow="saturate")
    x, y = saturating(a), saturating(b)
    contenders: dict[str, Contender | None] = {
        "checked": lambda: a * b,
        "modular": partial(operator.mul, *map(modular(Q), (a, b))),
        "saturate": lambda: x * y,
        "NumPy int32 +": lambda: a.raw + b.raw,
        "APyTypes": _apytypes(a, b),
        "fxpmath": _fxpmath(a, b),
    }
    race = Race(contenders, COUNT, same_bits=False)
    yield race.row("Q16.16 array *, modular", "modular", "NumPy int32 +", ("at most", 2))
    yield race.row("Q16.16 array *", "checked", "modular", ("at most", 2))
    yield race.row("Q16.16 array *", "checked", "APyTypes", ("at least", 10))
    yield race.row("Q16.16 array *", "checked", "fxpmath", note="; its bits differ")
    yield race.row("Q16.16 array *, saturating", "saturate", "NumPy int32 +", ("at most", 3))


def _apytypes(a: fx.FixedArray, b: fx.FixedArray) -> Contender | None:
    if find_spec("apytypes") is None:
        return None
    apy = import_module("apytypes")
    x, y = (apy.APyFixedArray.from_float(z.to_float(), int_bits=16, frac_bits=16) for z in (a, b))

    def run() -> Any:
        return (x * y).cast(16, 16, apy.QuantizationMode.TRN, apy.OverflowMode.WRAP)

    bits = np.array(run().to_bits(), np.uint32).view(np.int32)
    require_same_bits({"fxjit": a * b, "APyTypes": bits})
    return run


def _fxpmath(a: fx.FixedArray, b: fx.FixedArray) -> Contender | None:
    if find_spec("fxpmath") is None:
        return None
    make = partial(
        import_module("fxpmath").Fxp,
        signed=True,
        n_word=32,
        n_frac=16,
        rounding="floor",
        overflow="wrap",
    )
    x, y = make(a.to_float()), make(b.to_float())

    def run() -> Any:
        with warnings.catch_warnings(action="ignore"):  # that it does not round as it was asked to
            return make(x * y).val

    return run


def _scalar() -> Row:
    def products(x: Any, y: Any) -> None:
        for _ in range(1000):
            x * y

    contenders = {
        "fxjit": partial(products, Q("3.14159"), Q("-2.71828")),
        "Fraction": partial(products, Fraction("3.14159"), Fraction("-2.71828")),
    }
    race = Race(contenders, 1000, same_bits=False)
    return race.row("scalar * in Python", "fxjit", "Fraction", ("at least", 1))


def _memory(a: fx.FixedArray, b: fx.FixedArray) -> Row:
    square, ints, floats = (
        a.reshape(256, 256),
        np.arange(COUNT) % 4,
        a.to_float().astype(np.float32),
    )
    tall = Q.zeros((4, COUNT))
    operations: dict[str, Contender] = {
        "a * b": lambda: a * b,
        "a / b": lambda: a / b,
        "a < b": lambda: a < b,
        "a * ints": lambda: a * ints,
        "a.T * row": lambda: square.T * square[0],
        "a.T < row": lambda: square[0] > square.T,
        "lerp": lambda: fx.lerp(a, b[::-1], 1),
        "conversion": lambda: fx.Q32_32(a),
        "from_float": lambda: Q.from_float(floats),
        "sum(axis)": lambda: tall.sum(0),
    }
    ratios = {}
    for name, run in operations.items():
        result = run()
        ratios[name] = (
            peak_bytes(run) / (result.raw if isinstance(result, fx.FixedArray) else result).nbytes
        )
    worst = max(ratios, key=ratios.__getitem__)
    title = f"the worst of {len(ratios)} array operations"
    return Row(title, "its result", ("at most", 1.1), ratios[worst], note=worst, measure="memory")
