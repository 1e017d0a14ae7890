"""Fourier transforms and complex products, against floats and against CMSIS-DSP's accuracy."""

from collections.abc import Iterator
from functools import partial
from importlib import import_module
from importlib.util import find_spec
from typing import Any

import numpy as np
from numba import njit

import fxjit as fx
from bench.harness import Race, Row

POINTS, BATCH, LONGEST = 1024, 256, 1 << 20


def rows() -> Iterator[Row]:
    for Q in fx.Q1_15, fx.Q16_16, fx.Q32_32:
        for count in 1, BATCH:
            yield from _against_floats(Q, count)
    yield from _growth()
    yield from _near_ties()
    yield from _accuracy()
    for Q in fx.Q1_15, fx.Q16_16:
        yield _products(Q)


def _noise(Q: fx.Format, *shape: int) -> fx.FixedArray:
    """At half of the format's full scale."""
    return Q.from_raw(
        np.random.default_rng(0).integers(Q.min.raw // 2, Q.max.raw // 2, shape, Q.dtype)
    )


def _as_floats(a: fx.FixedArray) -> Any:
    return a.to_float().view(np.complex128)[..., 0]


def _against_floats(Q: fx.Format, count: int) -> Iterator[Row]:
    a = _noise(Q, count, POINTS, 2)[0 if count == 1 else ...]
    floats, scipy = _as_floats(a), find_spec("scipy") and import_module("scipy.fft")
    contenders: Any = {
        "fxjit": partial(Q.fft, a, "forward"),
        "NumPy complex128": partial(np.fft.fft, floats, norm="forward"),
        "SciPy complex64": scipy
        and partial(scipy.fft, floats.astype(np.complex64), norm="forward"),
    }
    race, title = Race(contenders, count, same_bits=False), f"fft of {count} × {POINTS}, {Q}"
    if Q == fx.Q32_32:
        yield race.row(title, "fxjit", "NumPy complex128", ("at most", 5))
    else:
        yield race.row(title, "fxjit", "NumPy complex128", ("at least", 1))
        yield race.row(title, "fxjit", "SciPy complex64")


def _growth() -> Iterator[Row]:
    """Per n log n. Every component of the last two is a tie."""
    Q, noise = fx.Q16_16, _noise(fx.Q16_16, LONGEST, 2)
    constant, impulse = Q.full((LONGEST, 2), 3), Q.zeros((LONGEST, 2))
    impulse.raw[0] = LONGEST // 2
    signals = {"noise": noise, "a constant": constant, "an impulse": impulse}
    signals["both of those"] = constant + impulse
    for name, a in signals.items():
        short = a[:POINTS].copy()
        short.raw[0] -= (LONGEST - POINTS) // 2 * (name not in ("noise", "a constant"))
        contenders = {
            "2^20": partial(Q.fft, a, "forward"),
            "2^10": partial(Q.fft, short, "forward"),
        }
        race = Race(contenders, {"2^20": 20 * LONGEST, "2^10": 10 * POINTS}, same_bits=False)
        yield race.row(f"fft of 2^20 per n log n, {name}", "2^20", "2^10", ("at most", 10))


def _near_ties() -> Iterator[Row]:
    """Loud, pure signals leave most components too small for a quick estimate to round."""
    Q, into, n = fx.Q32_32, fx.Format(16, 48, overflow="saturate"), 1 << 16
    signals = {"a tone": np.cos(np.arange(n) * (10 * np.pi / n)), "a window": np.hanning(n + 1)[:n]}
    contenders = {name: partial(into.rfft, Q.from_float(2e9 * x)) for name, x in signals.items()}
    race = Race(contenders | {"noise": partial(into.rfft, _noise(Q, n))}, n, same_bits=False)
    for name in signals:
        yield race.row(f"rfft of {name} into {into}", name, "noise", ("at most", 30))


def _accuracy() -> Iterator[Row]:
    title, peer, a = f"fft of {POINTS}, Q1.15", "CMSIS-DSP", _noise(fx.Q1_15, POINTS, 2)
    if not find_spec("cmsisdsp"):
        yield Row(title, peer, None, None)
        return
    dsp = import_module("cmsisdsp")
    dsp.arm_cfft_init_q15(plan := dsp.arm_cfft_instance_q15(), POINTS)
    wanted = np.fft.fft(_as_floats(a), norm="forward").view(float) * 2**15
    ours, theirs = (
        abs(x - wanted).max()
        for x in (
            a.format.fft(a, "forward").raw.ravel(),
            dsp.arm_cfft_q15(plan, a.raw.ravel(), 0, 1),
        )
    )
    note = f"{ours:.2f} vs {theirs:.2f} ulp at worst"
    yield Row(title, peer, ("at most", 1), ours / theirs, note=note, measure="error")


def _mix(out: Any, a: Any, b: Any) -> None:
    for i in range(len(out)):
        out[i] = fx.Complex.at(a, i) * fx.Complex.at(b, i)


def _mix_floats(out: Any, a: Any, b: Any) -> None:
    for i in range(len(out)):
        out[i] = a[i] * b[i]


def _products(Q: fx.Format) -> Row:
    arrays = _noise(Q, 3, 4096, 2) >> Q.int_bits // 2  # so that the products fit
    contenders = {
        "fxjit": partial(fx.jit(threads=1)(_mix), *arrays),
        "complex128, @njit": partial(njit(_mix_floats), *_as_floats(arrays)),
    }
    race = Race(contenders, 4096, same_bits=False)
    return race.row(f"complex products, {Q}", "fxjit", "complex128, @njit", ("at least", 1))
