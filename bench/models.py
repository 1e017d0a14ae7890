"""Matrices, filters, odd widths, rotations, leapfrog and loading text."""

from collections.abc import Callable, Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Contender, Race, Row, require_same_bits
from bench.native import c_function

Q = fx.Q16_16
COUNT = 65_536


def rows() -> Iterator[Row]:
    a, b = _noise(Q, 256, 256), _noise(Q, 256, 256).T.copy()
    yield from _product("256 × 256 @", lambda x, y: x @ y, "matmul", a, b, 256)
    signal, taps = _noise(fx.Q1_15, COUNT), _noise(fx.Q1_15, 64) >> 4
    yield from _product("64-tap convolve", _filtered, "convolve", signal, taps, COUNT, 64)
    yield from _odd_width()
    yield _rotating()
    yield _leapfrog()
    yield _loading()


def _noise(format: fx.Format, *shape: int) -> fx.FixedArray:
    return format.from_float(np.random.default_rng(6).uniform(-0.99, 0.99, shape))


def _filtered(x: Any, taps: Any) -> Any:
    convolve = np.convolve if isinstance(x, fx.FixedArray) else import_module("apytypes").convolve
    return convolve(x, taps, "valid")


def _product(
    title: str, run: Callable[..., Any], name: str, a: Any, b: Any, *sizes: int
) -> Iterator[Row]:
    function, out = c_function("models.c", name), np.empty_like(run(a, b).raw)

    def in_c() -> Any:
        function(out, a.raw, b.raw, *sizes)  # type: ignore[misc]
        return out

    contenders = {"fxjit": partial(run, a, b), "C, plain loop": function and in_c}
    require_same_bits({name: x() for name, x in contenders.items() if x})
    race = Race(contenders | {"APyTypes": _apytypes(run, a, b)}, out.size, same_bits=False)
    yield race.row(f"{a.format} {title}", "fxjit", "C, plain loop", ("at least", 2))
    yield race.row(f"{a.format} {title}", "fxjit", "APyTypes", ("at least", 10))


def _apytypes(run: Callable[..., Any], a: fx.FixedArray, b: fx.FixedArray) -> Contender | None:
    if find_spec("apytypes") is None:
        return None
    apy, bits = import_module("apytypes"), (a.format.int_bits, a.format.frac_bits)
    apy.reset_thread_pool(1)
    x, y = (apy.APyFixedArray.from_float(z.to_float(), *bits) for z in (a, b))

    def contender() -> Any:
        return run(x, y).cast(*bits, apy.QuantizationMode.TRN, apy.OverflowMode.WRAP)

    require_same_bits({"fxjit": run(a, b).to_float(), "APyTypes": contender().to_numpy()})
    return contender


@fx.jit(threads=1)
def _mix(out: Any, a: Any, b: Any, gain: Any) -> None:
    for i in range(len(out)):
        out[i] = a[i] * gain + b[i] * b[i] - a[i]


def _odd_width() -> Iterator[Row]:
    sides = {"24 bits": _noise(fx.Format(2, 22), COUNT), "32 bits": _noise(fx.Format(2, 30), COUNT)}
    ways: dict[str, Callable[..., Any]] = {
        "array *": lambda x, _: x * x,
        "fx.jit loop": lambda x, out: _mix(out, x, x, x[0]),
    }
    for title, run in ways.items():
        race = Race({name: partial(run, x, x.copy()) for name, x in sides.items()}, COUNT, False)
        yield race.row(f"24-bit {title}", "24 bits", "32 bits", ("at most", 1.3))


@fx.jit(threads=1)
def _rotate(q: Any, points: Any, out: Any) -> None:
    for i in range(len(points)):
        out[i] = q.rotate(fx.Vec3.at(points, i))


@njit
def _rotate_floats(q: Any, points: Any, out: Any) -> None:
    w, x, y, z = q
    for i in range(len(points)):
        a, b, c = points[i, 0], points[i, 1], points[i, 2]
        out[i, 0] = (
            (w * w + x * x - y * y - z * z) * a + 2 * (x * y - w * z) * b + 2 * (x * z + w * y) * c
        )
        out[i, 1] = (
            2 * (x * y + w * z) * a + (w * w - x * x + y * y - z * z) * b + 2 * (y * z - w * x) * c
        )
        out[i, 2] = (
            2 * (x * z - w * y) * a + 2 * (y * z + w * x) * b + (w * w - x * x - y * y + z * z) * c
        )


def _rotating() -> Row:
    q, points = fx.Quat.from_axis_angle(fx.Vec3(Q(1), 2, 3), Q(1)), _noise(Q, 16_384, 3) * 100
    contenders = {
        "fxjit": partial(_rotate, q, points, points.copy()),
        "float64, @njit": partial(
            _rotate_floats, q.to_float(), points.to_float(), points.to_float()
        ),
    }
    race = Race(contenders, len(points), same_bits=False)
    return race.row("Q16.16 q.rotate(vec)", "fxjit", "float64, @njit", ("at least", 1))


def _leapfrog() -> Row:
    p = _noise(Q, COUNT)
    run: Any = partial(fx.integrate, fx.forces.spring, p, p, Q("1/64"), 500, (Q(10),), threads=1)
    race = Race({x: partial(run, method=x) for x in ("leapfrog", "euler")}, COUNT * 500, False)
    return race.row("integrate, leapfrog", "leapfrog", "euler", ("at most", 1.6))


def _loading() -> Row:
    texts = [f"{x:.6f}" for x in np.random.default_rng(7).uniform(-1000, 1000, 10**6)]
    contenders: dict[str, Contender] = {
        "fxjit": partial(Q.array, texts),
        "NumPy float64": lambda: np.array(texts, float),
    }
    race = Race(contenders, len(texts), same_bits=False)
    return race.row("Q.array of a million strings", "fxjit", "NumPy float64", ("at most", 5))
